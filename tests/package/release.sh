# shellcheck shell=bash source=tests/lib.sh
# Installs into an ordinary user's home folder, from the tarball and from a clone, and runs the demo
# with the source gone. ./dev release runs this, since it builds everything twice.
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

run_tests
