/* The lists of functions. Names have no leading underscores. Nearly all are exported, since few
 * machines have their runtimes' debug data. */
#include "config.h"

#include "analysis/heap/runtime_calls.h"

#include <ctype.h>

#include "analysis/sites/runtimes.h"
#include "base/bytes.h"

static const struct {
    unsigned facts;
    const char *patterns;
} lists[] = {
    /* The C library: streams' buffers, locales and messages, time zones, names of users and hosts,
     * the environment, handlers, the loader, and threads. A stream itself is the program's. */
    {CALL_KEEPS,
     "IO_*file_doallocate IO_*doallocbuf IO_*pbackfail ungetc ungetwc setlocale gettext ngettext "
     "dgettext dngettext dcgettext dcngettext dcigettext textdomain bindtextdomain "
     "bind_textdomain_codeset strerror strerror_[lr] perror "
     "strsignal wcsmbs_* btowc wctob mbrtowc mbsrtowcs mbsnrtowcs mbstowcs mbtowc wcrtomb "
     "wcsrtombs wcsnrtombs wcstombs wctomb fwide IO_fwide"},
    {CALL_KEEPS,
     "tzset localtime localtime_r gmtime gmtime_r ctime ctime_r mktime timegm strftime strftime_l "
     "wcsftime wcsftime_l strptime nss_* res_init check_pf resolv_context_get* getpwnam* getpwuid* "
     "getpwent* "
     "getgrnam* getgrgid* getgrent* getgrouplist gethostby* getservby* getprotoby* getlogin* "
     "ttyname getmntent"},
    {CALL_KEEPS,
     "setenv putenv atexit cxa_atexit cxa_at_quick_exit on_exit cxa_thread_atexit* register_atfork "
     "pthread_atfork dlopen dlmopen dlclose dlsym dlvsym dlerror pthread_setspecific tss_set "
     "aio_read* aio_write* aio_fsync* lio_listio* openlog syslog syslog_chk"},
    {CALL_KEEPS_DEEPER, "newlocale gconv_open"},
    /* C++ */
    {CALL_KEEPS, "std::ios_base::sync_with_stdio* std::ios_base::Init::* std::locale::* "
                 "std::__1::locale::* std::__*punct_cache<* cxa_get_globals"},
    {CALL_KEEPS_NEAR, "*std::num_put<* *std::num_get<*"},
    /* Fortran's units, formats and random numbers */
    {CALL_KEEPS, "gfortran_st_* gfortran_transfer_* gfortran_*random* gfortran_set_* for_open "
                 "for_read_* for_write_* for_inquire for_rtl_init_ FortranAio*"},
    /* Python, as a program that embeds it calls it */
    {CALL_KEEPS, "Py_Initialize* Py_PreInitialize* Py_Finalize* PyImport_*"},
    /* Open MPI's components, classes, tables and free lists grow inside whichever call needs them
     * first, and so does its state for the collectives that make an object. */
    {CALL_KEEPS, "mca_base_* mca_*_base_find_available mca_io_base_file_select "
                 "opal_class_initialize opal_free_list_grow* opal_pointer_array_* ompi_coll_base_* "
                 "mca_pml_*_add_procs mca_pml_ucx_init_datatype ompi_proc_*"},
    {CALL_STARTS_MPI, "ompi_mpi_init ompi_mpi_instance_init oshmem_shmem_init"},
    /* OpenMP */
    {CALL_KEEPS, "kmp_allocate"},
    {CALL_GIVES, "omp_*alloc omp_*alloc_ omp_init_allocator* llvm_omp_target_alloc_* GOMP_alloc "
                 "kmp_*alloc kmp_*alloc_ kmpc_*alloc"},
    {CALL_RUNS_REGION, "GOMP_parallel* kmp_invoke_microtask"}};

/* MPI's functions, in lower case and without "mpi_". The first match counts. What is left under
 * another function, as under MPI_Type_commit, is no sign of a forgotten object: MPICH leaves a
 * block there for each datatype that it has freed. */
static const struct {
    const char *object, *patterns;
} constructors[] = {
    {NULL, "type_create_f90_*"},
    {"keyval", "*_create_keyval keyval_create"},
    {"errhandler", "*_create_errhandler errhandler_create"},
    {"communicator",
     "comm_dup* comm_idup* comm_create* comm_split* comm_accept comm_connect comm_join comm_spawn* "
     "intercomm_* cart_create cart_sub graph_create dist_graph_create*"},
    {"group", "comm_group comm_remote_group *_get_group group_*incl group_*excl group_union "
              "group_intersection group_difference group_from_*"},
    {"datatype", "type_create_* type_contiguous type_*vector type_*indexed type_struct type_dup "
                 "type_get_contents file_get_view"},
    {"info", "info_create* info_dup info_set *_get_info"},
    {"op", "op_create"},
    {"window", "win_create* win_allocate*"},
    {"file", "file_open"},
    {"request", "*_init grequest_start"},
    {"memory", "alloc_mem"}};

static bool skip_start(const char **text, const char *start)
{
    bool has_it = !strncmp(*text, start, strlen(start));

    *text += has_it ? strlen(start) : 0;
    return has_it;
}

static bool cut_end(char *text, const char *end)
{
    size_t size = strlen(text), end_size = strlen(end);
    bool has_it = size > end_size && !strcmp(text + size - end_size, end);

    text[size - (has_it ? end_size : 0)] = '\0';
    return has_it;
}

/* MPI_Comm_dup is also PMPI_Comm_dup, MPI_COMM_DUP, mpi_comm_dup_f08_ and ompi_comm_dup_f. */
static struct runtime_call find_in_mpi(const char *function)
{
    static const char *const ends[] = {"_",  "_",    "_large", "_f08ts", "_f08",
                                       "_f", "_fts", "_cptr",  "_c"};
    char lower[64] = "";
    const char *name = lower;

    for (size_t i = 0; function[i] && i + 1 < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)function[i]);
    if (!skip_start(&name, "mpi_") && !skip_start(&name, "pmpi_") && !skip_start(&name, "mpix_") &&
        !skip_start(&name, "pmpix_") && !(skip_start(&name, "ompi_") && cut_end(lower, "_f")))
        return (struct runtime_call){0};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        cut_end(lower, ends[i]);
    if (runtime_list_has("init init_thread session_init t_init_thread", name))
        return (struct runtime_call){.facts = CALL_IS_MPI | CALL_STARTS_MPI};
    for (size_t i = 0; i < COUNT_OF(constructors); i++)
        if (runtime_list_has(constructors[i].patterns, name))
            return (struct runtime_call){CALL_IS_MPI, constructors[i].object};
    return (struct runtime_call){.facts = CALL_IS_MPI};
}

struct runtime_call runtime_call_find(const char *function)
{
    skip_start(&function, "__GI_");
    function += strspn(function, "_");
    struct runtime_call call = find_in_mpi(function);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (runtime_list_has(lists[i].patterns, function))
            call.facts |= lists[i].facts;
    return call;
}
