# shellcheck shell=bash source=tests/lib.sh disable=SC2016
# The recipes agree with configure and with their tarball. ./dev packages builds those for Debian and conda.
. "$LITL_SOURCE/tests/lib.sh"

packaging=$LITL_SOURCE/packaging

# Arguments: a word that spack_recipe.py prints, then its own.
declared() {
    python3 "$LITL_SOURCE/tests/package/spack_recipe.py" "${@:2}" | sed -n "s/^$1 //p"
}

# Writes the names of our options to "options", without libtool's and pkg-config's.
list_options() {
    "$LITL_SOURCE/configure" --help >help
    sed -nE 's/^  --without-([a-z][a-z0-9]*) .*/\1/p' help | sort >options
    expect_in options hwloc
}

test_spack_has_a_variant_for_each_option_of_configure() {
    local name recipe=$packaging/spack/package.py
    list_options
    declared variant "$recipe" | sort | diff options -
    declared argument "$recipe" | sed 's/^--without-//' | sort | diff options -
    for name in $(<options); do
        declared argument "$recipe" "$name" >arguments
        expect_equal "$(grep -e --with- arguments)" "--with-$name"
        expect_equal "$(declared needs "$recipe" "$name" | grep -cvxE 'c|pkgconfig')" 1
    done
    declared argument "$recipe" mpi python | sed -n 's/=.*//p' >variables
    expect_equal "$(xargs <variables)" "MPICC MORE_MPICC PYTHON PYTHONDIR"
    for name in $(<variables); do expect_in help "  $name "; done
}

test_debian_and_conda_leave_no_option_to_chance() {
    list_options
    sed -n 's/^features = //p' "$packaging/debian/rules" | xargs -n1 | sort | diff options -
    grep -oE -- '--with(out)?-\{[^}]*' "$packaging/conda/build.sh" | cut -d'{' -f2 | tr , '\n' | sort | diff options -
}

test_conda_optimises_whatever_flags_it_is_given() {
    printf '#!/bin/sh\nprintf "%%s\\n" "$@"\nexit 42\n' >configure
    chmod +x configure
    expect_status 42 env CFLAGS=-O2 PREFIX=/p PYTHON=python SP_DIR=/s bash "$packaging/conda/build.sh"
    expect_equal "$(grep ^CFLAGS= out)" "CFLAGS=-O2 -O3"
}

# Arguments: which run of packaged.sh dies before it prints anything, and the status to expect.
check_conda_with_stand_in() {
    expect_status "$2" env LITL_CONDA="$PWD/conda-$1" bash "$LITL_SOURCE/tests/package/conda.sh" check "$PWD"
}

test_the_check_of_a_package_fails_if_either_half_never_runs() {
    local half
    mkdir checks
    for half in alone with neither; do
        printf '#!/bin/sh\n[ "$LITL_CASES" != _%s_ ] || exit 3\n' "$half" >"conda-$half"
        chmod +x "conda-$half"
    done
    check_conda_with_stand_in alone 3
    check_conda_with_stand_in with 3
    check_conda_with_stand_in neither 0
}

test_recipes_take_the_version_and_checksum_of_their_tarball() {
    local checksum url folder='my recipes & |é'
    mkdir litl-ng
    cp -r "$packaging" litl-ng
    sed '1s/\[[0-9.]*\]/[9.8.7]/' "$LITL_SOURCE/configure.ac" >litl-ng/configure.ac
    tar -czf release.tar.gz litl-ng
    "$packaging/write_recipes.sh" release.tar.gz "$folder"
    checksum=$(sha256sum <release.tar.gz | cut -d' ' -f1)

    declared version "$folder/spack_repo/litl_ng/packages/litl_ng/package.py" >out
    url=$(cut -d' ' -f2 out)
    expect_equal "$(<out)" "9.8.7 $url $checksum"
    python3 -c 'import sys, urllib.request as r; sys.stdout.buffer.write(r.urlopen(sys.argv[1]).read())' "$url" |
        cmp - release.tar.gz
    expect_equal "$(sed -nE 's/^  (version|url|sha256): //p' "$folder/conda/recipe.yaml" | xargs)" "$(<out)"
    expect_in "$folder/debian/source/debian/changelog" "litl-ng (9.8.7-0upstream1)"
    cmp "$folder/debian/litl-ng_9.8.7.orig.tar.gz" release.tar.gz
    expect_status 1 grep -rE '@[A-Z0-9]+@' "$folder"/{conda,spack_repo,debian/source/debian}

    expect_status 1 "$packaging/write_recipes.sh" release.tar.gz "$folder"
    expect_in err "exists; name a new folder"
    expect_status 1 "$packaging/write_recipes.sh" litl-ng/configure.ac other
    expect_in err "is no tarball of litl-ng"
    test ! -e other
}

run_tests
