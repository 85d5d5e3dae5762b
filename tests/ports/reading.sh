# shellcheck shell=bash
# A port reads the released traces, and those of each port in $WRITERS, as the native build does.
# shellcheck source=tests/ports/common.sh
. "$LITL_SOURCE/tests/ports/common.sh"

released=$LITL_SOURCE/tests/formats/v1

test_prints_released_traces() {
    local name
    for name in named mixed job; do
        expect_as_native litl_print --format=jsonl --stacks "$released/$name.litl"
        expect_as_native litl_print --summary "$released/$name.litl"
    done
    expect_as_native litl_print --topology "$released/job.litl"
    port litl_heap leaks "$released/snapshot.litl" | tr -s ' ' >totals
    expect_in totals " lost 100 bytes in 1 block"
    expect_in totals " indirectly lost 200 bytes in 1 block"
}

test_reads_compressed_traces_or_asks_for_zstd() {
    if [ "$PORT" = clang ]; then
        expect_as_native litl_print --format=jsonl "$released/compressed.litl"
    else
        expect_status 1 port litl_print "$released/compressed.litl"
        expect_in err zstd
    fi
}

test_reads_only_side_files_of_its_own_kind() {
    if [[ $PORT = s390x || $PORT = i686 ]]; then
        expect_status 1 port litl_print "$released/killed.litl"
        expect_in err "another kind of processor"
    else
        expect_as_native litl_print --format=jsonl "$released/killed.litl"
    fi
}

read_traces_of() {
    local from=$LITL_PORTS/$1/traces name
    for name in named coded recovered merged; do
        expect_as_native litl_print --format=jsonl "$from/$name.litl"
    done
    expect_as_native litl_print --format=jsonl --stacks "$from/heap.litl"
    expect_as_native litl_heap top --json "$from/heap.litl"
    expect_as_native litl_heap leaks --json "$from/snapshot.litl"
    expect_as_native litl_convert --to=perfetto -o - "$from/merged.litl"
}

for writer in $WRITERS; do
    eval "test_reads_traces_of_$writer() { read_traces_of $writer; }"
done

run_tests
