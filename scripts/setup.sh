# shellcheck shell=bash
# Set-up shared by run, tests/run and the other scripts. They set $root to the checkout, then source this.
# Everything is printed on standard error, which leaves standard output to hwtally.
: "${root:?}"
# shellcheck source=scripts/conda.sh
source "$root/scripts/conda.sh"
conda_variables=()

# install_packages LIST... installs what is missing of scripts/packages/LIST.txt.
install_packages() {
    local list wanted=() missing=() installed package
    for list in "$@"; do
        mapfile -t -O "${#wanted[@]}" wanted < <(grep -v '^#' "$root/scripts/packages/$list.txt")
    done
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian. It needs the equivalents of: ${wanted[*]}" >&2
        return 1
    fi
    installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${wanted[@]}" 2>/dev/null || true)
    for package in "${wanted[@]}"; do
        [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    local as_root=()
    if ((EUID != 0)); then
        as_root=(sudo)
        # Whoever has conda is not asked for a password, which most users of a cluster don't have.
        conda_program >/dev/null && as_root+=(--non-interactive)
        if ! command -v sudo >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
            echo "Packages are missing. Ask an admin to run: apt-get install ${missing[*]}" >&2
            return 1
        fi
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 </dev/null &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# prepare PRESET FOLDER LIST... gets what a build needs: the system's own, or else from conda-forge.
prepare() {
    local preset=$1 folder=$root/$2 manager
    if [[ -z ${HWTALLY_CONDA:-} ]] && ! grep -qs "$root/build-conda/" "$folder/CMakeCache.txt"; then
        if ! command -v dpkg-query >/dev/null || install_packages "${@:3}"; then
            [[ -e $folder/build.ninja ]] || (cd "$root" && quietly cmake --preset "$preset") && return
        fi
        if ! conda_program >/dev/null; then
            for manager in dnf zypper; do
                command -v $manager >/dev/null &&
                    echo "Ask an admin to run: $manager install $(grep -v '^#' "$root/scripts/packages/$manager.txt" | xargs)" >&2
            done
            echo "Without root, put micromamba, mamba or conda on PATH: the build then takes all from conda-forge." >&2
            return 1
        fi
    fi
    grep -qs "$root/build-conda/" "$folder/CMakeCache.txt" || rm -rf "$folder"/{CMakeCache.txt,CMakeFiles,build.ninja}
    use_conda "${@:3}"
}

# install_real_programs FOLDER installs the large programs that are pinned; those of PyPI go into that build.
install_real_programs() {
    local requirements=$root/scripts/real-programs-requirements.txt python=$root/$1/real-programs
    install_packages real-programs
    cmp -s "$requirements" "$python/requirements.txt" && return
    /usr/bin/python3 -m venv "$python" && "$python/bin/pip" install -q -r "$requirements" >&2 &&
        cp "$requirements" "$python/requirements.txt"
}

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || {
        echo "$output" >&2
        return 1
    }
}

# in_huge_pages COMMAND... saves a compiler some of its page faults and TLB misses.
in_huge_pages() {
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1 "$@"
}

# build PRESET FOLDER brings a build up to date. Several runs at once take turns.
build() {
    local preset=$1 folder=$root/$2
    mkdir -p "$folder" && (
        cd "$root" && flock 9 || exit
        ((${#conda_variables[@]} == 0)) || export "${conda_variables[@]}"
        if [[ ! -e $folder/build.ninja ]] ||
            { [[ $preset != release && $preset != portable ]] && ! grep -qx 'HWTALLY_TESTS:BOOL=ON' "$folder/CMakeCache.txt"; }; then
            quietly cmake --preset "$preset" || exit
        fi
        # Ninja talks even when it has nothing to do, so only its steps that compile are passed on.
        set -o pipefail
        in_huge_pages cmake --build --preset "$preset" </dev/null 2>&1 |
            sed -u -e '/Re-checking globbed directories/d' -e '/^ninja: no work to do/d' >&2
    ) 9>"$folder/.lock"
}
