/* Another OMPT tool. It keeps its own values in the runtime's data, and prints what it has seen. */
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_int regions, members, threads;

static void begin_region(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region)
{
    (void)task, (void)frame;
    regions += !region->value;
    region->value = 42;
}

static void begin_member(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task)
{
    (void)task;
    members += endpoint == ompt_scope_begin && region->value == 42;
}

static void begin_thread(void)
{
    threads++;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    (void)device;
    data->value++;
    set(ompt_callback_parallel_begin, (ompt_callback_t)begin_region);
    set(ompt_callback_implicit_task, (ompt_callback_t)begin_member);
    set(ompt_callback_thread_begin, begin_thread);
    return !getenv("DECLINE");
}

static void finalize(ompt_data_t *data)
{
    printf("tool: %d %d %d %d\n", regions, members, threads, (int)data->value);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *name)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {6}};

    (void)version, (void)name;
    return &tool;
}
