# Only hwloc's headers are needed to build: the library is loaded on first use (hwloc_calls.h).
pkg_check_modules(HWLOC REQUIRED hwloc>=2.5 hwloc<3)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hwtally_topology STATIC ${sources})
target_include_directories(hwtally_topology PUBLIC include)
target_include_directories(hwtally_topology SYSTEM PRIVATE ${HWLOC_INCLUDE_DIRS})
target_link_libraries(hwtally_topology PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

install(DIRECTORY include/ DESTINATION include)
