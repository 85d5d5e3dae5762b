/* Prints what compiled programs take from the 0.1 headers: sizes, offsets and enumerators. */
#include <stddef.h>

#include <litl_tools.h>

#define SHOW(value) printf("%s %zu\n", #value, (size_t)(value))
#define TYPE(type) SHOW(sizeof(type))
#define MEMBER(type, member)                                          \
    printf("%s %s %zu %zu\n", #type, #member, offsetof(type, member), \
           sizeof(__typeof__(((type *)0)->member)))

static void show_structs(void)
{
    TYPE(litl_t);
    MEMBER(litl_t, time);
    MEMBER(litl_t, code);
    MEMBER(litl_t, type);
    MEMBER(litl_t, parameters.regular.nb_params);
    MEMBER(litl_t, parameters.regular.param);
    MEMBER(litl_t, parameters.raw.size);
    MEMBER(litl_t, parameters.raw.data);
    MEMBER(litl_t, parameters.packed.size);
    MEMBER(litl_t, parameters.packed.param);
    MEMBER(litl_t, parameters.offset.nb_params);
    MEMBER(litl_t, parameters.offset.offset);
    TYPE(litl_write_trace_t);
    MEMBER(litl_write_trace_t, filename);
    MEMBER(litl_write_trace_t, general_offset);
    MEMBER(litl_write_trace_t, is_header_flushed);
    MEMBER(litl_write_trace_t, nb_threads);
    MEMBER(litl_write_trace_t, buffer_size);
    MEMBER(litl_write_trace_t, is_buffer_full);
    MEMBER(litl_write_trace_t, is_litl_initialized);
    MEMBER(litl_write_trace_t, is_recording_paused);
    MEMBER(litl_write_trace_t, allow_buffer_flush);
    MEMBER(litl_write_trace_t, allow_thread_safety);
    MEMBER(litl_write_trace_t, allow_tid_recording);
    TYPE(litl_general_header_t);
    MEMBER(litl_general_header_t, litl_ver);
    MEMBER(litl_general_header_t, sysinfo);
    MEMBER(litl_general_header_t, nb_processes);
    TYPE(litl_process_header_t);
    MEMBER(litl_process_header_t, process_name);
    MEMBER(litl_process_header_t, nb_threads);
    MEMBER(litl_process_header_t, header_nb_threads);
    MEMBER(litl_process_header_t, buffer_size);
    MEMBER(litl_process_header_t, trace_size);
    MEMBER(litl_process_header_t, offset);
    TYPE(litl_thread_pair_t);
    MEMBER(litl_thread_pair_t, tid);
    MEMBER(litl_thread_pair_t, offset);
    TYPE(litl_read_event_t);
    MEMBER(litl_read_event_t, tid);
    MEMBER(litl_read_event_t, event);
    TYPE(litl_read_thread_t);
    MEMBER(litl_read_thread_t, thread_pair);
    MEMBER(litl_read_thread_t, buffer_ptr);
    MEMBER(litl_read_thread_t, buffer);
    MEMBER(litl_read_thread_t, offset);
    MEMBER(litl_read_thread_t, tracker);
    MEMBER(litl_read_thread_t, cur_event);
    TYPE(litl_read_process_t);
    MEMBER(litl_read_process_t, header);
    MEMBER(litl_read_process_t, header_buffer_ptr);
    MEMBER(litl_read_process_t, header_buffer);
    MEMBER(litl_read_process_t, nb_threads);
    MEMBER(litl_read_process_t, threads);
    MEMBER(litl_read_process_t, cur_index);
    MEMBER(litl_read_process_t, is_initialized);
    TYPE(litl_read_trace_t);
    MEMBER(litl_read_trace_t, f_handle);
    MEMBER(litl_read_trace_t, header);
    MEMBER(litl_read_trace_t, header_buffer_ptr);
    MEMBER(litl_read_trace_t, header_buffer);
    MEMBER(litl_read_trace_t, nb_processes);
    MEMBER(litl_read_trace_t, processes);
}

int main(void)
{
    show_structs();
    TYPE(litl_tid_t);
    TYPE(litl_time_t);
    TYPE(litl_trace_size_t);
    TYPE(litl_param_t);
    TYPE(litl_offset_t);
    TYPE(litl_code_t);
    TYPE(litl_size_t);
    TYPE(litl_med_size_t);
    TYPE(litl_data_t);
    TYPE(litl_buffer_t);
    TYPE(litl_type_t);
    SHOW(LITL_TYPE_REGULAR);
    SHOW(LITL_TYPE_RAW);
    SHOW(LITL_TYPE_PACKED);
    SHOW(LITL_TYPE_OFFSET);
    for (int size = 0; size <= LITL_MAX_PARAMS; size++) {
        SHOW(__litl_get_reg_event_size((litl_data_t)size));
        SHOW(__litl_get_event_size(LITL_TYPE_REGULAR, size));
        SHOW(__litl_get_event_size(LITL_TYPE_RAW, size));
        SHOW(__litl_get_event_size(LITL_TYPE_PACKED, size));
    }
    return 0;
}
