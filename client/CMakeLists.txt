add_subdirectory(lib)
add_subdirectory(marker)
add_subdirectory(pin)
add_subdirectory(cli)

install(DIRECTORY include/ DESTINATION include)
