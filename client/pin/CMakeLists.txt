# What the preloaded library and the launcher both need.
set(protocol ledger.c program_file.c start_tracer.c)
add_library(hwtally_pin_protocol STATIC ${protocol})
hwtally_without_sanitizers(hwtally_pin_protocol)

# What the preloaded library and the tracer both need.
set(placing holders.c next.c plan.c reports.c slots.c thread_file.c)
add_library(hwtally_pin_placing STATIC ${placing})
hwtally_without_sanitizers(hwtally_pin_placing)
target_link_libraries(hwtally_pin_placing PUBLIC hwtally_pin_protocol ${CMAKE_DL_LIBS} Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources ${protocol} ${placing})
add_library(hwtally-pin MODULE ${sources})
hwtally_without_sanitizers(hwtally-pin)
target_link_libraries(hwtally-pin PRIVATE hwtally_pin_placing)
# Before glibc 2.34, some of the calls that it hides are librt's, which a program may load only for a plugin.
target_link_libraries(hwtally-pin PRIVATE -Wl,--push-state,--no-as-needed,-lrt,--pop-state)
target_link_options(hwtally-pin PRIVATE LINKER:--no-undefined)
set_target_properties(hwtally-pin PROPERTIES INSTALL_RPATH "")
install(TARGETS hwtally-pin DESTINATION lib)

add_executable(pin-tracer tracer/main.c tracer/follow.c)
hwtally_without_sanitizers(pin-tracer)
target_link_libraries(pin-tracer PRIVATE hwtally_pin_placing)
set_target_properties(pin-tracer PROPERTIES INSTALL_RPATH ""
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/hwtally)
install(TARGETS pin-tracer DESTINATION libexec/hwtally)
