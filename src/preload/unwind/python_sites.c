/* A trie of pieces, and a cache in front of it. */
#include "config.h"

#include "preload/unwind/python_sites.h"

#include "preload/unwind/python_code.h"

#define FIRST_ROOM 256

/* A ring's new epoch starts the trie over if it has more. Sites' ids are too few to do so always.
 */
#define MOST_LASTING_PIECES (1 << 17)

/* In place of an instruction, for the last piece of a code object's name. */
#define WHOLE_FUNCTION UINTPTR_MAX

#define OWN_NAME "(Python interpreter)"

static size_t size_for(size_t room)
{
    return room * (sizeof(struct python_piece) + 2 * sizeof(uint32_t));
}

static uint32_t *find_slot(const struct python_sites *sites, const struct python_piece *wanted)
{
    for (size_t at = intern_hash((wanted->word ^ wanted->word >> 29) * 31 + wanted->before);;
         at++) {
        uint32_t *slot = &sites->slots[at & (2 * sites->room - 1)];
        const struct python_piece *piece = &sites->pieces[*slot];

        /* What follows a piece is either always a line or never one. */
        if (!*slot || (piece->word == wanted->word && piece->before == wanted->before))
            return slot;
    }
}

/* In a guard, so that no handler can leave the tables half moved by longjmp. */
static bool grow(struct python_sites *sites)
{
    size_t room = MAX(2 * sites->room, FIRST_ROOM);
    struct guard guard;

    if (!recorder.guard_enter(&guard))
        return false;
    struct python_piece *pieces =
        runtime_resize_pages(sites->pieces, size_for(sites->room), size_for(room));
    if (pieces) {
        sites->pieces = pieces;
        sites->slots = memset(pieces + room, 0, 2 * room * sizeof *sites->slots);
        sites->room = room;
        for (uint32_t number = 1; number <= sites->count; number++)
            *find_slot(sites, &pieces[number]) = number;
    }
    recorder.guard_leave(&guard);
    if (!pieces)
        intern_warn_of_no_memory();
    return pieces;
}

void python_sites_reset(struct python_sites *sites)
{
    if (!sites->count)
        return;
    memset(sites->known, 0, sizeof sites->known);
    memset(sites->slots, 0, 2 * sites->room * sizeof *sites->slots);
    atomic_signal_fence(memory_order_seq_cst);
    sites->count = 0;
}

void python_sites_forget(struct python_sites *sites)
{
    if (sites->count > MOST_LASTING_PIECES)
        python_sites_reset(sites);
    for (size_t number = 1; number <= sites->count; number++)
        intern_forget_site(&sites->pieces[number].site);
}

/* Gives the piece's number, or 0. The trace gets it when a frame first needs it. */
static uint32_t add_piece(struct python_sites *sites, struct intern *intern,
                          struct python_piece piece)
{
    if (sites->count + 1 >= sites->room && !grow(sites))
        return 0;
    uint32_t *slot = find_slot(sites, &piece);

    if (*slot || !(piece.site.id = intern_take_site_id(intern)))
        return *slot;
    intern_forget_site(&piece.site);
    sites->pieces[sites->count + 1] = piece;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t number = (uint32_t)++sites->count;
    atomic_signal_fence(memory_order_seq_cst);
    return *slot = number;
}

struct spelling {
    struct python_sites *sites;
    struct intern *intern;
    struct python_piece next;
    unsigned filled;
    bool has_failed;
};

/* A zero ends a text, and with it the piece. */
static void spell_byte(struct spelling *spelling, uint8_t byte)
{
    spelling->next.word |= (uint64_t)byte << 8 * spelling->filled++;
    if (byte && spelling->filled < 8)
        return;
    uint32_t number = add_piece(spelling->sites, spelling->intern, spelling->next);

    spelling->next = (struct python_piece){.before = number};
    spelling->filled = 0;
    spelling->has_failed |= !number;
}

static void spell_string(struct spelling *spelling, const struct python_reader *reader,
                         uintptr_t string)
{
    struct python_items text;
    size_t size = 0;

    if ((spelling->has_failed |= !python_open_text(&text, reader, string)))
        return;
    for (uint32_t bytes; size + 4 < SITE_TEXT_MAX && (bytes = python_next_character(&text));)
        for (; bytes; bytes >>= 8, size++)
            spell_byte(spelling, (uint8_t)bytes);
    spell_byte(spelling, 0);
}

