# shellcheck shell=bash source=tests/heap/common.sh
# Each command's text, for recorded programs whose answers are known.
. "$LITL_SOURCE/tests/heap/common.sh"

record_known() {
    build known known.c -g -O0 "${litl_flags[@]}"
    record --free-stacks -- known "${1:-3}"
}

test_gives_an_overview_on_one_screen() {
    record_known
    expect_text run.litl <<'END'
^Biggest finding: the heap peaks at 1.0 MiB, 99.7% from spike at known.c:17\.$
^ 2.9 KiB 3 [0-9.]+% leak at known.c:12$
END
    (($(wc -l <text) <= 24))
}

test_the_hint_keeps_the_filters_and_can_be_pasted() {
    local hint awkward="it's a \\ \"\$pattern\""
    PMI_RANK=1 record_known
    hint=$(litl_heap --rank=1 --thread='*' --skip="$awkward" --functions --until=1h -n1 run*.litl |
        sed -n 's/^See more with: //p')
    eval "set -- $hint"
    expect_equal "$(printf '%s|' "$@")" \
        "litl_heap|top|--at|peak|--rank|1|--thread|*|--skip|$awkward|--functions|--until|1h|FILE|"
    expect_status 0 "${@:1:$#-1}" run*.litl
}

test_gives_totals() {
    record_known
    expect_text stats --until "@$(litl_print --format=csv --name=grown run.litl | sed -n '2s/,.*//p')" run.litl <<'END'
^ allocations 514$
^ frees 510$
^ bytes allocated 1,073,076 \(1.0 MiB\)$
^ peak bytes 1,051,576
^ chunks used 4$
^ bytes used \(requested\) 4,000
END
}

test_ranks_sites_and_draws_trees() {
    record_known
    expect_text top --at spike run.litl <<<'^ 1.0 MiB 1 1.0 MiB 1 99.7% spike at known.c:17$'
    expect_text top --by calls -n 1 run.litl <<'END'
^ 0 B 0 15.6 KiB 500 97.1% scratch at known.c:25$
^ main at known.c:55$
\.\.\. and 5 more
END
    litl_heap top --at grown --tree bottom-up --depth 2 --functions run.litl | sed -n '4,7s/.*% //p' >tree
    printf ' %s (known)\n' leak ' main' grow_table ' main' | diff - tree
}

test_lists_leaks() {
    record_known
    expect_text leaks --at grown run.litl <<'END'
: 3,000 bytes in 3 blocks, from 1 stack$
^ 2.9 KiB 3 100.0% leak at known.c:12$
END
    printf 'leak:^leak$\nleak:pthread_create\n' >known.supp
    expect_status 0 litl_heap leaks --suppressions known.supp --fail-over 0 run.litl
    expect_status 1 litl_heap leaks --fail-over 2K run.litl
}

test_finds_churn() {
    record_known
    expect_text churn --within 1h run.litl <<'END'
^ 500 15.6 KiB 99.6% scratch at known.c:25$
^ 9 .* 9 grow_table at known.c:35$
^Blocks freed by another thread: 1
END
}

test_tells_the_story_of_a_block() {
    record_known
    expect_text block "$(printf %#x $(($(cat said) + 999)))" run.litl <<'END'
is at offset 999 of a block that is freed at the end
: 1,000 bytes requested, 1,000 usable$
^ start_table at known.c:30$
^last reallocated at
^ grow_table at known.c:35$
^ drop_table at known.c:40$
END
    expect_text block "$(sed s/0x// said)" --at grown run.litl <<<'offset 0 of a block that is live'
}

test_maps_a_pool() {
    record_known
    expect_text part --heap pool run.litl <<'END'
: 66 B used in 1 block, 3.9 KiB free in 2 runs; 8 B a character$
 \.{8}#{8}-\.{47}$
END
    expect_text pages --heap pool run.litl <<'END'
: 66 B on 1 page of 4.0 KiB$
^ 128 B 1 66 B 0 B 1$
^ 1 1 66 B node$
END
}

test_compares_runs_and_moments() {
    record_known 5
    mv run.litl old.litl
    record_known 3
    expect_text diff old.litl run.litl <<<'^ -2.0 KiB 4.9 KiB 2.9 KiB -2 -2.0 KiB -2 leak at known.c:12$'
    expect_text diff --since spike --at grown run.litl <<<'^ \+1000 B 0 B 1000 B \+1 .* grow_table'
}

test_a_diff_of_two_ranks_says_so() {
    build known known.c -g -O0 "${litl_flags[@]}"
    for rank in 0 1; do PMI_RANK=$rank record --snapshot=exit -- known 3; done
    expect_text diff run.r*.litl <<'END'
^Live bytes: .* of rank 0 to .* of rank 1$
^Note: this compares rank 0 with rank 1\. .*--since MOMENT.*litl_merge
END
    expect_text diff --snapshot 1 --snapshot 1 run.r*.litl <<'END'
in snapshot 1 of rank 0 to .* in snapshot 1 of rank 1$
^Note: this compares rank 0 with rank 1\.
END
    expect_text diff run.r0.litl run.r0.litl <<<'of the first run to .* of the second$'
    expect_equal "$(figure 'a["notes"]' diff run.r0.litl run.r0.litl)" '[]'
}

test_the_overview_points_to_a_snapshot() {
    record_known
    expect_equal "$(figure '[note for note in a["notes"] if "snapshot" in note]' run.litl)" '[]'
    record --snapshot=exit -- known 3
    expect_text run.litl <<<'^Note: there is a snapshot: litl_heap leaks FILE shows what is lost'
}

