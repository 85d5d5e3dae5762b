/* Every MPI call that is traced, with the roles of its arguments. The includer defines
 *
 *     ROW(name, width, operation, form, locals, before, after, parameters...)
 *
 * A parameter's name gives its type (see parameters.h), and `width` says whether counts are those
 * of a _c call. `before` and `after` run around the real call, and may use `span` and `result`. */
#ifndef PRELOAD_MPI_CALL_TABLE_H
#define PRELOAD_MPI_CALL_TABLE_H

#include "preload/mpi/calls.h"

/* clang-format off */
#if MPI_VERSION >= 4
#define MPI_4(...) __VA_ARGS__
#else
#define MPI_4(...)
#endif

#define CALL(name, operation, form, before, after, ...) \
    ROW(name, small, operation, form, NO_LOCALS, before, after, __VA_ARGS__)
/* With its _c twin. */
#define WIDE(name, operation, form, locals, before, after, ...) \
    ROW(name, small, operation, form, locals, before, after, __VA_ARGS__) \
    MPI_4(ROW(name##_c, large, operation, form, locals, before, after, __VA_ARGS__))

#define ENDED span_end(&span, result)
#define STARTED request_started(&span, result, request)
#define OWN_STATUS (status = status == MPI_STATUS_IGNORE ? &own_status : status)

#define BLOCKS(name, operation, before, ...) \
    WIDE(name, operation, BLOCKING, NO_LOCALS, before, ENDED, __VA_ARGS__)
#define STARTS(name, operation, form, before, ...) \
    WIDE(name, operation, form, NO_LOCALS, before, STARTED, __VA_ARGS__, request)

/* Point to point */

#define SEND_BEGIN send_begin(&span, count, type, dest, tag, comm)
#define SEND(name, immediate) \
    BLOCKS(name, SEND, SEND_BEGIN, sendbuf, count, type, dest, tag, comm) \
    STARTS(immediate, SEND, IMMEDIATE, SEND_BEGIN, sendbuf, count, type, dest, tag, comm) \
    STARTS(name##_init, SEND, PERSISTENT, SEND_BEGIN, sendbuf, count, type, dest, tag, comm)
#define RECEIVE_BEGIN receive_begin(&span, source, tag, comm)
#define RECEIVES(name, operation, before, ...) \
    WIDE(name, operation, BLOCKING, STATUS_LOCALS, (before, OWN_STATUS), \
         receive_end(&span, result, status), __VA_ARGS__, status)
#define SENDRECV_BEGIN sendrecv_begin(&span, count, type, dest, tag, source, recvtag, comm)
#define SENDRECV_PARAMETERS \
    sendbuf, count, type, dest, tag, buf, recvcount, recvtype, source, recvtag, comm
#define REPLACE_PARAMETERS buf, count, type, dest, tag, source, recvtag, comm
#define PROBES(name, operation, before, after, ...) \
    ROW(name, small, operation, BLOCKING, STATUS_LOCALS, (before, OWN_STATUS), after, source, tag, \
        __VA_ARGS__, status)

#define POINT_TO_POINT_CALLS \
    SEND(Send, Isend) SEND(Ssend, Issend) SEND(Bsend, Ibsend) SEND(Rsend, Irsend) \
    RECEIVES(Recv, RECEIVE, RECEIVE_BEGIN, buf, count, type, source, tag, comm) \
    STARTS(Irecv, RECEIVE, IMMEDIATE, RECEIVE_BEGIN, buf, count, type, source, tag, comm) \
    STARTS(Recv_init, RECEIVE, PERSISTENT, RECEIVE_BEGIN, buf, count, type, source, tag, comm) \
    RECEIVES(Sendrecv, SENDRECV, SENDRECV_BEGIN, SENDRECV_PARAMETERS) \
    RECEIVES(Sendrecv_replace, SENDRECV, SENDRECV_BEGIN, REPLACE_PARAMETERS) \
    PROBES(Probe, PROBE, RECEIVE_BEGIN, receive_end(&span, result, status), comm) \
    PROBES(Mprobe, MATCHED_PROBE, RECEIVE_BEGIN, mprobe_end(&span, result, message, status), \
           comm, message) \
    PROBES(Iprobe, PROBE, poll_begin(&span), iprobe_end(&span, result, flag, comm, NULL, status), \
           comm, flag) \
    PROBES(Improbe, MATCHED_PROBE, poll_begin(&span), \
           iprobe_end(&span, result, flag, comm, message, status), comm, flag, message) \
    RECEIVES(Mrecv, RECEIVE, mrecv_begin(&span, message), buf, count, type, message) \
    STARTS(Imrecv, RECEIVE, IMMEDIATE, mrecv_begin(&span, message), buf, count, type, message) \
    BLOCKS(Buffer_detach, OTHER, plain_begin(&span), buf, count_out) \
    MPI_4( \
    STARTS(Isendrecv, SENDRECV, IMMEDIATE, SENDRECV_BEGIN, SENDRECV_PARAMETERS) \
    STARTS(Isendrecv_replace, SENDRECV, IMMEDIATE, SENDRECV_BEGIN, REPLACE_PARAMETERS) \
    ROW(Psend_init, large, PARTITIONED_SEND, PERSISTENT, NO_LOCALS, \
        send_begin(&span, product(partitions, count), type, dest, tag, comm), STARTED, \
        sendbuf, partitions, count, type, dest, tag, comm, info, request) \
    ROW(Precv_init, large, PARTITIONED_RECEIVE, PERSISTENT, NO_LOCALS, RECEIVE_BEGIN, STARTED, \
        buf, partitions, count, type, source, tag, comm, info, request) \
    CALL(Pready, OTHER, BLOCKING, plain_begin(&span), ENDED, number, handle) \
    CALL(Pready_range, OTHER, BLOCKING, plain_begin(&span), ENDED, number, other_number, handle) \
    CALL(Pready_list, OTHER, BLOCKING, plain_begin(&span), ENDED, number, indices, handle) \
    CALL(Parrived, TEST, BLOCKING, poll_begin(&span), poll_end(&span, result, flag), \
         handle, number, flag))

/* Requests */

#define COMPLETES(name, operation, shape, length, array, results, after, ...) \
    ROW(name, small, operation, BLOCKING, WAIT_LOCALS, \
        results = wait_begin(&span, &wait, shape, length, array, results), after, __VA_ARGS__)

#define REQUEST_CALLS \
    COMPLETES(Wait, WAIT, WAIT_ONE, 1, request, status, \
              wait_end_all(&span, &wait, result, NULL), request, status) \
    COMPLETES(Test, TEST, WAIT_ONE, 1, request, status, \
              wait_end_all(&span, &wait, result, flag), request, flag, status) \
    COMPLETES(Waitall, WAIT, WAIT_ALL, number, requests, statuses, \
              wait_end_all(&span, &wait, result, NULL), number, requests, statuses) \
    COMPLETES(Testall, TEST, WAIT_ALL, number, requests, statuses, \
              wait_end_all(&span, &wait, result, flag), number, requests, flag, statuses) \
    COMPLETES(Waitany, WAIT, WAIT_ANY, number, requests, status, \
              wait_end_some(&span, &wait, result, NULL, index), number, requests, index, status) \
    COMPLETES(Testany, TEST, WAIT_ANY, number, requests, status, \
              wait_end_some(&span, &wait, result, flag, index), \
              number, requests, index, flag, status) \
    COMPLETES(Waitsome, WAIT, WAIT_SOME, number, requests, statuses, \
              wait_end_some(&span, &wait, result, outcount, indices), \
              number, requests, outcount, indices, statuses) \
    COMPLETES(Testsome, TEST, WAIT_SOME, number, requests, statuses, \
              wait_end_some(&span, &wait, result, outcount, indices), \
              number, requests, outcount, indices, statuses) \
    ROW(Request_get_status, small, TEST, BLOCKING, STATUS_LOCALS, (poll_begin(&span), OWN_STATUS), \
        get_status_end(&span, result, handle, flag, status), handle, flag, status) \
    CALL(Start, START, BLOCKING, start_begin(&span, 1, request), ENDED, request) \
    CALL(Startall, START, BLOCKING, start_begin(&span, number, requests), ENDED, number, requests) \
    CALL(Cancel, CANCEL, BLOCKING, cancel_begin(&span, request), ENDED, request) \
    CALL(Request_free, REQUEST_FREE, BLOCKING, request_free_begin(&span, request), \
         request_free_end(&span, result), request)

/* Collectives */

#define COLLECTIVE(name, immediate, operation, before, ...) \
    BLOCKS(name, operation, before, __VA_ARGS__, comm) \
    STARTS(immediate, operation, IMMEDIATE, before, __VA_ARGS__, comm) \
    MPI_4(STARTS(name##_init, operation, PERSISTENT, before, __VA_ARGS__, comm, info))
#define REDUCTION(name, immediate, operation) \
    COLLECTIVE(name, immediate, operation, reduction_begin(&span, count, type, comm), \
               sendbuf, buf, count, type, op)
/* `place` is the buffer that may be MPI_IN_PLACE. */
#define MOVES(root, place, sent, received) \
    collective_begin(&span, comm, root, (place) == MPI_IN_PLACE, &sent, &received)
#define SENT SAME_BLOCKS(count, type)
#define RECEIVED SAME_BLOCKS(recvcount, recvtype)
#define SENT_V VARIED_BLOCKS(counts, type)
#define RECEIVED_V VARIED_BLOCKS(recvcounts, recvtype)
#define MOVES_W MOVES(0, sendbuf, TYPED_BLOCKS(counts, types), TYPED_BLOCKS(recvcounts, recvtypes))
#define EXCHANGE(name, immediate, operation) \
    COLLECTIVE(name, immediate, operation, MOVES(0, sendbuf, SENT, RECEIVED), \
               sendbuf, count, type, buf, recvcount, recvtype)
#define ALLGATHERV(name, immediate, operation) \
    COLLECTIVE(name, immediate, operation, MOVES(0, sendbuf, SENT, RECEIVED_V), \
               sendbuf, count, type, buf, recvcounts, recvdispls, recvtype)
#define ALLTOALLV(name, immediate, operation) \
    COLLECTIVE(name, immediate, operation, MOVES(0, sendbuf, SENT_V, RECEIVED_V), \
               sendbuf, counts, displs, type, buf, recvcounts, recvdispls, recvtype)

#define COLLECTIVE_CALLS \
    CALL(Barrier, BARRIER, BLOCKING, comm_begin(&span, comm), ENDED, comm) \
    CALL(Ibarrier, BARRIER, IMMEDIATE, comm_begin(&span, comm), STARTED, comm, request) \
    MPI_4(CALL(Barrier_init, BARRIER, PERSISTENT, comm_begin(&span, comm), STARTED, \
               comm, info, request)) \
    REDUCTION(Allreduce, Iallreduce, ALLREDUCE) \
    REDUCTION(Scan, Iscan, SCAN) \
    COLLECTIVE(Exscan, Iexscan, EXSCAN, MOVES(0, sendbuf, SENT, SENT), \
               sendbuf, buf, count, type, op) \
    COLLECTIVE(Bcast, Ibcast, BCAST, MOVES(root, buf, SENT, SENT), buf, count, type, root) \
    COLLECTIVE(Reduce, Ireduce, REDUCE, MOVES(root, sendbuf, SENT, SENT), \
               sendbuf, buf, count, type, op, root) \
    COLLECTIVE(Gather, Igather, GATHER, MOVES(root, sendbuf, SENT, RECEIVED), \
               sendbuf, count, type, buf, recvcount, recvtype, root) \
    COLLECTIVE(Gatherv, Igatherv, GATHERV, MOVES(root, sendbuf, SENT, RECEIVED_V), \
               sendbuf, count, type, buf, recvcounts, recvdispls, recvtype, root) \
    COLLECTIVE(Scatter, Iscatter, SCATTER, MOVES(root, buf, SENT, RECEIVED), \
               sendbuf, count, type, buf, recvcount, recvtype, root) \
    COLLECTIVE(Scatterv, Iscatterv, SCATTERV, MOVES(root, buf, SENT_V, RECEIVED), \
               sendbuf, counts, displs, type, buf, recvcount, recvtype, root) \
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, MOVES(0, sendbuf, SENT_V, SENT_V), \
               sendbuf, buf, counts, type, op) \
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER_BLOCK, \
               MOVES(0, sendbuf, SENT, SENT), sendbuf, buf, count, type, op) \
    EXCHANGE(Allgather, Iallgather, ALLGATHER) \
    ALLGATHERV(Allgatherv, Iallgatherv, ALLGATHERV) \
    EXCHANGE(Alltoall, Ialltoall, ALLTOALL) \
    ALLTOALLV(Alltoallv, Ialltoallv, ALLTOALLV) \
    COLLECTIVE(Alltoallw, Ialltoallw, ALLTOALLW, MOVES_W, \
               sendbuf, counts, displs, types, buf, recvcounts, recvdispls, recvtypes) \
    EXCHANGE(Neighbor_allgather, Ineighbor_allgather, NEIGHBOR_ALLGATHER) \
    ALLGATHERV(Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOR_ALLGATHER) \
    EXCHANGE(Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOR_ALLTOALL) \
    ALLTOALLV(Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOR_ALLTOALL) \
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOR_ALLTOALL, MOVES_W, \
               sendbuf, counts, addresses, types, buf, recvcounts, recvaddresses, recvtypes)

/* Communicators */

#define MAKES(name, origin, ...) \
    CALL(name, COMM_CREATE, BLOCKING, comm_begin(&span, comm), \
         comm_create_end(&span, result, newcomm, origin, 0), comm, __VA_ARGS__)
#define JOINS(name, before, origin, salt, ...) \
    CALL(name, COMM_CREATE_GROUP, BLOCKING, before, \
         comm_create_end(&span, result, newcomm, origin, salt), __VA_ARGS__)
#define NAME_SALT (result == MPI_SUCCESS ? hash_string(0, text) : 0)
#define COPIES_LATER(name, ...) \
    CALL(name, COMM_CREATE, IMMEDIATE, comm_begin(&span, comm), \
         (request_keep(&span, result, request), \
          comm_create_end(&span, result, newcomm, COPY_OF_PARENT, 0)), \
         __VA_ARGS__, newcomm, request)
#define FREES(name, operation, kind, pointer) \
    CALL(name, operation, BLOCKING, free_begin(&span, kind, pointer ? (uintptr_t)*pointer : 0), \
         free_end(&span, result), pointer)

#define COMMUNICATOR_CALLS \
    MAKES(Comm_dup, COPY_OF_PARENT, newcomm) \
    MAKES(Comm_dup_with_info, COPY_OF_PARENT, info, newcomm) \
    COPIES_LATER(Comm_idup, comm) \
    MAKES(Comm_create, ALL_OF_PARENT, group, newcomm) \
    MAKES(Comm_split, ALL_OF_PARENT, number, other_number, newcomm) \
    MAKES(Comm_split_type, ALL_OF_PARENT, number, other_number, info, newcomm) \
    MAKES(Intercomm_merge, ALL_OF_PARENT, number, newcomm) \
    MAKES(Cart_create, ALL_OF_PARENT, number, list1, list2, reorder, newcomm) \
    MAKES(Cart_sub, ALL_OF_PARENT, list1, newcomm) \
    MAKES(Graph_create, ALL_OF_PARENT, number, list1, list2, reorder, newcomm) \
    MAKES(Dist_graph_create, ALL_OF_PARENT, number, list1, list2, list3, list4, info, reorder, \
          newcomm) \
    MAKES(Dist_graph_create_adjacent, ALL_OF_PARENT, number, list1, list2, other_number, list3, \
          list4, info, reorder, newcomm) \
    JOINS(Comm_create_group, comm_begin(&span, comm), SOME_OF_PARENT, tag, \
          comm, group, tag, newcomm) \
    JOINS(Intercomm_create, comm_begin(&span, comm), NO_COMMON_PARENT, 0, \
          comm, root, other_comm, number, tag, newcomm) \
    JOINS(Comm_accept, comm_begin(&span, comm), NO_COMMON_PARENT, 0, \
          text, info, root, comm, newcomm) \
    JOINS(Comm_connect, comm_begin(&span, comm), NO_COMMON_PARENT, 0, \
          text, info, root, comm, newcomm) \
    JOINS(Comm_spawn, comm_begin(&span, comm), NO_COMMON_PARENT, 0, \
          text, words, number, info, root, comm, newcomm, indices) \
    JOINS(Comm_spawn_multiple, comm_begin(&span, comm), NO_COMMON_PARENT, 0, \
          number, words, word_lists, list1, infos, root, comm, newcomm, indices) \
    JOINS(Comm_join, plain_begin(&span), NO_COMMON_PARENT, 0, number, newcomm) \
    FREES(Comm_free, COMM_FREE, OBJECT_COMM, newcomm) \
    FREES(Comm_disconnect, COMM_FREE, OBJECT_COMM, newcomm) \
    MPI_4( \
    COPIES_LATER(Comm_idup_with_info, comm, info) \
    JOINS(Comm_create_from_group, plain_begin(&span), NO_COMMON_PARENT, NAME_SALT, \
          group, text, info, errhandler, newcomm) \
    JOINS(Intercomm_create_from_groups, plain_begin(&span), NO_COMMON_PARENT, \
          NAME_SALT, group, root, other_group, number, text, info, errhandler, newcomm))

/* One-sided */

#define WINDOW_ENDED window_create_end(&span, result, newwin)
#define ALLOCATES(name) \
    WIDE(name, WIN_CREATE, BLOCKING, NO_LOCALS, window_create_begin(&span, comm, size), \
         WINDOW_ENDED, size, unit, info, comm, buf, newwin)
#define ACCESS(name, immediate, operation, sent, received, ...) \
    BLOCKS(name, operation, access_begin(&span, win, dest, sent, received), __VA_ARGS__, win) \
    STARTS(immediate, operation, IMMEDIATE, access_begin(&span, win, dest, sent, received), \
           __VA_ARGS__, win)
#define TARGET dest, size, target_count, target_type
#define UNLESS_NO_OP(bytes) (op == MPI_NO_OP ? 0 : (bytes))
#define SYNCS(name, operation, ...) \
    CALL(name, operation, BLOCKING, object_begin(&span, OBJECT_WINDOW, (uintptr_t)win), ENDED, \
         __VA_ARGS__)
#define SYNCS_ONE(name, operation) \
    CALL(name, operation, BLOCKING, access_begin(&span, win, dest, -1, -1), ENDED, dest, win)

#define ONE_SIDED_CALLS \
    WIDE(Win_create, WIN_CREATE, BLOCKING, NO_LOCALS, window_create_begin(&span, comm, size), \
         WINDOW_ENDED, buf, size, unit, info, comm, newwin) \
    ALLOCATES(Win_allocate) ALLOCATES(Win_allocate_shared) \
    CALL(Win_create_dynamic, WIN_CREATE, BLOCKING, window_create_begin(&span, comm, -1), \
         WINDOW_ENDED, info, comm, newwin) \
    FREES(Win_free, WIN_FREE, OBJECT_WINDOW, newwin) \
    ACCESS(Put, Rput, PUT, bytes_of(count, type), -1, sendbuf, count, type, TARGET) \
    ACCESS(Get, Rget, GET, bytes_of(count, type), -1, buf, count, type, TARGET) \
    ACCESS(Accumulate, Raccumulate, ACCUMULATE, bytes_of(count, type), -1, \
           sendbuf, count, type, TARGET, op) \
    ACCESS(Get_accumulate, Rget_accumulate, GET_ACCUMULATE, UNLESS_NO_OP(bytes_of(count, type)), \
           bytes_of(recvcount, recvtype), sendbuf, count, type, buf, recvcount, recvtype, TARGET, op) \
    CALL(Fetch_and_op, GET_ACCUMULATE, BLOCKING, \
         access_begin(&span, win, dest, UNLESS_NO_OP(bytes_of(1, type)), bytes_of(1, type)), \
         ENDED, sendbuf, buf, type, dest, size, op, win) \
    CALL(Compare_and_swap, COMPARE_AND_SWAP, BLOCKING, \
         access_begin(&span, win, dest, bytes_of(1, type), bytes_of(1, type)), ENDED, \
         sendbuf, other_buf, buf, type, dest, size, win) \
    CALL(Win_lock, WIN_LOCK, BLOCKING, lock_begin(&span, win, dest, number == MPI_LOCK_EXCLUSIVE), \
         ENDED, number, dest, other_number, win) \
    SYNCS(Win_lock_all, WIN_LOCK, number, win) \
    SYNCS_ONE(Win_unlock, WIN_UNLOCK) SYNCS(Win_unlock_all, WIN_UNLOCK, win) \
    SYNCS_ONE(Win_flush, WIN_FLUSH) SYNCS(Win_flush_all, WIN_FLUSH, win) \
    SYNCS_ONE(Win_flush_local, WIN_FLUSH) SYNCS(Win_flush_local_all, WIN_FLUSH, win) \
    SYNCS(Win_fence, WIN_FENCE, number, win) SYNCS(Win_sync, WIN_SYNC, win) \
    CALL(Win_post, WIN_POST, BLOCKING, epoch_begin(&span, win, group), ENDED, group, number, win) \
    CALL(Win_start, WIN_START, BLOCKING, epoch_begin(&span, win, group), ENDED, \
         group, number, win) \
    SYNCS(Win_complete, WIN_COMPLETE, win) SYNCS(Win_wait, WIN_WAIT, win) \
    CALL(Win_test, WIN_WAIT, BLOCKING, poll_begin(&span), \
         window_test_end(&span, result, flag, win), win, flag)

/* Files */

#define READS(name, operation, at, ...) \
    WIDE(name, operation, BLOCKING, STATUS_LOCALS, (file_begin(&span, file, at, -1), OWN_STATUS), \
         file_read_end(&span, result, status), __VA_ARGS__, buf, count, type, status)
#define WRITE_BEGIN(at) file_begin(&span, file, at, bytes_of(count, type))
#define WRITES(name, operation, at, ...) \
    BLOCKS(name, operation, WRITE_BEGIN(at), __VA_ARGS__, sendbuf, count, type, status)
/* `way` is how the place in the file is chosen, and `all` is _ALL for a collective. */
#define TRANSFERS(way, all, at, ...) \
    READS(File_read##way, FILE_READ##all, at, __VA_ARGS__) \
    WRITES(File_write##way, FILE_WRITE##all, at, __VA_ARGS__)
#define IMMEDIATE_TRANSFERS(way, all, at, ...) \
    TRANSFERS(way, all, at, __VA_ARGS__) \
    STARTS(File_iread##way, FILE_READ##all, IMMEDIATE, file_begin(&span, file, at, -1), \
           __VA_ARGS__, buf, count, type) \
    STARTS(File_iwrite##way, FILE_WRITE##all, IMMEDIATE, WRITE_BEGIN(at), \
           __VA_ARGS__, sendbuf, count, type)
#define SPLIT_TRANSFERS(way, at, ...) \
    BLOCKS(File_read##way##_begin, FILE_READ_ALL, file_begin(&span, file, at, -1), \
           __VA_ARGS__, buf, count, type) \
    ROW(File_read##way##_end, small, FILE_READ_ALL, BLOCKING, STATUS_LOCALS, \
        (file_begin(&span, file, -1, -1), OWN_STATUS), file_read_end(&span, result, status), \
        file, buf, status) \
    BLOCKS(File_write##way##_begin, FILE_WRITE_ALL, WRITE_BEGIN(at), \
           __VA_ARGS__, sendbuf, count, type) \
    ON_FILE(File_write##way##_end, FILE_WRITE_ALL, file, sendbuf, status)
#define ON_FILE(name, operation, ...) \
    CALL(name, operation, BLOCKING, file_begin(&span, file, -1, -1), ENDED, __VA_ARGS__)

#define FILE_CALLS \
    CALL(File_open, FILE_OPEN, BLOCKING, path_begin(&span, comm, text, number), \
         file_open_end(&span, result, newfile), comm, text, number, info, newfile) \
    CALL(File_delete, FILE_DELETE, BLOCKING, path_begin(&span, MPI_COMM_NULL, text, 0), ENDED, \
         text, info) \
    FREES(File_close, FILE_CLOSE, OBJECT_FILE, newfile) \
    IMMEDIATE_TRANSFERS(, , -1, file) \
    IMMEDIATE_TRANSFERS(_at, , offset, file, offset) \
    IMMEDIATE_TRANSFERS(_shared, , -1, file) \
    IMMEDIATE_TRANSFERS(_all, _ALL, -1, file) \
    IMMEDIATE_TRANSFERS(_at_all, _ALL, offset, file, offset) \
    TRANSFERS(_ordered, _ALL, -1, file) \
    SPLIT_TRANSFERS(_all, -1, file) \
    SPLIT_TRANSFERS(_at_all, offset, file, offset) \
    SPLIT_TRANSFERS(_ordered, -1, file) \
    ON_FILE(File_sync, FILE_SYNC, file) \
    ON_FILE(File_seek, FILE_SEEK, file, offset, number) \
    ON_FILE(File_seek_shared, FILE_SEEK, file, offset, number) \
    ON_FILE(File_set_view, FILE_OTHER, file, offset, type, recvtype, text, info) \
    ON_FILE(File_set_size, FILE_OTHER, file, offset) \
    ON_FILE(File_preallocate, FILE_OTHER, file, offset) \
    ON_FILE(File_set_atomicity, FILE_OTHER, file, number) \
    ON_FILE(File_set_info, FILE_OTHER, file, info)

#define GENERATED_CALLS \
    POINT_TO_POINT_CALLS REQUEST_CALLS COLLECTIVE_CALLS COMMUNICATOR_CALLS ONE_SIDED_CALLS \
    FILE_CALLS \
    /* It may come from a signal handler, so it looks in no table. */ \
    CALL(Abort, ABORT, BLOCKING, plain_begin(&span), ENDED, comm, number) \
    CALL(Type_free, OTHER, BLOCKING, datatype_forget(type_out), span_skip(&span), type_out)

/* These have wrappers of their own, and the last two no hooks. */
#define ALL_CALLS \
    GENERATED_CALLS \
    CALL(Finalize, FINALIZE, BLOCKING, , , ) CALL(Pcontrol, PCONTROL, BLOCKING, , , ) \
    CALL(Init, INIT, BLOCKING, , , ) CALL(Init_thread, INIT, BLOCKING, , , )
/* clang-format on */

#define ROW(name, ...) CALL_##name,
enum call { ALL_CALLS CALL_COUNT, HOOKED_CALL_COUNT = CALL_Init };
#undef ROW

#endif
