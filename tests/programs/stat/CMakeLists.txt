hwtally_test_executable(work work.c)
target_link_libraries(work PRIVATE hwtally-marker-static Threads::Threads)
hwtally_without_sanitizers(work)

hwtally_test_executable(deny-perf deny_perf.c)
target_link_libraries(deny-perf PRIVATE seccomp)
hwtally_without_sanitizers(deny-perf)

hwtally_test_executable(api-user api_user.c)
target_link_libraries(api-user PRIVATE hwtally)
hwtally_test_executable(api-edges api_edges.c)
target_link_libraries(api-edges PRIVATE hwtally)
set_target_properties(api-user api-edges PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

foreach(kind coarse jumping)
    add_library(${kind}-clock MODULE ${kind}_clock.c)
    set_target_properties(${kind}-clock PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                                   LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    hwtally_without_sanitizers(${kind}-clock)
    add_dependencies(hwtally-tests ${kind}-clock)
endforeach()
