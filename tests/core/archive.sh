# shellcheck shell=bash source=tests/core/common.sh
# litl_merge and litl_split, on both formats and on mixes of them.
. "$LITL_SOURCE/tests/core/common.sh"

# Checks that an archive prints as its parts do, and splits into them.
expect_archive_of() {
    local part
    litl_print --format=jsonl "${@:2}" >apart
    litl_print --format=jsonl "$1" | expect_text apart
    litl_split -f "$1" -d "$1.parts"
    expect_equal "$(find "$1.parts" -type f | wc -l)" $(($# - 1))
    for part in "${@:2}"; do
        cmp "$part" "$1.parts/$part"
    done
}

test_our_traces_merge_in_time_order_and_split_back_unchanged() {
    PMI_RANK=1 sample named named
    PMI_RANK=2 sample coded coded
    litl_merge -o archive coded named
    expect_equal "$(columns 2 archive | tr -d '\n')" 1212121111111
    expect_archive_of archive coded named
}

test_litls_traces_merge_and_split_back_unchanged() {
    write_litl_trace one 1000 0
    write_litl_trace two 1003 3
    litl_merge -o archive one two
    cut -d' ' -f1 one.said two.said | sort -n >stamps
    columns 1 archive | expect_text stamps
    expect_archive_of archive one two
}

test_formats_mix_and_archives_nest() {
    write_litl_trace old 1001000000 2
    LITL_COMPRESS=zstd sample count long 40000
    sample named named
    litl_merge -o inner old long
    litl_merge -o outer named inner
    litl_merge -o flat named old long
    cmp outer flat
    expect_archive_of outer named old long
}

test_litls_archive_merges_with_our_trace() {
    write_litl_trace one 1000 1
    write_litl_trace two 1003 1
    on_peer "$peer/bin/litl_merge" -o theirs one two
    sample coded coded
    litl_merge -o archive theirs coded
    litl_print -f one two coded >apart
    litl_print -f archive | expect_text apart
}

test_300_traces_merge_with_few_descriptors() {
    local rank
    write_litl_trace old 1000 0
    for rank in $(seq 300); do
        cp old "$rank.litl"
    done
    (ulimit -n 64 && litl_merge -o archive ./*.litl && litl_split -f archive -d parts)
    expect_equal "$(columns 1 archive | uniq -c | awk '{ print $1 }' | sort -u)" 300
    expect_equal "$(find parts -type f | wc -l)" 300
    cmp old parts/old.300
}

test_split_numbers_equal_names_and_spares_the_archive() {
    local count
    for count in 1 2 3; do
        sample count run.litl $count
        mv run.litl "$count"
    done
    litl_merge -o run.litl 1 2 3
    litl_split -f run.litl -d .
    for count in 1 2 3; do
        cmp "$count" "run.$((count + 1)).litl"
    done
    expect_equal "$(columns 1 run.litl | wc -l)" 6
}

test_split_takes_a_plain_trace_and_makes_its_folder() {
    sample coded run
    litl_split -f run -d some/new/folder
    cmp run some/new/folder/run
}

test_merge_replaces_a_longer_trace_but_keeps_it_on_failure() {
    sample coded run
    sample count old 50000
    cp old archive
    expect_status 1 litl_merge -o archive run absent
    cmp old archive
    litl_merge -o archive run
    litl_merge -o fresh run
    cmp archive fresh
    expect_files archive archive.old fresh old run
}

test_merge_writes_to_a_pipe() {
    write_litl_trace old 1000 1
    sample count run 50000
    litl_merge -o archive old run
    litl_merge -o /dev/stdout old run | cmp - archive
}

test_merge_refuses_an_input_as_its_output_or_twice() {
    sample coded run
    cp run copy
    expect_status 1 litl_merge -o ./run run
    expect_in err "the output is also an input"
    cmp run copy
    expect_status 1 litl_merge -o archive run copy
    expect_in err "give each only once"
    expect_files copy run
}

run_tests
