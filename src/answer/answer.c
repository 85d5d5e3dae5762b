/* What the answers begin with: their heap, their moment and their doubts. */
#include "config.h"

#include "answer/answer.h"

void answer_describe(const struct study *study, struct sheet *sheet)
{
    struct doubts doubts = study_doubts(study);

    sheet_string(sheet, "heap", study->subject.heap);
    sheet_string(sheet, "at", study->moment->text ? study->moment->text : "end");
    sheet_number(sheet, "at_ns", UNIT_TIME, study_elapsed_at_moment(study));
    sheet_flag(sheet, "sampled", doubts.sample_interval);
    sheet_flag(sheet, "finished", study_has_finished(study));
    sheet_flag(sheet, "complete", study_is_complete(study));
    sheet_number(sheet, "lost_events", UNIT_COUNT, doubts.lost);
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
