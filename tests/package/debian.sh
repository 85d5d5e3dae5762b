#!/usr/bin/env bash
# Builds the Debian packages, or as root tries them in a minimal system of this one's release.
# Usage: debian.sh build|check FOLDER, where recipes.sh has prepared FOLDER.
set -euo pipefail

folder=$2
system=$folder/system
status=0

# What it mounts and starts ends with it.
inside() {
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec '
        mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; mount --rbind /sys "$0/sys"
        exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive "$@"' "$system" "$@"
}

install() {
    inside apt-get -qq -y install --no-install-recommends "$@" >&2
}

# Arguments: a pattern for the cases of packaged.sh.
run_cases() {
    inside setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/tmp PREFIX=/usr \
        LITL_CASES="$1" bash /opt/checks/packaged.sh || status=$?
}

build() {
    cd "$folder/recipes/debian/source"
    dpkg-buildpackage -us -uc >&2
    if lintian --fail-on error,warning ../*.changes >&2; then echo "ok - lintian"; else echo "not ok - lintian"; fi
}

check() {
    local mirror release
    trap 'rm -rf --one-file-system "$system"' EXIT
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "$VERSION_CODENAME")
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release" 'Component: main' | sed -n 1p)
    if [ -z "$mirror" ]; then
        echo "apt knows no mirror of $release; run apt-get update as root" >&2
        exit 1
    fi
    # It mounts /proc and /sys, and would leave them if it were killed.
    unshare --mount debootstrap --variant=minbase "$release" "$system" "$mirror" >&2
    cp /etc/hosts "$system/etc"
    cp -r "$folder/checks" "$system/opt"
    cp "$folder"/recipes/debian/*.deb "$system/opt"
    chmod -R a+rX "$system/opt"

    # Ours must take their place.
    install liblitl0 liblitl-dev litl-tools
    install "$(cd "$system" && echo ./opt/litl-ng_*.deb)" "$(cd "$system" && echo ./opt/liblitl-ng0_*.deb)"
    run_cases _alone_
    # shellcheck disable=SC2046
    install $(cd "$system" && echo ./opt/{litl-ng-mpi,liblitl-ng-dev,python3-litl}_*.deb) \
        gcc libc6-dev pkg-config sqlite3 libopenmpi-dev openmpi-bin libmpich-dev mpich
    run_cases _with_
}

case $1 in
build) build ;;
check) check ;;
esac
exit "$status"
