# The units name programs by absolute paths, so they are filled in when the prefix is known: at installation.
function(hwtally_install_filled_in template destination)
    cmake_path(GET template STEM LAST_ONLY name)
    install(CODE "
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
        string(REGEX REPLACE \"/$\" \"\" prefix \"\${prefix}\")
        set(file \"\${prefix}/${destination}/${name}\")
        message(STATUS \"Installing: \$ENV{DESTDIR}\${file}\")
        configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${template}\" \"\$ENV{DESTDIR}\${file}\"
                       @ONLY NO_SOURCE_PERMISSIONS)
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${file}\")")
endfunction()

file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.service.in)
foreach(template ${templates})
    hwtally_install_filled_in(${template} lib/systemd/system)
endforeach()
file(GLOB units CONFIGURE_DEPENDS *.socket *.timer)
install(FILES ${units} DESTINATION lib/systemd/system)
install(FILES hwtally.sysusers DESTINATION lib/sysusers.d RENAME hwtally.conf)
install(FILES dbus/org.hwtally.Accessd1.conf DESTINATION share/dbus-1/system.d)
# An admin copies those that the site wants to /etc/systemd/system/hwtally-accessd.service.d/.
file(GLOB drop_ins CONFIGURE_DEPENDS *.conf)
install(FILES ${drop_ins} DESTINATION share/hwtally/systemd)
install(PROGRAMS install-service DESTINATION share/hwtally/systemd)
install(DIRECTORY prometheus grafana DESTINATION share/hwtally)

add_subdirectory(slurm)
