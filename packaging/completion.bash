# shellcheck shell=bash
# Completes the commands of litl-ng in bash. Their options are read from their own --help.

_litl_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Prints the values of an option that takes one of a few, or fails.
_litl_values() {
    case $1 in
    litl_print--format) echo text classic csv jsonl ;;
    litl_record--snapshot) echo exit signal call ;;
    litl_record--*-signal) echo USR1 USR2 ;;
    litl_convert--to) echo perfetto chrome otf2 paje ctf pprof folded litl-0.1 ;;
    litl_convert--weight | litl_heap--by) echo live allocated calls ;;
    litl_heap--tree) echo top-down bottom-up ;;
    litl_heap--color) echo state site age pointers ;;
    *--at | *--since) echo end peak ;;
    *--heap) echo malloc mmap ;;
    *) return 1 ;;
    esac
}

# Prints the place in COMP_WORDS where litl_record's own options end.
_litl_command_place() {
    local help=$1 at word
    for ((at = 1; at < COMP_CWORD; at++)); do
        word=${COMP_WORDS[at]}
        if [ "$word" = -- ]; then
            at=$((at + 1))
            break
        fi
        [[ $word == -* ]] || break
        if [ "${COMP_WORDS[at + 1]}" = = ]; then
            at=$((at + 2))
        elif [[ $word == -o || $help == *" $word="* ]]; then
            at=$((at + 1))
        fi
    done
    echo "$at"
}

# An empty answer leaves bash to complete file names.
_litl() {
    local name=${1##*/} word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    local help values place=0
    COMPREPLY=()
    help=$("$1" --help 2>/dev/null) || return 0
    # Bash splits --to=ctf into three words.
    if [ "$word" = = ]; then
        word=''
    elif [ "$option" = = ]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if [ "$name" = litl_record ]; then
        place=$(_litl_command_place "$help")
        if ((place < COMP_CWORD)); then return 0; fi
    fi
    if values=$(_litl_values "$name$option"); then
        _litl_offer "$values" "$word"
    elif [[ $word == -* ]]; then
        _litl_offer "$(grep -oE '^ +(-., )?--[a-z-]+|--since' <<<"$help" | grep -oE -- '--.*')" "$word"
    elif ((place == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [ "$name" = litl_heap ] && ((COMP_CWORD == 1)); then
        _litl_offer "$(sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p' <<<"$help" | sort -u)" "$word"
        if [ -n "$word" ]; then mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word"); fi
    fi
}

complete -o default -F _litl litl_convert litl_heap litl_merge litl_merge_mpi litl_print \
    litl_record litl_split
