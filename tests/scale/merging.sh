# shellcheck shell=bash source=tests/scale/common.sh
# What litl_merge takes as its inputs, what it refuses, and what it says.
. "$LITL_SOURCE/tests/scale/common.sh"

# Arguments: a message, then litl_merge's inputs. The archive that was there must stay.
expect_refusal() {
    echo "an earlier archive" >archive
    expect_status 1 litl_merge -o archive "${@:2}"
    expect_in err "$1"
    expect_equal "$(cat archive)" "an earlier archive"
    expect_equal "$(find . -name '*.tmp')" ""
}

test_a_folder_gives_its_traces_in_the_order_of_their_numbers() {
    ranks job 12 1 small
    expect_status 0 litl_merge -o archive job/
    expect_equal "$(cat err)" ""
    expect_equal "$(ranks_in archive)" "$(seq 0 11 | xargs)"
}

test_a_folder_passes_over_what_is_not_its_own_trace() {
    ranks job 2 3 small killed
    ranks job/deeper 1 1 small
    mv job/deeper.count job/slurm.out
    mkdir job/run.r0.litl.children
    sample coded job/.hidden.litl
    expect_status 0 litl_merge -o archive job
    expect_equal "$(count_events archive)" "$(cat job.count)"
    expect_in err "job/deeper: left out this folder"
    expect_in err "job/slurm.out: is not a trace; left it out"
    expect_equal "$(grep -c 'hidden\|buffers\|children' err)" 0
}

test_a_folder_knows_traces_by_content_but_trusts_their_endings() {
    local name
    mkdir job
    sample coded job/ours
    write_litl_trace job/theirs 1000 0
    litl_merge -o both job
    expect_equal "$(count_events both)" $((3 + $(wc -l <job/theirs.said)))
    for name in bad.litl bad.trace; do
        echo "not a trace" >job/$name
        expect_refusal "job/$name: is a text file, not a trace" job
        rm job/$name
    done
}

test_a_folder_without_traces_is_an_error() {
    mkdir empty
    expect_refusal "empty: is a folder with no traces in it" empty
}

test_a_list_may_come_from_any_editor_or_from_stdin() {
    local list
    ranks job 3 1 small
    mv job/run.r2.litl "job/with space"
    litl_merge -o expected job/run.r1.litl "job/with space" job/run.r0.litl
    printf '%s\n' job/run.r1.litl "job/with space" job/run.r0.litl >plain
    printf '\xef\xbb\xbf# ranks\r\n\r\n job/run.r1.litl\t\r\n"job/with space"\r\njob/run.r0.litl' >windows
    iconv -f UTF-8 -t UTF-16 plain >wide
    for list in plain windows wide; do
        litl_merge -o "$list.litl" @$list
        cmp expected "$list.litl"
    done
    litl_merge -o piped @- <plain
    cmp expected piped
}

test_a_list_may_name_folders_and_mix_with_files() {
    ranks job 3 1 small
    mv job/run.r0.litl first
    echo job >list
    litl_merge -o archive first @list
    expect_equal "$(ranks_in archive)" "0 1 2"
}

test_a_bad_list_is_named_with_its_line() {
    sample coded run
    printf 'run\n\nabsent\n' >list
    expect_refusal "list:3: absent: cannot open" @list
    echo "# nothing" >list
    expect_refusal "list: lists no traces" @list
    expect_refusal "run: is not a text file" @run
    expect_refusal "nowhere: cannot read" @nowhere
}

test_killed_traces_archives_and_litls_files_mix_and_come_back() {
    ranks job 2 2 small
    litl_merge -o inner job
    PMI_RANK=2 killed_mixture killed 1 9000
    write_litl_trace old 1001000000 2
    litl_print --format=jsonl inner killed old >apart
    litl_merge -o archive inner killed old
    rm killed*
    litl_print --format=jsonl archive | cmp - apart
    expect_equal "$(wc -l <apart)" $(($(cat job.count) + 9000 + $(wc -l <old.said)))

    litl_split -f archive -d parts
    litl_merge -o again parts/{run.r0.litl,run.r1.litl,killed,old}
    litl_print --format=jsonl again | cmp - apart
}

test_side_files_in_a_pattern_are_read_with_their_renamed_traces() {
    killed_mixture run.litl 1 100
    mv run.litl renamed.litl
    litl_merge -o archive ./*.litl*
    expect_equal "$(count_events archive)" 100
}

test_each_process_keeps_its_host_and_rank() {
    ranks job 130 1 small
    litl_merge -o archive job
    litl_split -f archive -d parts
    litl_merge -o again parts
    cmp archive again
    seq 0 129 | awk '{ print $1, "node" int($1 / 64) }' >expected
    litl_print --summary again | sed -n 's/^process .*, rank \([0-9]*\),.* host \([^,]*\),.*/\1 \2/p' |
        expect_text expected
}

test_the_same_process_twice_is_refused_however_it_comes() {
    ranks job 2 1 small
    litl_merge -o inner job
    echo job/run.r1.litl >list
    expect_refusal 'job/run.r1.litl: its process "run.r1.litl" is in inner already' inner @list
    expect_refusal "give each only once" job job/run.r0.litl
    write_litl_trace old 1000 0
    ln old link
    expect_refusal "give each only once" old link
}

test_an_output_that_is_an_input_is_refused_however_it_comes() {
    local input
    ranks job 2 1 small
    cp job/run.r1.litl copy
    ln -s job/run.r1.litl link
    echo link >list
    for input in job @list link; do
        expect_status 1 litl_merge -o job/run.r1.litl $input
        expect_in err "the output is also an input"
        cmp copy job/run.r1.litl
    done
}

test_a_file_that_is_no_trace_is_refused() {
    sample coded run
    seq 1000 >numbers
    : >empty
    expect_refusal "numbers: is a text file, not a trace" run numbers
    expect_refusal "empty: is empty, not a trace" run empty
}

test_missing_ranks_get_a_note() {
    ranks job 9 1 small
    rm job/run.r{0,3,4,5}.litl
    expect_status 0 litl_merge -o archive job
    expect_equal "$(cat err)" "litl_merge: ranks 0,3-5 are missing; the archive has 5 of 9 ranks"
}

test_progress_shows_only_on_a_terminal() {
    ranks job 3 1
    expect_status 0 litl_merge -o quiet job
    expect_equal "$(cat out err)" ""
    python3 -c 'import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)' litl_merge -o shown job >screen
    expect_in screen "litl_merge: merging, "
    expect_equal "$(tail -c 4 screen)" $'\r\033[K'
    cmp quiet shown
}

test_a_damaged_chunk_is_found_while_copying_and_the_rest_kept() {
    local left
    ranks job 3 3
    left=$(damage_job job)
    expect_status 1 litl_merge -o archive job
    expect_in err "job/run.r1.litl: the chunk at bytes"
    expect_in err "fails its checksum"
    expect_status 0 litl_print --summary archive
    expect_in err "was merged from a damaged trace"
    expect_equal "$(count_events archive)" "$left"
}

run_tests
