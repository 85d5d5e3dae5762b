# shellcheck shell=bash source=tests/messages/common.sh
# Random MPI programs: each format's own reader must find every message, and no wrong pair.
. "$LITL_SOURCE/tests/messages/common.sh"

# Arguments: the MPI, the number of ranks, then the program's. Sets `sent` and LEAST_SIZE.
play() {
    local path=$built/random_$1
    [ -e "$path" ] || "mpicc.$1" -g -O1 -pthread -o "$path" "$messages/programs/random_messages.c"
    rm -f run.*
    record_job "$2" mpi "$path" "${@:3}" >said
    read -r sent LEAST_SIZE <said
    export LEAST_SIZE=${LEAST_SIZE:-0}
    [ "$sent" -gt 100 ] || fail "only $sent messages"
}

# Arguments: an ending, then options of litl_convert.
arrows() {
    litl_convert -o "out.$1" "${@:2}" run.r*.litl 2>notes
    python3 "$messages/arrows.py" "out.$1"
}

expect_every_message() {
    local ending
    for ending; do
        expect_equal "$ending $(arrows "$ending")" "$ending $sent"
        expect_equal "$(grep -c 'not drawn\|not paired\|plain regions' notes)" 0
    done
}

test_every_reader_finds_every_message_on_open_mpi() {
    need_built OTF2
    play openmpi 4 1 60 1
    expect_every_message pftrace json paje otf2
    otf2-print -I out.otf2 | grep -A1 MPI_COMMUNICATION_COMPLETE >property
    expect_in property true
    litl_convert --to=ctf -o out.ctf run.r*.litl
    litl_print --format=jsonl run.r*.litl >events
    babeltrace2 out.ctf >lines
    expect_times lines ' mpi_complete: ' "$(grep -c '"mpi_complete"' events)"
    grep -q 'MPI_Ssend: .* location = "send (random_messages.c:' lines
}

test_threads_and_more_seeds_on_open_mpi() {
    local seed
    for seed in ${LITL_SEEDS:-2 3}; do
        play openmpi 3 "$seed" 30 3
        expect_every_message paje
    done
}

test_every_message_is_matched_on_mpich() {
    use_mpich
    local seed
    for seed in ${LITL_SEEDS:-4 5}; do
        play mpich $((3 - seed % 2)) "$seed" 20 $((1 + seed % 2))
        expect_every_message paje otf2
    done
}

# Arguments: what the note says, then options of litl_convert.
expect_some_messages() {
    local found
    found=$(arrows paje "${@:2}")
    ((found > 0 && found < sent)) || fail "$found of $sent messages"
    expect_in notes "$1"
    found=$(arrows otf2 "${@:2}")
    ((found > 0 && found < sent)) || fail "$found of $sent messages in OTF2"
    otf2-print -I out.otf2 | grep -A1 MPI_COMMUNICATION_COMPLETE >property
    expect_in property false
}

# The ranks pause at random in the first 30 rounds. Rounds 32 and 40 have two blocking collectives.
expect_all_after_the_pauses() {
    expect_equal "$(arrows paje)" "$sent"
    expect_in notes 'not paired'
    expect_equal "$(arrows otf2)" "$sent"
    (($(otf2-print out.otf2 | grep -c 'MPI_COLLECTIVE_END.*ALLREDUCE') >= 6))
    litl_profile waits run.r*.litl >answer 2>&1
    expect_in answer 'recording was paused'
    expect_times answer 'cannot be matched' 0
}

test_matching_goes_on_after_pauses() {
    need_built OTF2
    local seed
    for seed in ${LITL_SEEDS:-6}; do
        play openmpi 3 "$seed" 45 1 30
        expect_all_after_the_pauses
    done
}

test_matching_goes_on_after_pauses_inside_calls() {
    need_built OTF2
    local seed
    for seed in ${LITL_SEEDS:-9}; do
        LITL_PAUSED=1 play openmpi 3 "$seed" 45 1 30 signal
        expect_all_after_the_pauses
    done
}

# Arguments: the MPI, then the case of few_messages.c. Prints the number of arrows.
play_few() {
    "mpicc.$1" -o few "$messages/programs/few_messages.c"
    record_job 1 mpi ./few "$2"
    arrows paje
}

test_a_pause_with_too_many_channels_ends_the_matching() {
    expect_equal "$(play_few openmpi tags)" 1
    expect_in notes 'by a pause or a loss (2)'
}

test_an_untold_wildcard_leaves_the_other_channels_paired() {
    use_mpich
    expect_equal "$(play_few mpich wildcard)" 3
    expect_in notes 'what a receive with a wildcard took (4)'
    expect_times notes 'pause' 0
}

test_filters_and_missing_ranks_give_no_wrong_pair() {
    need_built OTF2
    play openmpi 3 7 40 1
    expect_some_messages 'not paired' --rank 0,2
    expect_some_messages 'leave out their other end' --name 'MPI_*'
    # Each limit falls between a message's send and its receipt.
    litl_print --format=jsonl run.r*.litl | grep '"begin".*"MPI_Issend"\|"MPI_Issend".*"begin"' |
        grep -o '"time_ns":[0-9]*' | cut -d: -f2 >stamps
    expect_some_messages 'leave out their other end' --from "@$(sed -n 10p stamps)" \
        --until "@$(($(tail -10 stamps | head -1) + 1))"
    rm run.r1.litl
    expect_some_messages 'not paired'
}

# Ranks 0 and 1 of one job must not be paired with rank 2 of another, though it made the same calls.
test_two_jobs_stay_apart() {
    play openmpi 3 8 20 1
    local part
    part=$(arrows paje --rank 0,1)
    mkdir first && mv run.r[01].litl first
    play openmpi 3 8 20 1
    part=$((part + $(arrows paje --rank 2)))
    mv first/* .
    expect_equal "$(LITL_MIX_JOBS=1 arrows paje)" "$part"
}

run_tests
