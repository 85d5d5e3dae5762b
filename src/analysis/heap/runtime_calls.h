/* What the name of a runtime's function says about the blocks that are allocated under it. */
#ifndef ANALYSIS_HEAP_RUNTIME_CALLS_H
#define ANALYSIS_HEAP_RUNTIME_CALLS_H

enum {
    CALL_KEEPS = 1,        /* the runtime keeps them */
    CALL_KEEPS_DEEPER = 2, /* it keeps all but those that the function allocates itself */
    CALL_KEEPS_NEAR = 4,   /* it keeps those of the function, and of what that calls directly */
    CALL_IS_MPI = 8,       /* a function of MPI's standard, in any language */
    CALL_STARTS_MPI = 16,
    CALL_GIVES = 32,      /* OpenMP allocates them for the program */
    CALL_RUNS_REGION = 64 /* OpenMP calls the program's code from here */
};

struct runtime_call {
    unsigned facts;
    const char *object; /* the kind that an MPI function makes, such as "datatype"; else null */
};

struct runtime_call runtime_call_find(const char *function);

#endif
