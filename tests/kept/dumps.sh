# shellcheck shell=bash source=tests/mpi/common.sh
# litl_dump, and the signal that calls it.
. "$LITL_SOURCE/tests/mpi/common.sh"

kept=$LITL_SOURCE/tests/kept
PATH=$built:$PATH

build_dumper() {
    [ -e "$built/dumper" ] ||
        compile -O1 -fno-builtin -D_GNU_SOURCE -pthread -o "$built/dumper" "$kept/programs/dumper.c" "${our_flags[@]}"
}

# Arguments: how many, and a pattern.
has_files() {
    [ "$(compgen -G "$2" | wc -l)" = "$1" ]
}

events_of() {
    litl_print --format=csv "$1" | cut -d, -f7 | tail -n +2 | xargs
}

test_threads_dump_at_once_and_each_copy_has_all_that_came_before() {
    build_dumper
    LITL_BUFFER_SIZE=256K dumper calls 14000 >said
    python3 "$kept/dumps.py" <said
    expect_status 0 litl_print --summary shared.litl
    expect_in out ": went on"
    expect_equal "$(find . -name '.?*')" ""
}

test_a_signal_dumps_from_within_probes_and_malloc() {
    build_dumper
    LITL_BUFFER_SIZE=64K litl_record --dump-signal USR1 -o run.litl -- dumper signals 2000 >said
    python3 "$kept/dumps.py" heap <said
}

test_a_ring_is_dumped_while_it_goes_round() {
    build_dumper
    litl_record --ring 192K -o run.litl -- dumper calls 8000 >said
    python3 "$kept/dumps.py" heap ring <said
}

test_a_linked_program_takes_the_signal_from_a_variable() {
    build_dumper
    LITL_DUMP_SIGNAL=usr1 LITL_BUFFER_BACKING=malloc LITL_TIMING_METHOD=monotonic dumper signals 1000 >said
    python3 "$kept/dumps.py" <said
    LITL_DUMP_SIGNAL=KILL expect_status 0 dumper names
    expect_in err 'LITL_DUMP_SIGNAL="KILL" is not USR1'
}

test_a_dump_follows_the_rules_for_names() {
    build_dumper
    echo notes >notes.txt
    echo stale >dump1.run.litl
    mkdir folder
    ln -s folder/linked.litl link
    PMI_RANK=3 PMI_SIZE=4 expect_status 0 dumper names notes.txt folder run.litl none/copy.litl 'r%r.litl' 'r%r.litl' link ''
    diff - out <<'END'
File exists
Is a directory
Device or resource busy
No such file or directory
Success
Success
Success
Success
No data available
END
    expect_equal "$(cat notes.txt dump1.run.litl | xargs)" "notes stale"
    expect_equal "$(for each in r3.litl.old r3.litl folder/linked.litl dump2.run.litl; do events_of $each | wc -w; done | xargs)" "5 6 7 8"
    expect_equal "$(stat -c %a r3.litl dump2.run.litl | xargs) $(find . -name '.?*')" "600 600 "
    expect_status 1 litl_heap run.litl r3.litl
    expect_in err "a dump or a cut goes alone"
}

test_a_dump_that_cannot_be_written_leaves_nothing() {
    build_dumper
    # The trace fits, but not with the buffer's events and an index.
    LITL_TOPOLOGY=off LITL_BUFFER_BACKING=malloc dumper names whole.litl >/dev/null
    LITL_TOPOLOGY=off LITL_BUFFER_BACKING=malloc prlimit --fsize=$(($(stat -c %s whole.litl) - 20)) \
        dumper names short.litl 2>/dev/null | cat >out
    expect_equal "$(grep -c Success out) $(find . -name 'short*' -o -name '.?*')" "0 "
}

test_a_rank_does_not_replace_the_dump_of_another() {
    build_dumper
    mkdir first second
    (cd first && dumper names ../copy.litl >/dev/null)
    touch -d tomorrow copy.litl
    cp copy.litl before
    (cd second && dumper names ../copy.litl ../copy.litl >/dev/null 2>../err)
    cmp before copy.litl
    expect_in err "is another process's; saved the dump as"
    expect_equal "$(events_of copy.[0-9]*.litl)" "before before"
}

