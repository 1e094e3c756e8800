# Compiles and installs hwtally_marker.mod, where there is a Fortran compiler. Its source is installed anyway.
if(NOT CMAKE_Fortran_COMPILER AND NOT CMAKE_CROSSCOMPILING)
    unset(CMAKE_Fortran_COMPILER CACHE)  # one may have been installed since the last look
    include(CheckLanguage)
    check_language(Fortran)
endif()
if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    add_library(hwtally_marker_module OBJECT ${PROJECT_SOURCE_DIR}/client/include/hwtally/marker.f90)
    set_target_properties(hwtally_marker_module PROPERTIES
        COMPILE_OPTIONS "" EXPORT_COMPILE_COMMANDS OFF Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
    install(FILES ${PROJECT_BINARY_DIR}/include/hwtally_marker.mod DESTINATION include)
endif()
