# shellcheck shell=bash source=tests/core/common.sh
# litl_print's formats, filters and summary.
. "$LITL_SOURCE/tests/core/common.sh"

# Events come each millisecond from 1.001 s on rank 0, and from 1.0015 s on rank 7. With a
# clock of the program's own, relative times count from the first event.
write_samples() {
    PMI_RANK=0 sample named named
    PMI_RANK=7 sample coded coded
}

# Arguments: the kinds expected from both samples, then litl_print's options.
expect_kinds() {
    expect_equal "$(columns 5 named coded "${@:2}" | xargs)" "$1"
}

test_text_shows_relative_time_rank_thread_names_and_ranges() {
    write_samples
    litl_print named coded | sed -E 's/^ +//; s/ +/ /g; s/^([0-9.]+ [0-9]) [0-9]+/\1 TID/' >out
    expect_text out <<'END'
seconds rank thread kind event
0.000000000 0 TID main begin solve step=-1
0.000500000 7 TID main regular 0x10 p1=1 p2=255
0.001000000 0 TID main event send bytes=18446744073709551615 from=0xabc to="left"
0.001500000 7 TID main raw 0x11 text="a,\"b\""
0.002000000 0 TID main counter residual value=0.1
0.002500000 7 TID main packed 0xffffffff data=ab01
0.003000000 0 TID worker region_add pool 0x10000-0x110000 1.0 MiB
0.004000000 0 TID worker alloc pool 0x10000-0x10030 48 B type="node" pointer_free=true
0.005000000 0 TID worker realloc pool 0x10000 -> 0x10100-0x10700 1.5 KiB
0.006000000 0 TID worker free pool 0x10100
0.007000000 0 TID worker free_all pool
0.008000000 0 TID worker region_remove pool 0x10000-0x110000 1.0 MiB
0.009000000 0 TID main end solve
END
}

test_text_keeps_an_event_on_one_line_without_control_bytes() {
    sample texts run $'a\nb\e'
    litl_print run | sed '1d; s/.* event  *//' >out
    expect_text out <<<'"a\nb\x1b" "a\nb\x1b"="a\nb\x1b"'
}

test_classic_has_a_kind_of_row_for_named_events() {
    write_samples
    litl_print -f named | sed -n 7p | cut -f1,3- >out
    expect_text out <<<$'1001000000 \t  Named   begin \t solve\t step=-1'
}

test_csv_has_its_columns_in_order() {
    write_samples
    columns 1,2,5- named coded --name=pool --name=16 >out
    expect_text out <<'END'
1001500000,7,regular,16,,,,,p1=1 p2=255,,,
1004000000,0,region_add,,pool,0x10000,1048576,,,,,
1005000000,0,alloc,,pool,0x10000,48,,"type=""node"" pointer_free=true",,,
1006000000,0,realloc,,pool,0x10100,1536,0x10000,,,,
1007000000,0,free,,pool,0x10100,,,,,,
1008000000,0,free_all,,pool,,,,,,,
1009000000,0,region_remove,,pool,0x10000,1048576,,,,,
END
}

test_csv_with_awkward_texts_parses() {
    python3 "$core/parse_output.py" csv_texts
}

test_json_with_awkward_texts_parses() {
    python3 "$core/parse_output.py" json_texts
}

test_json_has_every_part_of_every_kind() {
    python3 "$core/parse_output.py" json_kinds
}

test_json_spells_doubles_that_it_has_no_number_for() {
    python3 "$core/parse_output.py" json_doubles
}

test_filters_by_rank() {
    write_samples
    expect_kinds "regular raw packed" --rank=7
    expect_kinds "regular raw packed" --rank=1,5-9
    expect_kinds "begin regular" --rank=0 --rank=7 --until=1ms
    expect_status 0 litl_print --rank=3 named coded
    expect_in err "no thread passes"
}

test_filters_by_thread_name_or_id() {
    write_samples
    expect_kinds "region_add alloc realloc free free_all region_remove" '--thread=w*'
    expect_kinds "begin event counter end" --thread=main --rank=0
    expect_kinds "regular raw packed" --thread="$(columns 4 coded | uniq)"
}

