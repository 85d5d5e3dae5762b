/* What the answers begin with: their runs, their heap, their moment and their doubts. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "answer/answer.h"

void answer_describe(const struct study *study, struct sheet *sheet)
{
    struct doubts doubts = study_doubts(study);

    sheet_string(sheet, "heap", study->subject.heap);
    sheet_string(sheet, "at", study->moment->text ? study->moment->text : "end");
    sheet_number(sheet, "at_ns", UNIT_TIME, study_elapsed_at_moment(study));
    sheet_flag(sheet, "sampled", doubts.sample_interval);
    sheet_flag(sheet, "finished", study_has_finished(study));
    sheet->gaps |= doubts.gaps;
    sheet_number(sheet, "lost_events", UNIT_COUNT, doubts.lost);
    answer_deaths(study, sheet);
    study_note_doubts(study, &sheet->notes);
    study_note_moment(study, &sheet->notes);
}

int question_visit(struct question *question)
{
    int result = study_visit(question->study, &question->at, NULL, NULL);

    if (!result)
        answer_describe(question->study, question->sheet);
    return result;
}

/* Negative if the run has none, or several. */
static int64_t only_rank(const struct study *study)
{
    const struct input *input = study->subject.input;
    int64_t rank = -1;

    for (size_t i = 0; i < input->processes.count; i++) {
        int64_t own = input->processes.items[i]->info.rank;

        if (own >= 0 && rank >= 0 && own != rank)
            return -1;
        rank = MAX(rank, own);
    }
    return rank;
}

struct sides question_sides(const struct question *question)
{
    struct sides sides = {"", ""};

    if (question->older == question->study)
        return sides;
    int64_t before = only_rank(question->older), after = only_rank(question->study);
    if (before < 0 || after < 0 || before == after)
        return (struct sides){" of the first run", " of the second"};
    snprintf(sides.before, sizeof sides.before, " of rank %" PRId64, before);
    snprintf(sides.after, sizeof sides.after, " of rank %" PRId64, after);
    notes_add(&question->sheet->notes,
              "this compares rank %" PRId64 " with rank %" PRId64
              ". To compare two moments of the whole job, add --since MOMENT; for two of its "
              "snapshots, give diff the one file that litl_merge makes of the ranks.",
              before, after);
    return sides;
}
