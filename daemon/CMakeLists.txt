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

# The handlers, and the private daemon's server. It knows nothing of gRPC either.
file(GLOB sources CONFIGURE_DEPENDS rpc/*.cpp)
add_library(hwtally_rpc STATIC ${sources})
target_include_directories(hwtally_rpc SYSTEM PRIVATE ${NGHTTP2_HEADERS})
target_link_libraries(hwtally_rpc PUBLIC hwtally_engine PRIVATE hwtally_proto ${NGHTTP2})

# pkgconf 1.8 walks every path through Abseil's packages, for 16 seconds. What the headers use is near the top.
set(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH} 4)
# Without TLS, which a UNIX socket does not need, less code runs as root. That takes the archive of the reflection
# service, since its shared library loads the full gRPC.
find_library(GRPC_REFLECTION NAMES libgrpc++_reflection.a grpc++_reflection REQUIRED)
if(GRPC_REFLECTION MATCHES "\\.a$")
    pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++_unsecure)
else()
    pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
endif()
unset(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH})

file(GLOB sources CONFIGURE_DEPENDS service/*.cpp rpc/grpc/*.cpp)
list(FILTER sources EXCLUDE REGEX "main.cpp$")
add_library(hwtally_daemon STATIC ${sources})
# gRPC's headers change the layout of classes under a sanitizer, and its libraries are built without.
target_compile_definitions(hwtally_daemon PRIVATE GRPC_ASAN_SUPPRESSED GRPC_TSAN_SUPPRESSED)
target_link_libraries(hwtally_daemon PUBLIC hwtally_rpc PRIVATE hwtally_proto ${GRPC_REFLECTION} PkgConfig::GRPC
                                                                PkgConfig::PROTOBUF)

add_executable(hwtally-accessd service/main.cpp)
set_target_properties(hwtally-accessd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sbin)
target_link_libraries(hwtally-accessd PRIVATE hwtally_daemon)

add_executable(hwtally-private-accessd service/private_main.cpp)
set_target_properties(hwtally-private-accessd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
target_link_libraries(hwtally-private-accessd PRIVATE hwtally_rpc)
# Loading protobuf would be a fifth of its life. It has no privileges, so it can do without that library's updates.
find_library(PROTOBUF_ARCHIVE libprotobuf.a)
if(PROTOBUF_ARCHIVE AND PROTOBUF_VERSION VERSION_LESS 4)  # later ones need Abseil's too
    target_link_libraries(hwtally-private-accessd PRIVATE hwtally_engine hwtally_proto ${PROTOBUF_ARCHIVE})
else()
    target_link_libraries(hwtally-private-accessd PRIVATE hwtally_engine hwtally_proto PkgConfig::PROTOBUF)
endif()

hwtally_share_folder(registers/data registers)
install(TARGETS hwtally-accessd DESTINATION sbin)
install(TARGETS hwtally-private-accessd DESTINATION libexec)
install(FILES accessd.toml DESTINATION share/hwtally)

add_subdirectory(gateway)
