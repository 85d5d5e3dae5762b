#!/usr/bin/env bash
# Traces that a release has written open, whole, in this one.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

here=$LITL_SOURCE/tests/formats

# Arguments: the trace, what it holds, and how many times over.
expect_sample() {
    expect_status 0 litl_print --format=jsonl --stacks "$here/$1"
    python3 "$here/expect.py" "$2" "$3" <out
}

test_reads_version_1_with_stacks_and_stored_names() {
    expect_sample v1/named.litl named 1
}

test_reads_version_1_compressed() {
    expect_sample v1/compressed.litl named 1
}

test_reads_version_1_archive_with_a_wrapped_litl_trace() {
    expect_status 0 litl_split -f "$here/v1/mixed.litl" -d parts
    expect_status 0 litl_print --format=jsonl parts/coded.litl
    python3 "$here/expect.py" coded 1 <out
    expect_status 0 litl_print --format=jsonl --name 14-15 "$here/v1/mixed.litl"
    expect_equal "$(grep -cE '"text":"hi"|"data":"0102"' out)" 4
}

# A side file is read on the kind of machine that wrote it: this one, 64-bit and little-endian.
test_reads_version_1_killed_with_its_side_file() {
    expect_sample v1/killed.litl coded 1
    expect_in err "did not finish"
}

run_tests
