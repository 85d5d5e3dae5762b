/* Chooses between tuned code and its portable fallback. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__) && defined(__LP64__)
#define CPU_X86_64 1
#define CPU_TUNED __attribute__((target("avx2,bmi,bmi2,lzcnt,sse4.2,pclmul")))
#else
#define CPU_X86_64 0
#endif

/* Whether LITL_PORTABLE is on. */
bool cpu_wants_portable(void);

/* Whether functions marked CPU_TUNED may run. LITL_PORTABLE=1 makes it false. */
bool cpu_is_tuned(void);

/* Defines `name` to run the always-inline `name##_body`, compiled once for each kind of processor.
 */
#if CPU_X86_64
#define CPU_DISPATCH(type, name, parameters, arguments)                             \
    CPU_TUNED static type name##_tuned parameters                                   \
    {                                                                               \
        return name##_body arguments;                                               \
    }                                                                               \
    static __attribute__((noinline)) type name##_portable parameters                \
    {                                                                               \
        return name##_body arguments;                                               \
    }                                                                               \
    static type name parameters                                                     \
    {                                                                               \
        return cpu_is_tuned() ? name##_tuned arguments : name##_portable arguments; \
    }
#else
#define CPU_DISPATCH(type, name, parameters, arguments) \
    static type name parameters                         \
    {                                                   \
        return name##_body arguments;                   \
    }
#endif

#endif
