/* Has each thread read by its worker, and adds up their charges by the lines of the program. */
#include "config.h"

#include "analysis/common/arrays.h"
#include "analysis/waits/packed_calls.h"
#include "analysis/waits/thread_calls.h"
#include "analysis/waits/work_charges.h"
#include "base/parallel.h"
#include "base/path.h"

const struct location *call_site(struct calls *calls, const struct thread *thread, uint32_t stack)
{
    return stack ? calls_site(calls, &(struct origin){thread->process, .stack = stack}) : NULL;
}

/* The program's own line says more than one in the C library that it called. */
static const struct location *sampled_site(struct calls *calls, const struct thread *thread,
                                           uint32_t stack)
{
    calls_unfold(calls, &(struct origin){thread->process, .stack = stack});
    VEC_FOR_EACH (location, &calls->stack)
        if (*location->file && strncmp(path_base(location->module), "libc.so", 7) != 0 &&
            strncmp(path_base(location->module), "libm.so", 7) != 0)
            return location;
    return calls->stack.count ? calls->stack.items[0] : &calls->unknown;
}

/* The totals of all threads. */
struct sums {
    struct work_list *works;
    struct calls *calls;
    struct table places; /* of each work in the list, plus 1 */
    struct table lines;  /* the nanoseconds of each sampled location */
};

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return name ? hash_bytes(hash, name, strlen(name) + 1) : key_with(hash, 0);
}

static bool add_work(struct sums *sums, struct work work)
{
    bool is_sampled = work.kind == WORK_SAMPLED;
    uint64_t hash = key_with(hash_name(hash_name(work.kind, work.name), work.next_name),
                             (uintptr_t)(is_sampled ? work.site->whole_function : work.site));
    uintptr_t place =
        (uintptr_t)table_get(&sums->places, hash = key_with(hash, (uintptr_t)work.next_site));
    uint64_t *line = NULL;

    sums->works->ns += work.ns;
    if (is_sampled) {
        if (!(line = table_get(&sums->lines, (uintptr_t)work.site)) &&
            !(line = table_add(&sums->lines, (uintptr_t)work.site, sizeof *line)))
            return false;
        *line += work.ns;
    }
    if (!place)
        return vec_push(&sums->works->list, work) &&
               table_put(&sums->places, hash, (void *)sums->works->list.count);
    struct work *total = &sums->works->list.items[place - 1];
    total->ns += work.ns;
    if (line && *line > *(uint64_t *)table_get(&sums->lines, (uintptr_t)total->site))
        total->site = work.site;
    return true;
}

static bool is_open_to_samples(const struct charge *charge)
{
    return charge->kind == WORK_BETWEEN || (charge->kind == WORK_SPAN && charge->place.is_vague);
}

/* The samples take their time from what they tell more about. */
static bool add_charges(struct sums *sums, const charges_t *charges, const struct thread *thread)
{
    double sampled = 0, open = 0;

    VEC_FOR_EACH (each, charges) {
        sampled += each.kind == WORK_SAMPLED ? each.ns : 0;
        open += is_open_to_samples(&each) ? each.ns : 0;
    }
    for (size_t i = 0; i < charges->count; i++) {
        const struct charge *each = &charges->items[i];
        double scale = each->kind == WORK_SAMPLED ? MIN(1, open / sampled)
                       : is_open_to_samples(each) ? MAX(0, 1 - sampled / open)
                                                  : 1;
        struct work work = {each->kind,
                            each->place.name,
                            each->next.name,
                            call_site(sums->calls, thread, each->place.stack),
                            call_site(sums->calls, thread, each->next.stack),
                            (uint64_t)MIN(each->ns * scale + 0.5, 1.8e19)};

        if (work.kind == WORK_SAMPLED)
            work.name =
                (work.site = sampled_site(sums->calls, thread, each->place.stack))->function;
        if (sums->calls->has_failed || (work.ns && !add_work(sums, work)))
            return false;
    }
    return true;
}

static int compare_stretches(const void *a, const void *b)
{
    const struct thread *first = ((const struct stretch *)a)->thread,
                        *second = ((const struct stretch *)b)->thread;

    return first->process != second->process
               ? COMPARE(first->process->index, second->process->index)
               : COMPARE(first->number, second->number);
}

static int compare_works(const void *a, const void *b)
{
    const struct work *first = a, *second = b;

    return first->ns != second->ns
               ? larger_first(first->ns, second->ns)
               : strcmp(first->name ? first->name : "", second->name ? second->name : "");
}

/* One thread's stretches. */
struct task {
    const struct stretch *stretches;
    size_t count;
    charges_t charges;
    struct filter filter; /* borrowed */
};

struct tasks {
    VEC(struct task) list;
    const struct filter *filter;
};

static int run_task(void *context, size_t number, unsigned thread, struct report *report)
{
    struct tasks *tasks = context;
    struct task *task = &tasks->list.items[number];

    (void)thread;
    return filter_borrow(&task->filter, tasks->filter) &&
                   work_charges_find(&task->charges, task->stretches, task->count,
                                     task->filter.codes)
               ? 0
               : report_no_memory(report);
}

