/* Reads lines, with editing and history on a terminal, and cuts them into words. */
#include "config.h"

#include "utils/litl_heap/shell.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef HAVE_LIBEDIT
#include <histedit.h>
#endif

#include "utils/litl_heap/options.h"

#define PROMPT "litl_heap> "
#define HISTORY_LINES 1000

struct prompt {
    bool is_on_terminal;
    char *line;
    size_t capacity;
#ifdef HAVE_LIBEDIT
    EditLine *editor;
    History *history;
    char path[PATH_MAX];
#endif
};

static volatile sig_atomic_t was_interrupted;

static void on_interrupt(int number)
{
    was_interrupted = number;
}

#ifdef HAVE_LIBEDIT

static char *give_prompt(EditLine *editor)
{
    (void)editor;
    return (char *)PROMPT;
}

static void open_editor(struct prompt *prompt)
{
    const char *home = getenv("HOME");
    HistEvent event;

    setlocale(LC_CTYPE, "");
    must((prompt->editor = el_init(heap_command.name, stdin, stdout, stderr)) &&
         (prompt->history = history_init()));
    history(prompt->history, &event, H_SETSIZE, HISTORY_LINES);
    history(prompt->history, &event, H_SETUNIQUE, 1);
    if (home && snprintf(prompt->path, PATH_MAX, "%s/.litl_heap_history", home) < PATH_MAX)
        history(prompt->history, &event, H_LOAD, prompt->path);
    el_set(prompt->editor, EL_EDITOR, "emacs");
    el_set(prompt->editor, EL_PROMPT, give_prompt);
    el_set(prompt->editor, EL_HIST, history, prompt->history);
    el_set(prompt->editor, EL_SIGNAL, 1);
    el_source(prompt->editor, NULL);
}

static bool ask(struct prompt *prompt)
{
    HistEvent event;
    int size;

    if (!prompt->editor)
        open_editor(prompt);
    const char *line = el_gets(prompt->editor, &size);
    if (!line)
        return false;
    free(prompt->line);
    must((prompt->line = strdup(line)));
    if (line[strspn(line, " \t\n")]) {
        history(prompt->history, &event, H_ENTER, line);
        history(prompt->history, &event, H_SAVE, prompt->path);
    }
    return true;
}

static void close_editor(struct prompt *prompt)
{
    if (prompt->editor) {
        history_end(prompt->history);
        el_end(prompt->editor);
    }
}

#else

static bool ask(struct prompt *prompt)
{
    fputs(PROMPT, stdout);
    fflush(stdout);
    clearerr(stdin);
    return getline(&prompt->line, &prompt->capacity, stdin) >= 0;
}

static void close_editor(struct prompt *prompt)
{
    (void)prompt;
}

#endif

static bool read_line(struct prompt *prompt)
{
    if (!prompt->is_on_terminal)
        return getline(&prompt->line, &prompt->capacity, stdin) >= 0;
    for (;; puts("")) {
        was_interrupted = 0;
        if (ask(prompt))
            return true;
        if (!was_interrupted) {
            puts("");
            return false;
        }
    }
}

/* As a shell does, with both kinds of quotes and backslashes. Gives the count with the command's
 * own name in front, or 0 for an open quote. */
static int cut_words(char *line, char **words)
{
    static const char blanks[] = " \t\r\n";
    int count = 1;

    words[0] = (char *)heap_command.name;
    for (char *from = line + (strncmp(line, "\xef\xbb\xbf", 3) != 0 ? 0 : 3);
         *(from += strspn(from, blanks)) && *from != '#';) {
        char *to = words[count++] = from, quote = 0;

        for (; *from && (quote || !strchr(blanks, *from)); from++)
            if (quote ? *from == quote : *from == '"' || *from == '\'')
                quote = (char)(quote ? 0 : *from);
            else
                *to++ = *(from += *from == '\\' && quote != '\'' && from[1]);
        if (quote)
            return 0;
        from += *from != '\0';
        *to = '\0';
    }
    words[count] = NULL;
    return count;
}

static bool child_succeeds(pid_t child)
{
    int status = 1;

    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return !status;
}

/* A child tells of its success through a pipe, since its exit takes a while to free its memory. It
 * is then left in `*exiting`, until the next one has answered. */
static bool run_in_child(int (*run)(int argc, char **argv), int count, char **words, pid_t *exiting)
{
    int ends[2];
    char success = 0;

    fflush(stdout);
    if (pipe(ends)) {
        perror(heap_command.name);
        return false;
    }
    pid_t child = fork();
    if (!child) {
        close(ends[0]);
        int status = run(count, words);
        _exit(status ? status : write(ends[1], "y", 1) != 1);
    }
    if (child < 0)
        perror(heap_command.name);
    close(ends[1]);
    while (read(ends[0], &success, 1) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    child_succeeds(*exiting);
    *exiting = success ? child : 0;
    return success || child_succeeds(child);
}

static bool is_help(const char *word)
{
    return !strcmp(word, "help") || !strcmp(word, "?");
}

static bool is_quit(const char *word)
{
    return !strcmp(word, "quit") || !strcmp(word, "exit");
}

/* In the help, a command's line is indented by two, and its options follow, indented further. */
static void show_lines_of(const struct subcommand *subcommand)
{
    size_t size = strlen(subcommand->name);
    bool is_its = false;

    for (const char *line = heap_command.help, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t indent = strspn(line, " ");

        if (indent <= 2)
            is_its =
                indent == 2 && !strncmp(line + 2, subcommand->name, size) && line[2 + size] == ' ';
        if (is_its)
            printf("%.*s\n", (int)(end - line), line);
    }
    if (strchr(subcommand->operands, 'S'))
        puts("It reads the last snapshot, or that of --snapshot=N.");
    puts("help alone also lists the options that all commands take.");
}

/* `topic` may be null. False if it is no command. */
static bool show_help(const char *topic)
{
    const struct subcommand *subcommand = topic ? subcommand_find(topic) : NULL;

    if (subcommand) {
        show_lines_of(subcommand);
    } else if (!topic || is_help(topic) || is_quit(topic) || *topic == '-') {
        printf("Give a command and its options, without the trace. help COMMAND shows one.\n"
               "quit or Ctrl-D leaves.\n%s",
               strstr(heap_command.help, "\n\n") + 1);
    } else {
        fprintf(stderr, "%s: %s\n", heap_command.name, subcommand_refusal(topic, true).text);
        return false;
    }
    return true;
}

bool shell_run(int (*run)(int argc, char **argv))
{
    struct prompt prompt = {.is_on_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)};
    bool all_succeeded = true, goes_on = true;
    pid_t exiting = 0;

    /* A child that exits would put a shared offset back to where its copy of the buffer ends. */
    setvbuf(stdin, NULL, _IONBF, 0);
    if (prompt.is_on_terminal) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
        puts("Type help for the commands.");
    }
    while (goes_on && read_line(&prompt)) {
        char **words = must_alloc(strlen(prompt.line) / 2 + 3, sizeof *words);
        int count = cut_words(prompt.line, words);

        if (!count)
            fprintf(stderr, "%s: a quote is not closed\n", heap_command.name);
        if (count < 2)
            all_succeeded &= count;
        else if (is_quit(words[1]))
            goes_on = false;
        else if (is_help(words[1]))
            all_succeeded &= show_help(words[2]);
        else
            all_succeeded &= run_in_child(run, count, words, &exiting);
        free(words);
    }
    child_succeeds(exiting);
    close_editor(&prompt);
    free(prompt.line);
    return !fflush(stdout) && (all_succeeded || prompt.is_on_terminal);
}
