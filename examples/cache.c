/* A server whose memory grows, though it frees everything at exit. See doc/snapshots.md. */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>

struct session {
    struct session *next;
    char *reply;
};

static struct session *active, *history;

static void *make(size_t size, const char *type, unsigned flags)
{
    void *block = calloc(1, size);

    if (!block)
        abort();
    litl_heap_name(block, type, flags);
    return block;
}

static void open_session(void)
{
    struct session *session = make(sizeof *session, "session", 0);

    session->reply = make(4096, "reply", LITL_POINTER_FREE);
    session->next = active;
    active = session;
}

/* The mistake: the history has no use for the reply, and keeps it. */
static void close_session(void)
{
    struct session *session = active;

    active = session->next;
    session->next = history;
    history = session;
}

static void free_sessions(struct session *session)
{
    for (struct session *next; session; session = next) {
        next = session->next;
        free(session->reply);
        free(session);
    }
}

int main(void)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 0; i < 10; i++)
        open_session();
    for (int request = 1; request <= 1000; request++) {
        open_session();
        close_session();
        if (request % 500 == 0)
            litl_snapshot();
    }
    printf("an old reply is at %p\n", (void *)history->next->reply);
    free_sessions(active);
    free_sessions(history);
    return 0;
}
