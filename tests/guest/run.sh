# shellcheck shell=bash
# Runs the scripts in cases/, or those that are named, and counts their cases. ./dev guest calls this.
# Usage: run.sh BUILD_FOLDER KERNEL [NAME]...
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
export LITL_BUILD=$1 LITL_GUEST_KERNEL=$2 LITL_SOURCE=${here%/tests/guest} CC=${CC:-cc}
shift 2
[ $# != 0 ] || set -- "$here"/cases/*.sh

for name; do
    bash "$here/cases/$(basename "$name" .sh).sh" || echo "Script $name ends with status $?"
done | awk '{ print; fflush() }
    /^not ok/ { bad++; has_failed = 1; next }
    /# SKIP/ { bad++; next }
    /^ok/ { good++ }
    /^Script / { bad += !has_failed; has_failed = 0 }
    END { printf "\n%d passed, %d failed\n", good, bad; exit bad || !good }'
