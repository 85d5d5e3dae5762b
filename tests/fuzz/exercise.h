/* What the fuzz targets do with a file: read it, seek in it, print it, merge it and split it. */
#ifndef FUZZ_EXERCISE_H
#define FUZZ_EXERCISE_H

#include <stddef.h>
#include <stdint.h>

/* Each target defines this. It aborts on a finding. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Moves to a folder of its own in TMPDIR, which is empty after every call. */
void exercise_prepare(void);

void exercise_put_file(const char *path, const void *data, size_t size);

/* Aborts if a reader breaks a promise that holds for any input. */
void exercise(const char *path);

#endif
