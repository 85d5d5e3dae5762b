#!/usr/bin/env bash
# Writes the recipes of a release tarball for Debian, conda and Spack, with its version, place and checksum.
set -euo pipefail

die() {
    echo "write_recipes.sh: $*" >&2
    exit 1
}

file_url() {
    local LC_ALL=C at letter
    printf file://
    for ((at = 0; at < ${#1}; at++)); do
        letter=${1:at:1}
        if [[ $letter == [A-Za-z0-9/._-] ]]; then printf %s "$letter"; else printf %%%02X "'$letter"; fi
    done
}

fill_in() {
    sed -i -e "s|@VERSION@|$version|" -e "s|@URL@|$url|" -e "s|@SHA256@|${checksum%% *}|" -e "s|@DATE@|$date|" "$@"
}

if [ $# != 2 ]; then
    echo "Usage: write_recipes.sh TARBALL NEW_FOLDER" >&2
    exit 2
fi
[ ! -e "$2" ] || die "$2 exists; name a new folder"
version=$(tar --force-local -xzOf "$1" --wildcards --no-wildcards-match-slash '*/configure.ac' |
    sed -n 's/^AC_INIT(\[litl-ng\], \[\([0-9.]*\)\].*/\1/p') || true
[ -n "$version" ] || die "$1 is no tarball of litl-ng; make dist writes one"

mkdir -p "$2/debian/source"
tarball=$(realpath "$2")/debian/litl-ng_$version.orig.tar.gz
cp "$1" "$tarball"
cd "$2"
tar -xzf "$tarball" -C debian/source --strip-components=1 --no-same-owner
url=$(file_url "$tarball")
checksum=$(sha256sum <"$tarball")
date=$(date -Ru -r debian/source/configure.ac)

templates=debian/source/packaging
repository=spack_repo/litl_ng
mkdir -p $repository/packages/litl_ng
cp -r $templates/debian debian/source
cp -r $templates/conda .
cp $templates/spack/repo.yaml $repository
cp $templates/spack/package.py $repository/packages/litl_ng
fill_in debian/source/debian/changelog conda/recipe.yaml $repository/packages/litl_ng/package.py
