set(home libexec/hwtally/likwid)
set(built ${PROJECT_BINARY_DIR}/${home})

function(likwid_library name kind)
    add_library(${name} ${kind} ${ARGN})
    target_include_directories(${name} PRIVATE include ${PROJECT_SOURCE_DIR}/client/include)
    target_compile_options(${name} PRIVATE -O2 -fno-plt)
    target_link_libraries(${name} PRIVATE pthread ${CMAKE_DL_LIBS})
    # Without versions, like LIKWID's own, so that either library can serve a program. It stays loaded, since it has
    # the connection to its helper.
    target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/liblikwid.map
                                        LINKER:--no-undefined,-Bsymbolic-functions,-z,nodelete)
    hwtally_without_sanitizers(${name})
endfunction()

# No struct crosses the calls of the first list, and none that has changed those of the second.
likwid_library(likwid_counting OBJECT calls.c fortran.c affinity.c groups.c perfmon.c marker_reader.c marker_writer.c
                                      helper.c)
likwid_library(likwid_clocks OBJECT region_ids.c timer.c)
likwid_library(likwid_start OBJECT helper_start.c)
target_compile_definitions(likwid_start PRIVATE PREFIX_FROM_LIBRARY="../../../..")
set(with_layouts configuration.c frequency.c power.c topology.c)
set(common $<TARGET_OBJECTS:likwid_counting> $<TARGET_OBJECTS:likwid_clocks>)

# LIKWID's library has a name, and layouts, for each minor release.
foreach(minor RANGE 5)
    set(name likwid-5.${minor})
    likwid_library(${name} SHARED ${with_layouts} forwarded.c ${common} $<TARGET_OBJECTS:likwid_start>)
    target_compile_definitions(${name} PRIVATE HWTALLY_LIKWID_LAYOUT=${minor})
    target_link_libraries(${name} PRIVATE hwtally-marker)
    set_target_properties(${name} PROPERTIES OUTPUT_NAME likwid SUFFIX .so.5.${minor}
        INSTALL_RPATH "$ORIGIN/../../../../lib" LIBRARY_OUTPUT_DIRECTORY ${built}/lib)
    if(minor LESS 5)
        set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    install(TARGETS ${name} DESTINATION ${home}/lib)
    # An earlier build in this folder has left a link of that name, which would make a loop.
    if(IS_SYMLINK ${built}/lib/liblikwid.so.5.${minor})
        file(REMOVE ${built}/lib/liblikwid.so.5.${minor})
    endif()
endforeach()
file(MAKE_DIRECTORY ${built}/lib)
foreach(name liblikwid.so liblikwid.so.5)
    file(CREATE_LINK liblikwid.so.5.5 ${built}/lib/${name} SYMBOLIC)
    install(FILES ${built}/lib/${name} DESTINATION ${home}/lib)
endforeach()

likwid_library(likwid-static STATIC ${with_layouts} helper_start.c ${common} $<TARGET_OBJECTS:hwtally_marker_objects>)
set_target_properties(likwid-static PROPERTIES OUTPUT_NAME likwid ARCHIVE_OUTPUT_DIRECTORY ${built}/lib
                                               EXPORT_COMPILE_COMMANDS OFF)
install(TARGETS likwid-static DESTINATION ${home}/lib)

# What `stat -m` puts in front of a library of LIKWID's that the program's run path leads to.
likwid_library(hwtally-likwid MODULE late_markers.c helper_start.c $<TARGET_OBJECTS:likwid_counting>)
target_compile_definitions(hwtally-likwid PRIVATE PREFIX_FROM_LIBRARY="..")
set_target_properties(hwtally-likwid PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS hwtally-likwid DESTINATION lib)

include(CMakePackageConfigHelpers)
# find_package() looks there from PATH and from CMAKE_PREFIX_PATH.
write_basic_package_version_file(likwid-config-version.cmake VERSION 5.5.1 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES likwid-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/likwid-config-version.cmake DESTINATION ${home}/share/likwid)

install(DIRECTORY include DESTINATION ${home})
foreach(header likwid.h likwid-marker.h likwid.f90)
    configure_file(include/${header} ${built}/include/${header} COPYONLY)
endforeach()
if(CMAKE_Fortran_COMPILER)
    add_library(likwid_module OBJECT include/likwid.f90)
    set_target_properties(likwid_module PROPERTIES
        COMPILE_OPTIONS "" EXPORT_COMPILE_COMMANDS OFF Fortran_MODULE_DIRECTORY ${built}/include)
    install(FILES ${built}/include/likwid.mod DESTINATION ${home}/include)
endif()
