#!/bin/busybox sh
# shellcheck shell=dash disable=SC1091,SC2154
# The guest's first process: runs /job, and leaves its folder on the disk as a tar archive.
/bin/busybox --install -s /bin
. /settings
export PATH LC_ALL=C
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
echo '+memory +cpuset' >/sys/fs/cgroup/cgroup.subtree_control

cd "$folder" || exit
bash -euo pipefail /job </dev/null
echo $? >guest.status

# The kernel finds the disk in the background.
until [ -b /dev/nvme0n1 ]; do sleep 0.1; done
tar -cf /dev/nvme0n1 .
sync
poweroff -f
