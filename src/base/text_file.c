/* Reads a text file whole, and cuts it into lines. */
#include "config.h"

#include "base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static size_t size_of(const struct out *text)
{
    return (size_t)(text->at - text->start);
}

static int read_all(struct out *text, int fd)
{
    for (ssize_t size; (size = read(fd, out_room(text, OUT_ROOM_MAX), OUT_ROOM_MAX));) {
        if (size < 0 && errno != EINTR)
            return errno;
        text->at += MAX(size, 0);
        if (text->error || size_of(text) > (size_t)TEXT_FILE_MAX_MIB << 20)
            return text->error ? text->error : EFBIG;
    }
    return 0;
}

static void put_utf8(struct out *out, uint32_t point)
{
    unsigned more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    out_char(out, (char)((more ? 0xff80u >> more : 0) | point >> 6 * more));
    while (more--)
        out_char(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

static bool convert_utf16(struct out *text)
{
    const uint8_t *at = (uint8_t *)text->start, *end = at + size_of(text) / 2 * 2;
    unsigned high = at[0] == 0xff;
    uint32_t lead = 0;
    struct out utf8;

    if (!out_init(&utf8, -1))
        return false;
    for (; at < end; at += 2) {
        uint32_t unit = (uint32_t)at[high] << 8 | at[!high];

        if (unit >> 10 != 0x36)
            put_utf8(&utf8, lead ? 0x10000 + ((lead & 0x3ff) << 10 | (unit & 0x3ff)) : unit);
        lead = unit >> 10 == 0x36 ? unit : 0;
    }
    out_free(text);
    *text = utf8;
    return !text->error;
}

int text_file_open(struct text_file *file, const char *path, struct report *report)
{
    struct out *text = &file->text;

    *file = (struct text_file){0};
    if (!out_init(text, -1))
        return report_no_memory(report);
    int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    int errnum = fd < 0 ? errno : read_all(text, fd);
    if (fd >= 0)
        close(fd);
    if (errnum == EFBIG)
        return report_failure(report, errnum, "%s: is over %d MiB", path, TEXT_FILE_MAX_MIB);
    if (errnum)
        return report_failure(report, errnum, "%s: cannot read: %s", path, strerror(errnum));
    if (size_of(text) >= 2 && (load16(text->start) == 0xfeff || load16(text->start) == 0xfffe) &&
        !convert_utf16(text))
        return report_no_memory(report);
    if (memchr(text->start, 0, size_of(text)))
        return report_failure(report, EINVAL, "%s: is not a text file", path);
    out_char(text, '\0');
    if (text->error)
        return report_no_memory(report);
    file->next = text->start + (strncmp(text->start, "\xef\xbb\xbf", 3) != 0 ? 0 : 3);
    return 0;
}

char *text_file_line(struct text_file *file)
{
    char *line = file->next, *end = line + strcspn(line, "\r\n");

    if (!*line)
        return NULL;
    file->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    file->line++;
    *end = '\0';
    return line;
}

void text_file_close(struct text_file *file)
{
    out_free(&file->text);
}

char *text_trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    return text + strspn(text, " \t");
}
