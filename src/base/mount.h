/* Lines of /proc/PID/mountinfo, which traces store as they are. */
#ifndef BASE_MOUNT_H
#define BASE_MOUNT_H

#include <string.h>

enum mount_field { MOUNT_DEVICE = 2, MOUNT_ROOT = 3, MOUNT_POINT = 4 };

static inline const char *mount_next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* A field ends at a space or with the line. One that is missing is empty. */
static inline const char *mount_field(const char *line, unsigned number)
{
    while (number--) {
        line += strcspn(line, " \n");
        line += *line == ' ';
    }
    return line;
}

/* Takes one character of a field, in which spaces and the like are octal escapes. 0 at its end. */
static inline char mount_take(const char **field)
{
    const char *at = *field;

    if (!*at || *at == ' ' || *at == '\n')
        return '\0';
    if (*at == '\\' && strspn(at + 1, "01234567") >= 3) {
        *field += 4;
        return (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
    }
    return *(*field)++;
}

/* If the field names `path` or a folder above it, gives the rest of the path; otherwise null. */
static inline const char *mount_strip(const char *field, const char *path)
{
    const char *rest = path;

    for (char letter; (letter = mount_take(&field)); rest++)
        if (*rest != letter)
            return NULL;
    if (rest == path + 1)
        return path; /* the root */
    return rest > path && (!*rest || *rest == '/') ? rest : NULL;
}

#endif
