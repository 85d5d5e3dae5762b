# shellcheck shell=bash source=tests/convert/sources.sh
# litl_convert writes and says the same with any number of threads.
. "$LITL_SOURCE/tests/convert/sources.sh"

make_large() {
    python3 "$convert/forged.py" old "$1" 3 2 20000
}

# Arguments: the status, the outputs, and those for litl_convert. OTF2's anchor has a random id.
expect_same() {
    local jobs output
    for jobs in 1 2 5; do
        rm -rf "$jobs" && mkdir "$jobs" && cd "$jobs" || return
        for output in $2; do
            expect_status "$1" litl_convert --jobs "$jobs" -o "$output" "${@:3}"
            mv err "$output.err"
        done
        cd ..
        diff -r -x a.otf2 1 "$jobs"
    done
}

all="a.pftrace a.json a.paje a.ctf a.trace a.otf2 a.json.gz"

test_ranks_with_heaps_and_threads() {
    expect_same 0 "$all" "$(trace ranks)"
    expect_same 0 "$all" --from 1us --name 'e*' --name tick "$(trace ranks)"
    expect_same 0 "$all" "$(trace awkward)"
}

test_calls_with_messages_and_source_lines() {
    expect_same 0 "$all" "$LITL_SOURCE/tests/formats/v2/calls.litl"
}

test_large_outputs_and_their_compression() {
    local name
    expect_same 0 "a.paje a.otf2 a.trace a.trace.gz a.pftrace a.pftrace.gz" "$(trace large)"
    for name in 5/a.trace 5/a.pftrace; do
        gzip -d <"$name.gz" | cmp - "$name"
    done
}

# 65,536 texts are shared among processes. Each of these has some of another's, and some of its own.
test_otf2_processes_with_more_texts_than_are_shared() {
    local ranges=("1 40000" "39000 70000" "65000 71000") n first last
    need_commands otf2-print
    for n in 0 1 2; do
        read -r first last <<<"${ranges[n]}"
        python3 "$convert/forged.py" texts "$n.trace" "$first" "$last"
        seq "$first" "$last" | sed "s/^/$n /"
    done >wanted
    expect_same 0 a.otf2 "$PWD"/[012].trace
    otf2-print -Werror 5/a.otf2 |
        awk -F'"' '/^ENTER/ { split($1, words, " ") } /ADDITIONAL/ { print words[2], $4 }' |
        sort -s -k1,1 | cmp - wanted
}

test_a_table_that_does_not_fit_is_told_of_once() {
    litl_print --names-template "$(trace large)" >template
    awk -F, 'NR == 1 { print "code,name,fields" } /^0x/ { print $1 ",step,a:string" }' template >names.csv
    expect_same 0 "a.json a.ctf a.otf2" --names "$PWD/names.csv" --until 1ms "$(trace large)"
    expect_equal "$(grep -c 'fields do not fit' 5/a.json.err)" "$(grep -c ^0x names.csv)"
}

test_damage_in_several_processes() {
    local at size
    cp "$(trace ranks)" damaged.litl
    size=$(stat -c %s damaged.litl)
    for at in 1 3 5; do
        printf xxxx | dd of=damaged.litl bs=1 seek=$((at * size / 6)) conv=notrunc status=none
    done
    expect_same 1 "$all" "$PWD/damaged.litl"
    expect_in 5/a.json.err "fails its checksum"
}

test_threads_do_not_use_up_a_limit_on_addresses() {
    local source
    source=$(trace large)
    litl_convert --jobs 1 -o one.json "$source"
    (ulimit -v 100000 && litl_convert --jobs 7 -o many.json "$source")
    cmp one.json many.json
}

test_a_full_disk_stops_all_threads() {
    local output source
    source=$(trace large)
    for output in a.json a.paje a.json.gz a.otf2; do
        (ulimit -f "$([[ $output == a.json || $output == a.paje ]] && echo 1500 || echo 100)" &&
            expect_status 1 litl_convert --jobs 3 -o "$output" "$source")
        expect_in err "$output: cannot write: File $([ "$output" = a.otf2 ] && echo "is ")too large"
        expect_equal "$(find . -type f ! -name out ! -name err)" ""
    done
}

run_tests
