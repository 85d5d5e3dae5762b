# shellcheck shell=bash source=tests/core/common.sh
# Events of the modules that break every rule must not harm an export.
. "$LITL_SOURCE/tests/core/common.sh"

test_exports_survive_calls_with_any_fields() {
    need_built OTF2
    local seed
    for seed in ${LITL_SEEDS:-1 2}; do
        python3 "$LITL_SOURCE/tests/messages/lies.py" lies "$seed"
        litl_convert -o out.pftrace run.r*.litl 2>notes
        expect_in notes 'not paired'
        litl_convert -o out.paje run.r*.litl 2>notes
        pj_dump --quiet out.paje
        litl_convert -o out.otf2 run.r*.litl 2>notes
        otf2-print --warnings-as-errors -A out.otf2 >records
        expect_in records RMA_PUT
        expect_in records THREAD_TEAM_BEGIN
        expect_equal "$(grep -m3 'INVALID' records)" ""
    done
}

test_nothing_is_paired_after_lost_events() {
    python3 "$LITL_SOURCE/tests/messages/lies.py" loss 3
    litl_convert -o out.paje run.r*.litl 2>notes
    expect_equal "$(python3 "$LITL_SOURCE/tests/messages/arrows.py" out.paje)" 2
    grep -q 'not paired.* (5)$' notes
}

run_tests
