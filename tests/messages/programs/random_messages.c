/* A random MPI program. Usage: random_messages SEED ROUNDS THREADS [ROUNDS_WITH_PAUSES [signal]]
 *
 * Every rank draws the same plan. No two messages have one size, so the size that MPI reports of a
 * receive names its send. Rank 0 prints how many messages there were, or with pauses how many came
 * after those, and their least size. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#include "../../random.h"

enum { MOST = 24, ROOM = 1 << 16, COMMS = 4, MOST_THREADS = 4, UNUSED_TAG = 99 };

struct letter {
    int from, to, tag, size; /* the first two are world ranks */
};

struct player {
    uint64_t plan, whim; /* the first is the same on all ranks */
    int next_size, sent, least_size;
    bool may_pause;
    MPI_Comm comms[COMMS], everyone;
    MPI_Request requests[3 * MOST], persistent[2 * MOST];
    int request_count, persistent_count;
    char inboxes[MOST][ROOM];
};

static int me, world, rounds, threads, paused_rounds;
static void (*switches[2])(void); /* as the toggle signal calls them */
static char payload[ROOM];

static int draw(uint64_t *state, int limit)
{
    return (int)random_below(state, (uint32_t)limit);
}

static void on_timer(int number)
{
    static unsigned ticks;

    (void)number;
    switches[ticks++ % 3 != 0]();
}

