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

test_one_page_has_every_variable() {
    grep -rhoE --include='*.[ch]' '"LITL_[A-Z_]+' "$LITL_SOURCE"/{src,utils} | tr -d '"' | grep -vx LITL_DATA |
        sort -u >wanted
    grep -oE 'LITL_[A-Z_]+' "$LITL_SOURCE/doc/variables.md" | sort -u | diff wanted -
}

run_tests
