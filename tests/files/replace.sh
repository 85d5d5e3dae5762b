#!/usr/bin/env bash
# What a new output may replace, and what it keeps.
# shellcheck source=tests/files/common.sh
. "$LITL_SOURCE/tests/files/common.sh"

# Each writes a trace with the code 7 to t/run.litl.
by_record() { litl_record -o t/run.litl -- client name=/dev/null; }
by_merge() { litl_merge -o t/run.litl source/run.litl; }
by_split() { litl_split -f source/run.litl -d t; }
by_convert() { litl_convert --to=litl-0.1 -o t/run.litl source/run.litl; }
by_variable() { LITL_OUTPUT=t/run.litl LD_PRELOAD=$LD_LIBRARY_PATH/liblitl-alloc.so /bin/true; }
by_client() { make_trace t/run.litl 7; }
commands="by_record by_merge by_split by_convert"
guests="by_variable by_client"

start_over() {
    rm -rf t
    mkdir -p t source
    [ -e source/run.litl ] || make_trace source/run.litl 7
}

test_every_writer_keeps_one_previous_trace() {
    local writer
    for writer in $commands $guests; do
        start_over
        make_trace t/run.litl 1
        make_trace t/run.litl 2
        $writer
        expect_equal "$writer $(files t) $(codes t/run.litl.old)" "$writer run.litl run.litl.old 2"
        litl_print t/run.litl >/dev/null
        expect_status 1 cmp -s t/run.litl t/run.litl.old
    done
}

test_every_writer_takes_an_empty_file() {
    local writer
    for writer in $commands $guests; do
        start_over
        touch t/run.litl
        $writer
        expect_equal "$writer $(files t) $(stat -c %a t/run.litl)" "$writer run.litl 600"
        litl_print t/run.litl >/dev/null
    done
}

