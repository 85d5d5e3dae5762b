# shellcheck shell=bash source=tests/convert/sources.sh
# Names for numeric codes, on a trace by LiTL 0.1.9.
. "$LITL_SOURCE/tests/convert/sources.sh"

tables() {
    python3 "$convert/tables.py" "$1" "$(trace old)"
}

# Prints the old trace's first events as the table on stdin has them, from their kind on.
first_events() {
    cat >names.csv
    expect_status 0 litl_print --names names.csv --format=csv --until=@1043 "$(trace old)"
    sed '1d; s/,*$//' out | cut -d, -f5-
}

test_fields_have_the_values_that_the_program_recorded() {
    write_litl_trace old 1000 1
    python3 "$convert/tables.py" values old
}

test_a_table_reads_the_same_however_it_is_saved() {
    tables forms
}

test_a_mistake_names_its_line() {
    tables mistakes
}

test_a_mangled_table_is_read_or_refused_by_line() {
    tables mutations
}

test_the_template_loads_unchanged() {
    expect_status 0 litl_print --names-template -o template.csv "$(trace old)"
    expect_text template.csv <<'END'
code,name,kind,fields
0x100,code_0x100,event,
0x102,code_0x102,event,
0x200,code_0x200,event,
0x204,code_0x204,event,p1:uint64 p2:uint64 p3:uint32 p4:uint8
0x300,code_0x300,event,text:string
0xfffffffe,code_0xfffffffe,event,p1:uint64
END
    expect_status 0 litl_print --names template.csv --format=csv "$(trace old)"
    expect_text err </dev/null
    expect_equal "$(cut -d, -f7 out | grep -c '^code_0x')" 1080
}

test_a_template_of_no_codes_says_so() {
    expect_status 0 litl_print --names-template "$(trace empty)"
    expect_equal "$(cat out)" code,name,kind,fields
    expect_in err "no events with numeric codes"
}

test_names_do_not_become_formulas() {
    printf '%s\n' '0x100,=1+1' '0x102,+a' '0xfffffffe,-c,,-d:int8' '0x200,@d' $'0x204,"\t=e\tf"' |
        first_events | sed 's/,*data=.*//; 6d' >got
    expect_text got <<'END'
event,256,'=1+1
event,258,'+a
event,4294967294,'-c,,,,'-d=0
event,512,'@d
event,516,'=e\tf
END
}

test_values_that_the_table_leaves_out_are_kept() {
    first_events >got <<'END'
0x102,two,event,missing:uint16
0x204,packed,event,byte:uint8
0x100,level,counter,value:int64
END
    grep -qx 'event,258,two' got
    expect_in got 'event,516,packed,,,,byte=253 data='
    expect_in got 'regular,256'
    expect_in err 'names.csv:2: the fields do not fit an event 0x204 of 21 bytes; the rest is in its data'
    expect_in err 'names.csv:3: the fields do not fit an event 0x100 of 0 parameters; such events stay'
}

test_parameters_take_the_types_of_their_fields() {
    python3 "$convert/forged.py" old run.trace 1 1 1 0 4
    litl_print --names-template run.trace >names.csv
    expect_in names.csv "0x0,code_0x0,event,p1:uint64 p2:uint64 p3:uint64 p4:uint64"
    echo '0,zero,event,a:int32 p4:uint8 c:pointer' >names.csv
    expect_equal "$(columns 11 --names names.csv run.trace)" \
        "a=-1 p4=254 c=0xfffffffffffffffd p4_2=18446744073709551612"
}

test_an_end_that_no_begin_matches_names_its_line() {
    printf '%s\n' 0x100,solve,begin 0x102,solve,end 0x200,Solve,end 0x300,other,end | first_events >got
    expect_in err 'names.csv:3: no begin is called "Solve"'
    expect_times err "no begin is called" 1
}

test_filters_take_the_name_or_the_code() {
    echo 0x102,two >names.csv
    expect_equal "$(columns 7 --names names.csv --name='tw*' "$(trace old)" | uniq -c | xargs)" "180 two"
    expect_equal "$(columns 7 --names names.csv --name=0x102 "$(trace old)" | uniq -c | xargs)" "180 two"
}

test_a_converted_trace_has_the_names() {
    printf '%s\n' '0x100,phase,begin' '0x102,phase,end' '0x300,say,event,what:string' >names.csv
    python3 "$convert/ctf.py" "$(trace old)" --names=names.csv
    expect_equal "$(grep -c ' phase: .*"end"' listing)" 180
}

run_tests
