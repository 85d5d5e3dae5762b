/* Finds the real paths of modules. realpath takes a system call for each folder on the way, and
 * most modules lie beside the one before. */
#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "preload/runtime/module_map.h"

/* The last name's folder, as given and as resolved, each with its final slash. */
static struct {
    size_t given_size, real_size;
    char given[256], real[256];
} last;

static bool is_no_link(const char *path)
{
    char letter;

    return readlink(path, &letter, 1) < 0 && errno == EINVAL;
}

bool resolve_path(const char *name, char path[PATH_MAX])
{
    const char *base = path_base(name);
    size_t size = (size_t)(base - name), base_size = strlen(base) + 1;

    if (!size || size >= sizeof last.given || base_size > NAME_MAX + 1)
        return realpath(name, path);
    if (size != last.given_size || memcmp(name, last.given, size) != 0) {
        last.given_size = 0;
        memcpy(last.given, name, size);
        last.given[size] = '\0';
        if (!realpath(last.given, path) || (last.real_size = strlen(path)) >= sizeof last.real)
            return realpath(name, path);
        memcpy(last.real, path, last.real_size);
        if (last.real_size > 1)
            last.real[last.real_size++] = '/';
        last.given_size = size;
    }
    memcpy(path, last.real, last.real_size);
    memcpy(path + last.real_size, base, base_size);
    return is_no_link(path) || realpath(name, path);
}

/* The kernel has resolved it already. It adds a word to the path of a file that is gone. */
bool resolve_program(char path[PATH_MAX])
{
    ssize_t size = readlink("/proc/self/exe", path, PATH_MAX - 1);

    if (size <= 0)
        return false;
    path[size] = '\0';
    return is_no_link(path);
}

void resolve_done(void)
{
    last.given_size = 0;
}
