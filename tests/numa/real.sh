# shellcheck shell=bash source=tests/lib.sh
# Real programs: recorded here, and as the guest of ./dev guest, which has three nodes, has recorded them.
. "$LITL_SOURCE/tests/lib.sh"
# shellcheck source=tests/numa/common.sh
. "$LITL_SOURCE/tests/numa/common.sh"

test_places_each_site_on_this_machine() {
    build_placements
    litl_record --trace pages -o team.litl -- ./placements team
    check_real any_machine team.litl
}

test_judges_what_the_guest_has_recorded() {
    local mode
    for mode in team away unbound; do check_real "$mode" "$LITL_SOURCE/tests/numa/recorded/$mode.litl"; done
}

test_the_manual_shows_what_the_guest_gives_for_its_example() {
    litl_heap numa "$LITL_SOURCE/tests/numa/recorded/example.litl" | grep -v '^Note: ' | grep . >printed
    sed -n '/that prints:$/,/^`/s/^    //p' "$LITL_SOURCE/doc/numa.md" | diff printed -
}

test_says_how_to_record_in_place_of_an_older_releases_trace() {
    local trace
    trace=$LITL_SOURCE/tests/formats/v4/cut-heap.litl
    expect_status 1 litl_heap numa "$trace"
    expect_in err 'record with litl_record --trace pages'
    expect_status 1 litl_heap top --by resident "$trace"
    expect_in err 'has no page samples'
}

test_refuses_a_summary() {
    litl_record --summary -o sum.litl -- sort /dev/null
    expect_status 1 litl_heap numa sum.litl
    expect_in err 'is a summary, and numa needs a full trace'
    expect_status 1 litl_heap top --by resident sum.litl
    expect_in err 'is a summary, and --by resident needs a full trace'
}

run_tests
