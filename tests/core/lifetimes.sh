#!/usr/bin/env bash
# The macros of litl.h with C++ temporaries, scopes that outlast a pause, and integer types.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

test_macros_record_what_the_program_meant() {
    local x=xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
    g++ -O1 -Wall -Wextra -Werror -I"$LITL_SOURCE/src/include" -o lifetimes \
        "$LITL_SOURCE/tests/core/lifetimes.cpp" -L"$LITL_BUILD/.libs" -llitl
    LD_LIBRARY_PATH=$LITL_BUILD/.libs ./lifetimes
    litl_print --format=jsonl run.litl | sed 's/.*"name"://' >out
    diff - out <<END
"temporaries","fields":{"a":"${x}a","b":"${x}b"}}
"unsigned","fields":{"value":18446744073709551615}}
"signed","fields":{"value":-1}}
END
}

run_tests
