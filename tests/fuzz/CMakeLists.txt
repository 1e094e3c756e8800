# A project of its own, for Clang. It has only the sources that the targets reach, and no gRPC.
cmake_minimum_required(VERSION 3.25)
project(hwtally-fuzz LANGUAGES C CXX)

file(REAL_PATH ../.. root)
include(${root}/cmake/Layout.cmake)
include(${root}/cmake/Unity.cmake)
file(CREATE_LINK ${root}/groups/data ${PROJECT_BINARY_DIR}/share/hwtally/groups SYMBOLIC)

find_package(PkgConfig REQUIRED)
find_path(UTFCPP_HEADERS utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
include_directories(SYSTEM ${UTFCPP_HEADERS})
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libnghttp2 libprotobuf-c tomlplusplus)

file(GLOB protos CONFIGURE_DEPENDS ${root}/proto/hwtally/v1/*.proto)
list(TRANSFORM protos REPLACE "^.*/proto/(hwtally/v1/.*).proto$" "${PROJECT_BINARY_DIR}/\\1.pb-c.c" OUTPUT_VARIABLE messages)
add_custom_command(OUTPUT ${messages} DEPENDS ${protos}
                   COMMAND protoc -I ${root}/proto --c_out=${PROJECT_BINARY_DIR} ${protos})

set(patterns
    common/os/*.cpp common/text/*.cpp common/topology/*.c groups/*.cpp kernels/ptt/*.cpp
    client/lib/*.c client/cli/commands/options/amounts.cpp client/cli/measure/process/launch.cpp client/cli/render/terminal/messages.cpp
    client/cli/commands/bench/choices.cpp client/cli/measure/counting/usage.cpp client/cli/measure/markers/*.cpp client/cli/measure/placement/cpus.cpp
    client/cli/measure/topology/caches.cpp client/cli/measure/topology/topology.cpp
    daemon/sessions/*.cpp daemon/planning/*.cpp daemon/sources/*.cpp daemon/events/*.cpp daemon/policy/*.cpp
    daemon/threads/*.cpp daemon/rpc/connections.cpp daemon/rpc/side_service.cpp
    client/cli/measure/profile/*.cpp client/cli/measure/symbols/*.cpp client/cli/result/profile.cpp client/cli/result/evaluate.cpp client/cli/result/rows.cpp
    tests/fuzz/*.cpp)
list(TRANSFORM patterns PREPEND ${root}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/daemon/(policy/configuration|events/power_facts).cpp$")

add_executable(hwtally-fuzz ${sources} ${messages})
set_target_properties(hwtally-fuzz PROPERTIES C_STANDARD 11 CXX_STANDARD 20)
target_include_directories(hwtally-fuzz PRIVATE ${root} ${root}/client/include ${root}/common/topology/include
                                                ${PROJECT_BINARY_DIR})
target_compile_definitions(hwtally-fuzz PRIVATE _GNU_SOURCE _GLIBCXX_ASSERTIONS HWTALLY_VERSION="0"
                                                HWTALLY_SOURCE_DIR="${root}")
set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
set(not_ours ${CMAKE_CURRENT_SOURCE_DIR}/not_ours.txt)
target_compile_options(hwtally-fuzz PRIVATE ${sanitizers} -fsanitize-ignorelist=${not_ours}
                       -fsanitize-coverage-ignorelist=${not_ours} -gline-tables-only -w -ffunction-sections -fdata-sections)
# What no target reaches is dropped, along with its calls into the rest of the tree.
target_link_options(hwtally-fuzz PRIVATE ${sanitizers} LINKER:--gc-sections,-z,start-stop-gc)
target_link_libraries(hwtally-fuzz PRIVATE PkgConfig::LIBRARIES)

target_precompile_headers(hwtally-fuzz PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${root}/cmake/precompiled/standard.hpp>)
hwtally_unite_folders(${PROJECT_SOURCE_DIR})
