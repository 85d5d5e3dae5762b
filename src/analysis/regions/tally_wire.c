/* Writes and reads the regions, paths and samples of a tally. */
#include "config.h"

#include "analysis/regions/tally_wire.h"

static void pack_regions(const struct tally *tally, struct wire *wire)
{
    wire_put(wire, tally->regions.count);
    VEC_FOR_EACH (region, &tally->regions) {
        wire_put_text(wire, region->name);
        wire_put(wire, region->tracer);
        wire_put(wire, region->activity);
        wire_put_numbers(wire, &region->totals, sizeof region->totals);
        wire_put(wire, region->unended);
        durations_pack(&region->durations, wire);
    }
}

static bool unpack_regions(struct tally *tally, struct wire *wire)
{
    for (uint64_t left = wire_take(wire); left; left--) {
        const char *name = wire_take_text(wire);
        enum tracer_id tracer = (enum tracer_id)wire_take(wire);
        struct region_tally *region =
            tally_region(tally, name, tracer, (enum activity)wire_take(wire));

        if (!region || !wire_is_whole(wire))
            return false;
        wire_take_numbers(wire, &region->totals, sizeof region->totals);
        region->unended = wire_take(wire);
        if (!durations_unpack(&region->durations, wire))
            return false;
    }
    return true;
}

static void pack_paths(const struct tally *tally, struct wire *wire)
{
    wire_put(wire, tally->all_calls.count);
    VEC_FOR_EACH (call, &tally->all_calls) {
        wire_put(wire, call->region->number);
        wire_put_location(wire, call->site);
    }
    wire_put(wire, tally->paths.count);
    for (size_t i = 1; i < tally->paths.count; i++) {
        const struct path_tally *path = &tally->paths.items[i];

        wire_put(wire, path->call->number);
        wire_put(wire, path->parent);
        wire_put(wire, path->calls);
        wire_put(wire, path->exclusive);
        wire_put(wire, path->allocated);
        wire_put(wire, path->lead_in);
        durations_pack(&path->durations, wire);
    }
}

static bool unpack_paths(struct tally *tally, struct wire *wire, struct calls *calls)
{
    for (uint64_t left = wire_take(wire); left; left--) {
        struct region_call *call = tally_add_call(tally, tally->regions.items[wire_take(wire)]);

        if (!call)
            return false;
        call->site = wire_take_location(wire, calls);
    }
    size_t count = (size_t)wire_take(wire);
    if (!vec_reserve(&tally->paths, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct path_tally *path = &tally->paths.items[tally->paths.count++];

        *path = (struct path_tally){0};
        if (!i)
            continue;
        path->call = tally->all_calls.items[wire_take(wire)];
        path->parent = (uint32_t)wire_take(wire);
        path->calls = wire_take(wire);
        path->exclusive = wire_take(wire);
        path->allocated = wire_take(wire);
        path->lead_in = wire_take(wire);
        if (!durations_unpack(&path->durations, wire))
            return false;
    }
    return true;
}

static void pack_samples(const struct tally *tally, struct wire *wire)
{
    wire_put(wire, tally->cpu.totals.count);
    VEC_FOR_EACH (total, &tally->cpu.totals) {
        wire_put(wire, total.samples);
        wire_put(wire, total.nanoseconds);
    }
    wire_put(wire, tally->frames.count);
    VEC_FOR_EACH (frame, &tally->frames)
        wire_put_location(wire, frame);
}

static bool unpack_samples(struct tally *tally, struct wire *wire, struct calls *calls)
{
    for (uint64_t left = wire_take(wire); left; left--) {
        struct cpu_total total = {.samples = wire_take(wire)};

        total.nanoseconds = wire_take(wire);
        if (!vec_push(&tally->cpu.totals, total))
            return false;
    }
    for (uint64_t left = wire_take(wire); left; left--)
        if (!vec_push(&tally->frames, wire_take_location(wire, calls)))
            return false;
    return true;
}

void tally_pack(const struct tally *tally, struct wire *wire)
{
    wire_put_numbers(wire, &tally->counts, sizeof tally->counts);
    wire_put(wire, tally->outside);
    wire_put(wire, tally->idle);
    wire_put(wire, (uint64_t)tally->first_time);
    wire_put(wire, (uint64_t)tally->last_time);
    pack_regions(tally, wire);
    pack_paths(tally, wire);
    pack_samples(tally, wire);
}

bool tally_unpack(struct tally *tally, struct wire *wire, struct calls *calls)
{
    wire_take_numbers(wire, &tally->counts, sizeof tally->counts);
    tally->outside = wire_take(wire);
    tally->idle = wire_take(wire);
    tally->first_time = (int64_t)wire_take(wire);
    tally->last_time = (int64_t)wire_take(wire);
    return unpack_regions(tally, wire) && unpack_paths(tally, wire, calls) &&
           unpack_samples(tally, wire, calls);
}
