# shellcheck shell=bash source=tests/lib.sh disable=SC2016
# ./dev on a machine that lacks things, where stand-ins for the package managers note their calls.
. "$LITL_SOURCE/tests/lib.sh"

# Arguments: a command's name, and its script.
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# Arguments: a command's name, and what it does after noting its call.
noting() {
    stand_in "$1" "echo \"$1 \$*\" >>'$PWD/calls'; ${2:-}"
}

# A Debian with no package installed and no compiler, where we are root. A build ends with status 42.
bare_machine() {
    local name
    mkdir bin source
    cp "$LITL_SOURCE/dev" source
    ln -s "$LITL_SOURCE/tests" source
    for name in awk bash cat cut dirname env find getconf grep ln mkdir mv rm sort touch; do
        ln -s "$(command -v "$name")" bin
    done
    stand_in id 'echo 0'
    stand_in dpkg-query 'exit 1'
    noting apt-get
    noting dpkg
    noting autoreconf 'exit 42'
    touch calls
}

# Arguments: its name, and what it does first.
add_conda() {
    noting "$1" "${2:-:}"'; mkdir -p "$4/web_dist/v47.0" && touch "$4/web_dist/v47.0/trace_processor.wasm"'
}

have_all_packages() {
    stand_in dpkg-query 'shift 3; printf " installed:%s " "$@"'
}

# Arguments: the status, and the words for ./dev.
dev() {
    expect_status "$1" env -i PATH="$PWD/bin" "${variables[@]}" source/dev "${@:2}"
}
variables=()

test_dev_asks_for_micromamba_before_it_does_anything() {
    local words
    bare_machine
    for words in test setup bench spark ports 'ports glibc217' release packages 'packages conda' 'test asan' 'test ports' 'test names' \
        'test heap tests/python/frames.sh' 'test midrun' 'test page_readme'; do
        # shellcheck disable=SC2086
        dev 1 $words
        expect_equal "$words: $(head -n 1 err)" \
            "$words: dev: install micromamba (or mamba, or conda) in PATH, and run this again."
        expect_equal "$(cat calls out)$(wc -l <err)" 2
    done
    test ! -e source/build
}

test_dev_goes_on_without_micromamba_where_it_needs_none() {
    local words
    bare_machine
    for words in build demo 'packages deb' 'ports aarch64' 'test ring' 'test core/print' 'test refuses_an_include_against_the_flow'; do
        : >calls
        # shellcheck disable=SC2086
        dev 42 $words
        expect_in calls "apt-get -qq install --no-install-recommends gcc "
    done
}

test_dev_fetches_once_with_any_conda_and_then_needs_none() {
    local tool
    bare_machine
    have_all_packages
    for tool in micromamba mamba conda; do
        rm -rf source/build
        add_conda "$tool"
        dev 0 setup names
        expect_in calls "$tool create -y -p $PWD/source/build/elfutils --override-channels -c conda-forge elfutils="
        rm "bin/$tool"
    done
    add_conda micromamba
    dev 0 setup
    test -e source/build/perfetto-ui/trace_processor.wasm -a -e source/build/pythons/3.14t/complete
    expect_equal "$(grep -c 'micromamba.*elfutils' calls)" 1
    rm bin/micromamba
    : >calls
    dev 42 test
    expect_equal "$(cut -d' ' -f1 calls)" autoreconf
}

test_dev_gives_a_user_without_sudo_the_command_for_root() {
    bare_machine
    add_conda micromamba
    stand_in id 'echo 1000'
    stand_in dpkg-query 'shift 3; printf " installed:%s " "$@" | awk "{ sub(/installed:strace/, \"config-files:strace\") } 1"'
    dev 1 test
    expect_equal "$(tail -n 1 err)" "    apt-get update && apt-get install --no-install-recommends strace"
    expect_equal "$(cat calls)" ""

    noting sudo
    dev 0 setup ring
    expect_in calls "sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends strace"

    rm bin/sudo
    have_all_packages
    dev 42 test
    dev 1 packages deb
    expect_in err "this needs root"
}

test_dev_stops_before_the_long_install_if_conda_forge_does_not_answer() {
    bare_machine
    add_conda micromamba 'echo no route >&2; exit 1'
    dev 1 test
    expect_in err "no route"
    expect_in err "dev: could not fetch --no-deps viztracer"
    expect_equal "$(awk '{ print $1, $NF }' calls | xargs)" \
        "apt-get update apt-get ca-certificates micromamba viztracer=0.17.1"
}

test_dev_builds_nothing_after_a_later_fetch_fails() {
    bare_machine
    add_conda micromamba 'case $4 in */3.9) mkdir -p "$4"; exit 1; esac'
    dev 1 test
    expect_in err "dev: could not fetch --no-deps python=3.9"
    expect_equal "$(grep -cE 'autoreconf|python=3.10' calls)" 0
    test ! -e source/build/pythons/3.9/complete

    add_conda micromamba
    noting apt-get 'case $* in *gcc*) exit 100; esac'
    dev 1 test
    expect_in err "dev: apt-get could not install"
    noting apt-get 'case $* in *download*) exit 100; esac'
    dev 1 test
    expect_in err "dev: could not download liblitl0"
    expect_equal "$(grep -c autoreconf calls)" 0
}

test_dev_leaves_alone_a_folder_that_the_user_names_for_perfetto() {
    bare_machine
    add_conda micromamba
    mkdir mine
    variables=(LITL_PERFETTO_UI="$PWD/mine")
    dev 1 test
    expect_in err "$PWD/mine, which has no trace_processor.wasm"
    touch mine/trace_processor.wasm
    dev 0 setup midrun
    expect_equal "$(grep -c micromamba calls) $(ls mine)" "0 trace_processor.wasm"
}

run_tests