static uint32_t add_line(struct python_sites *sites, struct intern *intern, uint32_t function,
                         uint32_t line)
{
    return function
               ? add_piece(sites, intern,
                           (struct python_piece){.word = line, .before = function, .is_line = true})
               : 0;
}

ALWAYS_INLINE struct python_known *known_at(struct python_sites *sites, uintptr_t code,
                                            uintptr_t instruction)
{
    return &sites->known[intern_hash(code * 7 + instruction) % COUNT_OF(sites->known)];
}

ALWAYS_INLINE bool is_known(const struct python_known *known, const struct python_reader *reader,
                            uintptr_t code, uintptr_t instruction)
{
    return known->code == code && known->instruction == instruction &&
           known->deaths == python_deaths_near(code) && known->is_doubtful <= reader->is_careful;
}

static uint32_t remember(struct python_sites *sites, const struct python_reader *reader,
                         uintptr_t code, uintptr_t instruction, uint32_t piece)
{
    struct python_known *known = known_at(sites, code, instruction);

    known->code = 0;
    atomic_signal_fence(memory_order_seq_cst);
    *known =
        (struct python_known){0, instruction, python_deaths_near(code), piece, reader->is_careful};
    atomic_signal_fence(memory_order_seq_cst);
    known->code = code;
    return piece;
}

static uint32_t find_function(struct python_sites *sites, struct intern *intern,
                              const struct python_reader *reader, uintptr_t object,
                              const struct python_code *code)
{
    const struct python_known *known = known_at(sites, object, WHOLE_FUNCTION);
    struct spelling spelling = {sites, intern, .has_failed = false};

    if (is_known(known, reader, object, WHOLE_FUNCTION))
        return known->piece;
    spell_string(&spelling, reader, code->file);
    spell_string(&spelling, reader, code->name);
    return spelling.has_failed
               ? 0
               : remember(sites, reader, object, WHOLE_FUNCTION, spelling.next.before);
}

static __attribute__((noinline)) uint32_t learn(struct python_sites *sites, struct intern *intern,
                                                const struct python_reader *reader,
                                                const struct python_frame *frame)
{
    struct python_code code;
    uint32_t piece = 0;

    python_count_deaths(reader->python);
    if (python_read_code(reader, frame, &code) &&
        !(piece = add_line(sites, intern, find_function(sites, intern, reader, frame->code, &code),
                           code.line)))
        return 0;
    return remember(sites, reader, frame->code, frame->instruction, piece);
}

/* From the first that is missing, so that the trace has all those before any piece that it has. */
static __attribute__((noinline)) bool define(struct python_sites *sites,
                                             const struct intern *intern, struct python_piece *last)
{
    while (last->site.is_forgotten) {
        struct python_piece *piece = last;

        while (piece->before && sites->pieces[piece->before].site.is_forgotten)
            piece = &sites->pieces[piece->before];
        uint32_t link = (piece->is_line ? SITE_IS_LINE : SITE_IS_TEXT) |
                        (piece->before ? sites->pieces[piece->before].site.id : 0);
        if (!recorder.put_stack_record(intern->lane, RECORD_SITE, piece->site.id, link,
                                       piece->word))
            return false;
        piece->site.is_forgotten = false;
    }
    return true;
}

ALWAYS_INLINE struct site *defined_site(struct python_sites *sites, const struct intern *intern,
                                        uint32_t number)
{
    struct python_piece *piece = number ? &sites->pieces[number] : NULL;

    return piece && (likely(!piece->site.is_forgotten) || define(sites, intern, piece))
               ? &piece->site
               : NULL;
}

struct site *python_site(struct python_sites *sites, struct intern *intern,
                         const struct python_reader *reader, const struct python_frame *frame)
{
    const struct python_known *known = known_at(sites, frame->code, frame->instruction);

    return defined_site(sites, intern,
                        likely(is_known(known, reader, frame->code, frame->instruction))
                            ? known->piece
                            : learn(sites, intern, reader, frame));
}

struct site *python_own_site(struct python_sites *sites, struct intern *intern)
{
    struct spelling spelling = {sites, intern, .has_failed = false};

    spell_byte(&spelling, 0);
    for (size_t i = 0; i < sizeof OWN_NAME; i++)
        spell_byte(&spelling, (uint8_t)OWN_NAME[i]);
    return defined_site(sites, intern,
                        spelling.has_failed ? 0 : add_line(sites, intern, spelling.next.before, 0));
}
