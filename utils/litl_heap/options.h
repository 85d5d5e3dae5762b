/* The command line of litl_heap. */
#ifndef UTILS_LITL_HEAP_OPTIONS_H
#define UTILS_LITL_HEAP_OPTIONS_H

#include "analysis/symbols/symbols.h"
#include "utils/common/cli_words.h"
#include "utils/common/limit.h"
#include "utils/common/watch.h"
#include "utils/litl_heap/heap_command.h"

extern const struct command heap_command;

struct subcommand {
    const char *name;
    command_fn *run;     /* null for the shell and for watch, which read by themselves */
    bool visits;         /* it starts at the moment, which has been described */
    size_t limit, depth; /* the defaults */
    /* S if it needs a snapshot; A for an address, T for a type, t for one that may be left out, L
     * for levels. */
    const char *operands;
    const char *ending; /* of the file that it must be given with -o; null if it needs none */
};

/* Null if there is none. */
const struct subcommand *subcommand_find(const char *word);

/* Says that there is none, and which may be meant. */
struct phrase subcommand_refusal(const char *word, bool is_in_shell);

/* A zeroed one is ready. */
struct request {
    const struct subcommand *subcommand;
    struct query query;
    struct calls calls;
    struct filter filter;
    struct symbols symbols;
    struct heap_scope scope;
    VEC(char *) suppression_files;
    struct limits limits;
    const char *output;
    struct watch_options watch;
    bool watches;
    bool is_json, has_depth, has_since, has_snapshot, has_two_snapshots;
    bool needs_snapshot, compares_snapshots;
    bool is_in_shell;   /* so it names no trace */
    bool changes_scope; /* it has options that what is loaded does not follow */
    char snapshot_mark[64];
    size_t depth;
    char **paths;
    size_t path_count;
};

/* Exits on a mistake. */
void request_parse(struct request *request, int argc, char **argv);
void request_free(struct request *request);

/* Returns 0, or reports what it asks that the input cannot answer, being a summary. */
int request_check_summaries(const struct request *request, struct trace_set *input);

/* The steps of request_parse after the options: the words from optind on, and then the whole. */
void request_read_words(struct request *request, int argc, char **argv);
void request_check(struct request *request);

#endif
