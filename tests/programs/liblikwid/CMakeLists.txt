hwtally_test_executable(collector collector.c)
target_link_libraries(collector PRIVATE ${CMAKE_DL_LIBS})
hwtally_without_sanitizers(collector)

# The tests build these against an installed tree, and against LIKWID. This target only tells clang-tidy their flags.
add_library(liblikwid_consumers OBJECT EXCLUDE_FROM_ALL consumer.c)
target_include_directories(liblikwid_consumers PRIVATE ${PROJECT_SOURCE_DIR}/client/likwid/include)
