# shellcheck shell=bash source=tests/convert/sources.sh
# litl_convert itself: its options, and what it leaves on the disk.
. "$LITL_SOURCE/tests/convert/sources.sh"

make_small() {
    python3 "$convert/forged.py" old "$1" 1 1 40000
}

make_large() {
    python3 "$convert/forged.py" old "$1" 2 5 40000
}

test_the_ending_gives_the_format() {
    local pair
    for pair in perfetto:a.pftrace chrome:a.JSON paje:a.paje ctf:a.ctf/ pprof:a.pprof folded:a.folded litl-0.1:a.trace; do
        litl_convert -o "${pair#*:}" "$(trace awkward)"
        litl_convert --to "${pair%:*}" -o "${pair%:*}" "$(trace awkward)"
        diff -r "${pair#*:}" "${pair%:*}"
    done
    litl_convert --to=FOLDED -o b.json "$(trace awkward)"
    cmp b.json a.folded
    litl_convert --to=folded -o - "$(trace awkward)" | cmp - a.folded
}

test_compresses_every_file_that_is_named_gz() {
    local name
    for name in a.pftrace a.json a.paje a.folded a.trace; do
        litl_convert -o "$name" "$(trace awkward)"
        litl_convert -o "$name.gz" "$(trace awkward)"
        gzip -d <"$name.gz" | cmp - "$name"
    done
    litl_convert --to=chrome -o long.GZ "$(trace small)"
    litl_convert -o long.json "$(trace small)"
    gzip -d <long.GZ | cmp - long.json
    (ulimit -f 16 && expect_status 1 litl_convert -o cut.json.gz "$(trace small)")
    expect_in err "cut.json.gz: cannot write: File too large"
    [ ! -e cut.json.gz ]
}

test_explains_wrong_usage() {
    local words message
    while IFS='|' read -r words message; do
        # shellcheck disable=SC2086
        expect_status 2 litl_convert $words
        expect_in err "$message"
    done <<'END'
run.litl|name the output with -o
-o a.ctf|name a trace to convert
-o a.txt run.litl|does not tell the format; give --to
-o a.ctf.gz run.litl|does not tell the format; give --to
--to=svg -o a run.litl|"svg" is not a format
-o a.ctf --at=peak run.litl|belong to pprof and folded
-o a.pprof --weight=calls run.litl|--weight belongs to folded
-o a.folded --weight=most run.litl|--weight takes time, cpu, live, allocated or calls
-o a.folded --name=x run.litl|takes neither --names nor --name
-o a.trace --names=x run.litl|keeps codes as they are
-o a.trace --flushes run.litl|has no place for --flushes
--to=ctf -o - run.litl|cannot go to stdout
END
    expect_files
}

test_says_when_the_filters_leave_nothing() {
    local output
    for output in a.ctf a.json; do
        expect_status 0 litl_convert -o "$output" --from=100s "$(trace old)"
        expect_in err "no event passes the filters, so $output has none"
        expect_status 0 litl_convert -o "$output" --name=missing "$(trace old)"
        expect_in err "no event passes the filters"
        expect_status 0 litl_convert -o "$output" --name=0x100 "$(trace old)"
        expect_times err "no event passes" 0
        expect_status 0 litl_convert -o "$output" --name=malloc "$(trace awkward)"
        expect_times err "no event passes" 0
    done
}

test_never_overwrites_an_input() {
    local output
    cp "$(trace old)" a.trace
    ln -s a.trace link.trace
    echo a.trace >list
    echo 1,one >names
    cksum a.trace list names >sums
    for output in a.trace link.trace list names; do
        expect_status 1 litl_convert --to=chrome --names=names -o "$output" @list
        expect_in err "$output: the output is also an input"
    done
    expect_status 1 litl_convert --to=ctf -o . a.trace
    cksum a.trace list names | expect_text sums
}

test_only_a_trace_replaces_a_trace() {
    local words kind
    for kind in awkward old; do
        cp "$(trace "$kind")" output
        for words in litl_print litl_heap "litl_heap report" "litl_convert --to=chrome"; do
            # shellcheck disable=SC2086
            expect_status 1 $words -o output "$(trace awkward)"
            expect_in err "output: is a trace, and this output is not"
            cmp output "$(trace "$kind")"
        done
        expect_status 0 litl_convert --to=litl-0.1 -o output "$(trace small)"
        cmp output.old "$(trace "$kind")"
    done
}

test_output_needs_no_hard_links() {
    local run
    for run in 1 2; do
        strace -o "calls$run" -e inject=link,linkat:error=EPERM litl_print -o output "$(trace old)"
        expect_in "calls$run" INJECTED
        litl_print "$(trace old)" | expect_text output
    done
}

