# shellcheck shell=bash
# The check of includes refuses what it should.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

# Arguments: the expected status, a source file, and what it includes.
expect_verdict() {
    rm -rf src utils
    mkdir -p "$(dirname "$2")"
    echo "#include \"$3\"" >"$2"
    expect_status "$1" python3 "$LITL_SOURCE/tests/lint/include_flow.py" .
}

test_accepts_an_include_with_the_flow() {
    expect_verdict 0 src/analysis/heap/new.c read/new.h
    expect_verdict 0 utils/litl_heap/new.c output/table/new.h
}

test_refuses_an_include_against_the_flow() {
    expect_verdict 1 src/analysis/heap/new.c output/table/new.h
    expect_in err 'new.c:1: analysis/heap may not include from output/table'
    expect_verdict 1 src/record/new.c read/new.h
    expect_verdict 1 src/read/new.c ../analysis/heap/new.h
    expect_verdict 1 src/preload/snapshot/new.c preload/malloc/new.h
}

test_refuses_a_folder_that_has_no_place() {
    expect_verdict 1 src/extras/new.c base/new.h
    expect_in err 'no place in the flow'
}

run_tests
