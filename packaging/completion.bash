# shellcheck shell=bash
# Completes the commands of litl-ng in bash. Their options are read from their own --help.
# The functions share the variables of _litl.

_litl_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Prints the values of an option that takes one of a few.
_litl_values() {
    case $name$1 in
    litl_print--format) echo text classic csv jsonl ;;
    litl_print--topology) echo xml ;;
    litl_record--trace) echo malloc mpi omp pthread io functions cpu pages ;;
    litl_record--snapshot) echo exit peak signal call ;;
    litl_record--*-signal) echo USR1 USR2 ;;
    litl_convert--to) echo perfetto chrome otf2 paje ctf pprof folded massif litl-0.1 ;;
    litl_convert--weight) echo time cpu live allocated calls ;;
    litl_heap--by) echo live allocated calls resident ;;
    litl_heap--tree) echo top-down bottom-up ;;
    litl_heap--snapshot) echo peak last ;;
    litl_heap--color) echo state site age pointers ;;
    litl_profile--by) echo exclusive inclusive calls allocated ;;
    *--at | *--since) echo end peak ;;
    *--heap) echo malloc mmap ;;
    esac
}

# Arguments: an option, and a command of litl_heap or litl_profile.
_litl_takes() {
    case $name$1 in
    litl_profile--by) [[ $2 == flat ]] ;;
    litl_profile--name) [[ $2 == flat || $2 == diff || $2 == watch ]] ;;
    litl_profile--bottom-up | litl_profile--samples | litl_profile--depth) [[ $2 == tree ]] ;;
    litl_heap--by) [[ $2 == top || $2 == diff || $2 == watch ]] ;;
    *--interval | *--screens) [[ $2 == watch ]] ;;
    litl_heap--tree) [[ $2 == top ]] ;;
    litl_heap--fail-over) [[ $2 == leaks ]] ;;
    litl_heap--suppressions) [[ $2 == leaks || $2 == check ]] ;;
    litl_heap--count-runtimes) [[ $2 == leaks || $2 == check || $2 == overview || $2 == report ]] ;;
    *--baseline | litl_heap--*peak | litl_heap--leaks | litl_heap--allocations) [[ $2 == check ]] ;;
    litl_profile--time | litl_profile--efficiency) [[ $2 == check ]] ;;
    litl_heap--within) [[ $2 == churn || $2 == overview || $2 == report ]] ;;
    litl_heap--color) [[ $2 == bitmap ]] ;;
    litl_heap--since) [[ $2 == diff ]] ;;
    esac
}

# Fills in words, up to the cursor. Bash splits --to=ctf into three, which this joins again.
_litl_join_words() {
    local rest=${COMP_LINE:0:COMP_POINT} piece at
    for ((at = 0; at <= COMP_CWORD; at++)); do
        if [[ $at == 0 || $rest == [[:space:]]* ]]; then words+=(''); fi
        rest=${rest#"${rest%%[![:space:]]*}"}
        piece=${rest:0:${#COMP_WORDS[at]}}
        words[${#words[@]} - 1]+=$piece
        rest=${rest:${#piece}}
    done
}

# Reads the words before the last. Sets operand to the first that is no option or value, option to
# the one that awaits a value, and has_dashes after a "--".
_litl_read_words() {
    local word
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [ -n "$option" ]; then
            option=''
        elif [[ -n $has_dashes || $word != -* ]]; then
            operand=${operand:-$word}
        elif [ "$word" = -- ]; then
            has_dashes=yes
        elif [[ $help == *" $word="* || $word == -[dfno] ]]; then
            option=$word
        fi
    done
}

_litl_options() {
    local option verb=$operand
    [[ $'\n'$verbs$'\n' == *$'\n'"$verb"$'\n'* ]] || verb=overview
    grep -oE '^ +(-., )?--[a-z-]+|--since' <<<"$help" | grep -oE -- '--.*' | while read -r option; do
        if [ -z "$operand" ] || _litl_takes "$option" "$verb"; then
            echo "$option"
        fi
    done
}

# An empty answer leaves bash to complete file names.
_litl() {
    local name=${1##*/} words=() operand='' option='' has_dashes='' help word verbs
    COMPREPLY=()
    help=$("${1/#\~\//$HOME/}" --help 2>/dev/null || "$name" --help 2>/dev/null) || return 0
    name=${name%_mpi}
    verbs=$(sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p' <<<"$help" | sort -u)
    _litl_join_words
    _litl_read_words
    word=${words[${#words[@]} - 1]}
    if [[ $name == litl_record && -n $operand ]]; then
        return 0
    elif [ -n "$option" ]; then
        _litl_offer "$(_litl_values "$option")" "$word"
    elif [[ -z $has_dashes && $word == --*=* ]]; then
        _litl_offer "$(_litl_values "${word%%=*}")" "${word#*=}"
    elif [[ -z $has_dashes && $word == -* ]]; then
        _litl_offer "$(_litl_options)" "$word"
    elif [[ -n $operand || $word == *[/~]* ]]; then
        return 0
    elif [ "$name" = litl_record ]; then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [[ $name == litl_heap || $name == litl_profile ]]; then
        _litl_offer "$verbs" "$word"
        if [[ -n $word && ${#COMPREPLY[@]} != 0 ]]; then
            compopt -o filenames
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
        fi
    fi
}

complete -o default -F _litl litl_convert litl_cut litl_heap litl_heap_mpi litl_merge \
    litl_merge_mpi litl_print litl_profile litl_profile_mpi litl_record litl_split
