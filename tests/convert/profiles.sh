# shellcheck shell=bash source=tests/convert/sources.sh
# Heap profiles: pprof for Go's tool, and folded stacks.
. "$LITL_SOURCE/tests/convert/sources.sh"

# Prints the totals of the four sample types, once both formats agree with litl_heap on them.
totals() {
    python3 "$convert/profiles.py" "$@" 2>notes || fail "$(cat notes)"
}

make_known() {
    compile -g -O0 -w -fno-builtin -o known "$LITL_SOURCE/tests/heap/programs/known.c" "${our_flags[@]}"
    litl_record -o "$1" -- ./known 3
}

test_each_site_has_its_four_values() {
    totals "$(trace known)" >got
    grep -qE '^ +3 +3000 +3 +3000: ' raw
    grep -qE '^ +500 +16000 +0 +0: ' raw
    grep -qE ';main;leak 3000$' live.folded
    grep -qE ';main;scratch 500$' calls.folded
    grep -qE ';main;spike 1048576$' allocated.folded
    go tool pprof -top -lines -symbolize=none -unit=byte heap.pb.gz >top
    grep -qE '^ +3000B .* leak .*known.c:12$' top
}

test_addresses_and_mappings_lead_to_the_source() {
    local start offset path id address
    totals "$(trace known)" >got
    IFS='/ ' read -r start _ offset _ < <(sed -n '/^Mappings/ { n; s/^1: //p }' raw)
    read -r _ _ path id _ < <(sed -n '/^Mappings/ { n; p }' raw)
    readelf -n "$path" >elf
    expect_in elf "Build ID: $id"
    address=$(awk '$3 == "M=1" && $4 == "leak" { print $2 }' raw)
    addr2line -s -e "$path" "$(printf %x $((address - start + offset)))" >line
    expect_in line known.c:12
}

test_the_program_is_not_its_wrapper() {
    make_known direct.litl
    litl_record -o run.litl -- env ./known 3
    litl_convert -o heap.pprof run.litl
    go tool pprof -top -symbolize=none heap.pprof >top
    expect_in top "File: known"
}

test_takes_a_moment() {
    totals "$(trace known)" --at=peak >got
    grep -qE ';main;spike 1048576$' live.folded
    expect_equal "$(grep -c scratch calls.folded)" 0
    totals "$(trace known)" --at=grown >got
    grep -qE ';main;grow_table 1000$' live.folded
    expect_status 1 litl_convert -o none.folded --at=never "$(trace known)"
    expect_in err never
    [ ! -e none.folded ]
}

test_sums_ranks_and_keeps_them_as_labels() {
    expect_equal "$(totals "$(trace ranks)" --heap=pool)" "60 12570 30 6300"
    expect_equal "$(grep -o 'rank:.*' raw | sort -u | xargs)" "rank:[0] rank:[1] rank:[2]"
    expect_equal "$(totals "$(trace ranks)" --heap=pool --rank=1)" "20 4190 10 2100"
}

test_takes_killed_and_awkward_traces() {
    expect_equal "$(totals "$(trace killed)" --heap=pool)" "20 2190 10 1100"
    expect_equal "$(totals "$(trace awkward)")" "2 $((2 ** 40 + 100)) 1 $((2 ** 40))"
    expect_in notes "events other than the heap's allocations and frees are left out"
}

test_names_cannot_break_a_line() {
    python3 "$convert/forged.py" heap run.litl
    expect_equal "$(totals run.litl)" "5 11111 5 11111"
    sort live.folded >got
    expect_text got <<'END'
(no stack) 10000
_root;leaf 100
main;a:b 1
main;f(int, char);bad� 1000
main;two_lines 10
END
    expect_in raw 'a;b'
    expect_in notes "folded: texts have characters replaced that the format cannot hold (4)"
}

test_samples_are_weighed() {
    python3 "$convert/forged.py" heap run.litl 4096
    totals run.litl >got
    (($(cut -d' ' -f2 got) > 4 * 4096 + 10000))
}

test_compresses_only_for_gz() {
    litl_convert -o heap.pprof "$(trace awkward)"
    litl_convert -o HEAP.PB.GZ "$(trace awkward)"
    gzip -d <HEAP.PB.GZ | cmp - heap.pprof
}

test_a_trace_with_no_heap_is_refused() {
    local source output
    for source in old empty; do
        for output in heap.pprof heap.folded; do
            expect_status 1 litl_convert -o "$output" "$(trace "$source")"
            expect_in err "litl_record"
        done
    done
    expect_files ""
}

run_tests
