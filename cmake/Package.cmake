# Installs what find_package(hwtally) reads. It names no absolute path, so the tree may be moved.
include(CMakePackageConfigHelpers)

set_target_properties(hwtally-marker PROPERTIES EXPORT_NAME marker)
set_target_properties(hwtally-marker-static PROPERTIES EXPORT_NAME marker-static)
install(EXPORT hwtally NAMESPACE hwtally:: FILE hwtally-targets.cmake DESTINATION lib/cmake/hwtally)

# A program written for one release works with every later one.
write_basic_package_version_file(hwtally-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/hwtally-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/hwtally-config-version.cmake
        DESTINATION lib/cmake/hwtally)
