# Generated code: hwtally_proto_c for libhwtally, hwtally_proto for the daemon.
find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_C_PLUGIN protoc-gen-c REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
if(HWTALLY_DAEMON)
    find_program(PROTOC_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
    pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET GLOBAL protobuf)
    # pkgconf 1.8 walks every path through Abseil's packages, for 16 seconds. What the headers use is near the top.
    set(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH} 4)
    # Without TLS, which a UNIX socket does not need: less code runs as root, and the daemon starts much sooner.
    # That takes the archive of the reflection service, since its shared library loads the full gRPC.
    find_library(GRPC_REFLECTION NAMES libgrpc++_reflection.a grpc++_reflection REQUIRED)
    if(GRPC_REFLECTION MATCHES "\\.a$")
        pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++_unsecure)
    else()
        pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
    endif()
    unset(ENV{PKG_CONFIG_MAXIMUM_TRAVERSE_DEPTH})
endif()

set(output ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${output})
file(GLOB protos CONFIGURE_DEPENDS hwtally/v1/*.proto)
foreach(proto ${protos})
    cmake_path(GET proto STEM name)
    set(stem ${output}/hwtally/v1/${name})
    add_custom_command(
        OUTPUT ${stem}.pb-c.c ${stem}.pb-c.h
        COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --plugin=${PROTOC_C_PLUGIN} --c_out=${output} ${proto}
        DEPENDS ${protos})
    add_custom_command(
        OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
        COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${output} --grpc_out=${output}
                --plugin=protoc-gen-grpc=${PROTOC_GRPC_PLUGIN} ${proto}
        DEPENDS ${protos})
    list(APPEND c_sources ${stem}.pb-c.c)
    list(APPEND cpp_sources ${stem}.pb.cc ${stem}.grpc.pb.cc)
endforeach()

add_library(hwtally_proto_c STATIC ${c_sources})
target_include_directories(hwtally_proto_c SYSTEM PUBLIC ${output})
target_link_libraries(hwtally_proto_c PUBLIC PkgConfig::PROTOBUF_C)

if(HWTALLY_DAEMON)
    add_library(hwtally_proto STATIC ${cpp_sources})
    target_include_directories(hwtally_proto SYSTEM PUBLIC ${output})
    # gRPC's headers change the layout of classes under a sanitizer, and its libraries are built without.
    target_compile_definitions(hwtally_proto PUBLIC GRPC_ASAN_SUPPRESSED GRPC_TSAN_SUPPRESSED)
    target_link_libraries(hwtally_proto PUBLIC
        ${GRPC_REFLECTION} PkgConfig::GRPC PkgConfig::PROTOBUF Threads::Threads)
endif()

install(DIRECTORY hwtally DESTINATION share/hwtally/proto)
install(FILES marker_memory.h samples.h side_socket.h DESTINATION share/hwtally/proto)
