# find_package(hwtally) gives:
#   hwtally::marker, hwtally::marker-static   markers, for C, C++ and Fortran
#   hwtally::hwtally                          sessions and topology
#   hwtally_FORTRAN_SOURCE                    the module's source, for another compiler than hwtally's
include(${CMAKE_CURRENT_LIST_DIR}/hwtally-targets.cmake)

get_target_property(hwtally_FORTRAN_SOURCE hwtally::marker INTERFACE_INCLUDE_DIRECTORIES)
string(APPEND hwtally_FORTRAN_SOURCE /hwtally/marker.f90)
