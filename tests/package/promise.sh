# shellcheck shell=bash source=tests/package/common.sh
# Compares symbols, declarations, layouts and macros with the record in surface.txt.
. "$LITL_SOURCE/tests/package/common.sh"

test_the_public_interface_is_as_recorded() {
    install_once
    python3 "$here/surface.py" "$includedir" "$libdir" >now
    comm -23 "$here/surface.txt" now >gone
    comm -13 "$here/surface.txt" now >new
    [ ! -s gone ] || fail "programs may depend on these, which have changed: $(cat gone)"
    [ ! -s new ] || fail "if these are to stay for good, add them to surface.txt: $(cat new)"
}

test_a_moved_field_shows() {
    install_once
    cp -r "$includedir" include
    sed -i 's/^typedef struct litl_field {/& int extra[2];/' include/litl_field.h
    python3 "$here/surface.py" include "$libdir" | comm -23 "$here/surface.txt" - >gone
    expect_in gone "layout struct litl_field at   0: const char * name"
}

run_tests
