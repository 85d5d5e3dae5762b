/* The events of the tracer `functions`: a begin and an end named after each instrumented function,
 * with no fields and no stack.
 *
 * In each thread they nest, however a function is left. A span that has no end was open when the
 * process was killed, or exited in another thread or during a pause. Different functions may have
 * one name. */
#ifndef FORMAT_FUNCTIONS_EVENTS_H
#define FORMAT_FUNCTIONS_EVENTS_H

/* A span's begin and end have the same one. */
enum function_operation {
    FUNCTION_CALLED = 1,
    /* More of a call that began earlier, so it adds time but is no new call. It follows a switch
     * back to its context, a fork, a pause or a failed exec. */
    FUNCTION_RESUMED = 2
};

#endif
