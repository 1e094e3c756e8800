# The preset dev: quick rebuilds. C++ is not optimised. What results depend on stays as in a release: the kernels
# and probes, all C, and the tests' programs.
foreach(target hwtally_common hwtally_groups hwtally_measure hwtally_cli hwtally_program hwtally_proto
               hwtally_engine hwtally_rpc hwtally_daemon hwtally-accessd hwtally-private-accessd
               hwtally-gateway unit-tests)
    target_compile_options(${target} PRIVATE -O0 -gline-tables-only)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
endforeach()
