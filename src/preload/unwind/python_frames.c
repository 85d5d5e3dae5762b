/* Finds the thread's state, and follows the chain of frames from there. */
#include "config.h"

#include "preload/unwind/python_frames.h"

#include <pthread.h>

#include "preload/runtime/libc.h"

#define MOST_TLS_WORDS 64
#define MOST_WAITS 1000 /* of a millisecond */

/* How far past the last frame that is wanted its call of the loop is sought. */
#define MOST_UNLISTED 4096

static struct python_reader *_Atomic readers;

void python_reader_add(struct python_reader *reader)
{
    reader->next = readers;
    while (!atomic_compare_exchange_weak(&readers, &reader->next, reader))
        continue;
}

/* The store is sequentially consistent: either this sees the end coming, or the end waits for it.
 */
void python_reader_enter(struct python_reader *reader, uintptr_t trace_key, bool may_be_torn)
{
    const struct python *python = reader->python;

    if (!(reader->is_careful = may_be_torn || python->has_stale_frames)) {
        if (HAS_THREADS)
            reader->reading = trace_key;
        reader->is_careful = python->is_finalizing();
    }
    if (unlikely(reader->is_careful)) {
        python_reader_leave(reader);
        checked_read_restart(reader->checked);
    }
}

void python_before_unmap(uintptr_t trace_key, const struct python_reader *own)
{
    int saved = errno;

    for (struct python_reader *reader = readers; reader && trace_key; reader = reader->next) {
        for (int waits = 0; reader != own && reader->reading == trace_key &&
                            modules_find(reader->python->loop.start) == reader->python->module &&
                            reader->python->is_finalizing();
             waits++) {
            syscall(SYS_nanosleep, &(struct timespec){0, 1000000}, NULL);
            /* It has left by longjmp, or it is stopped. */
            if (waits == MOST_WAITS)
                reader->reading = 0;
        }
    }
    errno = saved;
}

/* From glibc's vector of such blocks, since __tls_get_addr may allocate. 0 if there is none. */
static uintptr_t find_tls_block(struct checked_reader *checked, size_t module)
{
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))
    struct {
        uintptr_t value, unused;
    } length, entry;
    uintptr_t vector;

#ifdef __x86_64__
    __asm__("mov %%fs:8, %0" : "=r"(vector));
#else
    vector = *(const uintptr_t *)__builtin_thread_pointer();
#endif
    if (checked_read(checked, vector - sizeof length, &length, sizeof length) &&
        module <= length.value &&
        checked_read(checked, vector + module * sizeof entry, &entry, sizeof entry) &&
        entry.value != UINTPTR_MAX)
        return entry.value;
#else
    (void)checked, (void)module;
#endif
    return 0;
}

ALWAYS_INLINE bool is_own_thread(const struct python_reader *reader, uintptr_t thread)
{
    return thread && python_word(reader, thread + reader->python->layout->thread.id) ==
                         (uintptr_t)pthread_self();
}

/* The variable is not exported, but it is one of a few, and what it points at names the thread. */
static __attribute__((noinline)) uintptr_t search_tls(struct python_reader *reader)
{
    const struct python_reader careful = {reader->python, reader->checked, .is_careful = true};
    size_t count = MIN(reader->python->tls_size / sizeof(uintptr_t), MOST_TLS_WORDS);

    checked_read_restart(reader->checked);
    const uintptr_t *slots = (void *)find_tls_block(reader->checked, reader->python->tls_module);
    for (size_t i = 0; slots && i < count; i++) {
        uintptr_t thread = python_word(&careful, (uintptr_t)&slots[i]);

        if (is_own_thread(&careful, thread)) {
            reader->thread_slot = &slots[i];
            return reader->thread = thread;
        }
    }
    return 0;
}

ALWAYS_INLINE uintptr_t find_thread(struct python_reader *reader)
{
    if (reader->python->get_thread)
        return reader->python->get_thread();
    return likely(reader->thread_slot && *reader->thread_slot == reader->thread)
               ? reader->thread
               : search_tls(reader);
}

/* In 3.10 and 3.11, the records of the loop's calls form a chain of their own. Its last is no call.
 */
struct loop_call {
    uintptr_t record, outer, outer_frame;
};

ALWAYS_INLINE struct loop_call loop_call_at(const struct python_reader *reader, uintptr_t record)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t outer = record ? python_word(reader, record + layout->call.previous) : 0;

    return (struct loop_call){
        outer ? record : 0, outer,
        outer && layout->minor == 11 ? python_word(reader, outer + layout->call.frame) : 0};
}

