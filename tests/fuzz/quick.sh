# shellcheck shell=bash
# A quick seeded pass of both fuzz targets, which abort when a reader breaks a promise.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

make_seeds() {
    bash "$LITL_SOURCE/tests/fuzz/seeds.sh" "$LITL_BUILD" "$LITL_BUILD/tests/fuzz/sample" seeds
}

# Arguments: the target, and how many mutations of each seed.
mutate_all() {
    local seed count
    make_seeds
    for seed in "seeds/$1"/*; do
        count=$(($2 / (1 + $(wc -c <"$seed") / 10000))) # a large seed takes longer
        TMPDIR=$PWD expect_status 0 "$LITL_BUILD/tests/fuzz/$1" "$seed" "$count"
        expect_equal "$(cat out)" "$count"
    done
}

test_survives_mutations_of_our_format() {
    mutate_all native 250
}

test_survives_mutations_of_litl_files() {
    mutate_all legacy 125
}

test_seeds_in_every_litl_layout_are_valid() {
    local number
    make_seeds
    for number in $(seq 0 15); do
        expect_status 0 litl_print --format=jsonl "seeds/legacy/layout-$number"
        expect_equal "$(wc -l <out)" $((9 + number % 2 * 9))
    done
}

test_seeds_have_stacks_modules_and_symbols() {
    make_seeds
    tail -c +2 seeds/native/stacks >trace
    expect_status 0 litl_print --stacks --format=csv trace
    expect_in out 'outer(int, char) (/opt/x y/lib.so+0xe)'
    expect_status 0 litl_print --maps trace
    expect_in out '1234ab'
}

test_a_seed_has_both_codings_and_loses_only_a_damaged_chunk() {
    local place count
    make_seeds
    tail -c +2 seeds/native/coded >trace
    python3 "$LITL_SOURCE/tests/fuzz/codings.py" trace >chunks
    expect_equal "$(cut -d' ' -f1 chunks | sort -u | xargs)" "1 2"
    read -r _ place count < <(grep '^1 ' chunks)
    expect_status 0 litl_print --format=jsonl trace
    mv out whole
    expect_equal "$(grep -cE '"kind":"(alloc|realloc|free)"' whole)" 2020
    printf '\0' | dd of=trace bs=1 seek="$place" conv=notrunc status=none
    expect_status 1 litl_print --format=jsonl trace
    expect_in err "fails its checksum"
    expect_equal "$(grep -cvxFf out whole) $(grep -cvxFf whole out)" "$count 0"
}

run_tests
