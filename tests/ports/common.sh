# shellcheck shell=bash
# Runs programs and commands of the port $PORT. Its traces stay in $traces, for the others to read.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"
# shellcheck source=tests/ports/targets.sh
. "$LITL_SOURCE/tests/ports/targets.sh"

here=$LITL_SOURCE/tests/ports
built=$LITL_PORTS/$PORT
traces=$built/traces
[ "$PORT" != native ] || built=$LITL_BUILD
choose_port "$PORT"
preloaded=
[ "$PORT" != musl ] || preloaded=$traces/find_object.so

# The emulator looks for each file here before it takes the host's. Empty ones hide the host's list
# of libraries, and its page map where that has another byte order.
if [ ${#emulator[@]} != 0 ]; then
    mkdir -p "$built"/root/{etc,proc/thread-self}
    ln -sfn "/usr/$PORT-linux-gnu/lib" "$built/root/lib"
    touch "$built/root/etc/ld.so.cache"
    [ "$PORT" != s390x ] || touch "$built/root/proc/thread-self/pagemap"
    emulator+=(-L "$built/root")
fi

# Arguments: the program to make, its source, and flags.
compile() {
    "$cc" -g -O2 -Wall -Wextra -Werror -pthread -I"$LITL_SOURCE/src/include" -I"$LITL_SOURCE/tests" \
        -o "$@" -Wl,--eh-frame-hdr -L"$built/.libs" -Wl,-rpath,"$built/.libs" -llitl
}

run() {
    "${emulator[@]}" "$@"
}

# Runs a command of the port; those on PATH are the native build's.
port() {
    run "$built/$1" "${@:2}"
}

# Arguments: the trace, then the program. The emulator cannot follow litl_record's exec.
record() {
    if [ ${#emulator[@]} = 0 ]; then
        LD_PRELOAD=$preloaded port litl_record -o "$1" -- "${@:2}"
    else
        LITL_OUTPUT=$1 run -E LD_PRELOAD="$built/.libs/liblitl-alloc.so" "${@:2}"
    fi
}

expect() {
    python3 "$here/expect.py" "$@"
}

# Runs a command in the port and in the native build, which must print the same.
expect_as_native() {
    expect_status 0 "$@"
    mv out native
    expect_status 0 port "$@"
    [ -s out ] || fail "$* printed nothing"
    cmp -s native out || fail "$* differs: $(diff native out | head -n 6 | cut -c -400)"
}
