# The target hwtally-tests builds every executable that is defined below this folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)  # a static PIE with a library path does not start
link_libraries(Threads::Threads ${CMAKE_DL_LIBS} rt)  # in libc only since glibc 2.34
add_custom_target(hwtally-tests)

function(hwtally_test_executable name)
    add_executable(${name} ${ARGN})
    add_dependencies(hwtally-tests ${name})
endfunction()

add_subdirectory(unit)
add_subdirectory(programs)

# These are built for the guests alone. This target only tells clang-tidy their flags.
file(GLOB sources CONFIGURE_DEPENDS guests/programs/*.c)
add_library(guest_programs OBJECT ${sources})
target_link_libraries(guest_programs PRIVATE hwtally-marker)

# The same for the fuzz targets, which are built by a project of their own.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT ${sources})
target_compile_definitions(fuzz_targets PRIVATE HWTALLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PRIVATE hwtally_cli hwtally_engine hwtally_proto_c)
