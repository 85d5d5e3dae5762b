/* The types and constants of the LiTL 0.1 interface. Compiled programs rely on these layouts. */
#ifndef LITL_TYPES_H_
#define LITL_TYPES_H_

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#include "litl_config.h"
#include "litl_probe.h"

#define LITL_PACKED_ __attribute__((packed))

#define PRTIu32 "u"
#define PRTIx32 "x"
#if HAVE_32BIT
typedef uint32_t litl_param_t;
#define PRTIu64 "u"
#define PRTIx64 "x"
#else
typedef uint64_t litl_param_t;
#define PRTIu64 "lu"
#define PRTIx64 "lx"
#endif

typedef litl_param_t litl_tid_t, litl_time_t, litl_trace_size_t, litl_offset_t;
typedef uint32_t litl_code_t, litl_size_t;
typedef uint16_t litl_med_size_t;
typedef uint8_t litl_data_t, *litl_buffer_t;

#define CUR_TID pthread_self()
#define NBTHREADS 32
#define LITL_OFFSET_CODE 13 /* reserved in LiTL's files only */
#define LITL_MAX_PARAMS 10
#define LITL_MAX_DATA (sizeof(litl_param_t) * LITL_MAX_PARAMS) /* events may hold more */
#define __litl_offset_of(type, member) offsetof(type, member)
#define LITL_BASE_SIZE offsetof(litl_t, parameters)

typedef enum LITL_PACKED_ litl_type {
    LITL_TYPE_REGULAR = 0,
    LITL_TYPE_RAW = 1,
    LITL_TYPE_PACKED = 2,
    LITL_TYPE_OFFSET = 3
} litl_type_t;

struct LITL_PACKED_ litl_regular_ {
    litl_data_t nb_params;
    litl_param_t param[LITL_MAX_PARAMS];
};

struct LITL_PACKED_ litl_raw_ {
    litl_size_t size;
    litl_data_t data[LITL_MAX_DATA];
};

struct LITL_PACKED_ litl_packed_ {
    litl_size_t size;
    litl_data_t param[LITL_MAX_DATA];
};

struct LITL_PACKED_ litl_link_ {
    litl_data_t nb_params;
    litl_param_t offset;
};

/* One event. It is only as long as its parameters, and `type` says which member holds them. */
typedef struct LITL_PACKED_ {
    litl_time_t time; /* may be counter ticks in an event that a probe returned */
    litl_code_t code;
    litl_type_t type;
    union {
        struct litl_regular_ regular;
        struct litl_raw_ raw;
        struct litl_packed_ packed;
        struct litl_link_ offset;
    } parameters;
} litl_t;

LITL_LAYOUT_BEGIN_

/* A trace being recorded. Programs may read the named fields, which lie where LiTL 0.1.9 has them,
 * and change them only through the calls. */
typedef struct litl_write_trace {
    struct litl_gate_ litl_gate_;
    char *filename;               /* where the events go; null until it has a name or an event */
    litl_offset_t general_offset; /* the bytes in the file so far */
    void *litl_unused_1_[2];
    litl_size_t litl_unused_2_[2];
    litl_med_size_t litl_unused_3_;
    litl_data_t is_header_flushed;                          /* the file exists */
    litl_med_size_t nb_threads __attribute__((aligned(2))); /* that have recorded, up to 65535 */
    litl_med_size_t litl_unused_4_;
    litl_param_t litl_unused_5_ LITL_ON_WORD_;
    void *litl_unused_6_;
    litl_size_t litl_unused_7_;
    litl_size_t buffer_size;    /* for each thread */
    litl_data_t is_buffer_full; /* with flushing off, a thread has dropped events */
    pthread_once_t litl_unused_8_ __attribute__((aligned(4)));
    pthread_key_t litl_unused_9_;
    pthread_mutex_t litl_unused_10_[2] LITL_ON_WORD_;
    litl_data_t is_litl_initialized; /* until it is finalized */
    volatile litl_data_t is_recording_paused;
    litl_data_t allow_buffer_flush, allow_thread_safety, allow_tid_recording;
} litl_write_trace_t;

/* In the reader's structs, 16-bit counts stop at 65535; the reading calls still visit all. */
typedef struct LITL_PACKED_ {
    litl_data_t litl_ver[8], sysinfo[128];
    litl_med_size_t nb_processes;
} litl_general_header_t;

typedef struct LITL_PACKED_ {
    litl_data_t process_name[256];
    litl_med_size_t nb_threads, header_nb_threads;
    litl_size_t buffer_size;
    litl_trace_size_t trace_size;
    litl_offset_t offset;
} litl_process_header_t;

typedef struct {
    litl_tid_t tid;
    litl_offset_t offset;
} litl_thread_pair_t;

typedef struct {
    litl_tid_t tid;
    litl_t *event;
} litl_read_event_t;

typedef struct {
    litl_thread_pair_t *thread_pair;
    litl_buffer_t buffer_ptr, buffer; /* private */
    litl_offset_t offset, tracker;    /* private */
    litl_read_event_t cur_event;
} litl_read_thread_t;

typedef struct {
    litl_process_header_t *header;
    litl_buffer_t header_buffer_ptr, header_buffer; /* private */
    litl_med_size_t nb_threads;
    litl_read_thread_t **threads LITL_ON_WORD_;
    int cur_index; /* the thread of the event last returned, or -1 */
    int is_initialized;
} litl_read_process_t;

typedef struct {
    int f_handle; /* private */
    litl_general_header_t *header LITL_ON_WORD_;
    litl_buffer_t header_buffer_ptr, header_buffer; /* private */
    litl_med_size_t nb_processes;
    litl_read_process_t **processes LITL_ON_WORD_;
} litl_read_trace_t;

LITL_LAYOUT_END_

/* No call takes or returns these; only their names remain. */
typedef struct litl_write_buffer litl_write_buffer_t;
typedef struct litl_trace_triples litl_trace_triples_t;
typedef struct litl_trace_merge litl_trace_merge_t;
typedef struct litl_trace_split litl_trace_split_t;

#endif
