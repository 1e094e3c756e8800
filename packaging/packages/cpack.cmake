# CPack's settings for one package, in either format. make.py gives the version, the contact, and:
#   PACKAGE  its Debian name          ROOT     a folder with its files
#   RELEASE  its own version          LINKED   the Debian packages whose libraries they link with
#   SCRIPTS  a folder to write to     PORTABLE set if the package hwtally has all libraries but glibc
set(CPACK_PACKAGE_NAME ${PACKAGE})
set(CPACK_PACKAGE_FILE_NAME ${PACKAGE})
set(CPACK_INSTALLED_DIRECTORIES ${ROOT} /)
set(CPACK_PACKAGING_INSTALL_PREFIX /)
set(version ${CPACK_PACKAGE_VERSION}-${RELEASE})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE ${RELEASE})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "hwtally (= ${version})" ${LINKED})
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE ${RELEASE})
set(CPACK_RPM_PACKAGE_REQUIRES "hwtally = ${version}")
set(CPACK_RPM_PACKAGE_LICENSE Unspecified)
set(CPACK_RPM_PACKAGE_GROUP Unspecified)
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_RPM_CHANGELOG_FILE /dev/null)  # or CPack makes up an entry
set(CPACK_RPM_REQUIRES_EXCLUDE_FROM mpi-probe|spank|/site-packages/|/pkgconfig/|/share/doc/)
set(CPACK_RPM_SPEC_MORE_DEFINE "Packager: ${CPACK_PACKAGE_CONTACT}
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global __provides_exclude_from ^/usr/libexec/
%global __requires_exclude ^liblikwid")
# Of the folders, which are all that this pattern gives, a package owns those with hwtally in their path.
file(GLOB_RECURSE folders LIST_DIRECTORIES ON RELATIVE ${ROOT} ${ROOT}/no-file*)
list(FILTER folders EXCLUDE REGEX hwtally)
list(TRANSFORM folders PREPEND / OUTPUT_VARIABLE CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST)

function(deb_file name text)
    file(WRITE ${SCRIPTS}/${name} "${text}\n")
    set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} ${SCRIPTS}/${name} PARENT_SCOPE)
endfunction()

function(rpm_script step text)
    file(WRITE ${SCRIPTS}/${step} "${text}")
    set(CPACK_RPM_${step}_SCRIPT_FILE ${SCRIPTS}/${step} PARENT_SCOPE)
endfunction()

# The libraries that are named below are loaded by dlopen.
if(PACKAGE STREQUAL hwtally)
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Hardware counters, topology, pinning and benchmarks")
    set(CPACK_PACKAGE_DESCRIPTION "The command hwtally, its libraries, its groups and its Python package.")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS ${LINKED} libhwloc15 "libdw1 | libdw1t64")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS hwtally-daemon)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, openmpi-bin, binutils")
    deb_file(triggers "activate-noawait ldconfig")
    deb_file(shlibs "libhwtally 1 hwtally (>= ${version})\nlibhwtally-marker 1 hwtally (>= ${version})")
    deb_file(prerm "#!/bin/sh\nset -e\nrm -rf \"$DPKG_ROOT/usr/lib/python3/dist-packages/hwtally/__pycache__\"")
    set(CPACK_RPM_PACKAGE_REQUIRES "libhwloc.so.15()(64bit), libdw.so.1()(64bit)")
    set(CPACK_RPM_PACKAGE_REQUIRES_POST /sbin/ldconfig)
    set(CPACK_RPM_PACKAGE_REQUIRES_POSTUN /sbin/ldconfig)
    string(APPEND CPACK_RPM_SPEC_MORE_DEFINE "\nRecommends: hwtally-daemon")
    rpm_script(POST_INSTALL /sbin/ldconfig)
    rpm_script(POST_UNINSTALL /sbin/ldconfig)
elseif(PACKAGE STREQUAL hwtally-daemon)
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "The daemon that owns a node's hardware counters")
    set(CPACK_PACKAGE_DESCRIPTION
        "Enable hwtally-accessd.socket to serve all users; until then each starts a private one.")
    file(GLOB units RELATIVE ${ROOT}/usr/lib/systemd/system LIST_DIRECTORIES OFF ${ROOT}/usr/lib/systemd/system/*)
    list(FILTER units EXCLUDE REGEX @)
    list(JOIN units " " UNITS)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/service.sh functions)
    string(CONFIGURE "${functions}" functions @ONLY)

    set(CPACK_DEBIAN_PACKAGE_SECTION admin)
    list(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4 libsystemd0 libmicrohttpd12  # the last for hwtally-export
                "systemd | systemd-standalone-sysusers | systemd-sysusers")
    deb_file(conffiles /etc/hwtally/accessd.toml)
    set(start "#!/bin/sh\nset -e\n${functions}\n")
    deb_file(postinst "${start}if [ \"$1\" = configure ]; then after_installing; fi")
    deb_file(prerm "${start}if [ \"$1\" = remove ]; then before_removing; fi")
    deb_file(postrm "${start}if [ \"$1\" = remove ]; then after_removing; fi")

    string(APPEND CPACK_RPM_PACKAGE_REQUIRES
           ", libpfm.so.4()(64bit), libsystemd.so.0()(64bit), libmicrohttpd.so.12()(64bit)")
    set(CPACK_RPM_PACKAGE_REQUIRES_POST /usr/bin/systemd-sysusers)
    set(CPACK_RPM_USER_FILELIST "%config(noreplace) /etc/hwtally/accessd.toml")
    rpm_script(POST_INSTALL "${functions}\nafter_installing")
    rpm_script(PRE_UNINSTALL "${functions}\nif [ \"$1\" = 0 ]; then before_removing; fi")
    rpm_script(POST_UNINSTALL "${functions}\nafter_removing")
elseif(PACKAGE STREQUAL hwtally-dev)
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Headers and libraries for hwtally's markers and API")
    set(CPACK_PACKAGE_DESCRIPTION "For C, C++ and Fortran, with files for pkg-config and CMake, and the gRPC API.")
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_RPM_PACKAGE_NAME hwtally-devel)
elseif(PACKAGE STREQUAL hwtally-likwid)
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "LIKWID's command names and library, served by hwtally")
    set(CPACK_PACKAGE_DESCRIPTION "They lie in /usr/libexec/hwtally/likwid, so LIKWID itself can stay installed.")
endif()
if(PORTABLE)
    set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
    set(CPACK_RPM_PACKAGE_REQUIRES "hwtally = ${version}")
    if(PACKAGE STREQUAL hwtally)
        set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= 2.28")
    endif()
endif()
list(JOIN CPACK_DEBIAN_PACKAGE_DEPENDS ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
