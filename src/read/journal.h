/* Reads a run's journal; see format/journal.h. */
#ifndef READ_JOURNAL_H
#define READ_JOURNAL_H

#include "base/vec.h"
#include "format/journal.h"

struct journal_entry {
    enum journal_type type;
    uint32_t pid, parent, number, append_error;
    int64_t time;
    uint64_t peak;
    const char *text; /* without a terminator */
    int text_size;

    /* Of an exec. */
    bool is_settled;                       /* it failed, or the recorder started in its program */
    const struct journal_entry *end;       /* the death or the start that followed it */
    struct journal_entry *earlier_pending; /* the one before it, of the same pid */

    const struct journal_entry *exec; /* of a start: what announced it, or null */
};

struct journal {
    VEC(char) bytes;
    VEC(struct journal_entry) entries; /* by time */
    uint32_t lost;
};

/* Fills a zeroed journal, which stays empty if the folder has none. False when out of memory. */
bool journal_read(struct journal *journal, const char *folder);
void journal_free(struct journal *journal);

/* The first such entry, or null. */
const struct journal_entry *journal_find(const struct journal *journal, enum journal_type type,
                                         uint32_t pid);

/* Adds what the folder's journal says to the outcomes of the run's processes, which are the input's
 * from `first` on. That one takes all that was not seen. Returns 0 or reports a failure. */
struct trace_set;
int journal_apply(struct trace_set *input, size_t first, const char *folder);

#endif
