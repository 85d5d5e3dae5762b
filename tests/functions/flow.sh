# shellcheck shell=bash source=tests/functions/common.sh
# Spans follow the program, however it enters and leaves its functions.
. "$LITL_SOURCE/tests/functions/common.sh"

# Arguments: a case of the program's, and the calls in it.
expect_calls() {
    record --trace malloc -- ./app "$1" >out
    expect_equal "$(calls)" "$2"
}

test_calls_and_jumps_nest_with_either_compiler() {
    local flags thrice="inlined_jumper(jumper) <malloc>" inside="raiser(self_contained(jumper <malloc>))"
    need_commands gcc clang
    for flags in "gcc -O0" "gcc -D_FORTIFY_SOURCE=2 -fno-plt" "clang -no-pie -fno-pie"; do
        # shellcheck disable=SC2086
        build ${flags%% *} flow.c ${flags#* }
        expect_calls plain "main(plain(inlined(leaf) <malloc> leaf))"
        expect_calls jumps "main(jumps($thrice $thrice $thrice lander(lander(lander(jumper) <malloc>))))"
        expect_calls signals "main(signals(signalled(raiser(handler(leaf)) raiser(handler(leaf)) <malloc> $inside)))"
    done
}

test_exceptions_end_spans_before_the_handler_runs() {
    local compiler thrown="outer(inner(thrower))"
    need_commands g++ clang++
    for compiler in g++ clang++ "clang++ -O0" "clang++ -no-pie -fno-pie"; do
        # shellcheck disable=SC2086
        set -- $compiler
        build "$1" throws.cpp "${@:2}"
        expect_calls apart "main(apart(guarded(middle(thrower) mesh::guard::~guard(<malloc>)) <malloc>))"
        expect_calls inlined "main(inlined(void catcher<int>($thrown <malloc>) void catcher<char>($thrown) <malloc>))"
        expect_equal "$(record --trace malloc --include '*flow' --include thrower -- ./app stream && calls)" "failing::overflow(thrower) <malloc>"
        expect_calls recursive "main(recursive(recursive(recursive(thrower)) <malloc>))"
    done
}

test_spans_end_with_their_thread_or_program() {
    build "$CC" flow.c
    expect_calls threads $'main(threads)\nworker(quitter)\nworker(quitter)'
    expect_calls exits "main(exits(leaf))"
    expect_calls vforks "main(vforks(leaf))"
    # That child may still hold the trace's lock when the program has ended.
    for _ in $(seq 10); do record -- ./app vforks; done
}

test_open_calls_resume_after_a_fork_or_a_failed_exec() {
    build "$CC" flow.c
    expect_calls forker $'main(forker)\nmain(forker(leaf))'
    expect_calls execs "main(execs) main(execs(leaf))"
}

test_spans_pair_across_a_pause() {
    build "$CC" flow.c
    record --toggle-signal=USR2 -- ./app pauses
    expect_equal "$(calls)" "main(pauses(toggle paused(toggle leaf)))"
    record --paused -- ./app pauses
    expect_equal "$(calls)" "main(pauses(toggle paused(leaf toggle("
}

test_open_calls_begin_at_the_resumption() {
    build "$CC" flow.c
    for portable in 0 1; do
        LITL_PORTABLE=$portable record --trace io --paused -- ./app resumes
        expect_equal "$(calls | sort | xargs)" "main(resumes(write)) sleeps_through"
        # The second thread wakes only after the write.
        litl_print --name sleeps_through --name write run.litl >out
        expect_equal "$(grep -oE 'begin +[a-z_]+' out | xargs)" "begin sleeps_through begin write"
    done
}

test_each_context_has_its_own_calls() {
    local first="fibre(yield)" second="fibre(yield leaf)" between="main(fibres(run run))"
    build "$CC" flow.c
    expect_calls fibres "main(fibres(run)) $first $between $first $between $second $between $second main(fibres(run restarter <malloc>))"
    expect_equal "$(record -- ./app twice)" "$(./app twice)"
    calls >out
}

test_threads_share_the_definitions() {
    build "$CC" flow.c
    record -- ./app crowd
    expect_equal "$(litl_print --summary run.litl | awk '$3 == "descend" { print $1 }' | xargs)" "80000 80000"
}

test_deep_recursion_is_whole() {
    build "$CC" flow.c
    record -- ./app deep
    calls >out
    expect_equal "$(grep -o descend out | wc -l) $(tr -cd ')' <out | wc -c)" "50001 50002"
}

test_spans_nest_when_handlers_jump_out_of_the_hooks() {
    build "$CC" flow.c
    record -- ./app storm
    calls >out
    [ "$(grep -o handler out | wc -l)" -ge 300 ]
    expect_equal "$(tr -cd '(' <out | wc -c)" "$(tr -cd ')' <out | wc -c)"
}

test_a_library_at_a_reused_address_has_its_own_names() {
    build "$CC" plugin.c -shared -fPIC -DINNER=one && mv app one.so
    build "$CC" plugin.c -shared -fPIC -DINNER=two && mv app two.so
    build "$CC" flow.c
    record -- ./app plugins >out
    expect_equal "$(sort -u out | wc -l)" 1
    expect_equal "$(calls)" "main(plugins(entry(one) entry(two) entry(one)))"
    record --exclude one -- ./app plugins >out
    expect_equal "$(calls)" "main(plugins(entry entry(two) entry))"
}

test_other_hooks_keep_getting_their_calls() {
    "$CC" -DHOOKS -shared -fPIC "$programs/plugin.c" -o tool.so
    build "$CC" flow.c ./tool.so
    expect_equal "$(record -- ./app plain)" "5 5"
    expect_equal "$(calls)" "main(plain(inlined(leaf) leaf))"
    build "$CC" flow.c -DHOOKS "$programs/plugin.c"
    expect_status 0 record -- ./app plain
    expect_equal "$(cat out) $(wc -l <err)" "5 5 1"
    expect_in err "has only its libraries' functions traced"
}

run_tests
