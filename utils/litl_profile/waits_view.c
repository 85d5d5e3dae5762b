/* Words who is waited for and what it was doing, and shows the efficiencies. */
#include "config.h"

#include "utils/litl_profile/waits_view.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/common/view_sites.h"

void view_take_notes(struct view *view, const struct notes *notes, unsigned gaps)
{
    view->gaps |= gaps;
    VEC_FOR_EACH (note, &notes->list)
        notes_add(&view->notes, "%s", note);
}

static struct waits read_waits(const struct profile_query *query, bool wants_path)
{
    struct waits waits = {0};

    must(!waits_find(&waits, query->run.input, query->run.filter, wants_path));
    const struct wait_cause *cause =
        waits.causes.count ? waits.causes.items : &(struct wait_cause){0};
    must(work_find(
        &waits.works, query->run.input, wants_path ? waits.path.items : cause->stretches.items,
        wants_path ? waits.path.count : cause->stretches.count, query->run.filter, query->calls));
    view_take_notes(query->view, &waits.notes, waits.gaps);
    return waits;
}

struct waits profile_read_waits(const struct profile_query *query,
                                const struct region_profile *profile)
{
    struct waits waits = read_waits(query, false);

    if (profile)
        waits.thread_ns = activities_sum(profile->time);
    return waits;
}

struct waits profile_read_path(const struct profile_query *query)
{
    return read_waits(query, true);
}

struct phrase thread_words(const struct thread *thread)
{
    const struct process *process = thread->process;
    bool is_main = thread->info.tid == (uint64_t)process->info.pid || process->threads.count == 1;
    bool names_process = process->info.rank >= 0 || process->input->processes.count > 1;
    struct phrase words;

    if (is_main && process->info.rank >= 0)
        snprintf(words.text, sizeof words.text, "%s", profile_rank_words(process).text);
    else
        snprintf(words.text, sizeof words.text, "thread %" PRIu64 "%s%s", thread->info.tid,
                 names_process ? " of " : "",
                 names_process ? profile_rank_words(process).text : "");
    return words;
}

void view_thread_ids(struct view *view, const struct thread *thread)
{
    if (view->is_json && thread->process->info.rank < 0)
        json_literal(&view->json, "rank", "null");
    profile_rank_ids(view, thread->process);
    view_number(view, "tid", UNIT_COUNT, thread->info.tid);
}

void view_call_site(struct view *view, const struct location *site)
{
    if (site && view->is_json)
        view_site(view, site);
}

void view_work(struct view *view, const struct work *work)
{
    static const char *const sources[] = {
        [WORK_SPAN] = "span", [WORK_SAMPLED] = "samples", [WORK_BETWEEN] = "between_calls"};

    work_write(&view->scratch, work, "");
    view_name(view, "text", view_scratch_text(view));
    view_string(view, "source", sources[work->kind]);
    if (work->name)
        view_string(view, work->kind == WORK_BETWEEN ? "after" : "name", work->name);
    if (work->next_name)
        view_string(view, "before", work->next_name);
    view_call_site(view, work->site);
}

/* Samples cover only the time on a processor. Where ranks share processors, most of the time has
 * none, yet the samples still name the work. */
static void write_meanwhile(struct out *out, const struct work_list *works,
                            const struct wait_cause *cause)
{
    const struct work *work = works->list.items, *hottest = NULL;
    uint64_t sampled = 0, whole = cause->ns;

    for (const struct work *each = work; each < work + works->list.count; each++)
        if (each->kind == WORK_SAMPLED) {
            hottest = hottest ? hottest : each;
            sampled += each->ns;
        }
    bool is_partly_sampled = hottest && work->kind == WORK_BETWEEN && sampled >= whole / 20;
    if (is_partly_sampled) {
        out_format(out, ", which has a processor for %s of that time and spends ",
                   SHARE(sampled, whole));
        work = hottest;
        whole = sampled;
    } else {
        out_text(out, ", which spends ");
    }
    if (work->ns < whole - whole / 10)
        out_format(out, "%s%s of ", cause->is_sampled ? "about " : "", SHARE(work->ns, whole));
    out_text(out, "it in ");
    work_write(out, work, "`");
}

