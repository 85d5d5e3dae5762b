/* A library whose inner function has the name INNER, or with HOOKS a tool that counts calls. */
#include <stdio.h>

#ifdef HOOKS
#define UNSEEN __attribute__((no_instrument_function))
static int enters, exits;

UNSEEN void __cyg_profile_func_enter(void *function, void *site)
{
    enters += function && site;
}

UNSEEN void __cyg_profile_func_exit(void *function, void *site)
{
    exits += function && site;
}

UNSEEN __attribute__((destructor)) static void report(void)
{
    printf("%d %d\n", enters, exits);
}
#else
#ifndef INNER
#define INNER leaf
#endif

static void INNER(void)
{
}

void entry(void)
{
    INNER();
}
#endif