static void set_timer(int microseconds)
{
    signal(SIGALRM, microseconds ? on_timer : SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void maybe_pause(struct player *player)
{
    if (player->may_pause && !draw(&player->whim, 4))
        MPI_Pcontrol(draw(&player->whim, 3));
}

static int rank_in(MPI_Comm comm, int world_rank)
{
    MPI_Group all, group;
    int is_inter, rank;

    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Group_translate_ranks(all, 1, &world_rank, group, &rank);
    MPI_Group_free(&group);
    MPI_Group_free(&all);
    return rank;
}

static MPI_Request *new_request(struct player *player)
{
    maybe_pause(player);
    return &player->requests[player->request_count++];
}

static void start(struct player *player, MPI_Request request)
{
    player->persistent[player->persistent_count++] = *new_request(player) = request;
    MPI_Start(&request);
}

static void send(struct player *player, MPI_Comm comm, struct letter letter, bool is_awaited)
{
    MPI_Request request;
#define ENVELOPE payload, letter.size, MPI_BYTE, rank_in(comm, letter.to), letter.tag, comm

    switch (draw(&player->whim, is_awaited ? 8 : 4)) {
    case 0:
        MPI_Isend(ENVELOPE, new_request(player));
        break;
    case 1:
        MPI_Issend(ENVELOPE, new_request(player));
        break;
    case 2:
        MPI_Bsend(ENVELOPE);
        break;
    case 3:
        MPI_Send_init(ENVELOPE, &request);
        start(player, request);
        break;
    case 4:
        MPI_Send(ENVELOPE);
        break;
    case 5:
        MPI_Ssend(ENVELOPE);
        break;
    case 6:
        MPI_Rsend(ENVELOPE);
        break;
    default:
        MPI_Isend(ENVELOPE, &request);
        MPI_Request_free(&request);
    }
}

static void receive(struct player *player, MPI_Comm comm, char *inbox, int source, int tag,
                    bool may_block)
{
    MPI_Request request;
    MPI_Message message;
    int is_there = 0;

    switch (draw(&player->whim, may_block ? 5 : 2)) {
    case 0:
        MPI_Irecv(inbox, ROOM, MPI_BYTE, source, tag, comm, new_request(player));
        break;
    case 1:
        MPI_Recv_init(inbox, ROOM, MPI_BYTE, source, tag, comm, &request);
        start(player, request);
        break;
    case 2:
        MPI_Recv(inbox, ROOM, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
        break;
    case 3:
        MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
        maybe_pause(player);
        MPI_Mrecv(inbox, ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        break;
    default:
        while (MPI_Improbe(source, tag, comm, &is_there, &message, MPI_STATUS_IGNORE), !is_there)
            sched_yield();
        MPI_Imrecv(inbox, ROOM, MPI_BYTE, &message, new_request(player));
    }
}

static void complete_all(struct player *player)
{
    MPI_Request *requests = player->requests;
    int count = player->request_count, index = 0, is_done = 0, indexes[3 * MOST];
    MPI_Status statuses[3 * MOST];

    maybe_pause(player);
    switch (draw(&player->whim, 5)) {
    case 0:
        MPI_Waitall(count, requests, statuses);
        break;
    case 1:
        while (count-- > 0)
            MPI_Wait(&requests[count], MPI_STATUS_IGNORE);
        break;
    case 2:
        while (index != MPI_UNDEFINED)
            MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
        break;
    case 3:
        while (MPI_Testsome(count, requests, &index, indexes, statuses), index != MPI_UNDEFINED)
            sched_yield();
        break;
    default:
        while (MPI_Testall(count, requests, &is_done, statuses), !is_done)
            sched_yield();
    }
    while (player->persistent_count)
        MPI_Request_free(&player->persistent[--player->persistent_count]);
    player->request_count = 0;
}

/* Some MPIs spin in a blocking call, which is slow where ranks share a processor. */
static void meet(struct player *player)
{
    MPI_Request request;
    int is_done;

    MPI_Ibarrier(player->everyone, &request);
    maybe_pause(player);
    while (MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done)
        sched_yield();
}

static int new_size(struct player *player)
{
    player->sent++;
    player->next_size += threads * (1 + draw(&player->plan, 8));
    if (player->next_size > ROOM)
        abort();
    return player->next_size;
}

/* A wildcard must not take what a later receive names. So it stands for a value that all letters
 * share, or else every receive from some point on has it. */
static void play_round(struct player *player)
{
    uint64_t *plan = &player->plan;
    int which = draw(plan, COMMS), count = 0, wild_from = draw(plan, MOST), wilds = draw(plan, 4);
    int tags = 1 + 2 * draw(plan, 2), only_sender = draw(plan, 2) ? draw(plan, world) : -1;
    bool receives_first = draw(plan, 2);
    MPI_Comm comm = player->comms[which];
    struct letter letters[MOST];

    for (int i = 0; i < MOST; i++) {
        int from = only_sender < 0 ? draw(plan, world) : only_sender, to = draw(plan, world);
        int tag = draw(plan, tags);

        if (which < 2 || (from + to) % 2 == which - 2)
            letters[count++] = (struct letter){from, to, tag, new_size(player)};
    }
    for (int i = 0; !receives_first && i < count; i++)
        if (letters[i].from == me)
            send(player, comm, letters[i], false);
    for (int i = 0; i < count; i++) {
        int any = (i >= wild_from ? wilds : 0) |
                  (draw(&player->whim, 4) & ((only_sender >= 0) | (tags == 1) << 1));
        int source = any & 1 ? MPI_ANY_SOURCE : rank_in(comm, letters[i].from);
        int tag = any & 2 ? MPI_ANY_TAG : letters[i].tag;

        if (letters[i].to != me)
            continue;
        if (receives_first && !draw(&player->whim, 4)) {
            MPI_Irecv(NULL, 0, MPI_BYTE, source, tag, comm, new_request(player));
            maybe_pause(player);
            MPI_Cancel(&player->requests[player->request_count - 1]);
        }
        receive(player, comm, player->inboxes[i], source, tag, !receives_first);
    }
    if (receives_first)
        meet(player);
    for (int i = 0; receives_first && i < count; i++)
        if (letters[i].from == me)
            send(player, comm, letters[i], true);
    complete_all(player);
    meet(player);
}

static void pass_around(struct player *player)
{
    int size = 0;

    for (int rank = 0; rank < world; rank++) {
        int drawn = new_size(player);

        size = rank == me ? drawn : size;
    }
    MPI_Sendrecv(payload, size, MPI_BYTE, (me + 1) % world, 0, player->inboxes[0], ROOM, MPI_BYTE,
                 MPI_ANY_SOURCE, MPI_ANY_TAG, player->everyone, MPI_STATUS_IGNORE);
    MPI_Send(payload, 1, MPI_BYTE, MPI_PROC_NULL, 0, player->everyone);
    MPI_Allreduce(&size, &(int){0}, 1, MPI_INT, MPI_MAX, player->everyone);
    MPI_Bcast(&size, 1, MPI_INT, 0, player->comms[1]);
}

static void end_pauses(struct player *player)
{
    set_timer(0);
    if (switches[1])
        switches[1]();
    MPI_Pcontrol(1);
    player->sent = 0;
    player->least_size = player->next_size + 1;
}

static void *play(void *argument)
{
    struct player *player = argument;
    MPI_Request idle;

    /* It is older than every other receive, and takes nothing. */
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, UNUSED_TAG, player->comms[0], &idle);
    for (int round = 0; round < rounds; round++) {
        player->may_pause = round < paused_rounds && !switches[0];
        if (round && round == paused_rounds)
            end_pauses(player);
        play_round(player);
        if (round % 8 == 0)
            pass_around(player);
    }
    MPI_Cancel(&idle);
    MPI_Wait(&idle, MPI_STATUS_IGNORE);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct player players[MOST_THREADS];
    static char attached[MOST_THREADS * 2 * MOST * ROOM];
    pthread_t ids[MOST_THREADS] = {0};
    int level, sent = 0;

    rounds = atoi(argv[2]);
    threads = atoi(argv[3]);
    paused_rounds = argc > 4 ? atoi(argv[4]) : 0;
    MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &world);
    MPI_Buffer_attach(attached, sizeof attached);
    for (int i = 0; i < threads; i++) {
        struct player *player = &players[i];

        player->plan = (uint64_t)atoi(argv[1]) * MOST_THREADS + (uint64_t)i;
        player->whim = player->plan * 1000 + (uint64_t)me + 1;
        player->next_size = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &player->everyone);
        MPI_Comm_dup(MPI_COMM_WORLD, &player->comms[0]);
        MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &player->comms[1]);
        MPI_Comm_split(MPI_COMM_WORLD, me % 2, me, &player->comms[2]);
        MPI_Intercomm_create(player->comms[2], 0, MPI_COMM_WORLD, !(me % 2), i, &player->comms[3]);
    }
    if (argc > 5) {
        *(void **)&switches[0] = dlsym(RTLD_DEFAULT, "litl_pause");
        *(void **)&switches[1] = dlsym(RTLD_DEFAULT, "litl_resume");
        set_timer(40);
    }
    for (int i = 1; i < threads; i++)
        pthread_create(&ids[i], NULL, play, &players[i]);
    play(players);
    for (int i = 0; i < threads; i++) {
        if (i)
            pthread_join(ids[i], NULL);
        sent += players[i].sent;
    }
    if (!me && paused_rounds)
        printf("%d %d\n", sent, players->least_size);
    else if (!me)
        printf("%d\n", sent);
    return MPI_Finalize();
}
