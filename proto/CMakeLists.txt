# Generated code: hwtally_proto_c for libhwtally, hwtally_proto for the daemon.
find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_C_PLUGIN protoc-gen-c REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
if(HWTALLY_DAEMON)
    pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET GLOBAL protobuf)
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
        OUTPUT ${stem}.pb.cc ${stem}.pb.h
        COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${output} ${proto}
        DEPENDS ${protos})
    list(APPEND c_sources ${stem}.pb-c.c)
    list(APPEND cpp_sources ${stem}.pb.cc)
endforeach()

add_library(hwtally_proto_c STATIC ${c_sources})
target_include_directories(hwtally_proto_c SYSTEM PUBLIC ${output})
target_link_libraries(hwtally_proto_c PUBLIC PkgConfig::PROTOBUF_C)

if(HWTALLY_DAEMON)
    add_library(hwtally_proto STATIC ${cpp_sources})
    target_include_directories(hwtally_proto SYSTEM PUBLIC ${output})
    # Each program chooses which protobuf it links.
    target_include_directories(hwtally_proto SYSTEM PUBLIC ${PROTOBUF_INCLUDE_DIRS})
    target_compile_options(hwtally_proto PUBLIC ${PROTOBUF_CFLAGS_OTHER})
endif()

install(DIRECTORY hwtally DESTINATION share/hwtally/proto)
install(FILES marker_memory.h samples.h side_socket.h DESTINATION share/hwtally/proto)
