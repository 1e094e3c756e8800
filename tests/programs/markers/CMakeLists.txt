function(hwtally_marked_program name source library)
    hwtally_test_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${library} Threads::Threads ${ARGN})
    target_compile_options(${name} PRIVATE -O2)
    set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
    hwtally_without_sanitizers(${name})
endfunction()

hwtally_marked_program(marker-calls calls.c hwtally-marker)
hwtally_marked_program(marker-scribbler scribbler.c hwtally-marker)
hwtally_marked_program(marker-side-requests side_requests.c hwtally-marker)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    hwtally_marked_program(marker-simulated-pmu simulated_pmu.c hwtally-marker-static
                           -Wl,--wrap=recvmsg,--wrap=mmap,--wrap=read)
    hwtally_marked_program(marker-real-pmu real_pmu.c hwtally-marker)
endif()

# The library's own code under the sanitizers, which its builds for users' programs can't have.
file(GLOB library CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/client/marker/*.c)
foreach(sanitizer thread address,undefined)
    string(REGEX REPLACE ",.*" "" name work-${sanitizer})
    hwtally_test_executable(${name} ../stat/work.c ${library})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/client/include)
    hwtally_without_sanitizers(${name})
    target_compile_options(${name} PRIVATE -O1 -g1 -fsanitize=${sanitizer} -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=${sanitizer})
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
