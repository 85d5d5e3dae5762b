/* Reads litl_print's text, fails unless its times are in order, and prints how many events it has.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The seconds are aligned to the right, so they compare as text. */
#define TIME_WIDTH 14

int main(void)
{
    static char text[1 << 16];
    char previous[TIME_WIDTH] = {0};
    long long events = -1;
    size_t kept = 0;

    for (ssize_t size; (size = read(STDIN_FILENO, text + kept, sizeof text - kept)) > 0;) {
        char *line = text, *end = text + kept + size;

        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            if (!++events)
                continue; /* the heading */
            if (stop - line < TIME_WIDTH || memcmp(line, previous, TIME_WIDTH) < 0) {
                fprintf(stderr, "timeline: event %lld is out of order\n", events);
                return 1;
            }
            memcpy(previous, line, TIME_WIDTH);
        }
        kept = (size_t)(end - line);
        memmove(text, line, kept);
    }
    printf("%lld\n", events);
    return kept != 0;
}
