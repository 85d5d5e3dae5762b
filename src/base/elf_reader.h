/* Reads ELF of this processor's kind, from a file or in memory. It uses only the stack, so a signal
 * handler or a child of vfork may call it. */
#ifndef BASE_ELF_READER_H
#define BASE_ELF_READER_H

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/bytes.h"

#define EACH_SEGMENT(header, info)                     \
    for (const ElfW(Phdr) *header = (info)->dlpi_phdr; \
         header < (info)->dlpi_phdr + (info)->dlpi_phnum; header++)

/* One read of its start serves for most questions. */
struct elf_reader {
    int fd;
    size_t size; /* of `text` */
    union {
        ElfW(Ehdr) header;
        char text[1024];
    };
};

/* Give it only a regular file. False unless that starts as ELF does. Either way, close `fd` unless
 * it is negative; a file that cannot be read looks empty. */
static inline bool elf_open(struct elf_reader *file, const char *path)
{
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t size = file->fd < 0 ? 0 : read(file->fd, file->text, sizeof file->text);

    file->size = (size_t)MAX(size, 0);
    return file->size >= sizeof file->header && !memcmp(file->text, ELFMAG, SELFMAG);
}

static inline bool elf_read(const struct elf_reader *file, void *to, size_t size, uint64_t offset)
{
    if (offset <= file->size && size <= file->size - offset) {
        memcpy(to, file->text + offset, size);
        return true;
    }
    for (ssize_t got; size; offset += (size_t)got, size -= (size_t)got, to = (char *)to + got)
        if ((got = pread(file->fd, to, size, (off_t)offset)) <= 0)
            return false;
    return true;
}

/* The build id among `*size` bytes of notes, whose own size it leaves there; or null. */
static inline const uint8_t *elf_find_build_id(const uint8_t *at, size_t *size, size_t alignment)
{
    ElfW(Nhdr) note;

    for (size_t left = *size; left >= sizeof note;) {
        memcpy(&note, at, sizeof note);
        if (note.n_namesz > left || note.n_descsz > left)
            break;
        size_t data = round_up(sizeof note + note.n_namesz, alignment), end = data + note.n_descsz;
        if (end > left)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            !memcmp(at + sizeof note, "GNU", 4)) {
            *size = note.n_descsz;
            return at + data;
        }
        end = MIN(round_up(end, alignment), left);
        at += end;
        left -= end;
    }
    return NULL;
}

#endif
