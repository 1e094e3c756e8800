function(pin_program name)
    cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;COMPILE;LINK")
    hwtally_test_executable(${name} ${program_SOURCES})
    hwtally_without_sanitizers(${name})
    target_compile_options(${name} PRIVATE ${program_COMPILE})
    # A static PIE with a library path does not start, and conda-forge's compiler gives every program one.
    if(-static-pie IN_LIST program_LINK AND CMAKE_EXE_LINKER_FLAGS MATCHES rpath)
        list(TRANSFORM program_LINK REPLACE -static-pie -static)
        set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    endif()
    target_link_libraries(${name} PRIVATE ${program_LINK} Threads::Threads)
endfunction()

pin_program(pin-threads SOURCES threads.c)
pin_program(pin-threads-static SOURCES threads.c LINK -static-pie)
pin_program(pin-serial-static SOURCES serial.c LINK -static-pie -s)
pin_program(pin-asker SOURCES asker.c)
pin_program(pin-asker-static SOURCES asker.c LINK -static-pie)
pin_program(pin-bypass SOURCES bypass.c)
pin_program(pin-fork-storm SOURCES fork_storm.c)
pin_program(pin-forker-static SOURCES forker.c LINK -static-pie)
pin_program(pin-fork-storm-static SOURCES fork_storm.c LINK -static-pie)
pin_program(pin-std-thread SOURCES std_thread.cpp)
pin_program(pin-std-thread-static SOURCES std_thread.cpp LINK -static-pie -s)

pin_program(pin-gomp SOURCES openmp.c COMPILE -fopenmp LINK -fopenmp)
pin_program(pin-gomp-stripped SOURCES openmp.c COMPILE -fopenmp LINK -fopenmp -s)
pin_program(pin-gomp-embedded SOURCES openmp.c COMPILE -fopenmp LINK -l:libgomp.a ${CMAKE_DL_LIBS} -s)
# libgomp.a mentions dlopen(), for offloading, and the linker warns of that in a static program.
pin_program(pin-gomp-static SOURCES openmp.c no_dlopen.c COMPILE -fopenmp
            LINK -fopenmp -static-pie -s -Wl,--wrap=dlopen gomp ${CMAKE_DL_LIBS})
pin_program(pin-lifecycle-static SOURCES lifecycle.c no_dlopen.c COMPILE -fopenmp
            LINK -fopenmp -static-pie -Wl,--wrap=dlopen gomp ${CMAKE_DL_LIBS})
pin_program(pin-gomp-teams SOURCES teams.c COMPILE -fopenmp LINK -fopenmp)
pin_program(pin-gomp-embedded-teams SOURCES teams.c COMPILE -fopenmp LINK -l:libgomp.a ${CMAKE_DL_LIBS} -s)
pin_program(pin-gomp-static-teams SOURCES teams.c no_dlopen.c COMPILE -fopenmp
            LINK -fopenmp -static-pie -Wl,--wrap=dlopen gomp ${CMAKE_DL_LIBS})
pin_program(pin-stream SOURCES stream.c COMPILE -fopenmp -O3 LINK -fopenmp)

# libomp also has libgomp's entry points, so it needs no compiler of its own.
find_library(LIBOMP NAMES libomp.so.5)
if(LIBOMP)
    pin_program(pin-omp SOURCES openmp.c COMPILE -fopenmp LINK ${LIBOMP})
    pin_program(pin-omp-teams SOURCES teams.c COMPILE -fopenmp LINK ${LIBOMP})
    pin_program(pin-omp-stripped SOURCES openmp.c COMPILE -fopenmp LINK ${LIBOMP} -s)
endif()

pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND)
    pin_program(pin-mpi-gomp SOURCES openmp.c COMPILE -fopenmp -DWITH_MPI LINK -fopenmp PkgConfig::OPEN_MPI)
    pin_program(pin-mpi-threads SOURCES threads.c COMPILE -DWITH_MPI LINK PkgConfig::OPEN_MPI)
endif()

find_library(LIBTBB tbb)
if(LIBTBB)
    pin_program(pin-tbb SOURCES tbb.cpp COMPILE -O2 LINK ${LIBTBB})
endif()
