/* What the launcher of a parallel job tells each process. Safe in signal handlers. */
#ifndef BASE_RANK_H
#define BASE_RANK_H

#include <stdbool.h>
#include <stdint.h>

#define RANKS_VARIABLE "LITL_RANKS"

/* Both give -1 if there is no launcher. */
int64_t rank_of_process(void);
int64_t rank_world_size(void);

/* MPI has the last word, if it knows of other ranks: a program that it starts alone may still be
 * one task of many. */
void rank_take_from_mpi(uint32_t rank, uint32_t world_size);

/* Writes what tells this launch from others, as words of the form launcher=, id=, batch= and
 * array=. A process that is no rank has at most the last. */
#define RANK_JOB_SIZE 192
void rank_describe_job(char text[RANK_JOB_SIZE]);

/* Whether this is one of a job's ranks, and not the script that starts them. */
bool rank_is_launched(void);

/* Whether a list such as 0,8-15 has this process. Every list has a process that is no rank. Gives
 * false, and leaves `*has` alone, if the list is not valid. */
bool rank_look_up(const char *list, bool *has);

#endif
