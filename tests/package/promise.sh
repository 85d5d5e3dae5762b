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

test_a_moved_field_a_changed_record_and_a_hidden_fortran_name_show() {
    install_once
    cp -r "$includedir" include
    sed -i 's/litl_field_type_t type;/int extra; &/' include/litl_field.h
    sed -i 's/size << 8/size << 16/' include/litl_probe.h
    sed -i '/public ::/s/ litl_begin,//; s/, count_int64,/,/' include/litl.f90
    python3 "$here/surface.py" include "$libdir" | comm -23 "$here/surface.txt" - >gone
    expect_in gone "layout struct litl_field at   8: litl_field_type_t type"
    expect_in gone "probe writes"
    grep -qx "fortran litl_begin" gone
    expect_equal "$(grep -c '^fortran litl_counter' gone)" 1
}

run_tests
