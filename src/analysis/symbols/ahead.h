/* The end of the work that symbols_open_ahead starts. */
#ifndef ANALYSIS_SYMBOLS_AHEAD_H
#define ANALYSIS_SYMBOLS_AHEAD_H

struct symbols;

/* Waits for it, if it is at work: libdw is for one thread at a time. */
void symbols_catch_up(struct symbols *symbols);

#endif
