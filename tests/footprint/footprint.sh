#!/bin/bash
# What recording takes from a program: memory, address space and disk, also under its limits.
# shellcheck source=tests/alloc/common.sh
. "$LITL_SOURCE/tests/alloc/common.sh"

build_own() {
    build "$1" "../../footprint/programs/$1.c"
}

expect_below() {
    [ "$2" -lt "$3" ] || fail "$1: $2 is not below $3"
}

lost() {
    litl_print --summary run.litl >summary 2>notes
    awk '/ lost [0-9]+ events/ { for (i = 1; i < NF; i++) if ($i == "lost") n += $(i + 1) }
         END { print n + 0 }' notes
}

# Arguments: blocks for each thread, and options.
expect_small_threads() {
    local threads=500 plain few many
    build_own idle
    read -ra plain <<<"$(paste <(idle "$threads" "$1") <(idle 1 "$1"))"
    record "${@:2}" idle 1 "$1"
    read -ra few <said
    record "${@:2}" idle "$threads" "$1"
    read -ra many <said
    added() {
        echo $(((many[$1] - few[$1] - plain[$1] + plain[$1 + 4]) / (threads / 100)))
    }
    expect_below "addresses for 100 threads" "$(added 0)" 10000
    expect_below "resident for 100 threads" "$(added 1)" 10000
    expect_below "side file for 100 threads" "$(added 2)" 3200
    expect_below "mappings for 100 threads" "$(added 3)" 50
    expect_equal "$(count_of 4321)" $((threads * $1))
}

test_an_idle_thread_takes_under_100_kib() {
    expect_small_threads 10
}

# Their stacks then come between the recorder's requests for memory.
test_so_do_threads_that_start_in_turn() {
    IN_TURN=1 expect_small_threads 10
}

test_so_does_one_that_has_flushed_and_compressed() {
    need_built ZSTD
    LITL_COMPRESS=zstd expect_small_threads 500
}

test_a_busy_thread_gets_a_whole_buffer_and_a_chosen_size_comes_at_once() {
    local figures
    build_own idle
    record idle 1 20000
    read -ra figures <said
    expect_below "the side file" 256 "${figures[2]}"
    expect_equal "$(count_of 4321)" 20000
    LITL_BUFFER_SIZE=2M record idle 1 1
    read -ra figures <said
    expect_below "the side file" 4096 "${figures[2]}"
}

# Arguments: the way to end, and what the shell does before it measures.
expect_small_children() {
    local children=4 blocks=4000
    build_own ending
    record sh -c "ending $1 $children $blocks && $2 && du -sk run.litl.children"
    # The shell's own children and the journal take a little too.
    expect_below "$1" "$(cut -f1 said)" $((children * 64 + 128))
    expect_equal "$1 $(count_of 4321) $(lost)" "$1 $((children * blocks)) 0"
}

test_a_child_that_ends_by_itself_leaves_no_side_file() {
    local way
    for way in exit _exit exec failed-exec; do
        expect_small_children "$way" true
    done
}

test_the_side_file_of_a_child_that_could_not_remove_it_soon_goes() {
    local way
    # shellcheck disable=SC2016
    local until_gone='for i in $(seq 600); do
        [ -n "$(find run.litl.children -ignore_readdir_race -name "*.buffers" -size +100k)" ] || break
        sleep 0.05; done'
    for way in kill failed-kill thread-kill thread-exit thread-_exit thread-exec; do
        expect_small_children "$way" "$until_gone"
    done
}

test_stacks_outlast_an_exec_that_fails() {
    build_own ending
    record ending failed-kill 1 400
    litl_convert --to=folded --weight=calls -o folded run.litl
    expect_equal "$(awk '/main;.*allocate_blocks/ { n += $NF } END { print n }' folded)" 400
}

test_under_a_limit_on_addresses_buffers_stay_small_and_nothing_is_lost() {
    local plain size
    build_own greedy
    plain=$(greedy 16 5000 8192)
    for size in "" 1M; do
        LITL_BUFFER_SIZE=$size expect_status 0 litl_record -o run.litl greedy 16 5000 8192
        expect_below "room taken" $((plain - $(cat out))) $((16 * 100 + 8192 / 16))
        expect_equal "$(count_of 4321) $(lost)" "80000 0"
    done
    expect_in err "using a smaller one"
}

test_under_a_limit_on_files_every_event_is_there_or_counted() {
    local limit total
    build_own idle
    record idle 1 100000
    total=$(litl_print --format=csv run.litl | grep -c ',alloc,\|,free,')
    for limit in 16 64 200; do
        expect_status 0 litl_record -o run.litl bash -c "ulimit -f $limit; exec idle 1 100000"
        expect_in err "File too large"
        expect_below "nothing lost at $limit KiB" 0 "$(lost)"
        expect_below "events at $limit KiB" $((total - 1)) \
            $(($(litl_print --format=csv run.litl 2>notes | wc -l) + $(lost)))
    done
}

test_children_have_the_mounts_that_the_first_process_keeps_for_them() {
    local line trace
    line=$(awk -v point="$(stat -c %m "$(type -P cat)")" '$5 == point { line = $0 }
        END { print line }' /proc/self/mountinfo)
    # shellcheck disable=SC2016
    record sh -c 'cat /dev/null; cp run.litl.children/*/run.*.litl .; cp run.litl.children/*/.mounts* cache'
    expect_in cache "$line"
    for trace in run.*.litl; do
        [ "$(grep -acF -- "$line" "$trace")" = 1 ] || fail "$trace lacks the mount"
    done
}

# Some linkers keep every library that they are given, so this reads what libtool gave them.
test_what_is_loaded_into_programs_links_no_library_of_a_third_party() {
    local library
    for library in "$LITL_BUILD"/liblitl*.la "$LITL_BUILD"/_record.l[a]; do
        [[ -e $library && $library != *-symbols.la && $library != *-other.la ]] || continue
        sed -n "s/^dependency_libs='\(.*\)'/${library##*/} \1/p" "$library"
    done >given
    expect_in given liblitl-alloc.la
    # libiberty is static.
    expect_equal "$(sed -E 's/ -l(dl|pthread|iberty)\b//g' given | grep -e ' -l')" ""
}

test_libzstd_is_loaded_only_to_compress() {
    record cat /proc/self/maps
    expect_equal "$(grep -c libzstd said)" 0
    need_built ZSTD
    LITL_COMPRESS=zstd record cat /proc/self/maps
    expect_in said libzstd
}

run_tests
