# shellcheck shell=bash source=tests/midrun/common.sh
# Real jobs, in cuts and in rings.
. "$LITL_SOURCE/tests/midrun/common.sh"

# Arguments: how many times. Sets `start` to that of the last cuts, which stay.
expect_same_answers() {
    start=$(PYTHONPATH=$LITL_SOURCE/tests/waits:$LITL_SOURCE/tests/heap \
        python3 -B "$LITL_SOURCE/tests/midrun/same_answers.py" "${LITL_CUTS:-$1}" run.r*.litl)
}

# Arguments: the MPI, then those of random_messages.c. No two of its messages have one size.
expect_random_messages() {
    local ending whole
    record_job 3 mpi "$(mpi_program "$1" messages/programs/random_messages.c)" "${@:2}" >said
    expect_same_answers 1
    for ending in paje ${have_otf2:+otf2}; do
        litl_convert -o "whole.$ending" --from "@$start" run.r*.litl 2>notes
        litl_convert -o "part.$ending" --from "@$start" cut.run.r*.litl 2>notes
        whole=$(python3 "$messages/arrows.py" "whole.$ending")
        ((whole > 20)) || fail "only $whole messages"
        expect_equal "$(python3 "$messages/arrows.py" "part.$ending")" "$whole"
        expect_times notes 'not paired' 0
        # Also before the time that all ranks have.
        litl_convert -o "all.$ending" cut.run.r*.litl 2>notes
        (($(python3 "$messages/arrows.py" "all.$ending") >= whole))
    done
}

test_cuts_of_random_programs_on_open_mpi() {
    need_built OTF2
    have_otf2=1 expect_random_messages openmpi "${LITL_SEED:-11}" 30 "${LITL_THREADS:-1}"
}

test_cuts_of_random_programs_on_mpich() {
    use_mpich
    expect_random_messages mpich "${LITL_SEED:-12}" 8 "${LITL_THREADS:-2}"
}

test_a_ring_names_the_deadlock_and_who_waited() {
    start_job litl_record --mpi --ring 256K -o run.litl -- "$(mpi_program openmpi midrun/programs/long_job.c)" 6000
    await_hang
    wait_until shows_the_deadlock run.r*.litl
    kill_job
    shows_the_deadlock run.r*.litl || fail "$(litl_profile where run.r*.litl 2>&1)"
    litl_print --format=jsonl --name mpi_count run.r0.litl >counts
    (($(grep -c '"digest":0' counts) < $(wc -l <counts) && $(wc -l <counts) < 400)) || fail "$(wc -l <counts) counts"
    expect_equal "$(value_of waits '"deadlock" in it, 0 < it["efficiency"]["parallel"] < 1' run.r*.litl)" "(True, True)"
    # In the exchange, whose tag is the step, each rank waits only for the one before it.
    expect_equal "$(value_of waits '{(row["rank"] - row["caused_by"]) % 3 for row in it["waits"]
        if row["kind"] == "late_sender" and row["line"] == '"$(line_of 'Waitall(2, requests' long_job.c)}" run.r*.litl)" "{1}"
    # Only the two calls that hang lack partners.
    litl_profile waits run.r*.litl >answer 2>&1
    expect_in answer 'unknown for 1 send or receive with no partner'
    expect_in answer '1 collective lacks a member'
    expect_times answer 'cannot be paired' 0
    expect_equal "$(value_of matrix 'it["unreceived"]' run.r*.litl)" "[]"
}

run_tests
