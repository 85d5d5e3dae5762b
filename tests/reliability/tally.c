/* Checks every event that a reader gives. */
#include "reliability/tally.h"

#include <glob.h>

struct tally tally;
void (*tally_listener)(uint64_t writer, uint64_t sequence, const litl_event_t *event);

static void keep_message(void *context, litl_severity_t severity, const char *message)
{
    char *text = severity == LITL_NOTE ? tally.notes : tally.damage;
    size_t used = strlen(text);

    (void)context;
    snprintf(text + used, sizeof tally.notes - used, "%s\n", message);
}

/* False unless the event is one that a writer could have recorded. */
static bool decode(const litl_event_t *event, uint64_t values[3])
{
    const size_t head = 3 * sizeof *values;
    bool is_named = event->kind == LITL_KIND_EVENT, is_unknown = event->kind == LITL_KIND_UNKNOWN;
    const char *filler = event->data;
    size_t size = event->data_size;

    if (event->field_count >= 3) {
        memcpy(values, event->values, head);
    } else if (size >= head) {
        memcpy(values, event->data, head);
        filler += head;
        size -= head;
    } else {
        return false;
    }
    if (is_named && event->field_count == 4)
        size = strlen(filler = event->values[3].s);
    else if (size && filler[--size])
        return false;
    for (size_t i = 0; i < size; i++)
        if (filler[i] != filler_byte(size - i))
            return false;
    if (is_named ? strcmp(event->name, event->field_count == 4 ? "filled" : "plain") != 0
                 : !is_unknown && event->code != EVENT_CODE)
        return false;
    return values[0] < ledger->writer_count && values[2] == check_value(values[0], values[1], size);
}

static void count_event(const litl_event_t *event)
{
    uint64_t values[3] = {0};
    bool is_right = decode(event, values), is_unconfirmed = event->flags & LITL_UNCONFIRMED;
    uint64_t writer = values[0], sequence = values[1];

    tally.unconfirmed += is_unconfirmed;
    if (!is_right && is_unconfirmed) {
        tally.unfinished++;
        return;
    }
    if (!is_right || sequence >= ledger->writers[writer].begun)
        give_up("event %" PRIu64 " of writer %" PRIu64 " was never written", sequence, writer);
    if (sequence < tally.writers[writer].next)
        give_up("event %" PRIu64 " of writer %" PRIu64 " comes after event %" PRIu64, sequence,
                writer, tally.writers[writer].next - 1);
    tally.writers[writer].next = sequence + 1;
    tally.writers[writer].count++;
    tally.total++;
    tally.unknown += event->kind == LITL_KIND_UNKNOWN;
    if (tally_listener)
        tally_listener(writer, sequence, event);
}

static void count_all(litl_reader_t *reader)
{
    const litl_process_info_t *process;
    const litl_event_t *event;

    for (int64_t time = INT64_MIN; (tally.status = litl_reader_next(reader, &event)) == 1;) {
        require(event->time >= time);
        time = event->time;
        count_event(event);
    }
    for (; (process = litl_reader_process(reader, tally.processes)); tally.processes++) {
        tally.lost += process->lost;
        tally.ending = process->ending;
        snprintf(tally.backing, sizeof tally.backing, "%s", process->backing);
        snprintf(tally.clock, sizeof tally.clock, "%s", process->clock);
    }
    while (litl_reader_thread(reader, tally.threads))
        tally.threads++;
}

void tally_read(const char *pattern)
{
    static size_t writers_used;
    litl_reader_t *reader = litl_reader_new(0);
    glob_t found;

    writers_used = MAX(writers_used, ledger->writer_count);
    memset(&tally, 0, offsetof(struct tally, writers) + writers_used * sizeof *tally.writers);
    require(reader && !glob(pattern, GLOB_NOCHECK, NULL, &found));
    litl_reader_on_message(reader, keep_message, NULL);
    for (size_t i = 0; !tally.status && i < found.gl_pathc; i++)
        tally.status = litl_reader_add(reader, found.gl_pathv[i]);
    if (!(tally.was_refused = tally.status))
        count_all(reader);
    if (tally.status && !strstr(tally.damage, litl_reader_error(reader)))
        keep_message(NULL, LITL_DAMAGE, litl_reader_error(reader));
    writers_used = MAX(writers_used, ledger->writer_count);
    globfree(&found);
    litl_reader_free(reader);
}

static void read_undamaged(const char *pattern)
{
    tally_read(pattern);
    if (tally.status || tally.damage[0])
        give_up("reading gave %d: %s", tally.status, tally.damage);
}

void expect_prefixes(const char *pattern)
{
    read_undamaged(pattern);
    for (uint64_t i = 0; i < ledger->writer_count; i++)
        if (tally.writers[i].count != tally.writers[i].next)
            give_up("writer %" PRIu64 " has only %" PRIu64 " of its first %" PRIu64 " events", i,
                    tally.writers[i].count, tally.writers[i].next);
}

void expect_all_events(const char *pattern)
{
    expect_prefixes(pattern);
    for (uint64_t i = 0; i < ledger->writer_count; i++)
        if (tally.writers[i].count < ledger->writers[i].returned)
            give_up("writer %" PRIu64 " has %" PRIu64 " events, not %" PRIu64, i,
                    tally.writers[i].count, (uint64_t)ledger->writers[i].returned);
    require_equal(tally.lost, 0);
    require_equal(tally.unknown, 0);
}

void expect_clean_trace(const char *pattern)
{
    expect_all_events(pattern);
    if (tally.notes[0] || *child_stderr())
        give_up("unexpected messages: %s%s", tally.notes, child_stderr());
    require_equal(tally.ending, LITL_ENDING_FINISHED);
    require_equal(file_count("*.buffers") + file_count("*/*.buffers"), 0);
}

void expect_losses_counted(const char *pattern)
{
    char note[64];

    read_undamaged(pattern);
    require_equal(tally.total + tally.lost, ledger_total());
    snprintf(note, sizeof note, "lost %" PRIu64 " events", tally.lost);
    if (tally.lost)
        require_text(tally.notes, note);
}

uint64_t ledger_total(void)
{
    uint64_t total = 0;

    for (uint64_t i = 0; i < ledger->writer_count; i++)
        total += ledger->writers[i].returned;
    return total;
}

void expect_damage_at(uint64_t place)
{
    for (const char *at = tally.damage; (at = strstr(at, "bytes ")); at++) {
        char *end;
        uint64_t first = strtoull(at + strlen("bytes "), &end, 10);

        if (first <= place && !strncmp(end, " to ", 4) && place <= strtoull(end + 4, NULL, 10))
            return;
    }
    give_up("no range holds byte %" PRIu64 ": %s", place, tally.damage);
}
