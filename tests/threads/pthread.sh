#!/bin/bash
# The pthread tracer: what it records, and that the calls behave as they do untraced.
# shellcheck source=tests/threads/common.sh
. "$LITL_SOURCE/tests/threads/common.sh"

test_names_the_object_and_holder_of_every_wait() {
    compile waits gcc waits.c
    record --trace=pthread waits
    expect waits
}

test_names_each_new_and_joined_thread_beside_the_sampler() {
    compile waits gcc waits.c
    record --trace=pthread,cpu waits many
    expect threads
}

test_shows_the_wait_of_a_killed_thread() {
    compile waits gcc waits.c
    expect_status 137 litl_record -o run.litl --trace=pthread waits deadlock
    mv out said
    expect deadlock
}

test_records_no_uncontended_lock() {
    compile locks gcc locks.c
    record_unchanged pthread locks alone
    expect counts pthread_create=1 pthread_start=1 pthread_join=1 any=3
}

test_changes_no_result_errno_or_cancellation_point() {
    compile locks gcc locks.c
    record_unchanged pthread locks
    expect errors pthread_cond_wait -1
    expect errors pthread_rwlock_timedrdlock 110
    expect errors sem_timedwait 110
}

test_survives_allocators_forks_and_signals() {
    compile locks gcc locks.c
    record_unchanged pthread,malloc env "LD_PRELOAD=$jemalloc" MALLOC_CONF=narenas:1 locks contend
    expect_equal "$(tail -n 1 said)" 60000
}

test_hides_no_call_from_another_tool() {
    compile locks gcc locks.c
    compile waits gcc waits.c
    compile counter.so gcc counter.c -shared -fPIC
    LD_PRELOAD=$built/counter.so litl_record -o run.litl --trace=pthread locks alone >said 2>counted
    read -r locks others <counted
    [ "$locks" -ge 1000 ] || fail "it saw $locks locks"
    expect_equal "$others" "0 1000 0 0 1000"
    expect counts any=3
    LD_PRELOAD=$built/counter.so litl_record -o run.litl --trace=pthread waits >said
    expect waits
}

test_sees_cpp_and_keeps_old_versions() {
    compile objects g++ objects.cpp
    record_unchanged pthread objects
    expect counts pthread_create=1 pthread_join=1 pthread_mutex_lock=1 pthread_cond_timedwait=1
}

run_tests
