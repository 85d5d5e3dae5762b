#!/usr/bin/env bash
# Makes the seed inputs of both fuzz targets. Arguments: the build folder, the program made from
# sample.c (sample_stacks lies beside it), and a folder that gets "native" and "legacy" inside it.
set -euo pipefail

build=$1 sample=$2 seeds=$3
mkdir -p "$seeds/native" "$seeds/legacy"
python3 "$(dirname "$0")/legacy_seeds.py" "$seeds/legacy"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LITL_BUFFER_SIZE=1k

# Arguments: the trace's name, then those for the sample.
record() {
    "$sample" "$scratch/$1" "${@:2}" 2>/dev/null
}

record plain 2 finish
record chunks 24 finish
LITL_COMPRESS=zstd record compressed 24 finish
record killed 12 die
LITL_TIMING_METHOD=monotonic record killed-timed 2 die
LITL_BUFFER_BACKING=malloc record volatile 12 die
LITL_RING=128K record ring 1500 finish
LITL_RING=128K record ring-killed 1500 die
LITL_OUTPUT=$scratch/stacks "${sample}_stacks" finish
LITL_OUTPUT=$scratch/stacks-killed "${sample}_stacks" die
LITL_OUTPUT=$scratch/stacks-compressed LITL_COMPRESS=zstd "${sample}_stacks" finish
LITL_OUTPUT=$scratch/coded LITL_BUFFER_SIZE=1M "${sample}_stacks" long
LITL_OUTPUT=$scratch/summary LITL_SUMMARY=on "${sample}_stacks" long
LITL_SUMMARY=on record summary-spans 24 finish
"$build/litl_merge" -o "$scratch/archive" "$scratch"/{plain,killed-timed} "$seeds/legacy/layout-0" \
    2>/dev/null
"$build/litl_cut" --from=-20us --until=-5us -o "$scratch/cut" "$scratch/chunks" 2>/dev/null
"$build/litl_merge" -o "$scratch/wrapped" "$seeds/legacy/layout-5"
cp "$(dirname "$0")/../formats/v1/snapshot.litl" "$scratch/snapshot"
cp "$(dirname "$0")/../formats/v4/pages.litl" "$scratch/pages"

shopt -s nullglob
for name in plain chunks compressed killed killed-timed volatile archive wrapped \
    stacks stacks-killed stacks-compressed coded snapshot ring ring-killed cut \
    summary summary-spans pages; do
    { printf '\1' && cat "$scratch/$name" "$scratch/$name".*.buffers; } >"$seeds/native/$name"
done
