# shellcheck shell=bash source=tests/convert/sources.sh
# What the tests of timelines share. OTF2's reader belongs to the system's Python.
. "$LITL_SOURCE/tests/convert/sources.sh"

compare() {
    /usr/bin/python3 "$convert/timeline_compare.py" "$@"
}

corners() {
    /usr/bin/python3 "$convert/timeline_corners.py" "$@"
}
