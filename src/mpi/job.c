/* Steps in when MPI starts, from C or Fortran, and when it ends. */
#include "config.h"

#include "mpi/job.h"

#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdlib.h>

#include "base/parse.h"
#include "mpi/clocks.h"
#include "mpi/roll_call.h"
#include "record/preload.h"

#define recorder litl_private_services_
#define DEFAULT_PATIENCE 60000000000

#ifdef OPEN_MPI
#define IS_BUILT_FOR_OPEN_MPI true
#define SYMBOL_OF_OTHER_MPI "MPIR_Dup_fn"
#else
#define IS_BUILT_FOR_OPEN_MPI false
#define SYMBOL_OF_OTHER_MPI "ompi_mpi_comm_world"
#endif

#define OTHER_MPI \
    "liblitl-mpi was built for another MPI than the program's (configure with its MPICC)"
#define UNMEASURED "hosts will be aligned by the wall clock"

static void warn(const char *problem, const char *consequence)
{
    struct guard guard;

    if (!recorder.guard_enter(&guard))
        return;
    recorder.warn_once(NULL, "%s; %s", problem, consequence);
    recorder.guard_leave(&guard);
}

__attribute__((constructor)) static void on_load(void)
{
    recorder.note_clocks(&(struct sync){0});
}

void job_measure(void)
{
    int saved = errno;
    const struct sync *sync = clocks_measure();

    if (sync)
        recorder.note_clocks(sync);
    errno = saved;
}

/* MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, in every language. */
static int on_finalize(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    job_measure();
    clocks_close();
    return MPI_SUCCESS;
}

static bool is_other_mpi_loaded(void)
{
    bool is_loaded = dlsym(RTLD_DEFAULT, SYMBOL_OF_OTHER_MPI);

    dlerror();
    return is_loaded;
}

/* Open MPI's handles are pointers and the others' are numbers, so one crashes on the other's. */
static bool does_our_mpi_answer(void)
{
    static char version[16 << 10];
    int size;

    return PMPI_Get_library_version(version, &size) == MPI_SUCCESS &&
           (strstr(version, "Open MPI") != NULL) == IS_BUILT_FOR_OPEN_MPI;
}

static bool has_every_rank(void)
{
    const char *text = getenv("LITL_MPI_TIMEOUT");
    uint64_t patience = DEFAULT_PATIENCE;

    if (text && *text && (!parse_duration(text, &patience) || !patience || patience > INT64_MAX)) {
        warn("LITL_MPI_TIMEOUT is not a time above zero (try 90s)", "using 60s");
        patience = DEFAULT_PATIENCE;
    }
    return roll_call((int64_t)patience);
}

static void begin(void)
{
    int key;

    if (!does_our_mpi_answer())
        warn(OTHER_MPI, UNMEASURED);
    else if (is_other_mpi_loaded())
        warn(OTHER_MPI, "its own MPI gets the program's calls, which may crash; run without it");
    else if (!has_every_rank())
        warn("not every rank has liblitl-mpi, or they start too far apart (see LITL_MPI_TIMEOUT)",
             UNMEASURED);
    else if (!clocks_open() ||
             PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL) !=
                 MPI_SUCCESS ||
             PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) != MPI_SUCCESS)
        warn("MPI refused a call that measuring the clocks needs", UNMEASURED);
    else
        job_measure();
}

/* A Fortran binding may itself call the C one. */
static void after_init(void)
{
    static bool is_done;
    int saved = errno, is_started = 0;

    if (!is_done && PMPI_Initialized(&is_started) == MPI_SUCCESS && is_started) {
        is_done = true;
        begin();
    }
    errno = saved;
}

/* The next tool's wrapper, or MPI's own call. */
static void *find_next(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);

    if (!function)
        dlerror();
    return function;
}

LITL_API int MPI_Init(int *argc, char ***argv)
{
    __typeof__(MPI_Init) *next;

    *(void **)&next = find_next("MPI_Init");
    int result = (next ? next : PMPI_Init)(argc, argv);
    after_init();
    return result;
}

LITL_API int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    __typeof__(MPI_Init_thread) *next;

    *(void **)&next = find_next("MPI_Init_thread");
    int result = (next ? next : PMPI_Init_thread)(argc, argv, required, provided);
    after_init();
    return result;
}

/* With mpi_f08 the status is optional. The binding is out of reach if the linker found no other
 * use for it, or a module loaded it for itself; then the C call does its work. */
static void init_for_fortran(const char *name, MPI_Fint *status)
{
    void (*next)(MPI_Fint *);

    *(void **)&next = find_next(name);
    if (next) {
        next(status);
    } else {
        int result = PMPI_Init(NULL, NULL);

        if (status)
            *status = result;
    }
    after_init();
}

static void init_thread_for_fortran(const char *name, MPI_Fint *required, MPI_Fint *provided,
                                    MPI_Fint *status)
{
    void (*next)(MPI_Fint *, MPI_Fint *, MPI_Fint *);

    *(void **)&next = find_next(name);
    if (next) {
        next(required, provided, status);
    } else {
        int level = MPI_THREAD_SINGLE, result = PMPI_Init_thread(NULL, NULL, *required, &level);

        *provided = level;
        if (status)
            *status = result;
    }
    after_init();
}

#define FORTRAN_NAMES(init, init_thread)                                                 \
    LITL_API void init(MPI_Fint *status);                                                \
    LITL_API void init_thread(MPI_Fint *required, MPI_Fint *provided, MPI_Fint *status); \
    void init(MPI_Fint *status)                                                          \
    {                                                                                    \
        init_for_fortran(#init, status);                                                 \
    }                                                                                    \
    void init_thread(MPI_Fint *required, MPI_Fint *provided, MPI_Fint *status)           \
    {                                                                                    \
        init_thread_for_fortran(#init_thread, required, provided, status);               \
    }
FORTRAN_NAMES(mpi_init_, mpi_init_thread_)
FORTRAN_NAMES(mpi_init__, mpi_init_thread__)
FORTRAN_NAMES(mpi_init, mpi_init_thread)
FORTRAN_NAMES(MPI_INIT, MPI_INIT_THREAD)
FORTRAN_NAMES(mpi_init_f08_, mpi_init_thread_f08_)
