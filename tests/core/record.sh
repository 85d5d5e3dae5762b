# shellcheck shell=bash source=tests/core/common.sh
# litl_record, and the system calls of a program that records.
. "$LITL_SOURCE/tests/core/common.sh"

allocator=$LITL_BUILD/tests/core/allocator

# Checks that what the allocator said, in the file "said", is a run of the trace's events.
expect_allocations() {
    columns 5,8-10 --name=malloc "$@" >all
    grep -m1 -A $(($(wc -l <said) - 1)) -xF "$(head -n 1 said)" all | expect_text said
}

test_records_each_function_of_the_malloc_family() {
    litl_record -o run.litl -- "$allocator" >said
    expect_equal "$(wc -l <said)" 24
    expect_allocations run.litl
    expect_equal "$(columns 7 run.litl | sort -u | xargs)" "malloc resident_bytes"
    expect_files all run.litl said
}

test_sqlite_gives_its_answer_and_frees_only_what_it_holds() {
    local query="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        SELECT count(DISTINCT printf('%0100d', i)), length(randomblob(1234567)) FROM n"
    expect_equal "$(litl_record -o run.litl sqlite3 :memory: "$query")" "20000|1234567"
    columns 5,8-10 --name=malloc run.litl | awk -F, '
        { old = $1 == "free" ? $2 : $4 }
        old != "" && old != "0x0" { wrong += !(old in live); delete live[old] }
        $1 != "free" { wrong += $2 in live; live[$2]; count++; blob += $3 >= 1234567 && $3 < 1234600 }
        END { print "wrong", wrong, "many", (count > 20000), "blob", (blob > 0) }' >out
    expect_text out <<<"wrong 0 many 1 blob 1"
}

test_children_end_up_in_the_one_file() {
    local pid
    # shellcheck disable=SC2016
    litl_record -o run.litl -- bash -c 'for n in 1 2; do "$0" >"said$n" & echo $! >>pids; done; wait' "$allocator"
    expect_files pids run.litl said1 said2
    for n in 1 2; do
        pid=$(sed -n "${n}p" pids)
        cp "said$n" said
        expect_allocations run.litl --thread="$pid"
    done
}

test_a_program_that_the_command_becomes_is_recorded() {
    litl_record -o run.litl -- env "$allocator" >said
    expect_files run.litl said
    expect_allocations run.litl
}

test_named_events_join_the_allocations() {
    litl_record -o run.litl -- "$LITL_BUILD/examples/hello"
    expect_files run.litl
    expect_equal "$(columns 5 run.litl --name=solve --name=residual | xargs)" "begin counter end begin counter end"
}

test_passes_on_arguments_input_output_and_the_status() {
    # shellcheck disable=SC2016
    expect_status 42 litl_record -o run.litl sh -c 'cat; echo "$0" "$1" >&2; exit 42' -o 'two words' <<<input
    expect_text out <<<input
    expect_text err <<<"-o two words"
    expect_status 0 litl_print run.litl
}

# Prints the status as Python has it, which tells a signal from an exit with 128 added.
exact_status() {
    python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' "$@"
}

test_dies_of_the_commands_signal_and_still_finishes_the_trace() {
    # shellcheck disable=SC2016
    expect_equal "$(exact_status litl_record -o run.litl -- bash -c '"$0" >said; kill -TERM $$' "$allocator")" -15
    expect_files run.litl said
    expect_allocations run.litl
}

test_forwards_signals_to_the_command() {
    local recorder status=0
    mkfifo ready
    litl_record -o run.litl -- bash -c 'trap "exit 7" USR1; echo >ready; for _ in {1..600}; do sleep 0.1; done' &
    recorder=$!
    read -r <ready
    kill -USR1 "$recorder"
    wait "$recorder" || status=$?
    expect_equal "$status" 7
}

test_names_the_trace_by_default_and_by_pattern() {
    expect_status 0 litl_record true
    expect_in err "wrote $(pwd -P)/$(echo trace.[0-9]*.litl)"
    rm trace.*.litl
    PMI_RANK=5 litl_record -o '%h-%r-100%%' true
    expect_files "$(uname -n)-5-100%"
}

test_a_command_that_cannot_run_leaves_the_old_trace_alone() {
    echo precious >run.litl
    touch plain
    expect_status 127 litl_record -o run.litl no-such-command
    expect_in err "cannot run no-such-command: No such file"
    expect_status 126 litl_record -o run.litl ./plain
    expect_in err "cannot run ./plain: Permission denied"
    PATH=$PWD:$PATH expect_status 126 litl_record -o run.litl plain
    expect_text run.litl <<<precious
    expect_files plain run.litl
}

test_never_writes_the_trace_over_the_command() {
    cp "$allocator" program
    expect_status 1 litl_record -o program ./program
    expect_in err "the output is also an input"
    PATH=$PATH: expect_status 1 litl_record -o program program
    cmp "$allocator" program
}

test_says_why_a_static_program_records_nothing() {
    echo 'int main(void) { return 0; }' | compile -static -xc - -o static
    expect_status 1 litl_record -o run.litl ./static
    expect_in err "is statically linked"
    expect_files static
}

# Reading the clock is a system call on some machines, and then not the recorder's doing.
test_warnings_name_what_is_wrong_and_what_follows() {
    local long
    long=$(printf 'n%.0s' {1..5000})
    printf '%s\n' '#include <litl.h>
          int main(int argc, char **argv) {
              const litl_field_t twins[] = {{"n", LITL_FIELD_INT}, {"n", LITL_FIELD_INT}};
              litl_id_t id = litl_define(LITL_KIND_EVENT, "two\nlines", twins, argc - 2);
              litl_start(argv[1]);
              for (int i = 0; i < 10000; i++)
                  litl_emit(id, (litl_value_t[2]){0});
              litl_stop();
          }' >start.c
    compile start.c "${our_flags[@]}"
    {
        ./a.out absent/x.litl
        ./a.out "$long"
        LITL_BUFFER_SIZE=1 LITL_BUFFER_FLUSH=off ./a.out run.litl
        ./a.out run.litl two fields
    } 2>err
    expect_text err <<END
litl: cannot write $PWD/absent/x.litl: No such file or directory; no trace was started
litl: cannot write ${long::60}...: File name too long; no trace was started
litl: a thread's buffer of 1 byte is full and flushing is off; its further events are counted as lost (see LITL_BUFFER_SIZE and LITL_BUFFER_FLUSH)
litl: the event "two?lines" has no valid definition: two of its fields have the same name; such events are counted as lost
END
}

test_probes_make_no_system_call_on_any_backing() {
    local backing
    for backing in file populate touch malloc; do
        LITL_BUFFER_SIZE=1M LITL_BUFFER_BACKING=$backing strace -o calls -e 'trace=!clock_gettime' \
            "$LITL_BUILD/tests/core/sample" marks run.litl
        grep -A1 "first mark" calls >out
        expect_in out "second mark"
        expect_equal "$(columns 5 run.litl | wc -l)" 40001
    done
}

run_tests
