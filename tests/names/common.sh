# shellcheck shell=bash
# The tests of names record and read as those of stacks do, with no debug files of the user's.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"
need_built LIBDW

# shellcheck disable=SC2034
sources=$LITL_SOURCE/tests/names/programs
unset DEBUGINFOD_CACHE_PATH XDG_CACHE_HOME NIX_DEBUG_INFO_DIRS

# Arguments: a block's size, and how many frames. Prints their functions, from the file "events".
functions_of() {
    python3 -c 'import json, sys
for event in map(json.loads, open("events")):
    if event["kind"] == "alloc" and event["size"] == int(sys.argv[1]):
        print(*(frame.get("function", "?") for frame in event["stack"][:int(sys.argv[2])]), sep=" < ")' "$@"
}
