/* Knows the runtimes' libraries by the names of their files. */
#include "config.h"

#include "analysis/sites/runtimes.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/path.h"
#include "read/stacks.h"

const struct runtime_name runtime_names[RUNTIMES] = {
    [RUNTIME_NONE] = {"program", "the program"},
    [RUNTIME_MPI] = {"mpi", "MPI"},
    [RUNTIME_OPENMP] = {"openmp", "OpenMP"},
    [RUNTIME_LANGUAGE] = {"language", "the language's runtime"},
    [RUNTIME_LITL] = {"litl", "the tracer"}};

/* Each has patterns, between spaces, for a file's name without ".so" and its version. Its
 * `paths` are for the whole path of a library. No pattern is as wide as "libmpi*", since programs
 * give their own libraries such names; nor as "mpi4py" anywhere in a path, which may be the name of
 * a whole environment. */
static const struct {
    struct runtime_library is;
    const char *names, *paths;
} families[] = {
    /* Open MPI, and the vendors' that come from it */
    {{.runtime = RUNTIME_MPI},
     "libmpi libmpi_mpifh libmpi_usempi* libmpi_cxx libmpi_java libmpi_f77 libmpi_f90 libmpi_ibm* "
     "libopen-pal libopen-rte libopen_mpi libprrte liboshmem libmca_* mca_*_*",
     ""},
    /* MPICH, Intel MPI, MVAPICH and Cray MPICH */
    {{.runtime = RUNTIME_MPI},
     "libmpich libmpichfort libmpichcxx libmpichf90 libfmpich libmpifort libmpicxx libmpi_abi "
     "libmpl libopa libyaksa libmpi_ilp64 libmpi_mt libmpi_shm_heap_proxy libmpich_* libmpifort_* "
     "libmpi_cray libmpi_gnu libmpi_gnu_* libmpi_intel libmpi_nvidia libmpi_amd libmpi_aocc "
     "libmpi_gtl_*",
     ""},
    {{RUNTIME_MPI, .part = PART_BINDING}, "", "*/mpi4py/MPI.*"},
    {{RUNTIME_MPI, .part = PART_NETWORK},
     "libpmix pmix_mca_* libpmi libpmi2 libpals libucp libucs libucs_* libuct libuct_* libucm "
     "libucm_* libucc libucc_* libfabric lib*-fi libpsm2 libpsm_infinipath libinfinipath libhcoll "
     "libocoms hmca_*_*",
     ""},
    {{RUNTIME_MPI, true, PART_NETWORK},
     "libhwloc hwloc_* libevent libevent_* libnuma libmemkind libudev libpciaccess libibverbs "
     "librdmacm libibumad libmlx[45] libefa lib*-rdmav[0-9]* libnl libnl-route libcxi libugni "
     "libxpmem libmunge libltdl",
     ""},
    {{.runtime = RUNTIME_OPENMP},
     "libgomp libgomp-plugin-* libomp libomp5 libiomp5 libomptarget libomptarget.rtl.* libarcher "
     "libnvomp libcraymp libxlsmp",
     ""},
    /* musl's loader is its C library. */
    {{RUNTIME_LANGUAGE, .part = PART_LOADER}, "ld ld64 ld-linux*", ""},
    {{.runtime = RUNTIME_LANGUAGE},
     "libc libm libmvec libdl librt libpthread libutil libresolv libanl libnss_* ld-musl-* "
     "libc.musl-* linux-vdso",
     "*/lib*/gconv/*"},
    /* The compilers' */
    {{.runtime = RUNTIME_LANGUAGE},
     "libgcc_s libstdc++ libc++ libc++abi libatomic libgfortran libquadmath libgnat libgnarl "
     "libifcore libifcoremt libifport libimf libintlc libirc libirng libsvml libflang libflangrti "
     "libflang_rt.* libFortranRuntime libpgmath libnvf libnvc libnvcpumath libxlf90_r",
     ""},
    {{.runtime = RUNTIME_LANGUAGE},
     "python python[23] python[23].[0-9]* libpython3 libpython[23].[0-9]*",
     "*/lib-dynload/*"},
    {{.runtime = RUNTIME_LITL}, "liblitl liblitl-*", ""}};

/* Gives "libc" for libc.so.6 and libc-2.17.so, and "libgomp" for a wheel's libgomp-a34b3233.so. */
static void write_stem(char stem[NAME_MAX + 1], const char *path)
{
    const char *name = path_base(path), *end = strstr(name, ".so");
    size_t size = MIN(end ? (size_t)(end - name) : strlen(name), NAME_MAX);

    memcpy(stem, name, size);
    stem[size] = '\0';
    for (char *dash; end && (dash = strrchr(stem, '-')) && strpbrk(dash, "0123456789") &&
                     !dash[1 + strspn(dash + 1, "0123456789abcdef.")];)
        *dash = '\0';
}

bool runtime_list_has(const char *patterns, const char *name)
{
    for (char pattern[64]; *patterns; patterns += strspn(patterns, " ")) {
        size_t size = MIN(strcspn(patterns, " "), sizeof pattern - 1);

        memcpy(pattern, patterns, size);
        pattern[size] = '\0';
        if (!fnmatch(pattern, name, 0))
            return true;
        patterns += size;
    }
    return false;
}

/* From 1; 0 for none. */
static size_t find_family(const char *path)
{
    char stem[NAME_MAX + 1];

    write_stem(stem, path);
    /* A program may well be called ld or hwloc_test. */
    if (!strstr(path_base(path), ".so") && strncmp(stem, "python", strlen("python")) != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (runtime_list_has(families[i].names, stem) || runtime_list_has(families[i].paths, path))
            return i + 1;
    return 0;
}

static struct runtime_library of_family(size_t number)
{
    return number ? families[number - 1].is : (struct runtime_library){0};
}

struct runtime_library runtime_of_library(const char *path)
{
    return of_family(find_family(path));
}

struct runtime_library runtime_of_site(struct runtime_cache *cache, const struct site *site)
{
    if (!site || !site->module)
        return of_family(0);
    uintptr_t known = (uintptr_t)table_get(&cache->modules, (uintptr_t)site->module);
    if (!known) {
        known = find_family(site->module->path) + 1;
        cache->has_failed |= !table_put(&cache->modules, (uintptr_t)site->module, (void *)known);
    }
    return of_family(known - 1);
}

enum runtime runtime_of_stack(struct runtime_cache *cache, const struct origin *origin)
{
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);
    enum runtime inner = RUNTIME_NONE, found = RUNTIME_NONE;

    for (size_t depth = 0; depth < MAX_FRAMES && stack_walk_step(&walk); depth++) {
        struct runtime_library library = runtime_of_site(cache, walk.site);

        if (!library.runtime)
            return found;
        if (library.is_helper)
            continue;
        if (!inner)
            inner = library.runtime;
        /* The tracer's wrappers stand between the program and what it calls. */
        if (library.runtime == RUNTIME_MPI || library.runtime == RUNTIME_OPENMP)
            found = library.runtime;
        else if (library.runtime == RUNTIME_LITL && !depth)
            return RUNTIME_LITL;
    }
    return found || walk.has_more ? found : inner;
}

void runtime_cache_free(struct runtime_cache *cache)
{
    table_free(&cache->modules, NULL);
}
