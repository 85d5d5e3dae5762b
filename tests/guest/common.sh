# shellcheck shell=bash source=tests/lib.sh
# For the scripts in cases/, which need what only a kernel of their own can give: several NUMA nodes,
# or a cgroup to be killed in. They run here, and call in_guest for the part that runs there.
. "$LITL_SOURCE/tests/lib.sh"

: "${LITL_GUEST_KERNEL:?run these tests with ./dev guest}"
need_commands qemu-system-x86_64 busybox cpio

# Processors 0 and 1 are on node 0, and 2 and 3 on node 1. Node 2 has only memory.
guest_machine=(-smp "4,sockets=2,cores=2" -m 1536M
    -object "memory-backend-ram,id=m0,size=640M" -numa "node,nodeid=0,cpus=0-1,memdev=m0"
    -object "memory-backend-ram,id=m1,size=640M" -numa "node,nodeid=1,cpus=2-3,memdev=m1"
    -object "memory-backend-ram,id=m2,size=256M" -numa "node,nodeid=2,memdev=m2")

# Programs and libraries of this machine that are there too. A script may add full paths.
guest_files=("$(pkg-config --variable=libdir hwloc)"/libhwloc.so.*)

# Arguments: a folder, then files. Each keeps its path, so that the traces' names can be looked up here.
copy_with_libraries() {
    {
        printf '%s\n' "${@:2}"
        { ldd "${@:2}" 2>/dev/null || true; } | grep -oE '/\S+ \(0x' | cut -d' ' -f1
    } | sort -u | xargs -d '\n' cp -L --parents -t "$1"
}

# Arguments: the folder that becomes the guest's root, then a function and its arguments.
fill_guest() {
    local root=$1 own
    mkdir -p "$root"/{bin,dev,proc,sys,tmp} "$root$PWD"
    cp "$(command -v busybox)" "$root/bin"
    install "$LITL_SOURCE/tests/guest/init.sh" "$root/init"
    mapfile -t own < <(find "$PWD" -type f -executable)
    copy_with_libraries "$root" /bin/bash "$LITL_BUILD"/litl_{record,heap,print} \
        "$LITL_BUILD"/.libs/liblitl{.so.0,-alloc.so,-symbols.so} "${guest_files[@]}" "${own[@]}"
    cp -a . "$root$PWD"
    printf 'folder=%q PATH=%q\n' "$PWD" "$LITL_BUILD:/bin:/usr/bin" >"$root/settings"
    { declare -f && printf '%q ' "${@:2}"; } >"$root/job"
}

# Boots a guest, which has no network, and runs a function of this script there as root, with errexit
# on. It has bash, busybox, litl_record, litl_heap and litl_print, and cgroup v2 in /sys/fs/cgroup. The
# working folder is copied there and back. Fails if the function does.
in_guest() {
    local scratch status=
    scratch=$(mktemp -d)
    fill_guest "$scratch/root" "$@"
    (cd "$scratch/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$scratch/initramfs"
    truncate -s 1G "$scratch/disk"
    # Emulated, so that it is the same with and without KVM. The kernel has NVMe built in.
    timeout 900 qemu-system-x86_64 -accel tcg -cpu max,-la57 "${guest_machine[@]}" -nodefaults -nic none \
        -display none -no-reboot -serial "file:$scratch/console" \
        -drive "file=$scratch/disk,format=raw,if=none,id=out" -device nvme,drive=out,serial=out \
        -kernel "$LITL_GUEST_KERNEL" -initrd "$scratch/initramfs" \
        -append 'console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests numa_balancing=disable' \
        </dev/null || echo "QEMU ended with status $?"
    tar -xf "$scratch/disk" --no-same-owner
    [ ! -e guest.status ] || status=$(<guest.status)
    tr -d '\r' <"$scratch/console"
    rm -rf "$scratch" guest.status
    [ "$status" = 0 ] || fail "in the guest, $1 ${status:+ends with status }${status:-does not end}"
}