static char *cause_sentence(const struct profile_query *query, struct waits *waits)
{
    struct wait_cause *cause = waits->causes.items;
    struct view *view = query->view;
    struct work_list works = waits->works;

    if (!waits->causes.count)
        return NULL;
    const struct work *work = works.list.items;
    /* What a thread did is not known if a cut has left it out. */
    if (works.list.count && cause->thread->process->kept.lacks_threads &&
        work->kind == WORK_BETWEEN && !work->name && !work->next_name)
        works.list.count = 0;
    out_format(&view->scratch, "%s of the run is waiting for %s",
               SHARE(cause->ns, waits->thread_ns), thread_words(cause->thread).text);
    if (works.list.count)
        write_meanwhile(&view->scratch, &works, cause);
    out_char(&view->scratch, '.');
    char *sentence = strdup(view_scratch_text(view));
    must(sentence);
    view_begin(view, "biggest_wait", '{');
    view_thread_ids(view, cause->thread);
    view_number(view, "ns", UNIT_TIME, cause->ns);
    view_number(view, "share", UNIT_SHARE, share_of(cause->ns, waits->thread_ns));
    view_flag(view, "is_estimate", cause->is_sampled);
    view_begin(view, "meanwhile", '[');
    for (size_t i = 0; view->is_json && work && i < MIN(works.list.count, query->limit); i++) {
        view_begin(view, NULL, '{');
        view_number(view, "ns", UNIT_TIME, work[i].ns);
        view_work(view, &work[i]);
        view_end(view, '}');
    }
    view_end(view, ']');
    view_end(view, '}');
    return sentence;
}

char *biggest_wait_sentence(const struct profile_query *query, struct waits *waits)
{
    const size_t count = waits->deadlock.count, named = count > 5 ? 4 : count;
    char *sentence = cause_sentence(query, waits);
    struct view *view = query->view;

    if (!count)
        return sentence;
    free(sentence);
    view_flag(view, "deadlock", true);
    out_text(&view->scratch, "The job is deadlocked: ");
    for (size_t i = 0; i < named; i++)
        out_format(&view->scratch, "%s%s",
                   !i              ? ""
                   : i + 1 < count ? ", "
                                   : " and ",
                   thread_words(waits->deadlock.items[i]).text);
    if (named < count)
        out_format(&view->scratch, " and %s more", COUNT(count - named));
    out_text(&view->scratch, count > 1 ? " wait for each other." : " waits for itself.");
    must((sentence = strdup(view_scratch_text(view))));
    return sentence;
}

bool say_biggest_wait(const struct profile_query *query, struct waits *waits)
{
    char *sentence = biggest_wait_sentence(query, waits);

    if (sentence)
        view_say(query->view, "%s", sentence);
    free(sentence);
    return waits->causes.count || waits->deadlock.count;
}

static void put_share(struct view *view, const char *key, const char *label, uint64_t value,
                      const char *meaning)
{
    view_number(view, key, UNIT_SHARE, value);
    view_say(view, "%-20s %6s  %s", label, words_for(UNIT_SHARE, value).text, meaning);
}

void view_efficiency(struct view *view, const struct efficiency *efficiency)
{
    if (!efficiency->is_known)
        return;
    view_break(view);
    view_begin(view, "efficiency", '{');
    view_number(view, "rank_count", UNIT_COUNT, efficiency->rank_count);
    view_say(view, "The whole job of %s rank%s, in %s between MPI_Init and MPI_Finalize:",
             COUNT(efficiency->rank_count), PLURAL(efficiency->rank_count),
             TIME(efficiency->run_ns));
    put_share(view, "parallel", "parallel efficiency", efficiency->parallel,
              "of the ranks' time is outside MPI");
    put_share(view, "load_balance", "  load balance", efficiency->load_balance,
              "the mean rank's work against the busiest's");
    put_share(view, "communication", "  communication", efficiency->communication,
              "of the busiest rank's time is outside MPI");
    if (efficiency->has_ideal) {
        put_share(view, "serialisation", "    serialisation", efficiency->serialisation,
                  "the same on an ideal network");
        put_share(view, "transfer", "    transfer", efficiency->transfer,
                  "of that time would be left on an ideal network");
        view_number(view, "ideal_ns", UNIT_TIME, efficiency->ideal_ns);
    }
    view_number(view, "run_ns", UNIT_TIME, efficiency->run_ns);
    view_number(view, "mean_useful_ns", UNIT_TIME, efficiency->mean_useful_ns);
    view_number(view, "most_useful_ns", UNIT_TIME, efficiency->most_useful_ns);
    view_end(view, '}');
}
