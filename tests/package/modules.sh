# shellcheck shell=bash source=tests/package/common.sh disable=SC2016
# The installed module file, under the real Environment Modules and Lmod.
. "$LITL_SOURCE/tests/package/common.sh"

tools=${LITL_MODULE_TOOLS:-$LITL_BUILD/../modules}/usr
[ -d "$tools" ] || skip "Environment Modules and Lmod are not unpacked; run ./dev test"
need_commands tclsh lua5.3
version=$(sed -n 's/^PACKAGE_VERSION = //p' "$LITL_BUILD/Makefile")
home=$built/home
prefix="$home/my tools"

# libtool cannot install under a name with a space, so the rest is moved there. Lmod cannot read a
# module file there.
install_at_home() {
    [ ! -e "$prefix" ] || return 0
    install_once
    mkdir "$home"
    cp -a "$bindir/.." "$prefix"
    test -s "$prefix/share/modulefiles/litl-ng/$version"
    MAKEFLAGS='' make -s -C "$LITL_BUILD" install-modulefile prefix="$prefix" \
        modulefiledir="$home/.local/share/modulefiles"
}

# Arguments: a script for a shell that has only the command "module", then further variables.
in_shell() {
    env -i HOME="$home" PATH=/usr/bin:/bin program="$program" "${@:2}" bash -ec '
        module() { local code; code=$("${tool[@]}" bash "$@") && eval "$code"; }
        settings() { env | grep -E "^[A-Z_]*(PATH|DIRS|LITL_\w*)=" | grep -vE "^_*(MODULE|LMOD)" | sort; }
        case $program in
        *.tcl) tool=(tclsh "$program") ;;
        *) tool=("$program") ;;
        esac
        '"$1"
}

expect_a_working_module() {
    local load
    install_at_home
    load=$(sed -n '/^module use /,/^```/{/^```/!p}' "$LITL_SOURCE/doc/installing.md")

    in_shell "$load"'
        settings >loaded
        litl_record -o run.litl cat /proc/self/maps >maps
        python3 "$here/installed.py" >python
        man -w litl_heap groff >pages
        pkg-config --modversion litl >version
        module help litl-ng 2>help
        module list 2>list' here="$here"
    expect_in maps "$prefix/lib/liblitl-alloc.so"
    expect_text python <<<"$prefix/lib solve 1"
    printf '%s\n' "$prefix/share/man/man1/litl_heap.1" /usr/share/man/man1/groff.1.gz | expect_text pages
    expect_text version <<<"$version"
    expect_in help "$prefix/share/doc/litl-ng/README.md"
    expect_in list "litl-ng/$version"
    expect_in loaded "XDG_DATA_DIRS=$prefix/share:/usr/local/share:/usr/share"
    expect_in loaded "CMAKE_PREFIX_PATH=$prefix:$prefix/lib/cmake/litl"
    # An empty element would stand for the working folder.
    grep -qxF "LD_LIBRARY_PATH=$prefix/lib" loaded
    grep -qxF "PYTHONPATH=$prefix/lib/python" loaded

    expect_unloading_to_restore
    expect_unloading_to_restore MANPATH=:/mine XDG_DATA_DIRS=/usr/local/share:/usr/share PYTHONPATH=/mine
    expect_unloading_to_restore MANPATH=/mine XDG_DATA_DIRS=/mine
    grep -qxF "MANPATH=$prefix/share/man:/mine" loaded
    grep -qxF "XDG_DATA_DIRS=$prefix/share:/mine" loaded
}

# Arguments: the user's variables. It is called where $load is set.
expect_unloading_to_restore() {
    in_shell "settings >before; $load; settings >loaded; module unload litl-ng; settings >after" "$@"
    expect_in loaded "PATH=$prefix/bin:/usr/bin:/bin"
    diff before after
}

test_environment_modules_loads_and_unloads_it() {
    program=$(echo "$tools"/lib/*/modulecmd.tcl)
    expect_a_working_module
}

test_lmod_loads_and_unloads_it() {
    program=$tools/share/lmod/lmod/libexec/lmod
    expect_a_working_module
}

run_tests
