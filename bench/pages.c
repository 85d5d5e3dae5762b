/* A solver's memory: ten arrays that are allocated at once, filled, swept and freed.
 * Usage: pages BYTES SWEEPS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAYS 10

int main(int count, char **words)
{
    uint64_t *arrays[ARRAYS], sum = 0;

    if (count != 3)
        return 2;
    size_t length = strtoull(words[1], NULL, 10) / ARRAYS / sizeof sum;
    for (int i = 0; i < ARRAYS; i++)
        if (!(arrays[i] = malloc(length * sizeof sum)))
            return 1;
    for (int i = 0; i < ARRAYS; i++)
        for (size_t at = 0; at < length; at++)
            arrays[i][at] = at;
    for (long sweeps = strtol(words[2], NULL, 10); sweeps > 0; sweeps--)
        for (int i = 0; i < ARRAYS; i++)
            for (size_t at = 0; at < length; at++)
                sum += arrays[i][at] += sum >> 32;
    for (int i = 0; i < ARRAYS; i++)
        free(arrays[i]);
    printf("%llu\n", (unsigned long long)sum);
    return 0;
}
