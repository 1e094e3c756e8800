hwtally_test_executable(hot hot.c)
target_compile_options(hot PRIVATE -g -fomit-frame-pointer)
target_link_libraries(hot PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
hwtally_without_sanitizers(hot)

hwtally_test_executable(replay-samples replay.cpp)
target_link_libraries(replay-samples PRIVATE hwtally_cli)
