/* Draws by terminfo. Curses would do more of this, but cannot be ended in a signal handler. */
#include "config.h"

#include "utils/common/terminal.h"

#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"

struct sequence {
    size_t size;
    char bytes[128];
};

static struct sequence entering, leaving, home, end_of_line, end_of_screen;
static struct termios old_mode, own_mode;
static int key_fd = -1;
static locale_t characters;
static volatile sig_atomic_t is_open, needs_redraw;

#ifdef HAVE_TINFO

#include <term.h>
#undef columns /* it has a macro for each capability */

static struct sequence *growing;

static int put_byte(int byte)
{
    if (growing->size < sizeof growing->bytes)
        growing->bytes[growing->size++] = (char)byte;
    return byte;
}

static bool add_capability(struct sequence *sequence, const char *name)
{
    const char *text = tigetstr(name);

    growing = sequence;
    return text && (intptr_t)text != -1 && !tputs(text, 1, put_byte);
}

static bool look_up_sequences(void)
{
    int failure;

    if (setupterm(NULL, STDOUT_FILENO, &failure) || !add_capability(&home, "home") ||
        !add_capability(&end_of_line, "el") || !add_capability(&end_of_screen, "ed"))
        return false;
    add_capability(&entering, "smcup");
    add_capability(&entering, "civis");
    add_capability(&leaving, "cnorm");
    if (!add_capability(&leaving, "rmcup"))
        add_capability(&leaving, "clear");
    return true;
}

#else

static bool look_up_sequences(void)
{
    return false;
}

#endif

/* Safe in signal handlers. */
static void switch_to(const struct termios *mode, const struct sequence *sequence)
{
    int errnum = errno;

    if (key_fd >= 0)
        tcsetattr(key_fd, TCSANOW, mode);
    write_fully(STDOUT_FILENO, sequence->bytes, sequence->size);
    errno = errnum;
}

void terminal_close(void)
{
    if (is_open)
        switch_to(&old_mode, &leaving);
    is_open = false;
}

static void on_change(int number)
{
    (void)number;
    needs_redraw = true;
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER}, old;

    if (!sigaction(number, NULL, &old) && old.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

/* It returns only from a stop. */
static void on_leaving(int number)
{
    bool was_open = is_open;

    terminal_close();
    handle(number, SIG_DFL);
    raise(number);
    handle(number, on_leaving);
    if (was_open)
        switch_to(&own_mode, &entering);
    is_open = needs_redraw = was_open;
}

bool terminal_open(void)
{
    static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGTSTP,
                                  SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU,
                                  SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);

    if (!isatty(STDOUT_FILENO) || (foreground > 0 && foreground != getpgrp()) ||
        !look_up_sequences())
        return false;
    characters = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    key_fd = tcgetattr(STDIN_FILENO, &old_mode) ? -1 : STDIN_FILENO;
    own_mode = old_mode;
    own_mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    own_mode.c_cc[VMIN] = 1;
    own_mode.c_cc[VTIME] = 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        handle(signals[i], on_leaving);
    handle(SIGWINCH, on_change);
    handle(SIGCONT, on_change);
    atexit(terminal_close);
    is_open = true;
    switch_to(&own_mode, &entering);
    return true;
}

struct terminal_size terminal_size(void)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct terminal_size){size.ws_row ? size.ws_row : 24, size.ws_col ? size.ws_col : 80};
}

/* What the user's locale cannot show becomes a question mark:
 * to a terminal with another encoding, its bytes may be control characters. */
static void put_line(struct out *out, const char *at, const char *end, size_t room)
{
    size_t used = 0;

    for (size_t size; at < end; at += size) {
        wchar_t character;

        size = MAX(describe_utf8((const uint8_t *)at, (size_t)(end - at)), 1);
        int width =
            mbrtowc(&character, at, size, &(mbstate_t){0}) == size ? wcwidth(character) : -1;
        if (used + (size_t)abs(width) > room)
            break;
        used += (size_t)abs(width);
        out_bytes(out, width < 0 ? "?" : at, width < 0 ? 1 : size);
    }
}

int terminal_show(const char *text, size_t size)
{
    struct terminal_size room = terminal_size();
    const char *end = text + size;
    struct out out;

    if (!out_init(&out, STDOUT_FILENO))
        return -ENOMEM;
    locale_t usual = uselocale(characters);
    out_bytes(&out, home.bytes, home.size);
    for (size_t row = 0; text < end && row < room.rows; row++) {
        const char *line_end = memchr(text, '\n', (size_t)(end - text));

        out_text(&out, row ? "\r\n" : "");
        /* A character in the last column makes some terminals wrap, and others erase it. */
        put_line(&out, text, line_end ? line_end : end, room.columns - 1);
        out_bytes(&out, end_of_line.bytes, end_of_line.size);
        text = line_end ? line_end + 1 : end;
    }
    out_bytes(&out, end_of_screen.bytes, end_of_screen.size);
    uselocale(usual);
    int result = out_flush(&out);
    out_free(&out);
    return result;
}

int terminal_key_fd(void)
{
    return is_open ? key_fd : -1;
}

int terminal_key(void)
{
    unsigned char key = 0;

    if (poll(&(struct pollfd){terminal_key_fd(), POLLIN, 0}, 1, 0) <= 0)
        return 0;
    return read(key_fd, &key, 1) == 1 ? key : 'q'; /* the terminal is gone */
}

bool terminal_needs_redraw(void)
{
    bool needs = needs_redraw;

    if (needs)
        needs_redraw = false;
    return needs;
}
