# shellcheck shell=bash source=tests/package/common.sh
# The installed manual, man pages and completions say what the commands do.
. "$LITL_SOURCE/tests/package/common.sh"

# Arguments: the words of a command line, as bash splits them.
completed() {
    # shellcheck source=packaging/completion.bash
    . "$bindir/../share/bash-completion/completions/$1"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _litl "$1"
    echo "${COMPREPLY[*]}"
}

test_each_option_is_in_its_man_page_and_is_completed() {
    local command page
    install_once
    for command in "$bindir"/*; do
        page=$bindir/../share/man/man1/${command##*/}.1
        expect_equal "$(groff -man -ww -z "$page" 2>&1)" ""
        "${command##*/}" --help | grep -oE -- '--[a-z][a-z-]*' | sort -u >wanted
        sed '/^.SH EXAMPLES/,$d; s/\\-/-/g' "$page" | grep -oE -- '--[a-z][a-z-]*' | sort -u | diff wanted -
        completed "${command##*/}" -- | tr ' ' '\n' | sort -u >offered
        grep -qx -- --version offered
        expect_equal "$(comm -13 wanted offered)" ""
    done
}

test_the_library_page_has_each_call() {
    local name page
    install_once
    page=$bindir/../share/man/man3/litl.3
    expect_equal "$(groff -man -ww -z "$page" 2>&1)" ""
    sed -n 's/^LITL_CALL_([a-z_]* \(litl_[a-z_]*(\).*/\1/p' "$includedir/litl.h" | grep . >names
    while read -r name; do expect_in "$page" "$name"; done <names
}

test_completes_commands_and_values() {
    install_once
    expect_equal "$(completed litl_heap le)" leaks
    expect_equal "$(completed litl_heap top --by = a)" allocated
    expect_equal "$(completed litl_print --format j)" jsonl
    expect_equal "$(completed litl_print --names-)" --names-template
    expect_equal "$(completed litl_print run)" ""
    expect_equal "$(completed litl_record -o x --depth 3 --sample = 1K --pau)" --paused
    expect_equal "$(completed litl_record -o x --paused -- litl_spl | xargs -n1 | sort -u)" litl_split
    expect_equal "$(completed litl_record ls --pau)" ""
    expect_equal "$(completed litl_convert --to = | xargs -n1 | sort | xargs)" \
        "$(litl_convert --help | sed -n 's/^  \([a-z][^ ]*\) .*/\1/p' | sort | xargs)"
}

test_links_lead_somewhere_in_the_installed_manual() {
    install_once
    diff -r "$LITL_SOURCE/doc" "$bindir/../share/doc/litl-ng/doc"
    python3 "$here/links.py" "$bindir/../share/doc/litl-ng"
}

# Arguments: a page, and the program to make of its first block of C.
build_from_page() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs litl)"
    awk '/^```/ && seen { exit } seen; /^```c$/ { seen = 1 }' "$LITL_SOURCE/$1" >"$2.c"
    compile -Wall -Werror -o "$2" "$2.c" "${flags[@]}" "-Wl,-rpath,$libdir"
}

test_the_programs_in_the_manual_run() {
    local bytes
    install_once
    build_from_page README.md hello
    ./hello
    expect_equal "$(columns 5 hello.litl | xargs)" "begin counter end begin counter end"
    build_from_page doc/reading.md total
    litl_record -o run.litl -- ls >out
    bytes=$(columns 5,9 run.litl | awk -F, '$1 == "alloc" { sum += $2 } END { print sum }')
    expect_equal "$(./total run.litl)" "${bytes:?} bytes allocated"
}

test_the_demo_runs_on_the_installed_copy() {
    install_once
    PATH=$bindir:$PATH bash "$bindir/../share/doc/litl-ng/examples/demo.sh" "-I$includedir" "-L$libdir" \
        -llitl "-Wl,-rpath,$libdir" >out
    expect_in out "lost events      0"
    expect_in out "from save_history at solver.c"
    test -s solver.html -a -s both.pftrace
}

test_one_page_has_every_variable() {
    grep -rhoE --include='*.[ch]' '"LITL_[A-Z_]+' "$LITL_SOURCE"/{src,utils} | tr -d '"' | grep -vx LITL_DATA |
        sort -u >wanted
    grep -oE 'LITL_[A-Z_]+' "$LITL_SOURCE/doc/variables.md" | sort -u | diff wanted -
}

run_tests
