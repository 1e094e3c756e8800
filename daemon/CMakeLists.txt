find_library(LIBPFM pfm REQUIRED)  # loaded on demand
find_path(LIBSYSTEMD_HEADERS systemd/sd-bus.h REQUIRED)  # loaded on demand
find_package(nlohmann_json REQUIRED)
pkg_check_modules(TOMLPLUSPLUS REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.31)  # for generated columns

hwtally_check_bounds()

# Everything but the RPC layer, which alone sees gRPC's headers.
file(GLOB sources CONFIGURE_DEPENDS counters/*.cpp cpus/*.cpp markers/*.cpp policy/*.cpp store/*.cpp)
add_library(hwtally_engine STATIC ${sources})
file(GLOB sources CONFIGURE_DEPENDS registers/*.cpp service/*.cpp)
target_sources(hwtally_engine PRIVATE ${sources})
include(jobs/jobs.cmake)
target_link_libraries(hwtally_engine PUBLIC hwtally_groups Threads::Threads
                                     PRIVATE PkgConfig::SQLITE PkgConfig::TOMLPLUSPLUS
                                             nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS rpc/*.cpp)
add_library(hwtally_daemon STATIC ${sources} program.cpp)
target_link_libraries(hwtally_daemon PUBLIC hwtally_engine PRIVATE hwtally_proto)

add_executable(hwtally-accessd main.cpp)
set_target_properties(hwtally-accessd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sbin)
target_link_libraries(hwtally-accessd PRIVATE hwtally_daemon)

hwtally_share_folder(registers/data registers)
install(TARGETS hwtally-accessd DESTINATION sbin)
install(FILES accessd.toml DESTINATION share/hwtally)

add_subdirectory(gateway)
