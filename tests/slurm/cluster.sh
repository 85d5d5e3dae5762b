#!/usr/bin/env bash
# Runs a command, as the user nobody, on the login node of a private Slurm cluster. Needs root.
#
# The cluster has namespaces of its own: a network with only lo, and a /run without the sockets of
# this machine's munge, D-Bus or name service. So it reaches no real cluster, and none reaches it. The
# kernel ends all its processes and mounts with the first one, however that ends.
#
# Usage: cluster.sh FOLDER COMMAND...
# FOLDER is as run.sh prepares it, and is /run/cluster inside. Its state/ gets the key, the
# configuration, the logs and the disks.
set -euo pipefail

top=/run/cluster
state=$top/state
nodes=(n1 n2 n3)
address=127.0.0.2

# Arguments: what is awaited, then a command that succeeds once it has come.
await() {
    local limit=$((SECONDS + 60))
    while ((SECONDS < limit)); do
        ! "${@:2}" >/dev/null 2>&1 || return 0
        sleep 0.1
    done
    echo "Bail out! $1 did not start; its logs end with:"
    tail -n 5 "$state"/logs/*
    exit 1
}

# A node has its own name, boot, monotonic clock, process ids, /tmp and /dev/shm. It sees /home
# through a FUSE mount of its own, whose locks and cache no other node shares, as on a network.
stage_node() {
    hostname "$1"
    mkdir -p "$state/$1/spool"
    mkdir -m 1777 "$state/$1/tmp"
    mount --bind "$state/$1/tmp" /tmp
    mount -t tmpfs shm /dev/shm
    cat /proc/sys/kernel/random/uuid >"$state/$1/boot_id"
    mount --bind "$state/$1/boot_id" /proc/sys/kernel/random/boot_id
    bindfs -o attr_timeout=0,entry_timeout=0,negative_timeout=0 "$state/home" /home
    # This shell stays, to collect orphans.
    slurmd -D -N "$1" -d "$top/packages/usr/sbin/slurmstepd"
    exit
}

isolate() {
    # With 127.0.0.1, Slurm resolves no name (AI_ADDRCONFIG), and UCX reaches no other node.
    ip address add "$address/8" dev lo
    ip link set lo up
    hostname login
    cd "$1"
    mount --no-mtab -t tmpfs -o mode=755 run /run
    mkdir "$top" /run/munge
    mount --no-canonicalize --bind . "$top"
    cd "$top"
    rm -rf state
    mkdir -p state/{logs,controller}
    mkdir -m 1777 state/{home,tmp}
    mount --bind state/home /home
    mount --bind state/tmp /tmp
    mount -t tmpfs shm /dev/shm
    mount -t sysfs -o ro sys /sys
    mount -t tmpfs -o ro no-cgroups /sys/fs/cgroup
}

configure() {
    local at
    cp "$top/source/tests/slurm/slurm.conf" "$SLURM_CONF"
    printf '%s %s\n' 127.0.0.1 localhost "$address" "login ${nodes[*]}" >"$state/hosts"
    for at in "${!nodes[@]}"; do
        echo "NodeName=${nodes[at]} Port=$((6821 + at)) Sockets=1 CoresPerSocket=2 RealMemory=16000" \
            >>"$SLURM_CONF"
    done
    mount --bind "$state/hosts" /etc/hosts
    # slurmd loads one in any case, and this one does nothing until a plugin asks.
    echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf"
}

are_nodes_idle() {
    [ "$(sinfo -h -t idle -o %D)" = "${#nodes[@]}" ]
}

stage_login() {
    local at libraries
    # The first process of a namespace gets only the signals that it handles.
    trap 'exit 130' INT TERM HUP
    isolate "$1"
    libraries=("$top"/packages/{,usr/}lib/*-linux-* "$top/plugins")
    LD_LIBRARY_PATH=$(IFS=: && echo "${libraries[*]}")
    export LD_LIBRARY_PATH SLURM_CONF=$state/slurm.conf PATH=$top/packages/usr/bin:$top/packages/usr/sbin:$PATH
    configure
    mungekey --create --keyfile "$state/munge.key"
    # --force: the folder above belongs to the developer, and not to root.
    munged --foreground --force --key-file "$state/munge.key" --seed-file /run/munge/seed 2>"$state/logs/munged.log" &
    await munged munge -n
    slurmctld -D 2>"$state/logs/slurmctld.err" &
    for at in "${!nodes[@]}"; do
        unshare --mount --uts --ipc --pid --fork --mount-proc --time --monotonic $((1000 * (at + 1))) \
            bash "$top/source/tests/slurm/cluster.sh" --node "${nodes[at]}" >"$state/logs/${nodes[at]}.err" 2>&1 &
    done
    await Slurm are_nodes_idle
    cd /home
    HOME=/home USER=nobody env --default-signal \
        setpriv --reuid nobody --regid nogroup --clear-groups "${@:2}" &
    wait $!
}

umask 022
case $1 in
--node) stage_node "$2" ;;
--login) stage_login "${@:2}" ;;
*)
    trap 'chown -hR --reference="$1" "$1/state"' EXIT
    # No variable of the developer's Slurm or MPI gets in.
    env -i PATH=/usr/bin:/usr/sbin:/bin:/sbin setpriv --pdeathsig KILL \
        unshare --net --mount --uts --ipc --pid --kill-child --mount-proc bash "$0" --login "$@"
    ;;
esac
