# Only hwloc's headers are needed to build: the library is loaded on first use (hwloc_calls.h).
find_path(HWLOC_HEADERS hwloc.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hwtally_topology STATIC ${sources})
target_include_directories(hwtally_topology PUBLIC include)
target_include_directories(hwtally_topology SYSTEM PRIVATE ${HWLOC_HEADERS})
target_link_libraries(hwtally_topology PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
if(HWTALLY_PORTABLE)
    target_compile_definitions(hwtally_topology PRIVATE HWTALLY_PORTABLE)
endif()

install(DIRECTORY include/ DESTINATION include)
