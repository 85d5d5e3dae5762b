/* Tells from the libraries that a file needs which family of MPIs it was built for. */
#include "config.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "base/bytes.h"
#include "launch/launch.h"

enum family { UNKNOWN, OPEN_MPI, MPICH };

static enum family family_of_name(const char *name)
{
    static const struct {
        const char *start;
        enum family family;
    } libraries[] = {{"libmpi.so.40", OPEN_MPI},  {"libmpi_mpifh.", OPEN_MPI},
                     {"libmpi_usempi", OPEN_MPI}, {"libmpi.so.12", MPICH},
                     {"libmpifort.", MPICH},      {"libmpich", MPICH}};

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (!strncmp(name, libraries[i].start, strlen(libraries[i].start)))
            return libraries[i].family;
    return UNKNOWN;
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, const ElfW(Ehdr) * file, unsigned index, ElfW(Shdr) * section)
{
    return index < file->e_shnum &&
           read_at(fd, section, sizeof *section, file->e_shoff + index * sizeof *section);
}

static enum family family_of_needs(int fd, const ElfW(Shdr) * dynamic, const ElfW(Shdr) * names)
{
    enum family family = UNKNOWN;
    ElfW(Dyn) entry;

    for (uint64_t at = 0; !family && at < dynamic->sh_size &&
                          read_at(fd, &entry, sizeof entry, dynamic->sh_offset + at);
         at += sizeof entry) {
        char name[16] = "";

        if (entry.d_tag == DT_NEEDED &&
            read_at(fd, name, sizeof name - 1, names->sh_offset + entry.d_un.d_val))
            family = family_of_name(name);
    }
    return family;
}

static enum family family_of_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum family family = UNKNOWN;
    ElfW(Ehdr) file;
    ElfW(Shdr) section, names;

    if (fd < 0)
        return UNKNOWN;
    if (read_at(fd, &file, sizeof file, 0) && !memcmp(file.e_ident, ELFMAG, SELFMAG))
        for (unsigned i = 0; read_section(fd, &file, i, &section); i++)
            if (section.sh_type == SHT_DYNAMIC && read_section(fd, &file, section.sh_link, &names))
                family = family_of_needs(fd, &section, &names);
    close(fd);
    return family;
}

bool launch_has_other_mpi(const struct launch *launch, const char *library)
{
    enum family theirs = family_of_file(launch->program), ours = family_of_file(library);

    return theirs && ours && theirs != ours;
}
