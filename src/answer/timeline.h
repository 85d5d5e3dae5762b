/* A whole run in a fixed number of steps: its chart, its marks and its flame graphs. */
#ifndef ANSWER_TIMELINE_H
#define ANSWER_TIMELINE_H

#include "answer/answer.h"

/* Replays the run, goes to the moment, and writes all three. Returns 0 or reports a failure. */
int timeline_write(struct question *question);

#endif
