/* The type of each parameter that call_table.h names, in a call and in its _c twin. */
#ifndef PRELOAD_MPI_PARAMETERS_H
#define PRELOAD_MPI_PARAMETERS_H

#include "litl_probe.h"
#include "preload/mpi/calls.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define COUNTING(name, small, large) typedef small name##_small; typedef large name##_large;
#define PLAIN(name, type) COUNTING(name, type, type)
COUNTING(count, int, MPI_Count) COUNTING(recvcount, int, MPI_Count)
COUNTING(target_count, int, MPI_Count) COUNTING(count_out, int *, MPI_Count *)
COUNTING(counts, const int *, const MPI_Count *) COUNTING(recvcounts, const int *, const MPI_Count *)
COUNTING(displs, const int *, const MPI_Aint *) COUNTING(recvdispls, const int *, const MPI_Aint *)
COUNTING(unit, int, MPI_Aint)
PLAIN(buf, void *) PLAIN(sendbuf, const void *) PLAIN(other_buf, const void *)
PLAIN(addresses, const MPI_Aint *) PLAIN(recvaddresses, const MPI_Aint *)
PLAIN(size, MPI_Aint) PLAIN(offset, MPI_Offset)
PLAIN(type, MPI_Datatype) PLAIN(recvtype, MPI_Datatype) PLAIN(target_type, MPI_Datatype)
PLAIN(types, const MPI_Datatype *) PLAIN(recvtypes, const MPI_Datatype *)
PLAIN(type_out, MPI_Datatype *)
PLAIN(dest, int) PLAIN(source, int) PLAIN(root, int) PLAIN(tag, int) PLAIN(recvtag, int)
PLAIN(number, int) PLAIN(other_number, int) PLAIN(partitions, int) PLAIN(reorder, int)
PLAIN(list1, const int *) PLAIN(list2, const int *) PLAIN(list3, const int *)
PLAIN(list4, const int *)
PLAIN(flag, int *) PLAIN(index, int *) PLAIN(indices, int *) PLAIN(outcount, int *)
PLAIN(text, const char *) PLAIN(words, char **) PLAIN(word_lists, char ***)
PLAIN(comm, MPI_Comm) PLAIN(other_comm, MPI_Comm) PLAIN(newcomm, MPI_Comm *)
PLAIN(group, MPI_Group) PLAIN(other_group, MPI_Group)
PLAIN(win, MPI_Win) PLAIN(newwin, MPI_Win *) PLAIN(file, MPI_File) PLAIN(newfile, MPI_File *)
PLAIN(handle, MPI_Request) PLAIN(request, MPI_Request *) PLAIN(requests, MPI_Request *)
PLAIN(status, MPI_Status *) PLAIN(statuses, MPI_Status *) PLAIN(message, MPI_Message *)
PLAIN(op, MPI_Op) PLAIN(info, MPI_Info) PLAIN(infos, const MPI_Info *)
PLAIN(errhandler, MPI_Errhandler)

/* Declares a parameter of each name. */
#define TYPED(w, ...) LITL_JOIN_(TYPED_, LITL_COUNT_(w, __VA_ARGS__))(w, __VA_ARGS__)
#define TYPED_1_(w, a) a##_##w a
#define TYPED_2_(w, a, ...) a##_##w a, TYPED_1_(w, __VA_ARGS__)
#define TYPED_3_(w, a, ...) a##_##w a, TYPED_2_(w, __VA_ARGS__)
#define TYPED_4_(w, a, ...) a##_##w a, TYPED_3_(w, __VA_ARGS__)
#define TYPED_5_(w, a, ...) a##_##w a, TYPED_4_(w, __VA_ARGS__)
#define TYPED_6_(w, a, ...) a##_##w a, TYPED_5_(w, __VA_ARGS__)
#define TYPED_7_(w, a, ...) a##_##w a, TYPED_6_(w, __VA_ARGS__)
#define TYPED_8_(w, a, ...) a##_##w a, TYPED_7_(w, __VA_ARGS__)
#define TYPED_9_(w, a, ...) a##_##w a, TYPED_8_(w, __VA_ARGS__)
#define TYPED_10_(w, a, ...) a##_##w a, TYPED_9_(w, __VA_ARGS__)
#define TYPED_11_(w, a, ...) a##_##w a, TYPED_10_(w, __VA_ARGS__)
#define TYPED_12_(w, a, ...) a##_##w a, TYPED_11_(w, __VA_ARGS__)
#define TYPED_13_(w, a, ...) a##_##w a, TYPED_12_(w, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
