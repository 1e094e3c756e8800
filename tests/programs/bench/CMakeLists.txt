hwtally_test_executable(bench-check check.cpp reference.c)
target_link_libraries(bench-check PRIVATE hwtally_kernels)
