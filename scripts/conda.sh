# shellcheck shell=bash
# A toolchain and libraries from conda-forge, in build-conda/: for a build without root, and for the portable archive.
: "${root:?}"

conda_program() {
    command -v micromamba || command -v mamba || command -v conda || command -v "${MAMBA_EXE:-${CONDA_EXE:-}}"
}

# conda_environment NAME LIST... makes build-conda/NAME have scripts/packages/conda-LIST.txt.
conda_environment() {
    local folder=$root/build-conda/$1 platform=linux-64 action=create list missing=()
    [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
    for list in "${@:2}"; do
        cmp -s "$root/scripts/packages/conda-$list.txt" "$folder/$list.txt" ||
            mapfile -t -O "${#missing[@]}" missing < <(sed "/^#/d; s/@PLATFORM@/$platform/" "$root/scripts/packages/conda-$list.txt")
    done
    ((${#missing[@]})) || return 0
    [[ ! -d $folder/conda-meta ]] || action=install
    echo "Taking ${missing[*]} from conda-forge" >&2
    # The downloads stay in the checkout, since the archive takes the licences from them. ICU would add 30 MB to SQLite
    # and libxml2, and a C++ library to every program that asks for the topology.
    CONDA_PKGS_DIRS=$root/build-conda/downloads MAMBA_ROOT_PREFIX=$root/build-conda CONDA_PINNED_PACKAGES='icu <0.0a0' \
        quietly "$(conda_program)" $action -y -q -p "$folder" --override-channels -c conda-forge "${missing[@]}" || return
    for list in "${@:2}"; do cp "$root/scripts/packages/conda-$list.txt" "$folder/$list.txt"; done
}

# use_conda LIST... takes the tools and those libraries, and sets conda_variables to what CMake then needs.
use_conda() {
    local tools=$root/build-conda/tools libraries=$root/build-conda/libraries compiler
    conda_environment tools tools && conda_environment libraries "$@" || return
    ln -sf "$tools"/lib/libprotobuf-c.so* "$libraries/lib/"
    ln -sfn "$tools/include/protobuf-c" "$libraries/include/protobuf-c"
    sed "s|$tools|$libraries|" "$tools/lib/pkgconfig/libprotobuf-c.pc" >"$libraries/lib/pkgconfig/libprotobuf-c.pc"
    compiler=$tools/bin/$(uname -m)-conda-linux-gnu
    # shellcheck disable=SC2034
    conda_variables=(PATH="$libraries/bin:$tools/bin:$PATH" CC="$compiler-gcc" CXX="$compiler-g++" FC="$compiler-gfortran"
        CFLAGS="-isystem $libraries/include" CXXFLAGS="-isystem $libraries/include"
        LDFLAGS="-L$libraries/lib -Wl,--disable-new-dtags,-rpath,$libraries/lib,-rpath-link,$libraries/lib"
        CMAKE_PREFIX_PATH="$libraries" PKG_CONFIG_LIBDIR="$libraries/lib/pkgconfig" PKG_CONFIG_PATH=)
}

# After use_conda: puts Python and the programs that tests run on PATH, and the toolchain under its usual names.
use_conda_for_tests() {
    local tools=$root/build-conda/tools/bin bin=$root/build-conda/python/bin name
    conda_environment python python || return
    for name in cc c++ gcc g++ gfortran as ld nm objcopy objdump readelf strip; do
        ln -sf "$tools/$(uname -m)-conda-linux-gnu-$name" "$bin/$name"
    done
    ln -sf "$tools/pkgconf" "$bin/pkg-config"
    export "${conda_variables[@]}"
    PATH=$bin:$PATH
}
