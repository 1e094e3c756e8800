find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hwtally_test_executable(unit-tests ${sources})
target_compile_options(unit-tests PRIVATE -O0 "SHELL:-U _FORTIFY_SOURCE")  # a third of the compile time
target_compile_definitions(unit-tests PRIVATE HWTALLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit-tests PRIVATE calibrate_simulator hwtally_cli hwtally_engine PkgConfig::PROTOBUF
                                         GTest::gmock_main ${RAPIDCHECK})
