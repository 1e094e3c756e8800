find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS measure/*.cpp render/*.cpp result/*.cpp)
add_library(hwtally_measure STATIC ${sources})
target_link_libraries(hwtally_measure PUBLIC hwtally hwtally_groups hwtally_kernels nlohmann_json::nlohmann_json
                                             hwtally_pin_protocol)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS commands/*.cpp)
add_library(hwtally_cli STATIC ${sources})
target_link_libraries(hwtally_cli PUBLIC hwtally_measure PRIVATE CLI11::CLI11)
hwtally_compile_quickly(hwtally_cli)

add_executable(hwtally_program main.cpp)
set_target_properties(hwtally_program PROPERTIES OUTPUT_NAME hwtally)
target_link_libraries(hwtally_program PRIVATE hwtally_cli)
# With its own copy of libhwtally, and so no folder to search for every library, it starts a tenth sooner.
target_link_libraries(hwtally_program PRIVATE $<TARGET_OBJECTS:hwtally> hwtally_topology hwtally_proto_c ${NGHTTP2})
set_target_properties(hwtally_program PROPERTIES INSTALL_RPATH "")
if(NOT HWTALLY_SANITIZE)
    # Loading libstdc++.so takes longer than all the rest of a short command.
    target_link_options(hwtally_program PRIVATE -static-libstdc++ -static-libgcc)
endif()
install(TARGETS hwtally_program DESTINATION bin)

# LIKWID's names are links to the program.
set(likwid_bin libexec/hwtally/likwid/bin)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS commands/likwid/tools.cpp)
file(READ commands/likwid/tools.cpp tools)
string(REGEX MATCHALL "likwid-[A-Za-z]+" tools "${tools}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${likwid_bin})
foreach(tool ${tools})
    file(CREATE_LINK ../../../../bin/hwtally ${PROJECT_BINARY_DIR}/${likwid_bin}/${tool} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/${likwid_bin}/${tool} DESTINATION ${likwid_bin})
endforeach()
