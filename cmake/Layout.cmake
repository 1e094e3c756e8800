# The build tree has the layout of an installed tree, and programs find their files relative to themselves,
# so either tree works wherever it is moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/hwtally)

# Makes a source folder available as share/hwtally/NAME.
function(hwtally_share_folder folder name)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/hwtally/${name} SYMBOLIC)
    install(DIRECTORY ${folder}/ DESTINATION share/hwtally/${name})
endfunction()

# Installs NAME.pc from NAME.pc.in in the current folder.
function(hwtally_pkg_config name)
    configure_file(${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()
