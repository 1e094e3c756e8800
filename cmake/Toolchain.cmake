if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
    message(FATAL_ERROR "hwtally needs GCC 12 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}; name another in CXX")
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
foreach(language C CXX)
    string(REPLACE "-O3" "-O2" CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
    set(CMAKE_${language}_VISIBILITY_PRESET hidden)
    set(CMAKE_${language}_STANDARD_REQUIRED ON)
    set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # newer CMake would preprocess every file twice
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(CheckPIESupported)
check_pie_supported()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE HWTALLY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed,--gc-sections)

# Hardening. tests/e2e/test_hardening.py looks for its traces in what is installed.
add_compile_options(-fstack-protector-strong -fstack-clash-protection)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-fcf-protection)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    add_compile_options(-mbranch-protection=standard)
endif()
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

# The presets release and tests share a folder. With this option in a file, going from one to the other changes
# no command, and so compiles nothing again.
if(HWTALLY_UNITY OR HWTALLY_WERROR)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/warnings.txt CONTENT "-W$<$<NOT:$<BOOL:${HWTALLY_WERROR}>>:no->error\n")
    add_compile_options(@${PROJECT_BINARY_DIR}/warnings.txt)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC raises false alarms inside std::string (release 12) and std::optional (12 and 14).
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict;-Wno-maybe-uninitialized>")
    if(HWTALLY_UNITY)
        # In a large unit it would collect its garbage again and again. The code is the same either way.
        add_compile_options($<$<COMPILE_LANGUAGE:CXX>:--param=ggc-min-heapsize=524288>)
    endif()
endif()

if(HWTALLY_SANITIZE)
    add_compile_options(-fsanitize=${HWTALLY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${HWTALLY_SANITIZE})
    if(HWTALLY_SANITIZE MATCHES undefined)
        add_compile_options(-fno-sanitize=vptr)  # it opens a pipe, and blames the object if no descriptor is left
    endif()
    if(HWTALLY_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        add_compile_options(-Wno-tsan)  # it ignores fences; ours order memory that another process writes
    endif()
else()
    add_compile_options($<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE> $<$<NOT:$<CONFIG:Debug>>:-D_FORTIFY_SOURCE=2>)
endif()

# For the folders whose code runs with the daemon's privileges: a bad index ends the process.
macro(hwtally_check_bounds)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
endmacro()

# For code that is loaded into programs built without a sanitizer, and for test programs with known answers.
function(hwtally_without_sanitizers target)
    if(HWTALLY_SANITIZE)
        target_compile_options(${target} PRIVATE -fno-sanitize=all)
        target_link_options(${target} PRIVATE -fno-sanitize=all)
    endif()
endfunction()

# For code that runs once for a command or a call. GCC compiles it in about half the time.
function(hwtally_compile_quickly target)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
    endif()
endfunction()
