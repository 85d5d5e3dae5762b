# shellcheck shell=bash source=tests/core/common.sh
# Compares us with Debian's LiTL 0.1.9, as the writer and as the reader.
. "$LITL_SOURCE/tests/core/common.sh"

# Makes "one", "late" with threads that start after the first flush, and "archive".
write_litl_traces() {
    write_litl_trace one 1000 0
    write_litl_trace late 1003 5
    on_peer "$peer/bin/litl_merge" -o archive one late
}

exported() {
    nm -D --defined-only "$1/liblitl.so.0" | awk '{ print $3 }' | sort
}

test_all_50_symbols_are_exported_without_a_version() {
    exported "$peer_library" >theirs
    expect_equal "$(wc -l <theirs)" 50
    exported "$our_library" | grep -v -e @ -e '^LITL_' | expect_text theirs
}

test_structs_and_event_sizes_are_the_same() {
    on_peer "$(built_on_peer old_layout)" >theirs
    expect_in theirs "sizeof(litl_t) 97"
    "$(built_on_us old_layout)" | expect_text theirs
}

# Prints the macros that a folder's 0.1 headers define, with a ( after those that take values.
macros_in() {
    printf '#include <%s.h>\n' fut litl_{merge,split,timer,tools} >headers.c
    compile -E -dM "-I$1" headers.c | awk '{ print $2 }' | sed 's/(.*/(/' | sort
}

test_every_macro_is_there() {
    macros_in "$peer/include" >theirs
    expect_in theirs litl_write_probe_pack_10
    macros_in "$LITL_SOURCE/src/include" >ours
    expect_equal "$(comm -23 theirs ours)" ""
}

test_every_constant_has_the_same_value() {
    macros_in "$peer/include" | grep -v -e '(' -e '_H_*$' >names
    {
        cat headers.c
        echo 'int main(void) {'
        grep -E '^(FUT_|LITL_|NBTHREADS|USE_GETTID|FORCE_32BIT|HAVE_32BIT|SIZEOF_|CLOCK_GETTIME)' names |
            sed 's/.*/printf("& %lld\\n", (long long)(&));/'
        sed -n 's/^PRTI.*/printf("& %s\\n", &);/p' names
        echo 'return CUR_TID != pthread_self(); }'
    } >constants.c
    compile -w "-I$peer/include" constants.c -o theirs -pthread
    compile "-I$LITL_SOURCE/src/include" constants.c -o ours -pthread
    ./theirs >values
    expect_in values "FUT_SETUP_CODE 65535"
    ./ours | expect_text values
}

test_an_old_writer_and_an_old_reader_run_on_our_library() {
    on_us "$(built_on_peer old_writer)" run 1000 40 >said
    litl_print --summary run >summary
    expect_in summary "backing file"
    on_us "$(built_on_peer old_reader)" run events | expect_text said
}

test_litl_record_keeps_its_own_library_whatever_the_search_finds() {
    local maps=(grep -o '/.*/liblitl\.so\.0.*' /proc/self/maps)
    mkdir -p 'a copy/.libs'
    cp "$LITL_BUILD/litl_record" 'a copy'
    cp -a "$our_library"/liblitl{,-alloc,-mpi}.so* 'a copy/.libs'
    {
        on_peer 'a copy/litl_record' -o run.litl -- "${maps[@]}"
        'a copy/litl_record' -o run.litl -- "${maps[@]}"
        'a copy/litl_record' -o run.litl -- env -i "LD_LIBRARY_PATH=$peer_library" "${maps[@]}"
        on_peer 'a copy/litl_record' --mpi -o run.litl -- "${maps[@]}"
        PMI_RANK=1 on_peer 'a copy/litl_record' --mpi --ranks 0 -o run.litl -- "${maps[@]}"
    } >loaded
    expect_equal "$(sort -u loaded)" "$(realpath 'a copy/.libs/liblitl.so.0')"
}

test_litl_record_runs_a_program_whose_run_path_leads_to_debians_library() {
    echo '#include <litl_write.h>
          int main(void) {
              litl_write_trace_t *trace = litl_write_init_trace(4096);
              litl_write_set_filename(trace, "own");
              litl_write_probe_reg_0(trace, 77);
              litl_write_finalize_trace(trace);
          }' >old.c
    compile -w old.c "-I$peer/include" "-L$peer_library" -llitl "-Wl,--disable-new-dtags,-rpath,$peer_library"
    litl_record -o run.litl -- ./a.out
    expect_equal "$(columns 6 own)" 77
}

test_old_programs_give_the_same_events_when_recompiled() {
    "$(built_on_us old_writer)" run 1000 3 >said
    "$(built_on_us old_reader)" run events | expect_text said
    on_us "$(built_on_peer old_reader)" run events | expect_text said
}

test_our_reader_gives_what_debians_gives_for_its_traces() {
    local trace way
    write_litl_traces
    for trace in one late archive; do
        for way in events processes threads headers; do
            on_peer "$(built_on_peer old_reader)" "$trace" "$way" >theirs
            [ -s theirs ]
            on_us "$(built_on_peer old_reader)" "$trace" "$way" | expect_text theirs
            "$(built_on_us old_reader)" "$trace" "$way" | expect_text theirs
        done
    done
}

test_print_equals_debians_byte_for_byte() {
    local trace
    write_litl_traces
    for trace in one late archive; do
        on_peer "$peer/bin/litl_print" -f "$trace" >theirs
        expect_in theirs Packed
        litl_print -f "$trace" | cmp - theirs
        litl_print --format=classic "$trace" | cmp - theirs
        on_us "$peer/bin/litl_print" -f "$trace" | cmp - theirs
    done
}

test_debians_print_shows_our_traces_as_ours_does() {
    "$(built_on_us old_writer)" run 1000 3 >said
    on_us "$peer/bin/litl_print" -f run >theirs
    expect_equal "$(wc -l <theirs)" $(($(wc -l <said) + 6))
    litl_print -f run | cmp - theirs
    sample named named
    on_us "$peer/bin/litl_print" -f named >theirs
    expect_in theirs "begin solve step=-1"
}

test_debians_merge_and_split_run_on_our_library() {
    write_litl_trace old 1000 1
    sample coded new
    on_us "$peer/bin/litl_merge" -o archive old new
    litl_print --format=jsonl old new >apart
    litl_print --format=jsonl archive | expect_text apart
    mkdir parts
    on_us "$peer/bin/litl_split" -f archive -d parts
    cmp old parts/old
    cmp new parts/new
}

test_debian_reads_what_we_split_from_its_archive() {
    local trace
    write_litl_traces
    litl_split -f archive -d parts
    for trace in one late; do
        on_peer "$peer/bin/litl_print" -f "$trace" >theirs
        on_peer "$peer/bin/litl_print" -f "parts/$trace" | cmp - theirs
    done
}

test_the_old_reading_calls_end_the_program_on_a_file_that_they_cannot_open() {
    expect_status 1 on_us "$(built_on_peer old_reader)" absent events
    expect_in err "absent: cannot open: No such file"
}

run_tests
