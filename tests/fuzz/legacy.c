/* The fuzz target for LiTL's format. An input is a file; merging it reaches the wrapped form. */
#include "fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_prepare();
    exercise_put_file("trace", data, size);
    exercise("trace");
    return 0;
}
