# shellcheck shell=bash source=tests/lib.sh
# Analysis and output are libraries: they never exit, print by themselves or keep static state, and
# analysis does not know the commands' options.
. "$LITL_SOURCE/tests/lib.sh"

# Writes to `faults` what these objects must not call or hold. Constants that hold addresses are in
# .data.rel.ro.
check_objects() {
    nm --print-file-name --format=sysv "$@" >symbols
    awk -F' *[|] *' '
        $7 ~ /^(\.[st]?(data|bss)|\*COM\*)/ && $7 !~ /^\.data\.rel\.ro/ { print $1, "is writable" }
        $7 == "*UND*" && $1 ~ /:(_?exit|_Exit|quick_exit|abort|__assert_fail|v?(err|warn)x?|must_give_up)$/ ||
        $7 == "*UND*" && $1 ~ /:(stderr|stdout|perror|puts|(__)?printf(_chk)?|report_to_stderr)$/ { print $1, "is used" }
    ' symbols >faults
}

# Writes to `faults` the lines of these sources with a string that names an option or a command.
check_sources() {
    awk '/^[^"]*("[^"]*"[^"]*)*"[^"]*(--[a-z]|litl_(convert|heap|merge|print|profile|record|split)[ :"])/ &&
         !/^ *(\/?\*|#include)/ { print FILENAME ":" FNR }' "$@" >faults
}

test_the_objects_neither_exit_nor_print_nor_keep_state() {
    local object folder source objects=()
    cd "$LITL_BUILD"
    for object in src/{analysis,output}/*/{,.libs/}*.o; do
        # A build folder keeps the objects of sources that are gone.
        source=${object##*[/-]} folder=${object%/*}
        if [ -e "$LITL_SOURCE/${folder%/.libs}/${source%.o}.c" ]; then objects+=("$PWD/$object"); fi
    done
    cd "$OLDPWD"
    check_objects "${objects[@]}"
    expect_in symbols 'heap_summarize'
    expect_in symbols 'view_open'
    # This one belongs to its thread, and only takes an argument through nftw.
    sed '/folder\.o:granted is writable$/d' faults | diff /dev/null -
}

test_analysis_names_no_option_or_command() {
    check_sources "$LITL_SOURCE"/src/analysis/*/*.[ch]
    diff /dev/null faults
}

test_the_checks_find_each_kind_of_fault() {
    cat >bad.c <<'END'
#include <stdio.h>
#include <stdlib.h>
const char *const constants[] = {"a", "b"};
int total = 1;
_Thread_local int own;
void work(int count)
{
    static int calls;
    fprintf(stderr, "%d: try --rank", count-- + calls++);
    fprintf(stderr, "%s%d", "run litl_print first", count);
    exit(1); /* as for --until */
}
END
    $CC -c bad.c
    check_objects bad.o
    expect_equal "$(sed -E 's/^bad.o:(work\.)?//; s/\.[0-9]+//' faults | sort | xargs)" \
        "calls is writable exit is used own is writable stderr is used total is writable"
    check_sources bad.c
    expect_equal "$(xargs <faults)" "bad.c:9 bad.c:10"
}

run_tests
