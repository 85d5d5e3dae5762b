/* Finds what MPI's events mean, and passes each to the file that follows it. */
#include "config.h"

#include "carry/codes.h"
#include "carry/mpi_state.h"

#define COUNT_FIELD(name)    \
    {                        \
        name, LITL_FIELD_INT \
    }
static const litl_field_t count_fields[] = {
    COUNT_FIELD("comm"),  COUNT_FIELD("window"),    COUNT_FIELD("file"),
    COUNT_FIELD("peer"),  COUNT_FIELD("tag"),       COUNT_FIELD("request"),
    COUNT_FIELD("count"), COUNT_FIELD("operation"), COUNT_FIELD("digest")};

static const struct carry_definition count_definition = {
    LITL_KIND_EVENT,     .tracer = TRACER_MPI,   .operation = MPI_OP_COUNT,
    .name = "mpi_count", .fields = count_fields, .field_count = COUNT_OF(count_fields)};

static const struct call_layout no_layout;

const struct carry_definition *carry_mpi_definition(uint32_t code)
{
    return code == MPI_COUNT_ID ? &count_definition : NULL;
}

static struct call_layout layout_of(const struct carry_definition *definition)
{
    struct call_layout layout = {.kind = (uint8_t)definition->kind,
                                 .operation = (uint8_t)MIN(definition->operation, MPI_OP_LIMIT),
                                 .word_count = (uint8_t)definition->field_count};

    for (size_t i = 0; i < definition->field_count; i++)
        for (enum mpi_field field = 0; field < MPI_FIELD_LIMIT; field++)
            if (!strcmp(definition->fields[i].name, mpi_field_name(field)) &&
                (definition->fields[i].type == LITL_FIELD_STRING) == (field >= MPI_FIELD_MEMBERS))
                layout.places[field] = (uint8_t)(i + 1);
    if (layout.operation == MPI_OP_PERSISTENT_INIT && definition->name &&
        !strncmp(definition->name, "MPI_P", 5))
        layout.partitioned =
            definition->name[5] == 's' ? MPI_OP_PARTITIONED_SEND : MPI_OP_PARTITIONED_RECEIVE;
    return layout;
}

static bool wants_end(const struct call_layout *layout)
{
    switch (layout->operation) {
    case MPI_OP_OTHER:
    case MPI_OP_ABORT:
    case MPI_OP_PROBE:
    case MPI_OP_WAIT:
    case MPI_OP_TEST:
    case MPI_OP_REQUEST_FREE:
    case MPI_OP_WIN_FLUSH:
    case MPI_OP_WIN_SYNC:
        return false;
    case MPI_OP_START:
        return layout->places[MPI_FIELD_ERROR];
    default: /* A poll that has found nothing has a count. */
        return !layout->places[MPI_FIELD_COUNT] &&
               (layout->operation < MPI_OP_PUT || layout->operation > MPI_OP_COMPARE_AND_SWAP);
    }
}

bool carry_mpi_wants(const struct carry_definition *definition)
{
    const struct call_layout layout = layout_of(definition);

    /* Once these two have begun, another thread may be given their numbers. */
    if (layout.kind == LITL_KIND_BEGIN)
        return layout.operation == MPI_OP_REQUEST_FREE ||
               (layout.operation == MPI_OP_RECEIVE && layout.places[MPI_FIELD_MESSAGE]);
    return layout.kind == LITL_KIND_EVENT || (layout.kind == LITL_KIND_END && wants_end(&layout));
}

static __attribute__((noinline)) void learn_layout(const struct carry_mpi *mpi, uint32_t code,
                                                   struct call_layout *layout)
{
    const struct carry_options *options = mpi->store->pool.options;
    struct carry_definition definition;

    *layout = code_describe(options, code, &definition) && definition.tracer == TRACER_MPI
                  ? layout_of(&definition)
                  : no_layout;
    layout->code = code;
}

/* A call's two events have half of the cache each, so that neither pushes out the other. */
ALWAYS_INLINE const struct call_layout *find_layout(struct carry_mpi *mpi,
                                                    const struct carry_event *event, bool is_begin)
{
    struct call_layout *layout =
        &mpi->layouts[event->code % (COUNT_OF(mpi->layouts) / 2) * 2 + is_begin];

    if (unlikely(layout->code != event->code))
        learn_layout(mpi, event->code, layout);
    return likely(event->word_count >= layout->word_count) ? layout : &no_layout;
}

