/* Takes every event of a trace from litl_reader.h, and prints how many there are and the times of
 * the first and the last. Usage: read_all FILE */
#include <inttypes.h>
#include <litl_reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_event_t *event;
    int64_t count = 0, first = 0, last = 0;
    int status;

    if (argc != 2 || !reader || litl_reader_add(reader, argv[1]))
        return 1;
    while ((status = litl_reader_next(reader, &event)) == 1) {
        last = event->time;
        first = count++ ? first : last;
    }
    litl_reader_free(reader);
    printf("%" PRId64 " %" PRId64 " %" PRId64 "\n", count, first, last);
    return status != 0;
}
