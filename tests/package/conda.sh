#!/usr/bin/env bash
# Builds the conda package, or tries it in a fresh prefix outside the checkout.
# Usage: conda.sh build|check FOLDER, where recipes.sh has prepared FOLDER. LITL_CONDA is the program to install with.
set -euo pipefail

cd "$2"
status=0

install() {
    "$LITL_CONDA" "$1" -q -y -p "$outside/prefix" --override-channels -c "$PWD/channel" -c conda-forge "${@:2}" >&2
}

# Arguments: a pattern for the cases of packaged.sh.
run_cases() {
    env -i -C "$outside" HOME="$outside" PATH=/usr/bin:/bin PREFIX="$outside/prefix" LITL_CASES="$1" \
        "$LITL_CONDA" run -p "$outside/prefix" bash checks/packaged.sh || status=$?
}

build() {
    "$LITL_RATTLER_BUILD" build -r recipes/conda -c conda-forge --output-dir channel --log-style plain >&2
    echo "ok - the recipe's own tests"
}

check() {
    outside=$(realpath "$(mktemp -d)")
    trap 'rm -rf "$outside"' EXIT
    cp -r checks "$outside"
    # Nothing may be found where it was built.
    rm -rf channel/bld
    install create litl-ng
    run_cases _alone_
    install install c-compiler pkg-config sqlite
    run_cases _with_
}

case $1 in
build) build ;;
check) check ;;
esac
exit "$status"
