# What runs in a guest: the product, and the programs that the tests count. The target `guest` builds it.
cmake_minimum_required(VERSION 3.25)
project(hwtally-guest LANGUAGES C CXX)

# Compiling takes far longer than running, even under emulation. So the C++ gets the level that compiles
# fastest. All that goes into a measured program is C, and is built as for a release.
set(CMAKE_BUILD_TYPE Guest)
set(CMAKE_C_FLAGS_GUEST "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_GUEST "-Og -DNDEBUG")
set(HWTALLY_WERROR ON)
set(HWTALLY_UNITY ON)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_subdirectory(../.. hwtally EXCLUDE_FROM_ALL)

add_custom_target(guest)
add_dependencies(guest hwtally-accessd hwtally-private-accessd hwtally-gateway hwtally_program hwtally-pin hwtally-spank likwid-5.5 hwtally-likwid)

file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
foreach(source ${sources})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_compile_options(${name} PRIVATE -Wall -Wextra -Werror)
    target_link_libraries(${name} PRIVATE hwtally-marker)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${hwtally_BINARY_DIR}/tests
                                             BUILD_RPATH_USE_ORIGIN ON)
    add_dependencies(guest ${name})
endforeach()