static int finish_task(void *context, size_t number, struct report *report)
{
    filter_give_back(&((struct tasks *)context)->list.items[number].filter, report);
    return 0;
}

/* The stretches are by thread. */
static bool run_tasks(struct tasks *tasks, struct trace_set *set, const struct stretch *stretches,
                      size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && stretches[end].thread == stretches[first].thread)
            end++;
        if (!vec_push(&tasks->list, ((struct task){stretches + first, .count = end - first})))
            return false;
    }
    return !parallel_run(&(struct parallel){set->jobs, tasks->list.count, tasks, .work = run_task,
                                            .finish = finish_task},
                         &set->report);
}

static bool exchange(struct workers *workers, bool is_fine)
{
    return !workers_exchange(workers, is_fine ? 0 : report_no_memory(workers->report));
}

static bool take_charges(struct sums *sums, struct trace_set *set, struct packet *packet)
{
    charges_t charges = {0};
    const struct thread *thread;
    bool is_fine = true;

    for (size_t count; is_fine && packet_take(packet, &count, sizeof count);) {
        is_fine = packed_take_thread(packet, set, &thread) && vec_reserve(&charges, count);
        for (charges.count = 0; is_fine && charges.count < count; charges.count++) {
            struct charge *each = &charges.items[charges.count];

            is_fine = packet_take(packet, each, sizeof *each) &&
                      packed_take_name(packet, set, &each->place.name) &&
                      packed_take_name(packet, set, &each->next.name);
        }
        is_fine = is_fine && add_charges(sums, &charges, thread);
    }
    free(charges.items);
    return is_fine;
}

static bool find_on_workers(struct sums *sums, struct tasks *tasks, struct trace_set *set,
                            const struct stretch *stretches, size_t count)
{
    struct workers *workers = set->workers;
    VEC(struct stretch) own = {0};
    bool is_fine = true;

    for (size_t i = 0; i < count; i++) {
        struct packet *to = &workers->to[workers_owner(workers, stretches[i].thread->process->index,
                                                       set->processes.count)];

        packet_put(to, &stretches[i], sizeof *stretches);
        packed_put_thread(to, stretches[i].thread);
    }
    if (!exchange(workers, true))
        return false;
    for (struct stretch each; is_fine && packet_take(workers->from, &each, sizeof each);)
        is_fine = packed_take_thread(workers->from, set, &each.thread) && vec_push(&own, each);
    is_fine = is_fine && run_tasks(tasks, set, own.items, own.count);
    VEC_FOR_EACH (task, &tasks->list) {
        packet_put(workers->to, &task.charges.count, sizeof task.charges.count);
        packed_put_thread(workers->to, task.stretches->thread);
        VEC_FOR_EACH (each, &task.charges) {
            packet_put(workers->to, &each, sizeof each);
            packed_put_name(workers->to, each.place.name);
            packed_put_name(workers->to, each.next.name);
        }
    }
    free(own.items);
    is_fine = exchange(workers, is_fine);
    for (unsigned i = 0; is_fine && i < workers->count; i++)
        is_fine = take_charges(sums, set, &workers->from[i]);
    return is_fine;
}

bool work_find(struct work_list *works, struct trace_set *set, struct stretch *stretches,
               size_t count, const struct filter *filter, struct calls *calls)
{
    struct sums sums = {works, .calls = calls};
    struct tasks tasks = {.filter = filter};

    sort_unless_sorted(stretches, count, sizeof *stretches, compare_stretches);
    bool has_memory = set->workers ? find_on_workers(&sums, &tasks, set, stretches, count)
                                   : run_tasks(&tasks, set, stretches, count);
    VEC_FOR_EACH (task, &tasks.list) {
        has_memory = has_memory &&
                     (set->workers || add_charges(&sums, &task.charges, task.stretches->thread));
        filter_give_back(&task.filter, NULL);
        free(task.charges.items);
    }
    vec_sort(&works->list, compare_works);
    table_free(&sums.places, NULL);
    table_free(&sums.lines, free);
    free(tasks.list.items);
    return has_memory;
}

void call_write(struct out *out, const char *name, const struct location *site, const char *quote)
{
    out_format(out, "%s%s%s", quote, name, quote);
    if (site && *site->file) {
        out_format(out, " at %s:%u", location_brief_file(site), (unsigned)site->line);
    } else if (site && strcmp(site->function, name) != 0) {
        out_text(out, " in ");
        location_write(out, site, true);
    }
}

void work_write(struct out *out, const struct work *work, const char *quote)
{
    if (work->kind == WORK_SAMPLED && !*work->name) {
        location_write(out, work->site, true);
    } else if (work->kind != WORK_BETWEEN) {
        call_write(out, work->name, work->site, quote);
    } else {
        out_text(out, work->name && work->next_name ? "the code between "
                      : work->name                  ? "the code after "
                      : work->next_name             ? "the code before "
                                                    : "code with no spans");
        if (work->name)
            call_write(out, work->name, work->site, quote);
        out_text(out, work->name && work->next_name ? " and " : "");
        if (work->next_name)
            call_write(out, work->next_name, work->next_site, quote);
    }
}
