find_path(NGHTTP2_HEADERS nghttp2/nghttp2.h REQUIRED)
# Linked in, it can't meet a program's own, and a command has one library less to load.
if(HWTALLY_PORTABLE)
    set(archive libnghttp2.a)
endif()
find_library(NGHTTP2 NAMES ${archive} nghttp2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hwtally SHARED ${sources})
target_include_directories(hwtally PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
                                          $<INSTALL_INTERFACE:include>)
target_include_directories(hwtally PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/common/topology/include>)
target_link_libraries(hwtally PRIVATE hwtally_topology hwtally_proto_c ${NGHTTP2})
target_include_directories(hwtally SYSTEM PRIVATE ${NGHTTP2_HEADERS})
target_link_options(hwtally PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libhwtally.map
                                    LINKER:--no-undefined)
set_target_properties(hwtally PROPERTIES VERSION 1.0.0 SOVERSION 1)

install(TARGETS hwtally EXPORT hwtally DESTINATION lib)
hwtally_pkg_config(hwtally)
