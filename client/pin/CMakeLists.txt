# What the preloaded library and the launcher both need.
set(protocol ledger.c program_file.c)
add_library(hwtally_pin_protocol STATIC ${protocol})
hwtally_without_sanitizers(hwtally_pin_protocol)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${protocol})
add_library(hwtally-pin MODULE ${sources})
hwtally_without_sanitizers(hwtally-pin)
target_link_libraries(hwtally-pin PRIVATE hwtally_pin_protocol ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(hwtally-pin PRIVATE LINKER:--no-undefined)
set_target_properties(hwtally-pin PROPERTIES INSTALL_RPATH "")
install(TARGETS hwtally-pin DESTINATION lib)
