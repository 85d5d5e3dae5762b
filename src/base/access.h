/* Who may use a file that is made from others: nobody whom one of those keeps out. */
#ifndef BASE_ACCESS_H
#define BASE_ACCESS_H

#include <stdint.h>
#include <sys/types.h>

struct access {
    mode_t mode;
    gid_t group; /* whom the group's bits are for */
};

#define ACCESS_ANY_GROUP ((gid_t)-1)
#define ACCESS_OPEN ((struct access){0666, ACCESS_ANY_GROUP})
#define ACCESS_PRIVATE ((struct access){0600, ACCESS_ANY_GROUP})

/* The stricter of the two in each respect. */
struct access access_meet(struct access first, struct access second);

/* A form in which a bitwise or of any number is their meet, for a reduction among ranks. */
void access_encode(uint32_t words[3], struct access access);
struct access access_decode(const uint32_t words[3]);

/* What a file or folder allows; private if that cannot be told. */
struct access access_of(const char *path);

/* Opens up a file or folder that was created for its owner alone, as far as this and the umask
 * allow. On failure it stays private. */
void access_grant(int fd, struct access access);
void access_grant_path(const char *path, struct access access);

#endif
