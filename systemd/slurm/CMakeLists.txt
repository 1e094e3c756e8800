# Slurm takes only a plugin that was built with the headers of its own release, so a site can build it anew.
install(PROGRAMS admin-comment build-plugin DESTINATION share/hwtally/slurm)
file(GLOB sources CONFIGURE_DEPENDS *.[ch])
install(FILES ${sources} DESTINATION share/hwtally/slurm/systemd/slurm)
install(FILES ${PROJECT_SOURCE_DIR}/proto/sockets.h DESTINATION share/hwtally/slurm/proto)

find_path(SLURM_HEADERS slurm/spank.h)
if(NOT SLURM_HEADERS OR HWTALLY_PORTABLE)
    message(STATUS "No slurm/spank.h, so no plugin for Slurm; -DSLURM_HEADERS=DIR tells where it is")
    return()
endif()

add_library(hwtally-spank MODULE errand.c job_facts.c plugin.c task_output.c)
set_target_properties(hwtally-spank PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hwtally)
target_include_directories(hwtally-spank SYSTEM PRIVATE ${SLURM_HEADERS})
target_link_libraries(hwtally-spank PRIVATE ${CMAKE_DL_LIBS})
hwtally_without_sanitizers(hwtally-spank)
install(TARGETS hwtally-spank DESTINATION lib/hwtally)
