# A program of its own, so that nothing else needs MPI.
option(HWTALLY_MPI "Measure message costs through MPI too, if it is installed" ON)
if(HWTALLY_MPI AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI COMPONENTS C)
endif()
if(HWTALLY_MPI AND MPI_C_FOUND)
    add_executable(hwtally-mpi-probe probe.c)
    set_target_properties(hwtally-mpi-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/hwtally
                                                       INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH ON)
    target_link_libraries(hwtally-mpi-probe PRIVATE MPI::MPI_C)
    hwtally_without_sanitizers(hwtally-mpi-probe)
    install(TARGETS hwtally-mpi-probe DESTINATION libexec/hwtally)
endif()
