# The libraries' headers are compiled once for each target. Every build has the same ones, so that a missing
# #include breaks none that CI doesn't try.
function(hwtally_precompile target header)
    target_precompile_headers(${target} PRIVATE
                              $<$<COMPILE_LANGUAGE:CXX>:${PROJECT_SOURCE_DIR}/cmake/precompiled/${header}.hpp>)
endfunction()

hwtally_precompile(hwtally_common standard)
target_precompile_headers(hwtally_groups REUSE_FROM hwtally_common)
hwtally_precompile(hwtally_kernels standard)
hwtally_precompile(hwtally_measure client)
hwtally_precompile(hwtally_cli client)
# It has fmt's definitions, and so needs other declarations.
set_source_files_properties(common/text/format.cpp TARGET_DIRECTORY hwtally_common
                            PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

if(HWTALLY_DAEMON)
    hwtally_precompile(hwtally_proto messages)
    hwtally_precompile(hwtally_engine standard)
    hwtally_precompile(hwtally_rpc standard)
    hwtally_precompile(hwtally_daemon standard)
endif()
if(HWTALLY_TESTS)
    hwtally_precompile(unit-tests tests)
endif()