test_blames_an_imbalance_on_its_site() {
    local rank
    for rank in 0 1 2; do
        OMPI_COMM_WORLD_RANK=$rank record_known $((rank == 1 ? 3072 : 0))
        mv run*.litl "$rank.litl"
    done
    expect_text ranks ./?.litl <<'END'
^Imbalance of the peaks: rank 1 has 3.9 MiB, 1.99 times the mean of 2.0 MiB$
^ 2.0 MiB 2.9 MiB 1000.0 KiB leak at known.c:12$
END
}

test_charges_wrappers_to_their_callers() {
    local sites='*(site["function"].split("(")[0] for site in a["sites"] if site["live_bytes"] in (400000, 300000, 12))'
    build wrapped wrapped.cpp -g -O0
    record -- wrapped
    expect_equal "$(figure "$sites" top run.litl)" 'solver::fill_vector solver::checked_malloc solver::copy_name'
    expect_equal "$(figure "$sites" top --skip '*::checked_*' --skip solver::copy_name run.litl)" \
        'solver::fill_vector solver::make_mesh main'
    [[ $(figure "$sites" top --no-skip run.litl) == *std::*solver::checked_malloc*strdup ]]
}

record_shared() {
    build shared shared.cpp -g -O0
    record -- shared
}

test_suggests_skipping_a_site_with_many_callers() {
    local advice='^Note: the top site has many callers; --skip solver::Memory::take charges'
    record_shared
    expect_text run.litl <<<"$advice"
    expect_text top run.litl <<<"$advice"
    expect_equal "$(figure 'a["peak_sites"][0]["bytes"], a["notes"]' --skip solver::Memory::take run.litl)" \
        '409600 []'
}

test_says_that_a_skip_matches_nothing_and_what_is_near() {
    record_shared
    expect_text top --skip Memory::take --skip 'Memroy::*' --skip quagga run.litl <<'END'
^Note: --skip "Memory::take" matches .* no function .*; did you mean "solver::Memory::take"\?$
^Note: --skip "Memroy::\*" matches .*; did you mean "solver::Memory::take"\?$
^Note: --skip "quagga" matches .* no function or library here\.$
END
}

test_the_heaviest_stack_says_how_much_of_its_site_it_has() {
    for rank in 0 1; do PMI_RANK=$rank record_shared; done
    litl_heap top -n1 run.r*.litl | tr -s ' ' | sed -n '4s/ [0-9.]*%//; 4,6p' >rows
    diff - rows <<'END'
 2.0 MiB 8 2.0 MiB 8 solver::Memory::take(unsigned long) at shared.cpp:11
 (the heaviest of 4 stacks, with 800.0 KiB)
 void solver::fill<400ul>() at shared.cpp:17
END
}

test_counts_a_block_only_where_it_was_allocated() {
    build family family.c
    record -- family fork
    expect_equal "$(figure 'a["allocations"], a["frees"], a["inherited_frees"], a["unmatched_frees"],
        a["peak_bytes"], a["bytes_used"], a["finished"]' stats run.litl)" '3 0 1 0 21000 1300 True'
}

test_answers_for_a_killed_program() {
    build family family.c
    expect_status 137 litl_record -o run.litl -- family die
    expect_text leaks run.litl <<'END'
1,000 bytes in 1 block
^Note: 1 process did not finish
END
}

test_estimates_from_a_sampled_run() {
    build known known.c -g -O0 "${litl_flags[@]}"
    record --sample 16K -- known 50000
    # Some 3,000 samples: a tenth is over five standard deviations.
    expect_equal "$(figure 'a["sampled"], abs(a["bytes"] / 5e7 - 1) < 0.1, abs(a["blocks"] / 5e4 - 1) < 0.1' \
        leaks run.litl)" 'True True True'
}

test_labels_a_pause_that_the_program_makes() {
    echo '#include <litl.h>
          #include <stdlib.h>
          int main(void) { void *block = malloc(5000); litl_pause(); free(block); litl_resume(); }' >pause.c
    gcc -fno-builtin -o pause pause.c "${litl_flags[@]}"
    record -- ./pause
    expect_text run.litl <<'END'
^Biggest finding: 4.9 KiB in 1 block is not seen to be freed
^Note: recording was paused
END
}

# The guide's investigations.
record_example() {
    build "$1" "../../../examples/$1.c" -g -O0 "${litl_flags[@]}"
    record -- "$@"
}

test_finds_the_leak_of_the_example() {
    record_example leak
    expect_text run.litl <<<'^Biggest finding: .* never freed, .* from read_request at leak.c'
    expect_text diff --since batch --at 'batch#last' run.litl <<<'^ \+3.5 MiB .* \+900 .* read_request'
}

test_finds_the_peak_of_the_example() {
    record_example peak
    expect_text top --at peak --skip new_grid run.litl <<'END'
^ 32.0 MiB 1 .* checkpoint at peak.c
^ 32.0 MiB 1 .* refine at peak.c
END
}

test_finds_the_fragments_of_the_example() {
    record_example fragments
    expect_text --at filtered run.litl <<'END'
^Biggest finding: 15.6 MiB lie free in 2,000 gaps
^See more with: litl_heap pages --at filtered FILE$
END
    expect_text pages --at filtered run.litl <<<'^ 2,0[0-9]{2} 2,000 62.5 KiB summarize at fragments.c'
}

run_tests
