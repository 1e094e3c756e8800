# The tests build these against an installed tree. This target only tells clang-tidy their flags.
add_library(consumers OBJECT consumer/from_c.c consumer/scopes.cpp consumer/sockets.c consumer/work.c)
target_compile_definitions(consumers PRIVATE HWTALLY_MARKERS)
target_link_libraries(consumers PRIVATE hwtally)
