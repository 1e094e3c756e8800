hwtally_test_executable(calibrate-simulated simulated.cpp simulator.cpp)
target_link_libraries(calibrate-simulated PRIVATE hwtally_cli)
# It replays some hundred million addresses.
set_source_files_properties(simulator.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON)

hwtally_test_executable(calibrate-asker asker.c)
target_link_libraries(calibrate-asker PRIVATE hwtally)

hwtally_test_executable(calibrate-declarer declarer.c)
target_link_libraries(calibrate-declarer PRIVATE hwtally-marker)
hwtally_without_sanitizers(calibrate-declarer)
set_target_properties(calibrate-asker calibrate-declarer PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
