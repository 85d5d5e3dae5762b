# shellcheck shell=bash source=tests/core/common.sh
# What the scripts on many ranks share.
. "$LITL_SOURCE/tests/core/common.sh"

# Arguments: those of ranks.c. The number of events goes to FOLDER.count.
ranks() {
    mkdir -p "$1"
    "$LITL_BUILD/tests/scale/ranks" "$@" >"$1.count"
}

mixture() {
    "$LITL_BUILD/tests/scale/mixture" "$@"
}

# Arguments: a file, a seed and a number of events.
killed_mixture() {
    expect_status 137 mixture "$@" killed
}

# Arguments: a file and an offset in it.
flip_byte() {
    local byte
    byte=$(od -An -tu1 -j"$2" -N1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 255)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Arguments: a job of 3 ranks with 3 chunks each. Damages the middle chunk of the middle rank, and
# prints how many events are left.
damage_job() {
    ranks "$1.one" 1 1
    ranks "$1.two" 1 2
    flip_byte "$1/run.r1.litl" 40000
    echo $(($(cat "$1.count") - $(cat "$1.two.count") + $(cat "$1.one.count")))
}

count_events() {
    litl_print --summary "$@" | awk '$1 == "events" { print $2 }'
}

# Prints the ranks of an archive's processes, in the order that it has them.
ranks_in() {
    litl_print --summary "$1" | sed -n 's/^process .*, rank \([0-9]*\),.*/\1/p' | xargs
}
