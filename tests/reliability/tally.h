/* The reading side of a test: counts each writer's events, and compares them with the ledger. */
#ifndef RELIABILITY_TALLY_H
#define RELIABILITY_TALLY_H

#include "reliability/harness.h"

#include "litl_reader.h"

extern struct tally {
    int status; /* 0, or the reader's negative errno value */
    bool was_refused;
    uint64_t total, lost;
    uint64_t unknown;     /* events of the total whose definition is lost */
    uint64_t unconfirmed; /* events with that flag */
    uint64_t unfinished;  /* those of them whose values are not right; they are not in the total */
    size_t processes, threads;
    litl_ending_t ending; /* of the last process, as is the next */
    char backing[16], clock[16];
    char notes[4096], damage[4096];
    struct {
        uint64_t count, next;
    } writers[MAX_WRITERS];
} tally;

/* If set, hears of each event that is counted. */
extern void (*tally_listener)(uint64_t writer, uint64_t sequence, const litl_event_t *event);

/* Reads the files that match a pattern. Fails the test on an event that was never written, that
 * comes twice or out of order, or whose time goes back. */
void tally_read(const char *pattern);

/* Each reads, and requires a status of 0. */

/* Each writer's events are there from its first on, without gaps. */
void expect_prefixes(const char *pattern);

/* That, and they include every event whose probe returned; none is reported lost. */
void expect_all_events(const char *pattern);

/* That, from a finished trace with no notes, no side file left, and no warning from the child. */
void expect_clean_trace(const char *pattern);

/* Events read and events reported lost add up to the probes that returned. */
void expect_losses_counted(const char *pattern);

/* The latest reading named a damaged range that holds this byte. */
void expect_damage_at(uint64_t place);

uint64_t ledger_total(void);

#endif
