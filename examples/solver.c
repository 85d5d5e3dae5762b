/* A small solver with marked phases, a passing peak and a leak, for litl_heap to find. */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 300, POINTS = SIDE * SIDE, STEPS = 5, SWEEPS = 3 };

struct link {
    struct link *next;
    int from, to;
};

struct row {
    int count, columns[4];
};

static double *history[STEPS];

static void *checked(void *block)
{
    if (!block) {
        perror("solver");
        exit(1);
    }
    return block;
}

static double *new_field(void)
{
    return checked(calloc(POINTS, sizeof(double)));
}

static struct link *add_link(struct link *next, int from, int to)
{
    struct link *link = checked(malloc(sizeof *link));

    *link = (struct link){next, from, to};
    return link;
}

static struct link *build_mesh(void)
{
    struct link *links = NULL;

    LITL_SCOPE("mesh");
    for (int point = 0; point < POINTS; point++) {
        if (point % SIDE)
            links = add_link(links, point, point - 1);
        if (point >= SIDE)
            links = add_link(links, point, point - SIDE);
    }
    return links;
}

static void add_entry(struct row **rows, int from, int to)
{
    if (!rows[from])
        rows[from] = checked(calloc(1, sizeof **rows));
    rows[from]->columns[rows[from]->count++] = to;
}

static struct row **assemble(const struct link *links)
{
    LITL_SCOPE("assemble");
    struct row **rows = checked(calloc(POINTS, sizeof(struct row *)));

    for (; links; links = links->next) {
        add_entry(rows, links->from, links->to);
        add_entry(rows, links->to, links->from);
    }
    return rows;
}

static void drop_mesh(struct link *links)
{
    for (struct link *next; links; links = next) {
        next = links->next;
        free(links);
    }
}

static void relax(struct row *const *rows, const double *from, double *to)
{
    for (int point = 0; point < POINTS; point++) {
        to[point] = 0.25;
        for (int i = 0; rows[point] && i < rows[point]->count; i++)
            to[point] += from[rows[point]->columns[i]] / 4;
    }
}

/* The leak: nothing frees the history. */
static void save_history(int step, const double *field)
{
    history[step] = checked(malloc(POINTS / 2 * sizeof *field));
    for (int point = 0; point < POINTS; point += 2)
        history[step][point / 2] = field[point];
}

static void advance(struct row *const *rows, double *field, int step)
{
    LITL_SCOPE("step", LITL_INT("number", step));
    double *scratch = new_field();

    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        relax(rows, field, scratch);
        relax(rows, scratch, field);
    }
    save_history(step, field);
    free(scratch);
}

int main(void)
{
    double *field = new_field();
    struct link *links = build_mesh();
    struct row **rows = assemble(links);

    drop_mesh(links);
    for (int step = 0; step < STEPS; step++)
        advance(rows, field, step);
    printf("%g in the middle\n", history[STEPS - 1][(POINTS + SIDE) / 4]);
    LITL_EVENT("finish");
    for (int point = 0; point < POINTS; point++)
        free(rows[point]);
    free(rows);
    free(field);
    return 0;
}
