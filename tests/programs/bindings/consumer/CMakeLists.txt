# A user's project.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX Fortran)
find_package(hwtally 0.1 REQUIRED)

add_compile_definitions(HWTALLY_MARKERS)

add_executable(from_c from_c.c work.c)
target_link_libraries(from_c hwtally::marker-static)

add_executable(scopes scopes.cpp work.c)
target_link_libraries(scopes hwtally::marker)

add_executable(from_fortran from_fortran.f90 work.c ${hwtally_FORTRAN_SOURCE})
target_link_libraries(from_fortran hwtally::marker)

add_executable(sockets sockets.c)
target_link_libraries(sockets hwtally::hwtally)
