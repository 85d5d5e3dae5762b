# shellcheck shell=bash source=tests/binding/common.sh
# The package under other Pythons than the one that it was built with.
. "$LITL_SOURCE/tests/binding/common.sh"

# Arguments: a pattern for the folder's name. Sets python to the newest that fits.
find_python() {
    [ -d "${LITL_PYTHONS:-}" ] || skip "LITL_PYTHONS names no folder of Pythons"
    python=$(find "$LITL_PYTHONS" -maxdepth 1 -name "$1" | sort -V | tail -n 1)/bin/python3
    [ "$python" != /bin/python3 ] || skip "there is no Python $1 in $LITL_PYTHONS"
}

# Arguments: further modules of cases.
expect_recording() {
    LITL_CASES='' run_cases "$python" span_cases decorator_cases "$@"
}

test_one_build_serves_the_oldest_python() {
    find_python 3.9
    expect_recording
}

test_one_build_serves_the_newest_python() {
    find_python '3.1[4-9]'
    expect_recording control_cases
}

test_a_free_threaded_python_needs_its_own_build() {
    local compiler
    find_python '3.*t'
    expect_status 1 "$python" -c 'import litl'
    expect_in err "ImportError: this litl was built for Pythons with a GIL"

    mkdir litl
    ln -s "$LITL_BUILD"/python/litl/{*.py,lib} litl
    read -ra compiler <<<"${CC:-cc}"
    "${compiler[@]}" -shared -fPIC -Wall -Wextra -Werror "-I$LITL_BUILD" "-I$LITL_SOURCE/src" "-I$LITL_SOURCE/src/include" \
        -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
        "$LITL_SOURCE"/src/bindings/python/record*.c litl/lib/liblitl.so.0 "-Wl,-rpath,$PWD/litl/lib" -o litl/_record.so
    PYTHONPATH=$PWD:$PYTHONPATH
    "$python" -c 'import litl, sys; assert not sys._is_gil_enabled()'
    expect_recording
}

run_tests
