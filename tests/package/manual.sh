# shellcheck shell=bash source=tests/package/common.sh
# The installed manual, man pages and completions say what the commands do. pages.py runs the pages.
. "$LITL_SOURCE/tests/package/common.sh"

# Arguments: the words of a command line.
completed() {
    # shellcheck source=packaging/completion.bash
    . "$bindir/../share/bash-completion/completions/$1"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
    COMP_POINT=${#COMP_LINE}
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
        grep -A1 -x '\.TP' "$page" >tags
        expect_equal "$(grep -vE '^(\.TP|--|\\fB.*[[:alnum:]].*\\fR.*|\.B[IR]? .+)$' tags)" ""
        completed "${command##*/}" -- | tr ' ' '\n' | sort -u >offered
        grep -qx -- --version offered
        expect_equal "$(comm -13 wanted offered)" ""
    done
}

test_man_finds_each_call_of_the_library() {
    local name page
    install_once
    export MANPATH=$bindir/../share/man
    for page in litl litl_reader; do
        expect_equal "$(groff -man -ww -z "$MANPATH/man3/$page.3" 2>&1)" ""
        sed -nE 's/^(LITL_CALL_\(|LITL_API )[a-z_ ]* \*?(litl_[a-z_]*)\(.*/\2/p' "$includedir/$page.h" | grep . >names
        while read -r name; do expect_in "$MANPATH/man3/$page.3" "$name("; done <names
        expect_equal "$(xargs man -w 3 <names | xargs -n1 basename | sort -u)" "$page.3"
    done
}

# Each line has what is typed before a tab, and what the tab adds.
test_completes_in_an_interactive_bash() {
    local lines
    install_once
    mkdir demo work 'work/top runs'
    cp "$bindir/litl_heap" .
    touch 'work/my run.litl' work/other.litl
    cat >cases <<'END'
litl_heap le^aks |
~/litl_heap le^aks |
litl_heap --rank 0 -n 3 --heap=mmap chu^rn |
litl_heap leaks ch^|
litl_heap ../de^mo/|
litl_heap my^\ run.litl |
litl_heap top\ ^runs/|
litl_heap top my\ r^un.litl |
litl_heap top --by=a^llocated |
litl_heap top --b^y |
litl_heap leaks --b^|
litl_print --format j^sonl |
litl_print --names-^template |
litl_print --names=ot^her.litl |
litl_print --topology=^xml |
litl_print --topology ot^her.litl |
litl_record -o x --depth 3 --sample=1K --pau^sed |
litl_record -o x --paused -- litl_spl^it |
litl_record -- ../de^mo/|
litl_record ls --pau^|
END
    mapfile -t lines < <(cut -d^ -f1 cases)
    HOME=$PWD env -C work python3 "$here/tab.py" "$bindir/../share/bash-completion/completions/litl_heap" \
        "${lines[@]}" >out
    tr -d ^ <cases | expect_text out
}

test_offers_just_the_options_that_a_heap_command_takes() {
    local verb option
    install_once
    for verb in overview stats top leaks churn bitmap diff report; do
        completed litl_heap "$verb" -- | tr ' ' '\n' >offered
        for option in by=live tree=top-down suppressions=x fail-over=1 within=1ms color=age since=peak depth=1; do
            litl_heap "$verb" "--$option" 2>err || true
            expect_equal "$verb --$option $(grep -cx -- "--${option%=*}" offered)" \
                "$verb --$option $((1 - $(grep -c 'belongs to' err)))"
        done
    done
}

test_completes_every_format() {
    install_once
    expect_equal "$(completed litl_convert --to '' | xargs -n1 | sort | xargs)" \
        "$(litl_convert --help | sed -n 's/^  \([a-z][^ ]*\) .*/\1/p' | sort | xargs)"
}

test_links_lead_somewhere_in_the_installed_manual() {
    install_once
    diff -r "$LITL_SOURCE/doc" "$bindir/../share/doc/litl-ng/doc"
    python3 "$here/links.py" "$bindir/../share/doc/litl-ng"
}

test_one_page_has_every_variable() {
    grep -rhoE --include='*.[ch]' '"LITL_[A-Z_]+' "$LITL_SOURCE"/{src,utils} | tr -d '"' |
        grep -vxE 'LITL_(DATA|END)' | sort -u >wanted
    grep -oE 'LITL_[A-Z_]+' "$LITL_SOURCE/doc/variables.md" | sort -u | diff wanted -
    grep -rhoE --include='*.[ch]' 'getenv\("\w+|"(OMPI|PMIX?|SLURM|HWLOC)_\w+' "$LITL_SOURCE"/{src,utils} |
        cut -d'"' -f2 | sort -u >wanted
    expect_in wanted PMI_SIZE
    expect_equal "$(grep -oE '\w+' "$LITL_SOURCE/doc/variables.md" | sort -u | comm -23 wanted -)" ""
}

# Leaves only what a reader has: a copy in ~/.local, the README's variables, and the examples.
become_a_reader() {
    install_once
    export HOME=$built/home
    if [ ! -e "$HOME" ]; then
        mkdir "$HOME"
        cp -a "$bindir/.." "$HOME/.local"
        sed -i "s|^prefix=.*|prefix=$HOME/.local|" "$HOME"/.local/lib/pkgconfig/*.pc
    fi
    PATH=${PATH#"$LITL_BUILD:"}
    unset PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR LD_LIBRARY_PATH MAKEFLAGS DISPLAY
    unset "${!SLURM_@}" "${!PMI_@}" "${!PMIX_@}" "${!OMPI_@}" "${!HWLOC_@}"
    cp -r "$HOME/.local/share/doc/litl-ng/examples" .

    # Open MPI on this machine alone, with more ranks than cores.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm=isolated \
        OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo \
        OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1 \
        OMPI_MCA_odls_base_sigkill_timeout=0
}

follow() {
    python3 "$here/pages.py" "$LITL_SOURCE/$1" | tee -a "$built/followed"
    echo "$1" >>"$built/pages"
}

# The pages under doc/ take the README's variables for granted.
become_a_later_reader() {
    become_a_reader
    eval "$(grep '^export ' "$LITL_SOURCE/README.md")"
}

make_app() {
    cc -g examples/leak.c -o app -DLITL_DISABLE "-I$includedir"
}

make_mpi_app() {
    need_built MPI
    cp "$here/app.c" .
    mpicc app.c -o app
}

make_traces() {
    local rank
    make_app
    for rank in 0 1; do PMI_RANK=$rank litl_record -o run.litl ./app; done
    write_litl_trace old.trace 1000 1
}

test_page_readme() {
    become_a_reader
    make_mpi_app
    follow README.md
    expect_in heat.html 'from save_history at heat.c'
    expect_in heat.html '"timeline":'
    expect_equal "$(PATH=$bindir:$PATH columns 2 all.litl | sort -u | xargs)" "0 1 2 3"
}

test_page_installing() {
    become_a_reader
    follow doc/installing.md
    "$bindir/litl_print" --summary try/both.litl >out
    expect_in out "lost events      0"
    expect_in try/solver.html save_history
    test -s try/both.pftrace
    test -x try/out/hello
    readelf -d try/hello-static >out
    expect_in out "no dynamic section"
    readelf -d try/hello-mixed >out
    expect_in out libc.so
    expect_equal "$(grep -c liblitl out)" 0
}

test_page_allocations() {
    become_a_later_reader
    make_app
    follow doc/allocations.md
    follow doc/stacks.md
    follow doc/reliability.md
    follow doc/children.md
    follow doc/names.md
    expect_equal "$(columns 5 all.litl | grep -cx alloc)" 10000
}

test_page_python_frames() {
    become_a_later_reader
    follow doc/python-frames.md
    "$bindir/litl_heap" top --at peak grid.litl >out
    "$bindir/litl_heap" top --by calls objects.litl >>out
    expect_in out "read_grid at grid.py:5"
    expect_in out "<module> at grid.py:12"
    expect_in out "label at grid.py:9"
}

test_page_attach() {
    become_a_later_reader
    need_built LIBDW
    follow doc/attach.md
    "$bindir/litl_print" --summary running.litl >out
    expect_in out detached
}

test_page_calls() {
    become_a_later_reader
    need_built MPI
    follow doc/calls.md
    expect_in late.pftrace MPI_Send
    gzip -dc cpu.pb.gz >profile
    expect_in profile sum_series
}

test_page_commands() {
    become_a_later_reader
    make_traces
    follow doc/commands.md
    expect_equal "$(echo ranks/*)" "ranks/old.trace ranks/run.r0.litl ranks/run.r1.litl"
}

test_page_convert() {
    become_a_later_reader
    make_traces
    litl_record -o run.litl ./app
    follow doc/convert.md
    expect_in old.pftrace solve
}

test_page_cut() {
    become_a_later_reader
    make_app
    follow doc/cut.md
}

test_page_gates() {
    become_a_later_reader
    follow doc/gates.md
}

test_page_heap() {
    become_a_later_reader
    follow doc/heap.md
}

test_page_resident() {
    need_commands gfortran
    become_a_later_reader
    follow doc/resident.md
}

test_page_numa() {
    become_a_later_reader
    follow doc/numa.md
}

test_page_killed() {
    become_a_later_reader
    follow doc/killed.md
}

test_page_report() {
    become_a_later_reader
    need_built MPI
    follow doc/report.md
}

test_page_migrating() {
    become_a_later_reader
    printf '#!/bin/sh\nexec %q ./old.trace 1000 1\n' "$(built_on_peer old_writer)" >old_app
    chmod +x old_app
    follow doc/migrating.md
    litl_print --summary old.trace >out
    expect_in out "backing file"
}

test_page_mpi() {
    become_a_later_reader
    make_mpi_app
    install "$here/srun.sh" "$HOME/.local/bin/srun"
    USER=litl SLURM_JOB_ID=${built##*.} SLURM_JOB_NUM_NODES=1 follow doc/mpi.md
    expect_equal "$(columns 2 "run.${built##*.}.0.litl" | sort -u | xargs)" "0 1"
}

test_page_profile() {
    become_a_later_reader
    need_built MPI
    follow doc/profile.md
}

test_page_python() {
    become_a_later_reader
    need_built MPI PYTHON LIBDW
    need_commands "${LITL_PYTHONS:-LITL_PYTHONS}/data/bin/python3"
    mkdir bin
    ln -s "$LITL_PYTHONS/data/bin/python3" bin
    PATH=$PWD/bin:$PATH follow doc/python.md
}

test_page_ring() {
    become_a_later_reader
    make_mpi_app
    follow doc/ring.md
}

test_page_reading() {
    become_a_later_reader
    follow doc/reading.md
}

test_page_recording() {
    become_a_later_reader
    follow doc/recording.md
}

test_page_snapshots() {
    become_a_later_reader
    follow doc/snapshots.md
}

test_page_watch() {
    become_a_later_reader
    follow doc/watch.md
    expect_in screens.jsonl '"final":true'
}

# The cases run in the order of their names, so this one comes after the pages.
test_pages_leave_out_no_block_and_no_example() {
    local example name
    (cd "$LITL_SOURCE" && grep -l '^```' README.md doc/*.md) |
        grep -vE '/(architecture|format|performance).md' | sort | diff - <(sort "$built/pages")
    cat "$built/followed" "$LITL_SOURCE/examples/demo.sh" >commands
    for example in "$LITL_SOURCE"/examples/*.*; do
        name=${example##*/}
        [[ $name == *.o ]] || grep -qE "examples/$name|^for name in .*\b${name%.c}\b" commands ||
            fail "no page runs $name"
    done
}

test_a_page_that_has_drifted_fails() {
    local block
    become_a_later_reader
    for block in 'sh\nfalse\ntrue' 'sh\nfalse && true\ntrue' 'sh\nfalse | cat' 'console\n$ echo 1\n2' \
        'console\n$ seq 2\n1' 'console\n$ seq 3\n...\n2' 'c\nlitl_stop(1);' 'c\nint main(void);' 'text\nlost' \
        'pycon\n>>> 1\n2'; do
        # shellcheck disable=SC2016
        printf '`examples/hello.c`:\n\n```%b\n```\n' "$block" >page.md
        expect_status 1 python3 "$here/pages.py" page.md
        grep -qE '^the (commands above exit|page shows|page differs)' err || fail "$block: $(cat err)"
    done
}

run_tests
