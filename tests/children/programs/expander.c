/* Runs a command through wordexp. With an argument, it first drops LD_PRELOAD. */
#include <stdlib.h>
#include <wordexp.h>

int main(int argc, char **argv)
{
    wordexp_t words;

    (void)argv;
    if (argc > 1)
        unsetenv("LD_PRELOAD");
    return wordexp("$(echo one two)", &words, 0) || words.we_wordc != 2;
}
