hwtally_test_executable(work work.c)
target_link_libraries(work PRIVATE hwtally-marker-static Threads::Threads)
hwtally_without_sanitizers(work)

hwtally_test_executable(deny-perf deny_perf.c)
target_link_libraries(deny-perf PRIVATE seccomp)
hwtally_without_sanitizers(deny-perf)

hwtally_test_executable(api-user api_user.c)
target_link_libraries(api-user PRIVATE hwtally)
set_target_properties(api-user PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
