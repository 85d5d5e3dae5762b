#!/usr/bin/env bash
# Who may read a trace, and what is made from it; and what those show of a command line.
# shellcheck source=tests/files/common.sh
. "$LITL_SOURCE/tests/files/common.sh"

# The distinct modes of all files, and then of all folders, under these paths.
modes() {
    { find "$@" -type f -printf '%m\n' | sort -u && find "$@" -type d -printf '%m\n' | sort -u; } | xargs
}

formats() {
    echo pftrace json json.gz paje ctf pb.gz folded trace
    ! grep -q 'define HAVE_OTF2' "$LITL_BUILD/config.h" || echo otf2
}

# Makes everything that can be made of these traces, in the folder "made".
make_all() {
    local format
    mkdir -p made
    for format in $(formats); do
        litl_convert -o "made/export-${format%%.*}.$format" "$@"
    done
    [ ! -e made/export-otf2.otf2 ] || litl_convert --to=otf2 -o made/folder "$@"
    litl_print --summary -o made/summary "$@"
    litl_heap report -o made/report.html "$@"
    litl_heap -o made/overview "$@"
    litl_merge -o made/merged "$@"
    litl_split -f made/merged -d made/parts/
}

test_all_files_of_a_running_command_are_private() {
    umask 0
    mkdir t
    litl_record -o t/run.litl -- sh -c 'client name=t/own event=1 touch=flag.ready wait=flag.go; true' &
    wait_until test -e flag.ready
    local running
    running=$(modes t/* t/.[a-z]*)
    touch flag.go
    wait
    expect_equal "$running, $(modes t/*)" "600 700, 600"
}

test_what_is_made_has_the_strictest_mode_of_its_inputs() {
    litl_record -o a.litl -- ls >/dev/null
    litl_record -o b.litl -- ls >/dev/null
    chmod 666 a.litl b.litl
    make_all a.litl b.litl
    expect_equal "$(modes made/*)" "644 755"
    chmod 640 b.litl
    make_all a.litl b.litl
    rm -r made/*.old made/parts/*.old
    expect_equal "$(modes made/export* made/[mors]* made/parts/*)" "640 750"
    rm -r made
    chmod 600 b.litl
    make_all a.litl b.litl
    expect_equal "$(modes made/*)" "600 700"
    litl_heap diff -o diff b.litl a.litl
    litl_print -o piped <(cat a.litl)
    expect_equal "$(modes diff piped)" 600
    need_built OTF2 # or else make_all has left it out
}

test_a_private_output_stays_private() {
    make_trace a.litl 1
    litl_print -o text a.litl
    litl_convert -o run.ctf a.litl
    chmod 644 a.litl
    litl_print -o text a.litl
    litl_convert -o run.ctf a.litl
    expect_equal "$(modes text run.ctf)" "600 700"
}

test_the_group_is_that_of_the_inputs_or_gets_nothing() {
    local other
    other=$(id -G | tr ' ' '\n' | grep -vxm1 "$(id -g)") || other=$(($(id -g) + 1))
    make_trace a.litl 1
    make_trace b.litl 2
    chmod 640 a.litl b.litl
    chgrp "$other" a.litl || skip "the user has only one group"
    litl_print -o one a.litl
    litl_print -o both a.litl b.litl
    strace -o flag.calls -e inject=fchown:error=EPERM litl_print -o denied a.litl
    expect_equal "$(stat -c '%a %g' one) $(modes both denied)" "640 $other 600"
}

test_no_output_shows_a_secret_and_traces_keep_it() {
    litl_record -o a.litl -- sh -c 'API_TOKEN=hidden1 ls >/dev/null; true' --password hidden2 shown
    make_all a.litl
    litl_print --maps -o made/maps a.litl
    expect_in made/summary 'API_TOKEN=*** ls >/dev/null; true --password *** shown'
    expect_in made/report.html '--password *** shown'
    expect_equal "$(find made -type f -exec sh -c 'gzip -cdf "$0" | grep -q "hidden[12]"' {} \; -print | sort | xargs)" \
        "made/merged made/parts/a.litl"
}

run_tests