void mpi_store_step(const struct call_step *step, struct stored_event **chain)
{
    struct store *store = step->mpi->store;
    struct stored_event *begin = step->begin ? store_add(store, step->begin) : NULL;
    struct stored_event *last = begin || !step->begin ? store_add(store, step->event) : NULL;

    /* A begin without its end would look like a call that hangs. */
    if (!mpi_check(step->mpi, last)) {
        store_remove(store, begin);
        return;
    }
    last->link = *chain;
    if (begin)
        begin->link = last;
    *chain = begin ? begin : last;
}

void mpi_unstore(struct carry_mpi *mpi, struct stored_event **chain)
{
    store_remove(mpi->store, *chain);
    *chain = NULL;
}

static __attribute__((noinline)) struct carry_mpi *start(struct store *store,
                                                         const struct carry_event *first)
{
    struct carry_mpi *mpi = pool_take_zeroed(&store->pool, sizeof *mpi);

    if (!mpi)
        return NULL;
    mpi->store = store;
    mpi->last = &mpi->first;
    mpi->first_event = (struct carry_event){first->time, first->number, .thread = first->thread};
    if (mpi_counts_open(mpi))
        return mpi;
    pool_give(&store->pool, mpi, sizeof *mpi);
    return NULL;
}

static void keep_only(const struct call_step *step, struct stored_event **chain, bool is_kept)
{
    mpi_unstore(step->mpi, chain);
    if (is_kept)
        mpi_store_step(step, chain);
}

static void take_skipped(const struct call_step *step)
{
    int64_t operation = FIELD_OR(OPERATION, -1), count = FIELD_OR(COUNT, 0);

    carry_mpi_pause(step->mpi);
    if (operation < 0)
        step->mpi->has_lost_count = true;
    else if (operation >= MPI_OP_SEND && operation <= MPI_OP_SENDRECV)
        mpi_take_message(step, (unsigned)operation);
    else if (operation >= MPI_OP_CANCEL && operation <= MPI_OP_CANCELLED)
        mpi_end_request(step, (unsigned)operation);
    else if (count > 0 && operation < MPI_OP_LIMIT)
        mpi_count_collectives(step, (unsigned)operation, (uint64_t)count);
}

static __attribute__((noinline)) void take_rare(const struct call_step *step, unsigned operation)
{
    struct carry_mpi *mpi = step->mpi;

    switch (operation) {
    case MPI_OP_INIT:
    case MPI_OP_FINALIZE:
        keep_only(step, operation == MPI_OP_INIT ? &mpi->init : &mpi->finalize, true);
        break;
    case MPI_OP_PCONTROL:
        keep_only(step, &mpi->pause, !FIELD_OR(LEVEL, 1));
        if (mpi->pause)
            carry_mpi_pause(mpi);
        break;
    case MPI_OP_SKIPPED:
        take_skipped(step);
        break;
    case MPI_OP_COUNT:
        mpi_take_count(step);
        break;
    case MPI_OP_PERSISTENT_INIT:
        mpi_take_persistent(step);
        break;
    case MPI_OP_START: /* has failed, and some may have started */
        mpi->has_lost_count = true;
        break;
    default:
        break;
    }
}

void carry_mpi_take(struct carry_mpi **own, struct store *store, const struct carry_event *event,
                    const struct carry_event *begin)
{
    if (unlikely(!*own) && !(*own = start(store, begin ? begin : event))) {
        store->lost++;
        return;
    }
    struct carry_mpi *mpi = *own;
    const struct call_step step = {mpi,
                                   event,
                                   begin,
                                   find_layout(mpi, event, false),
                                   begin ? find_layout(mpi, begin, true) : &no_layout,
                                   begin ? begin->words : event->words};
    unsigned operation = step.layout->operation;

    if (unlikely(step.layout->kind == LITL_KIND_END && !begin))
        mpi->has_lost_count = true;
    else if (operation >= MPI_OP_CANCEL && operation <= MPI_OP_CANCELLED)
        mpi_end_request(&step, operation);
    else if (unlikely(step.layout->kind == LITL_KIND_BEGIN))
        mpi_begin_receiving(&step);
    else if (operation >= MPI_OP_SEND && operation <= MPI_OP_PARTITIONED_RECEIVE)
        mpi_take_message(&step, operation);
    else if (operation >= MPI_OP_BARRIER)
        mpi_take_object_call(&step, operation);
    else
        take_rare(&step, operation);
    if (unlikely(!mpi->until_sweep))
        mpi_sweep(mpi);
}

void carry_mpi_pause(struct carry_mpi *mpi)
{
    mpi->was_paused = true;
}

void carry_mpi_prepare(struct carry_mpi *mpi, struct store *store)
{
    (void)store;
    mpi_sweep(mpi);
    mpi_tidy(mpi);
    mpi_store_counts(mpi);
}
