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

/* Whether functions marked CPU_TUNED may run. LITL_PORTABLE=1 makes it false. */
bool cpu_is_tuned(void);

#endif
