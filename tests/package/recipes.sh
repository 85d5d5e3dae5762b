#!/usr/bin/env bash
# Builds packages from the tarball, installs each, and uses it. ./dev packages runs this, since each builds everything.
# Usage: recipes.sh BUILD FOLDER [deb|conda]...
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
source=${here%/tests/package}
build=$1 folder=$2
passed=0 failed=0

# The programs are built here, so that a package can be tried where there is no compiler.
prepare_checks() {
    local name peer=$LITL_PEER/usr
    mkdir "$folder/checks"
    cd "$folder/checks"
    cp "$source/tests/lib.sh" "$here/packaged.sh" "$here/installed.py" .
    echo "$version" >version
    for name in old_writer old_reader; do
        cc -O1 -w -o $name "$source/tests/core/programs/$name.c" "-I$peer/include" "$peer"/lib/*/liblitl.so -pthread
    done
    cc -g -DLITL_DISABLE "-I$source/src/include" -o leak "$source/examples/leak.c"
    # Only the recorder's private zlib can unwind this one.
    cc -g -gz -O1 -fno-inline -fno-asynchronous-unwind-tables -DLITL_DISABLE "-I$source/src/include" \
        -o leak_debug_frame "$source/examples/leak.c"
}

# Arguments: a title, the name of a log for its errors, and a command that prints TAP. A skip is a failure.
step() {
    local log=$folder/$2.log results good bad status=0
    printf '\n== %s; see %s\n' "$1" "$log"
    results=$("${@:3}" "$folder" 2>"$log") || status=$?
    echo "$results"
    good=$(grep '^ok ' <<<"$results" | grep -cv '# SKIP' || true)
    bad=$(grep -cE '^not ok |^Bail out|# SKIP' <<<"$results" || true)
    if [ "$status" != 0 ] || [ "$good" = 0 ]; then
        tail -n 30 "$log"
        [ "$bad" != 0 ] || bad=1
    fi
    passed=$((passed + good)) failed=$((failed + bad))
    return "$status"
}

try_deb() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    step "Building for Debian" deb-build bash "$here/debian.sh" build &&
        step "Installing in a minimal Debian" deb-check "${as_root[@]}" bash "$here/debian.sh" check
}

try_conda() {
    step "Building for conda" conda-build bash "$here/conda.sh" build &&
        step "Installing in a fresh prefix" conda-check bash "$here/conda.sh" check
}

version=$(sed -n 's/^PACKAGE_VERSION = //p' "$build/Makefile")
make -s -C "$build" dist >/dev/null
rm -rf --one-file-system "$folder"
mkdir -p "$folder"
"$source/packaging/write_recipes.sh" "$build/litl-ng-$version.tar.gz" "$folder/recipes"
prepare_checks
for kind in "${@:3}"; do "try_$kind" || true; done
printf '\n%d passed, %d failed\n' "$passed" "$failed"
[ "$failed" = 0 ]
