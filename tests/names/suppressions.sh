# shellcheck shell=bash
# A suppression file leaves out the same blocks as it does in LeakSanitizer.
# shellcheck source=tests/names/common.sh
. "$LITL_SOURCE/tests/names/common.sh"

# Arguments: the compiler, the source and flags. Makes "program" and "sanitized".
build_both() {
    "$@" -g -w -o program
    "$@" -g -w -fsanitize=leak -o sanitized
}

build_leaks() {
    gcc -g -shared -fPIC -DNAME=from_library -DSIZE=1024 -Wl,-soname,libshelf.so.1 \
        -o libshelf.so.1.2.3 "$sources/plugin.c"
    ln -s libshelf.so.1.2.3 libshelf.so.1
    cp "$sources/plugin.c" unloaded.c
    gcc -g -shared -fPIC -DNAME=from_plugin -DSIZE=2048 -o plugin.so unloaded.c
    build_both g++ "$@" "$sources/leaks.cpp" libshelf.so.1 -Wl,-rpath,"$PWD" -ldl
}

# Arguments: the sizes of the program's leaks. Each prints the sum of those that the rules leave.
left_by_sanitizer() {
    LSAN_OPTIONS=suppressions=rules:exitcode=0:fast_unwind_on_malloc=0 setarch -R ./sanitized ./plugin.so 2>&1 |
        awk -v sizes=" $* " '/ leak of / && index(sizes, " " $4 " ") { sum += $4 } END { print sum + 0 }'
}

left_by_us() {
    litl_heap leaks --json -n 0 --suppressions rules trace | python3 -c 'import json, sys
print(sum(leak["bytes"] for leak in json.load(sys.stdin)["leaks"] if str(leak["bytes"]) in sys.argv))' "$@"
}

# Arguments: those sizes. Reads lines of the bytes that a pattern suppresses, and the pattern.
expect_suppressed() {
    local bytes pattern total=$(($(tr ' ' + <<<"$*")))
    while read -r bytes pattern; do
        echo "leak:$pattern" >rules
        expect_equal "LSan $pattern $((total - $(left_by_sanitizer "$@")))" "LSan $pattern $bytes"
        expect_equal "$pattern $((total - $(left_by_us "$@")))" "$pattern $bytes"
    done
}

check_rules() {
    expect_suppressed 256 512 1024 2048 <<'END'
0 nothing
0 stack
0 _ZN4shop
768 shop::
256 void shop::stock<char>(int)
512 ^shop::weigh()$
512 weigh()$ and a remark
1024 libshelf.so.1$
1024 programs/plugin.c
512 calloc
3840 ^leak$
256 operator new[]
END
    # GCC 12's LeakSanitizer is older than this rule.
    echo 'leak:<unknown module>' >rules
    expect_equal "$(left_by_us 1024 2048)" 1024
}

test_matches_functions_files_modules_and_allocation_calls() {
    build_leaks
    record ./program ./plugin.so
    check_rules
    litl_merge --symbolize -o named trace
    mv named trace
    rm program
    check_rules
}

test_matches_allocation_calls_in_other_ways_of_linking() {
    local flags
    for flags in -fno-plt -fcf-protection=full,-Wl:-z:ibtplt -no-pie; do
        rm -f libshelf*
        # shellcheck disable=SC2046
        build_leaks $(tr ',:' ' ,' <<<"$flags")
        record ./program ./plugin.so
        expect_suppressed 256 512 <<<'512 calloc$'
    done
}

test_suppresses_what_a_suppressed_block_holds() {
    build_leaks
    record --snapshot=exit ./program ./plugin.so
    expect_suppressed 512 4096 8192 <<'END'
12288 shop::hold
0 nothing
END
    echo leak:shop::hold >rules
    litl_heap leaks --json --suppressions rules trace | python3 -c 'import json, sys
answer = json.load(sys.stdin)
print(answer["indirectly_lost"]["bytes"], answer["suppressed_bytes"], answer["suppressions"][0]["blocks"])' >out
    expect_equal "$(cat out)" '0 12288 2'
}

test_matches_fortrans_symbols() {
    need_commands gfortran
    build_both gfortran "$sources/mesh.f90"
    record ./program
    expect_suppressed 1001 1002 1003 <<'END'
2003 __mesh_MOD_refine
1003 _MOD_join$
END
}

run_tests
