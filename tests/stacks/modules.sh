# shellcheck shell=bash
# The module map follows dlopen and dlclose, and says where each file came from.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"

# The two ask for one address, and have their calls at the same offsets in frames of two sizes.
build_plugins() {
    local shared=(-shared -fPIC "-Wl,-Ttext-segment=0x20000000")
    build gcc host.c -ldl
    build gcc plugin.c "${shared[@]}" -DNAME=first -DPAD=200 -o a.so
    build gcc plugin.c "${shared[@]}" -DNAME=other -DPAD=900 -o b.so
}

check_successors() {
    local number=0 name libraries=(./a.so ./b.so ./a.so ./b.so ./b.so ./a.so)
    record ./program "${libraries[@]}"
    expect_equal "$(sort -u known)" 0x000020000000
    read_stacks trace
    for name in first other first other other first; do
        number=$((number + 1))
        expect_stack "allocate_size < $name < run < main" "size=600$number"
        stacks show "size=700$number" >out
        expect_in out "allocate_size < $name < run < follow < "
    done
    expect_equal "$(stacks show size=5001 | grep 'on_load .* main$' | cut -d' ' -f3 | xargs)" \
        'first other first other other first'
    expect_equal "$(stacks show size=5002 | grep 'on_unload ' | cut -d' ' -f3 | xargs)" \
        'first other first other other first'
}

test_names_a_library_at_its_predecessors_address() {
    build_plugins
    with_both_unwinders check_successors
}

test_follows_libraries_while_sampling() {
    build_plugins
    record --sample=100 ./program ./a.so ./b.so ./a.so
    read_stacks trace
    expect_stack 'allocate_size < other < run < main' size=6002
    expect_stack 'allocate_size < first < run < main' size=6003
}

test_follows_libraries_past_a_failed_load() {
    build_plugins
    build gcc plugin.c -shared -fPIC -Dfree=no_such_function -o broken.so
    record ./program ./a.so ./broken.so ./absent.so ./b.so
    read_stacks trace
    expect_stack 'b.so < b.so < b.so < program' size=6004 '{base}'
}

test_resolves_every_address_to_a_file() {
    build_plugins
    record --free-stacks ./program ./a.so ./b.so
    read_stacks trace
    expect_in events '"module":"'"$(realpath b.so)"'","offset":"0x'
    expect_equal "$(grep -cE '\{"address":"0x[0-9a-f]*"\}' events)" 0
}

test_maps_show_address_lifetime_build_id_and_file() {
    build_plugins
    record ./program ./a.so ./b.so
    expect_status 0 litl_print --maps trace
    expect_in out ': ./program ./a.so ./b.so'
    expect_in out " -  $(build_id program)  $(realpath program)"
    grep '^  0x.*/[ab]\.so$' out >plugins
    expect_equal "$(awk '{ sub(/-.*/, "", $1); print $1, $4, $5 }' plugins | xargs)" \
        "$(for name in a b; do
            read -r address && echo "$address $(build_id $name.so) $(realpath $name.so)"
        done <known | xargs)"
    awk '{ print $2; print $3 }' plugins >moments
    expect_equal "$(grep '^[0-9]' moments | sort -g)" "$(cat moments)"
}

test_maps_tell_of_a_trace_without_any() {
    "$LITL_BUILD/examples/workers" trace >out
    expect_status 0 litl_print --maps trace
    expect_in err 'no module map here'
}

test_names_a_program_that_the_loader_was_told_to_run() {
    build gcc inlined.c
    LITL_OUTPUT=trace LD_PRELOAD=$LITL_BUILD/.libs/liblitl-alloc.so \
        "$(readelf -l program | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./program
    read_stacks trace
    expect_stack 'innermost < middle < outer < main' size=4321
}

test_records_the_mount_that_holds_the_program() {
    build gcc inlined.c
    record ./program
    expect_in trace "$(awk -v point="$(stat -c %m program)" '$5 == point { line = $0 }
        END { print line ? line : "no mount" }' /proc/self/mountinfo)"
}

run_tests
