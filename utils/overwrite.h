/* Keeps a forgotten output name from costing a trace: the shell makes `-o run.r*.litl` name the
 * first rank's. Each call decides whether the command's output keeps the file that it replaces. */
#ifndef UTILS_OVERWRITE_H
#define UTILS_OVERWRITE_H

/* For output that is no trace: keeps any trace. */
void overwrite_check(const char *output);

/* The same, but not a file in LiTL's format. */
void overwrite_check_own_format(const char *output);

/* For an archive: keeps a recording, but not the result of an earlier merge. */
void overwrite_check_recording(const char *output);

#endif