test_litl_record_passes_the_signal_on_and_children_dump_beside_it() {
    build_dumper
    litl_record --dump-signal=USR2 --trace=io -o run.litl -- bash -c 'dumper wait & exec dumper wait' &
    wait_until has_files 2 'ready.*'
    kill -USR2 $!
    wait_until has_files 1 'dump1.run*.litl'
    kill -USR2 "$(pgrep -P "$(pgrep -P $!)")"
    wait_until has_files 2 'dump1.run*.litl'
    touch stop
    wait
    expect_status 0 litl_profile flat --json dump1.run*.litl
    expect_in out '"name":"waiting"'
    expect_in out '"complete":true'
    expect_status 2 litl_record --dump-signal=USR1 --toggle-signal=USR1 true
}

test_the_signals_do_not_end_a_program_that_is_still_loading_or_is_left_out() {
    compile -o early "$kept/programs/early.c"
    expect_status 0 litl_record --dump-signal=USR1 --toggle-signal=USR2 --snapshot-signal=HUP -o run.litl -- env ./early
    expect_equal "$(cat out)" "unharmed"
    expect_status 0 litl_record --dump-signal=USR1 --no-children -o run.litl -- ./early 'kill -USR1 $$; echo unharmed'
    expect_equal "$(cat out)" "unharmed"
}

test_the_signal_dumps_a_script_that_cleans_up_and_a_program_that_resets_its_signals() {
    expect_status 0 litl_record --dump-signal=USR1 --trace=malloc,cpu -o run.litl -- \
        bash -c 'trap "echo cleaned" EXIT; kill -USR1 $$; echo unharmed'
    expect_equal "$(xargs <out) $(echo dump*)" "unharmed cleaned dump1.run.litl"
    compile -o early "$kept/programs/early.c"
    expect_status 0 litl_record --dump-signal=USR1 -o reset.litl -- ./early reset
    expect_equal "$(cat out) $(echo dump*.reset.litl)" "handled 1 dump1.reset.litl dump2.reset.litl"
}

test_so_do_the_signals_for_pauses_and_snapshots() {
    # shellcheck disable=SC2016
    local script='trap "echo cleaned" EXIT; kill -USR2 $$; kill -USR1 $$; echo unharmed'
    expect_status 0 litl_record --paused --snapshot=signal -o run.litl -- bash -c "$script"
    expect_equal "$(xargs <out)" "unharmed cleaned"
    expect_equal "$(litl_print run.litl | grep -oE 'recording_resumed|heap_snapshot' | xargs)" \
        "recording_resumed heap_snapshot"
    compile -o early "$kept/programs/early.c"
    expect_status 0 litl_record --paused --snapshot=signal --no-children -o run.litl -- \
        ./early "bash -c '$script'"
    expect_equal "$(xargs <out)" "unharmed cleaned"
}

test_an_exec_that_fails_leaves_the_signal_its_handler() {
    printf '\177ELF' >broken
    chmod +x broken
    litl_record --dump-signal=USR1 -o run.litl -- python3 -S -c 'import os, signal
try: os.execv("broken", ["broken"])
except OSError: os.kill(os.getpid(), signal.SIGUSR1)'
    has_files 1 'dump1.run*.litl'
}

test_under_mpirun_each_recorded_rank_dumps() {
    need_built MPI_OPENMPI
    build_dumper
    "${launcher[@]}" -n 3 litl_record --ranks 0,2 --dump-signal=USR1 -o run.litl -- dumper wait &
    wait_until has_files 3 'ready.*'
    kill -USR1 $!
    wait_until has_files 2 'dump1.run.r[02].litl'
    touch stop
    wait $!
    expect_status 0 litl_heap --json --rank 0,2 dump1.*
    expect_in out '"rank_count":2'
    expect_in out '"complete":true'
}

test_fortran_dumps() {
    need_commands gfortran
    gfortran -o dumper "$LITL_SOURCE/src/bindings/fortran/litl.f90" "$kept/programs/dumper.f90" "${our_flags[@]}"
    ./dumper
    expect_equal "$(events_of copy.litl), $(events_of dump1.run.litl)" "before, before between"
}

run_tests
