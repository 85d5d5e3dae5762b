# shellcheck shell=bash source=tests/alloc/common.sh
# What the tests of the cpu tracer share.
. "$LITL_SOURCE/tests/alloc/common.sh"

# Arguments: the name to put on PATH, a program of this folder, and flags.
build_own() {
    build "$1" "../../cpu/programs/$2.c" -g "${@:3}"
}

# Runs a function twice: with perf events if the kernel allows them, and with the timer alone and
# the general unwinder. Arguments: it and its own.
both_ways() {
    for way in 0 1; do
        echo "LITL_PORTABLE=$way $*"
        LITL_PORTABLE=$way "$@"
    done
}

# Writes the program's output to "said", and its stacks to cpu.folded. Arguments: options, a
# program and its case.
sample() {
    rm -f run.litl
    litl_record -o run.litl --trace=cpu --cpu-rate=1000 "$@" >said 2>err || fail "status $?: $(cat said err)"
    expect_equal "$(tail -1 said)$(cat err)" "done"
    litl_convert --weight=cpu -o cpu.folded run.litl
    # A sample may find us hooking a library from its _init, which has no unwind data.
    sed -i '/^(stack cut here);.*dl_iterate_phdr/d' cpu.folded
}

# The stacks that match must have this much time. Arguments: a pattern, the least and the most ms.
expect_ms() {
    local ms
    ms=$(sed -E 's/ ([0-9]+)$/\t\1/' cpu.folded |
        PATTERN=$1 awk -F'\t' '$1 ~ ENVIRON["PATTERN"] { sum += $2 } END { printf "%d", sum / 1e6 }')
    ((ms >= $2 && ms <= ${3:-100000})) || fail "$1 has $ms ms, not $2 to ${3:-}: $(cat cpu.folded)"
}
