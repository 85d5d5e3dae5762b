# shellcheck shell=bash source=tests/core/common.sh
# What the commands say, and how they end, when they are asked for help or used wrongly.
. "$LITL_SOURCE/tests/core/common.sh"

# Arguments: the status, part of the message, then the command. Nothing may go to stdout.
expect_refusal() {
    expect_status "$1" "${@:3}"
    expect_in err "$3: "
    expect_in err "$2"
    expect_equal "$(cat out)" ""
}

test_every_command_gives_help_and_its_version() {
    local command option version
    version=$(sed -n 's/^Version: //p' "$LITL_BUILD/litl.pc")
    for command in litl_{print,merge,split,record}; do
        for option in --help -h '-?'; do
            expect_status 0 "$command" "$option"
            expect_in out "Usage: $command"
        done
        expect_equal "$("$command" --version)" "$command (litl-ng) $version"
    done
}

test_every_command_names_an_unknown_option() {
    local command
    for command in litl_{print,merge,split,record}; do
        expect_refusal 2 "unknown option --nonsense" "$command" --nonsense
        expect_refusal 2 "unknown option -z" "$command" -z
        expect_refusal 2 "--help takes no value" "$command" --help=me
        expect_refusal 2 "Try '$command --help'" "$command"
    done
}

test_print_explains_usage_errors() {
    expect_refusal 2 "-f needs a value" litl_print -f
    expect_refusal 2 '"xml" is not a format' litl_print --format=xml run
    expect_refusal 2 '"5-2" is not a list of ranks' litl_print --rank=5-2 run
    expect_refusal 2 '"soon" is not a time' litl_print --from=soon run
    expect_refusal 2 "--summary is text only" litl_print --summary --format=csv run
    expect_refusal 2 "--summary takes no value" litl_print --summary=yes run
    expect_refusal 2 "unknown option -z" litl_print --summary -zz run
    expect_refusal 2 "--f could be --format, --flushes, --follow, --from" litl_print --f run
}

test_merge_and_split_explain_usage_errors() {
    expect_refusal 2 "name the archive with -o" litl_merge one
    expect_refusal 2 "name the traces" litl_merge -o archive
    expect_refusal 2 "name the folder with -d" litl_split -f archive
    expect_refusal 2 "name the archive with -f" litl_split -d parts
    expect_files
}

test_inputs_that_are_no_traces_are_named_and_leave_no_output() {
    local input
    local -A causes=([absent]="cannot open: No such file" [empty]="is empty" [text]="is a text file" [.]="is a folder")
    touch empty
    echo words >text
    for input in "${!causes[@]}"; do
        expect_refusal 1 "$input: ${causes[$input]}" litl_print -f "$input"
        expect_refusal 1 "$input: ${causes[$input]}" litl_merge -o archive "$input"
        expect_refusal 1 "$input: ${causes[$input]}" litl_split -f "$input" -d parts
    done
    expect_files empty text
}

test_outputs_that_cannot_be_made_are_named() {
    sample coded run
    expect_refusal 1 "absent/x: cannot create" litl_print -o absent/x run
    expect_refusal 1 "absent/x: cannot create" litl_merge -o absent/x run
    expect_refusal 1 "absent/x: cannot create" litl_record -o absent/x true
    expect_refusal 1 "run/x: cannot create the folder" litl_split -f run -d run/x
    expect_files run
}

run_tests