test_a_command_that_fails_keeps_no_second_name() {
    cp "$(trace awkward)" output
    expect_status 1 litl_convert --to=ctf -o output "$(trace old)"
    expect_equal "$(wc -l <err)" 1
    expect_status 1 litl_heap block 0x1 -o output "$(trace old)"
    expect_equal "$(echo output*)" output
    cmp output "$(trace awkward)"
}

test_a_backup_of_cp_is_part_of_its_folder() {
    mkdir job
    cp "$(trace awkward)" job/a.litl
    cp --backup=numbered "$(trace old)" job/a.litl
    litl_print job/a.litl job/a.litl.~1~ >both
    litl_print job | expect_text both
}

test_never_overwrites_the_buffers_of_a_killed_run() {
    make_killed merged.litl
    expect_status 1 litl_convert --to=chrome -o run.litl.*.buffers run.litl
    expect_in err "the output is also an input"
}

test_replaces_only_its_own_folder() {
    local folder
    mkdir notes.ctf other.ctf streams.ctf empty.ctf
    echo mine >notes.ctf/thesis.tex
    echo '/* CTF 1.8 */' >other.ctf/metadata
    echo events >other.ctf/stream_0
    cp "$(trace old)" streams.ctf/stream_1
    echo mine >file.ctf
    find . -type f -path '*.ctf*' -exec md5sum {} + >sums
    for folder in notes other streams file; do
        expect_status 1 litl_convert -o "$folder.ctf" streams.ctf/stream_1
        expect_in err "choose another name"
    done
    md5sum --quiet -c sums
    litl_convert -o empty.ctf "$(trace awkward)"
    litl_convert -o empty.ctf "$(trace small)"
    expect_equal "$(echo empty.ctf/* .litl*)" "empty.ctf/metadata empty.ctf/stream_0 .litl*"
}

test_a_failed_write_keeps_the_earlier_output() {
    local output source
    source=$(trace small)
    for output in a.ctf a.trace a.json a.pftrace a.paje; do
        litl_convert -o "$output" "$(trace old)"
        cp -r "$output" before
        (ulimit -f 64 && expect_status 1 litl_convert -o "$output" "$source")
        expect_in err "$output: cannot write: File too large"
        diff -r before "$output"
        rm -r before "$output"
        expect_files
    done
}

test_names_a_full_disk_and_a_missing_folder() {
    local format
    ln -s /dev/full full.gz
    for format in pprof folded litl-0.1; do
        expect_status 1 litl_convert --to "$format" -o full.gz "$(trace awkward)"
        expect_in err "full.gz: cannot write: No space left on device"
    done
    for format in ctf folded; do
        expect_status 1 litl_convert --to "$format" -o no/where "$(trace awkward)"
        expect_in err "no/where: cannot create: No such file"
    done
    expect_status 1 litl_convert -o a.ctf missing.litl
    expect_in err "missing.litl: "
    expect_files full.gz
}

test_a_signal_leaves_nothing() {
    local output source
    source=$(trace large)
    for output in a.ctf a.trace; do
        expect_status 143 strace -f -o /dev/null -e inject=write:signal=TERM:when=3 litl_convert -o "$output" "$source"
        expect_files
    done
}

test_running_out_of_memory_leaves_nothing() {
    local limit source
    source=$(trace awkward)
    for ((limit = 4000; limit < 100000; limit += 100)); do
        if (ulimit -v "$limit" && litl_convert -o a.ctf "$source") 2>>err; then break; fi
    done
    expect_in err "out of memory"
    rm -r a.ctf
    expect_files
}

test_shows_progress_only_on_a_terminal() {
    local output source
    source=$(trace small)
    for output in a.ctf a.trace; do
        python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' litl_convert -o "$output" "$(trace large)" >screen
        grep -qE 'litl_convert: converting, [0-9]+%' screen
        expect_equal "$(tail -c 4 screen)" $'\r\033[K'
        expect_status 0 litl_convert -o "$output" "$source"
        expect_text err </dev/null
    done
}

test_memory_does_not_grow_with_events() {
    local output less more
    compile -O1 -o peak "$convert/programs/peak.c"
    python3 "$convert/forged.py" old longer 1 1 400000
    for output in a.ctf a.trace; do
        less=$(./peak litl_convert -o "$output" "$(trace small)")
        more=$(./peak litl_convert -o "$output" longer)
        ((more < less + 2048)) || fail "$output: $less KiB, then $more KiB"
    done
}

run_tests
