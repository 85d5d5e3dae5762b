# shellcheck shell=bash source=tests/lib.sh
# Seeded histories of whole jobs: every command's figures are those of a plain model.
. "$LITL_SOURCE/tests/lib.sh"

# HEAP_SEEDS makes a longer run of it.
compare() {
    python3 -B "$LITL_SOURCE/tests/heap/compare.py" "$1" "$2" $(($2 + ${HEAP_SEEDS:-2})) >asked ||
        fail "$(tail -n 1 asked)"
}

test_agrees_with_the_model_on_malloc() {
    compare malloc 3
}

test_agrees_with_the_model_on_a_named_heap() {
    compare pool 5
}

test_agrees_with_the_model_on_mappings() {
    compare mmap 1
}

test_the_shell_answers_as_the_commands_do() {
    local seed heaps=(malloc pool mmap)
    for ((seed = 0; seed < 3 * ${HEAP_SEEDS:-2}; seed++)); do
        python3 -B "$LITL_SOURCE/tests/heap/moments.py" "${heaps[seed % 3]}" "$seed"
    done
}

run_tests
