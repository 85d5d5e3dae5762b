/* Notices an MPI that is linked into the program, whose calls pass no hook. */
#include "config.h"

#include "base/elf_reader.h"
#include "preload/mpi/start.h"

#define MARK_ROOM 20

/* Words from the messages of each MPI, which a stripped program still has. */
static bool has_mark(const char *text, size_t size)
{
    static const char marks[][MARK_ROOM] = {"MPII_Init_thread", "MPIR_Init_thread",
                                            "ompi_mpi_init: "};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (memmem(text, size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

/* From the file, so that the program's resident memory stays as it is. */
static bool segment_has_mark(const struct elf_reader *file, const ElfW(Phdr) * segment)
{
    char text[16384];

    for (uint64_t at = 0; at < segment->p_filesz; at += sizeof text - MARK_ROOM) {
        size_t size = (size_t)MIN(sizeof text, segment->p_filesz - at);

        if (elf_read(file, text, size, segment->p_offset + at) && has_mark(text, size))
            return true;
    }
    return false;
}

/* The first module is the program, and the scan ends at a library that is an MPI. */
static int examine(struct dl_phdr_info *info, size_t size, void *program)
{
    (void)size;
    if (!((struct dl_phdr_info *)program)->dlpi_phdr)
        *(struct dl_phdr_info *)program =
            (struct dl_phdr_info){.dlpi_phdr = info->dlpi_phdr, .dlpi_phnum = info->dlpi_phnum};
    const char *name = info->dlpi_name ? info->dlpi_name : "";
    return strstr(name, "/libmpi.so") || strstr(name, "/libmpich.so");
}

void mpi_check_static(void)
{
    static atomic_bool given;
    struct dl_phdr_info program = {0};
    struct elf_reader file;
    struct guard guard;

    if (!litl_private_services_.guard_enter(&guard))
        return;
    if (!dl_iterate_phdr(examine, &program)) {
        bool is_open = elf_open(&file, "/proc/self/exe");

        EACH_SEGMENT(segment, &program)
        if (is_open && !given && segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            segment_has_mark(&file, segment))
            mpi_note_unseen(&given, "has its MPI linked statically, so its MPI calls are not seen");
        if (file.fd >= 0)
            close(file.fd);
    }
    litl_private_services_.guard_leave(&guard);
}
