find_package(fmt REQUIRED)
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
find_path(UTFCPP_HEADERS utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

hwtally_check_bounds()
file(GLOB sources CONFIGURE_DEPENDS os/*.cpp text/*.cpp)
add_library(hwtally_common STATIC ${sources})
target_include_directories(hwtally_common SYSTEM PUBLIC ${fmt_headers} PRIVATE ${UTFCPP_HEADERS})
target_link_libraries(hwtally_common PUBLIC ${CMAKE_DL_LIBS})

add_subdirectory(topology)
