find_library(LIBPFM pfm REQUIRED)  # loaded on demand
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.24)  # for ON CONFLICT

hwtally_check_bounds()

set(stored_job ${PROJECT_BINARY_DIR}/generated/daemon/jobs/stored_job)
add_custom_command(
    OUTPUT ${stored_job}.pb.cc ${stored_job}.pb.h
    COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}/generated
            ${CMAKE_CURRENT_SOURCE_DIR}/jobs/stored_job.proto
    DEPENDS jobs/stored_job.proto)

# Everything below the RPC layer. It knows the API's messages, but nothing of gRPC.
file(GLOB sources CONFIGURE_DEPENDS index/*.cpp jobs/*.cpp calibrations/*.cpp messages/*.cpp sessions/*.cpp
                                    planning/*.cpp registers/*.cpp sources/*.cpp events/*.cpp policy/*.cpp
                                    store/*.cpp systemd/*.cpp threads/*.cpp)
add_library(hwtally_engine STATIC ${sources} ${stored_job}.pb.cc)
target_include_directories(hwtally_engine SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(hwtally_engine PUBLIC hwtally_groups Threads::Threads
                                     PRIVATE hwtally_proto PkgConfig::SQLITE tomlplusplus::tomlplusplus
                                             nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS service/*.cpp rpc/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(hwtally_daemon STATIC ${sources})
target_link_libraries(hwtally_daemon PUBLIC hwtally_engine PRIVATE hwtally_proto)

add_executable(hwtally-accessd service/main.cpp)
set_target_properties(hwtally-accessd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sbin)
target_link_libraries(hwtally-accessd PRIVATE hwtally_daemon)

hwtally_share_folder(registers/data registers)
install(TARGETS hwtally-accessd DESTINATION sbin)
install(FILES accessd.toml DESTINATION share/hwtally)

add_subdirectory(gateway)
