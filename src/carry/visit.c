/* Tells what the carried events name. */
#include "carry/state.h"

struct stack_visit {
    const struct carry *carry;
    void (*visit)(void *context, uint32_t stack);
    void *context;
};

uint32_t carry_stack_of(const struct carry *carry, const struct carry_event *event)
{
    struct carry_definition definition;
    size_t index = HEAP_STACK + (event->type == RECORD_REALLOC);

    if (is_named_type(event->type) && event->word_count &&
        code_describe(&carry->options, event->code, &definition))
        index = definition.field_count;
    else if (!is_heap_type(event->type))
        return STACK_NONE;
    return index < event->word_count ? (uint32_t)event->words[index] : STACK_NONE;
}

static void visit_stack(const struct stack_visit *visit, uint32_t stack)
{
    if (stack > STACK_CUT)
        visit->visit(visit->context, stack);
}

static void visit_stack_of(void *context, const struct carry_event *event)
{
    const struct stack_visit *visit = context;

    visit_stack(visit, carry_stack_of(visit->carry, event));
}

void carry_visit_stacks(struct carry *carry, void (*visit)(void *context, uint32_t stack),
                        void *context)
{
    struct stack_visit stacks = {carry, visit, context};

    carry_visit_stored(carry, visit_stack_of, &stacks);
    for (const struct heap *heap = carry->heaps.first; heap; heap = heap->next) {
        TABLE_FOR_EACH (number, &heap->table)
            visit_stack(&stacks, table_slot(&heap->table, number)->stack);
        HEAP_FOR_EACH_RANGE (range, heap)
            visit_stack(&stacks, range->block.stack);
    }
}

void carry_visit_threads(struct carry *carry,
                         void (*visit)(void *context, struct carry_thread *thread), void *context)
{
    MAP_FOR_EACH (struct thread_state, thread, &carry->threads)
        visit(context, &thread->public);
}
