/* The MPI that our code calls, as a table. A module is linked to no MPI: the process's may have
 * another file name, or have been loaded with RTLD_LOCAL. What is linked to one defines
 * MPI_IS_LINKED. */
#ifndef PRELOAD_MPI_CALLS_H
#define PRELOAD_MPI_CALLS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* clang-format off */
#define MPI_CALLS(each) \
    each(Allreduce) each(Bcast) each(Comm_compare) each(Comm_create_group) \
    each(Comm_create_keyval) each(Comm_dup) each(Comm_free) each(Comm_group) each(Comm_rank) \
    each(Comm_set_attr) each(Comm_set_errhandler) each(Comm_size) each(Comm_split) \
    each(Comm_split_type) each(Comm_test_inter) each(Error_class) each(Error_string) \
    each(File_close) each(File_open) each(File_set_errhandler) each(File_write_at) \
    each(Finalized) each(Gather) each(Gatherv) each(Get_count) each(Group_free) each(Group_incl) \
    each(Ibarrier) each(Ibcast) each(Initialized) each(Irecv) each(Issend) each(Scan) \
    each(Scatterv) each(Send) each(Test) \
    each(Cart_shift) each(Cartdim_get) each(Comm_remote_group) each(Comm_remote_size) \
    each(Dist_graph_neighbors_count) each(Get_elements_x) each(Graph_neighbors_count) \
    each(Group_size) each(Group_translate_ranks) each(Query_thread) each(Test_cancelled) \
    each(Topo_test) each(Type_size_x) each(File_get_group) each(Win_get_group)

/* Open MPI's handles are the addresses of its variables. */
#if defined(OPEN_MPI) && !defined(MPI_IS_LINKED)
#define MPI_HANDLES(each) \
    each(ompi_mpi_byte) each(ompi_mpi_char) each(ompi_mpi_comm_null) each(ompi_mpi_comm_self) \
    each(ompi_mpi_comm_world) each(ompi_mpi_errors_return) each(ompi_mpi_info_null) \
    each(ompi_mpi_int) each(ompi_mpi_int64_t) each(ompi_mpi_op_bor) each(ompi_mpi_op_max) \
    each(ompi_mpi_op_min) each(ompi_mpi_op_sum) each(ompi_mpi_uint64_t) \
    each(ompi_message_no_proc) each(ompi_mpi_datatype_null) each(ompi_mpi_group_null) \
    each(ompi_mpi_op_no_op) each(ompi_request_null) each(ompi_mpi_win_null) \
    each(ompi_mpi_file_null)
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)mpi.global)
#else
#define MPI_HANDLES(each)
#endif
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARE_CALL(name) __typeof__(PMPI_##name) *name;
#define DECLARE_HANDLE(name) void *name;
/* NOLINTEND(bugprone-macro-parentheses) */

extern struct mpi_calls {
    MPI_CALLS(DECLARE_CALL)
    MPI_HANDLES(DECLARE_HANDLE)
} mpi;

/* Fills a module's table. False if a symbol is missing. */
bool mpi_bind(void *(*lookup)(const char *name));

#endif
