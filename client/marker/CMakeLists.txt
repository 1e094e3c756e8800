file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hwtally_marker_objects OBJECT ${sources})
target_include_directories(hwtally_marker_objects PRIVATE ${PROJECT_SOURCE_DIR}/client/include)
# The stack protector and calls through the PLT would be a tenth of a warm pair.
target_compile_options(hwtally_marker_objects PRIVATE -O2 -fno-plt)
set_source_files_properties(calls.c marker.c PROPERTIES COMPILE_OPTIONS -fno-stack-protector)
hwtally_without_sanitizers(hwtally_marker_objects)

add_library(hwtally-marker SHARED $<TARGET_OBJECTS:hwtally_marker_objects>)
# Threads call back into it when they end, so it must stay loaded.
target_link_options(hwtally-marker PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libhwtally-marker.map
                                           LINKER:--no-undefined,-z,nodelete,-Bsymbolic-functions)
set_target_properties(hwtally-marker PROPERTIES VERSION 1.0.0 SOVERSION 1 INSTALL_RPATH "")
hwtally_without_sanitizers(hwtally-marker)

add_library(hwtally-marker-static STATIC $<TARGET_OBJECTS:hwtally_marker_objects>)
set_target_properties(hwtally-marker-static PROPERTIES OUTPUT_NAME hwtally-marker
                                                       ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

foreach(library hwtally-marker hwtally-marker-static)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
                                                    $<INSTALL_INTERFACE:include>)
    target_link_libraries(${library} PRIVATE pthread)  # a project in Fortran alone could not find Threads
    install(TARGETS ${library} EXPORT hwtally DESTINATION lib)
endforeach()
hwtally_pkg_config(hwtally-marker)
