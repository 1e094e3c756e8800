# A stand-in for Nvidia's library. The tests give it that name in a folder of their own.
add_library(nvml-stand-in SHARED stand_in.c)
set_target_properties(nvml-stand-in PROPERTIES PREFIX "" SUFFIX "" C_VISIBILITY_PRESET default
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
hwtally_without_sanitizers(nvml-stand-in)
add_dependencies(hwtally-tests nvml-stand-in)

hwtally_test_executable(gpu-work gpu_work.c)
target_link_libraries(gpu-work PRIVATE ${CMAKE_DL_LIBS})