/* `release` is a constant: 10 for that or 9, 11, or 12 for any later one. */
ALWAYS_INLINE size_t follow(const struct python_reader *reader, uintptr_t at, uintptr_t record,
                            struct python_frame *frames, size_t room, unsigned release)
{
    const __typeof__(reader->python->layout->frame) where = reader->python->layout->frame;
    const bool is_careful = reader->is_careful;
    struct loop_call call = loop_call_at(reader, release < 12 ? record : 0);
    size_t count = 0, anchored = 0;
    uint8_t copy[PYTHON_FRAME_SIZE];

    for (size_t steps = 2 * room + MOST_UNLISTED; at && anchored < room && steps; steps--) {
        const uint8_t *frame = unlikely(is_careful) ? copy : (const uint8_t *)at;

        if (unlikely(is_careful) && !checked_read(reader->checked, at, copy, where.size))
            return 0;
        if (release == 11 && at == call.outer_frame) {
            call = loop_call_at(reader, call.outer);
            continue;
        }
        if (release == 12 && frame[where.owner] >= PYTHON_OWNED_BY_LOOP) {
            while (anchored < count)
                frames[anchored++].anchor = at;
        } else if (count < room) {
            /* From 3.14, the lowest bits are marks. */
            frames[count++] = (struct python_frame){
                (uintptr_t)load_host64(frame + where.code) & ~(uintptr_t)3,
                release == 10 ? load_host32(frame + where.instruction)
                              : (uintptr_t)load_host64(frame + where.instruction),
                call.record, release == 12 && where.copy ? load_host32(frame + where.copy) : 0};
            anchored += release < 12;
        }
        if (release == 10)
            call = loop_call_at(reader, call.outer);
        at = (uintptr_t)load_host64(frame + where.previous);
    }
    return count;
}

/* Gives 0 if the thread has none. Sets `record` to that of the innermost call of the loop. */
ALWAYS_INLINE uintptr_t first_frame(struct python_reader *reader, uintptr_t *record)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t thread = find_thread(reader);

    if (!is_own_thread(reader, thread))
        return 0;
    *record = layout->thread.call ? python_word(reader, thread + layout->thread.call) : 0;
    uintptr_t first = layout->thread.frame ? python_word(reader, thread + layout->thread.frame) : 0;

    /* The state itself goes back to malloc, which waits for nobody. */
    atomic_thread_fence(memory_order_acquire);
    if (HAS_THREADS && !reader->is_careful && reader->python->is_finalizing())
        return 0;
    return layout->thread.frame || !*record ? first
                                            : python_word(reader, *record + layout->call.frame);
}

size_t python_list_frames(struct python_reader *reader, struct python_frame *frames, size_t room)
{
    unsigned minor = reader->python->layout->minor;
    uintptr_t record = 0, first = first_frame(reader, &record);

    return minor <= 10   ? follow(reader, first, record, frames, room, 10)
           : minor == 11 ? follow(reader, first, record, frames, room, 11)
                         : follow(reader, first, record, frames, room, 12);
}

/* `release` is as for follow, or 14 where threads have copies of bytecode. */
ALWAYS_INLINE uint64_t hash_chain(const struct python_layout *layout, const uint8_t *frame,
                                  uint64_t hash, size_t most, unsigned release)
{
    const __typeof__(layout->frame) where = layout->frame;

    for (; frame; frame = (const uint8_t *)(uintptr_t)load_host64(frame + where.previous)) {
        /* An instruction's address tells its code object too. */
        uint64_t word = release == 10 ? python_mix(load_host64(frame + where.code), 0) +
                                            load_host32(frame + where.instruction)
                                      : load_host64(frame + where.instruction);

        if (release == 11)
            word += frame[where.owner];
        /* But a thread's copy of the bytecode may go while its code object lives. */
        if (release == 14)
            word += python_mix(load_host64(frame + where.code), 0);
        if (release >= 12 && frame[where.owner] >= PYTHON_OWNED_BY_LOOP)
            word = 1;
        if (unlikely(!most--))
            return 0;
        hash = python_mix(hash, word);
    }
    return hash;
}

uint64_t python_hash_frames(struct python_reader *reader, uint64_t hash, size_t most)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t record;
    const uint8_t *first = (const uint8_t *)first_frame(reader, &record);

    return layout->minor <= 10   ? hash_chain(layout, first, hash, most, 10)
           : layout->minor == 11 ? hash_chain(layout, first, hash, most, 11)
           : layout->frame.copy  ? hash_chain(layout, first, hash, most, 14)
                                 : hash_chain(layout, first, hash, most, 12);
}
