# shellcheck shell=bash source=tests/lib.sh
# Installs into an ordinary user's home folder, from the tarball and from a clone, and runs the demo
# with the source gone; then the same through pip. ./dev release runs this, since each builds everything.
. "$LITL_SOURCE/tests/lib.sh"

# Runs a script in the folder "home", with nothing of this environment.
as_user() {
    local switch=()
    if [ "$(id -u)" = 0 ]; then
        chmod 755 .
        chown -R nobody home
        switch=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    "${switch[@]}" env -i -C home HOME="$PWD/home" PATH=/usr/bin:/bin bash -ec "$1"
}

# shellcheck disable=SC2016
expect_demo() {
    as_user 'rm -r source && mkdir demo && cd demo
        export PATH=$HOME/.local/bin:$PATH PKG_CONFIG_PATH=$HOME/.local/lib/pkgconfig
        ~/.local/share/doc/litl-ng/examples/demo.sh
        litl_print --topology=xml workers.litl' >out
    expect_in out "lost events      0"
    expect_in out "Biggest finding: "
    expect_in out "<topology"
    test -s home/demo/solver.html -a -s home/demo/both.pftrace
}

# shellcheck disable=SC2016
test_the_tarball_needs_only_a_compiler_make_and_hwloc() {
    local tool
    MAKEFLAGS='' make -s -C "$LITL_BUILD" dist >log
    mkdir -p home/source home/tools
    tar -xf "$LITL_BUILD"/litl-ng-*.tar.gz -C home/source --strip-components=1
    dpkg -L coreutils gcc cpp binutils make sed grep mawk diffutils findutils bash dash |
        grep -E '^(/usr)?/bin/.' | while read -r tool; do ln -sf "$tool" home/tools; done
    ln -s gcc home/tools/cc
    ln -s mawk home/tools/awk
    as_user 'cd source && PATH=$HOME/tools && ./configure --prefix=$HOME/.local &&
        make -j2 && make install' >log
    expect_in log "zstd:     no"
    expect_demo
}

# shellcheck disable=SC2016
test_a_clone_installs() {
    mkdir home
    git clone -q "file://$LITL_SOURCE" home/source
    as_user 'cd source && autoreconf -fi && ./configure --prefix=$HOME/.local &&
        make -j2 && make install' >log
    expect_demo
    expect_in out solver.c:
}

# Arguments: what pip is to install, in an environment that is then used with the source gone.
expect_pip_to_install() {
    cp "$LITL_SOURCE/tests/package/installed.py" "$LITL_SOURCE/examples/steps.py" home
    as_user "python3 -m venv env && CFLAGS=-O0 env/bin/pip install --no-index $1" >log
    as_user 'rm -rf source && . env/bin/activate && python3 installed.py
        litl_record -o steps.litl python3 steps.py && litl_profile flat steps.litl' >out
    expect_in out "/site-packages/litl/lib solve 1"
    expect_in out checkpoint
    as_user 'env/bin/pip uninstall -y litl-ng' >log
    expect_equal "$(find home/env -name '*litl*')" ""
}

# shellcheck disable=SC2016
test_pip_installs_from_a_git_url() {
    mkdir home
    git clone -q "file://$LITL_SOURCE" home/source
    expect_pip_to_install 'git+file://$HOME/source'
}

test_pip_installs_the_tarball_and_passes_on_options() {
    MAKEFLAGS='' make -s -C "$LITL_BUILD" dist >log
    mkdir -p home/source
    cp "$LITL_BUILD"/litl-ng-*.tar.gz home/source
    expect_pip_to_install '-v --config-settings=configure=--without-mpi source/*.tar.gz 2>built'
    expect_in home/built "MPI:      no"
}

run_tests
