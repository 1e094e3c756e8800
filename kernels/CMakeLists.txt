find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
enable_language(ASM)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    message(FATAL_ERROR "The benchmark kernels exist for x86_64 and aarch64, not for ${CMAKE_SYSTEM_PROCESSOR}")
endif()

file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
add_custom_command(OUTPUT kernels.s kernels.inc
                   COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py
                           ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS ${generator} COMMENT "Generating the benchmark kernels")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(hwtally_kernels STATIC ${sources} kernels.s kernels.inc)
target_include_directories(hwtally_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hwtally_kernels PUBLIC hwtally_common Threads::Threads
                                      PRIVATE hwtally_topology ${CMAKE_DL_LIBS})

add_subdirectory(calibration/mpi)