test_commands_refuse_to_replace_another_kind_of_file() {
    local writer name
    for writer in $commands; do
        for name in run.litl run.litl.old; do
            start_over
            [ $name = run.litl ] || make_trace t/run.litl 1
            echo "0.5 is not a version" >t/$name
            cksum t/* >flag.sums
            expect_status 1 "$writer"
            expect_in err "choose another name"
            expect_equal "$(cksum t/*) $(files t | wc -w)" "$(cat flag.sums) $(wc -l <flag.sums)"
        done
    done
}

test_the_library_records_beside_another_kind_of_file() {
    local writer
    for writer in $guests; do
        start_over
        echo precious >t/run.litl
        expect_status 0 "$writer"
        expect_in err "run.litl is not a trace"
        expect_equal "$(cat t/run.litl) $(files t | wc -w)" "precious 2"
        litl_print t/run.[0-9]*.litl >/dev/null
    done
}

test_a_run_that_records_nothing_costs_neither_trace() {
    make_trace run.litl 1
    make_trace run.litl 2
    printf '#!/no/interpreter\n' >flag.script
    chmod +x flag.script
    echo 'int lacking(void) { return 0; }' | "$CC" -shared -fPIC -xc -o flag.so -
    echo 'int lacking(void); int main(void) { return lacking(); }' | "$CC" -xc -o flag.app - -xnone ./flag.so
    rm flag.so
    for command in ./missing ./flag.script ./flag.app; do
        ! litl_record -o run.litl -- $command || fail "$command ran"
        expect_equal "$(files .) $(codes run.litl) $(codes run.litl.old)" "run.litl run.litl.old 2 1"
    done
    (ulimit -f 0 && ! litl_record -o run.litl -- true 2>&1) | cat
    expect_equal "$(files .) $(codes run.litl) $(codes run.litl.old)" "run.litl run.litl.old 2 1"
}

test_a_program_without_our_hooks_gets_the_empty_file_that_litl_record_holds() {
    mkdir -p run.litl.children/run-1
    touch run.litl .run.litl.lock
    local folder=$PWD/run.litl.children/run-1
    LITL_RECORD_FOLDER=$folder client name=run.litl event=1
    LITL_RECORD_FOLDER=$folder client name=run.litl event=2
    expect_equal "$(codes run.litl) $(codes run.*.litl)" "1 2"
}

test_a_failed_rename_puts_everything_back() {
    local when
    make_trace source.litl 7
    make_trace run.litl 1
    make_trace run.litl 2
    for when in 1 2 3; do
        expect_status 1 strace -o flag.calls -e inject=rename,renameat,renameat2:error=EIO:when=$when \
            litl_merge -o run.litl source.litl
        expect_equal "$(files .) $(codes run.litl) $(codes run.litl.old)" "run.litl run.litl.old source.litl 2 1"
    done
}

test_a_killed_run_is_kept_whole_and_then_removed_whole() {
    set -m
    litl_record -o run.litl -- sh -c 'client name=/dev/null touch=flag.ready wait=never; true' &
    wait_until test -e flag.ready
    kill -KILL -- "-$!"
    wait || true
    litl_print --format=csv run.litl >flag.before 2>/dev/null
    litl_record -o run.litl -- true
    expect_status 0 litl_print --format=csv run.litl.old
    cmp out flag.before
    litl_print --format=csv run.litl >flag.new
    expect_status 0 litl_print --format=csv run.litl*
    cmp out flag.new
    litl_record -o run.litl -- true
    expect_equal "$(files .)" "run.litl run.litl.old"
}

test_a_trace_that_was_copied_back_keeps_its_side_file() {
    expect_status 137 client name=run.litl event=1 kill
    make_trace run.litl 2
    cp run.litl.old run.litl
    make_trace run.litl 3
    expect_equal "$(codes run.litl.old)" 1
}

test_folders_and_patterns_leave_out_the_kept() {
    mkdir job
    for code in 1 2; do
        make_trace job/run.r0.litl $code
        make_trace job/run.r1.litl 1$code
    done
    rm job/run.r1.litl
    expect_equal "$(codes job), $(codes job/run.r*), $(codes job/*.old)" "2, 2, 1 11"
    expect_equal "$(codes job/run.r0.litl.old job/run.r0.litl)" "1 2"
}

test_a_forgotten_output_name_gets_a_note_and_a_second_merge_none() {
    make_trace run.r0.litl 1
    make_trace run.r1.litl 2
    expect_status 0 litl_merge -o run.r*.litl
    expect_in err "kept the previous trace as run.r0.litl.old"
    litl_merge -o all.litl run.r1.litl
    expect_status 0 litl_merge -o all.litl run.r1.litl
    expect_equal "$(cat err)$(codes run.r0.litl.old)" 1
}

test_a_merge_does_not_push_out_its_own_input() {
    make_trace run.litl 1
    make_trace run.litl 2
    expect_status 1 litl_merge -o run.litl run.litl.old
    expect_equal "$(codes run.litl) $(codes run.litl.old)" "2 1"
}

test_other_output_replaces_no_part_of_a_trace() {
    local words name
    litl_record -o source.litl -- ls >/dev/null
    litl_convert --to=litl-0.1 -o old.otf2 source.litl
    expect_status 137 client name=killed.otf2 event=1 kill
    cp source.litl damaged.otf2
    printf 'no magic' | dd of=damaged.otf2 conv=notrunc status=none
    cksum ./*.otf2* >flag.sums
    for words in litl_print "litl_heap report" "litl_convert --to=chrome" "litl_convert --to=ctf" litl_convert; do
        for name in ./*.otf2*; do
            # shellcheck disable=SC2086
            ! $words -o "$name" source.litl 2>err || fail "$words replaced $name"
        done
    done
    expect_equal "$(cksum ./*.otf2*)" "$(cat flag.sums)"
}

test_a_trace_behind_a_link_is_kept_where_it_lies() {
    local writer
    for writer in by_record by_merge $guests; do
        start_over
        mkdir t/scratch
        make_trace t/scratch/real 1
        ln -s scratch/real t/run.litl
        $writer
        expect_equal "$(files t), $(files t/scratch), $(codes t/scratch/real.old)" "run.litl scratch, real real.old, 1"
        expect_equal "$(readlink t/run.litl)" scratch/real
    done
}

run_tests