test_filters_by_name_or_code() {
    write_samples
    expect_kinds "begin end" --name=solve
    expect_kinds "begin event end" '--name=s*'
    expect_kinds "regular raw" --name=0x10-17
    expect_kinds "counter packed" --name=residual --name=4294967295
    expect_kinds "" --name=sol
}

test_filters_from_a_time_up_to_but_not_including_another() {
    write_samples
    expect_kinds "event raw" --from=1ms --until=0.002s
    expect_kinds "raw counter" --from=@1002000001 --until=@1003000001
    expect_kinds "end" --from=8001us
    expect_kinds "" --from=1h
    expect_kinds "" --from=3ms --until=2ms
}

test_filters_apply_to_every_format() {
    local format
    write_samples
    for format in text classic csv jsonl; do
        litl_print --format=$format --name='s*' --from=1ms named coded >out
        expect_equal "$(grep -vF "$(uname -r)" out | grep -owE 'solve|send|residual|pool|regular|Reg' | xargs)" "send solve"
    done
}

test_filters_find_their_place_in_a_long_trace() {
    sample count run 50000
    expect_equal "$(columns 11 run --from=40s --until=40.002s | xargs)" "value=40000 value=40001"
}

test_summary_counts_processes_threads_and_events() {
    write_samples
    litl_print --summary named coded | tr -s ' ' >out
    expect_equal "$(head -n 5 out | xargs)" "processes 2 threads 3 events 13 lost events 0 duration 9.000 ms"
    expect_in out "bytes per event $(cat named coded | wc -c | awk '{ printf "%.2f", $1 / 13 }')"
    expect_in out "process coded: finished, rank 7, pid $(columns 3 coded | uniq), host $(uname -n), clock custom"
    expect_in out "worker: 6 events"
    expect_in out " 1 packed 0xffffffff"
    sample count first 30
    sample count second 12
    litl_print --summary first second | tr -s ' ' >out
    expect_in out " 42 counter count"
}

test_summary_follows_the_filters() {
    write_samples
    litl_print --summary --thread=worker --from=5ms named coded | tr -s ' ' >out
    expect_equal "$(sed -n '2,3p; 5p' out | xargs)" "threads 1 events 4 duration 3.000 ms"
}

# 50,000 events take 25 bytes each in the buffer, which is flushed a part at a time.
test_flushes_show_only_when_asked_for() {
    local flushes
    LITL_BUFFER_SIZE=64K sample count run 50000
    expect_equal "$(columns 5 run | sort -u)" counter
    flushes=$(columns 5 run --flushes | grep -c flush)
    ((flushes >= 50000 * 25 / 65536 - 1 && flushes < 200))
    litl_print --summary run | tr -s ' ' >out
    expect_in out "flush pauses $flushes, in all"
    expect_in out "events 50000"
}

test_losses_are_reported_with_their_count() {
    local lost
    LITL_BUFFER_FLUSH=0 LITL_BUFFER_SIZE=4K sample count run 900
    lost=$((900 - $(columns 5 run | wc -l)))
    ((lost > 0))
    expect_status 0 litl_print --summary run
    expect_in out "lost events      $lost"
    expect_in err "$lost events"
}

test_output_goes_to_a_file_whole_and_never_over_an_input() {
    write_samples
    seq 10000 >printed
    expect_status 0 litl_print -o printed named
    expect_equal "$(cat out err)" ""
    litl_print named | expect_text printed
    expect_status 1 litl_print -o printed coded absent
    ln -s named link
    expect_status 1 litl_print -o link named
    expect_in err "the output is also an input"
    litl_print named | expect_text printed
    expect_files coded link named printed
}

test_output_named_as_stdout_adds_to_what_is_there() {
    write_samples
    echo before >printed
    litl_print -o /dev/stdout named >>printed
    { echo before && litl_print named; } | expect_text printed
}

test_reads_a_pipe_and_a_file_named_trace() {
    sample coded trace
    litl_print -f trace >out
    expect_in out "Raw   11"
    litl_print -f <(cat trace) | expect_text out
}

run_tests
