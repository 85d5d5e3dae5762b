#!/usr/bin/env bash
# Builds both libFuzzer targets with clang, ASan and UBSan, runs each, and fails on any finding.
# Arguments: the main build folder, a work folder, and seconds for each target.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
mkdir -p "$2"/{objects,findings,corpus/native,corpus/legacy}
work=$(cd "$2" && pwd)
seconds=$3

flags=(-std=gnu11 -g -O1 -D_GNU_SOURCE "-I$build" "-I$root/src" "-I$root/src/include" "-I$root/tests")
checks=("-fsanitize=address,undefined" -fno-sanitize-recover=all)
read -ra libraries <<<"$(sed -n 's/^ZSTD_LIBS = //p' "$build/Makefile") -lm"

objects=()
for source in "$root"/src/{archive,base,carry,format,analysis/{common,cpu,filter,graph,heap,regions,sites,spans},output/{json,print},read,read/cut}/*.c "$root"/src/analysis/symbols/{locate,store}.c \
    "$root/src/output/table/text_column.c" "$root/tests/fuzz/exercise.c"; do
    object=$work/objects/$(basename "$(dirname "$source")")-$(basename "$source" .c).o
    objects+=("$object")
    if [ ! -e "$object" ] || [ "$source" -nt "$object" ] ||
        [ -n "$(find "$root/src" "$root/tests/fuzz" -name '*.h' -newer "$object")" ]; then
        clang "${flags[@]}" "${checks[@]}" -fsanitize=fuzzer-no-link -c -o "$object" "$source"
    fi
done

for sample in sample sample_stacks; do
    clang "${flags[@]}" -pthread -o "$work/$sample" "$root/tests/fuzz/$sample.c" "$build/liblitl.a" \
        "${libraries[@]}"
done
bash "$root/tests/fuzz/seeds.sh" "$build" "$work/sample" "$work/seeds"

# A real program's trace, with its forked child. A sanitized build could not record this seed.
"$build/litl_record" -o "$work/shell.litl" --free-stacks -- sh -c '(:); :'
"$build/litl_merge" --symbolize -o "$work/named.litl" "$work/shell.litl"
{ printf '\1' && cat "$work/named.litl"; } >"$work/seeds/native/shell"

# Each input is written to files, which is several times faster in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT

status=0
for target in native legacy; do
    clang "${flags[@]}" "${checks[@]}" -fsanitize=fuzzer -o "$work/$target" \
        "$root/tests/fuzz/$target.c" "${objects[@]}" "${libraries[@]}"
    echo "Fuzzing $target for $seconds seconds; the log is $work/$target.log"
    # No allocation may pass the largest chunk, 65 MiB, and the half that an array grows by.
    if TMPDIR=$scratch setarch -R "$work/$target" -max_total_time="$seconds" -timeout=30 \
        -entropic_scale_per_exec_time=1 -malloc_limit_mb=100 \
        -artifact_prefix="$work/findings/$target-" \
        "$work/corpus/$target" "$work/seeds/$target" >"$work/$target.log" 2>&1; then
        tail -n 2 "$work/$target.log"
    else
        grep -v '^#[0-9]' "$work/$target.log" | tail -n 60
        status=1
    fi
done
exit "$status"
