/* Words an account in one sentence. */
#include "config.h"

#include <stdio.h>

#include "analysis/resident/account.h"
#include "read/roles.h"
#include "read/totals_reader.h"

#define CLASSES_NAMED 3
#define SMALLEST_SHARE 50 /* a class is named from a fiftieth of the whole */

static enum resident_class take_largest(uint64_t bytes[RESIDENT_CLASSES])
{
    enum resident_class largest = 0;

    for (enum resident_class kind = 0; kind < RESIDENT_UNEXPLAINED; kind++)
        largest = bytes[kind] > bytes[largest] ? kind : largest;
    bytes[largest] = 0;
    return largest;
}

static void write_line(struct resident_line *line, const struct resident_account *account,
                       const struct sample_choice *choice)
{
    uint64_t bytes[RESIDENT_CLASSES], rest = account->total - account->bytes[RESIDENT_UNEXPLAINED];
    char whose[sizeof(struct phrase)], parts[CLASSES_NAMED * 80] = "", *to = parts;

    line->total = account->total;
    line->heap = account->bytes[RESIDENT_HEAP] + account->bytes[RESIDENT_UNKNOWN_HEAP];
    memcpy(bytes, account->bytes, sizeof bytes);
    for (int i = 0; i < CLASSES_NAMED; i++) {
        enum resident_class kind = take_largest(bytes);
        uint64_t size = account->bytes[kind];

        if (i && (!rest || size < account->total / SMALLEST_SHARE))
            break;
        to += sprintf(to, "%.50s, %.20s; ", resident_class_names[kind].words, BYTES(size));
        rest -= size;
    }
    if (account->process_count == 1)
        snprintf(whose, sizeof whose, "%s", process_phrase(account->rows.items->process).text);
    else
        snprintf(whose, sizeof whose, "%s processes", COUNT(account->process_count));
    snprintf(line->text, sizeof line->text,
             "resident memory of %.90s, %.60s, is %s: %sothers, %s; unexplained, %s.", whose,
             sample_choice_when(choice, NULL).text, BYTES(account->total), parts, BYTES(rest),
             BYTES(account->bytes[RESIDENT_UNEXPLAINED]));
    size_t size = strlen(line->text);
    if (sample_choice_misses_peak(choice))
        snprintf(line->text + size, sizeof line->text - size, " Its peak was %s higher.",
                 BYTES(choice->sum_of_peaks - choice->resident));
}

int resident_account_line(struct resident_line *line, struct heap_analysis *analysis,
                          const struct process *only)
{
    struct sample_choice choice = {only, .wants_peaks = true};
    struct resident_account account = {0};
    struct heap_scope scope = analysis->scope;
    struct filter all_blocks = {0};

    *line = (struct resident_line){0};
    if (totals_find(scope.input, 0))
        return 0;
    scope.heap = roles_name(scope.input, ROLE_MALLOC_HEAP);
    scope.filter = &all_blocks;
    int result = sample_choice_make(&choice, analysis, NULL);
    if (!result)
        result = resident_account_make(&account, &scope, &choice, NULL);
    if (!result && account.process_count)
        write_line(line, &account, &choice);
    resident_account_free(&account);
    sample_choice_free(&choice);
    return result;
}
