/* Looks at the processor once. */
#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/parse.h"

#if CPU_X86_64 && defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
#include <sys/platform/x86.h>
#endif

/* Every processor with AVX2 and BMI2 has the rest of CPU_TUNED's list. */
static bool has_features(void)
{
#if CPU_X86_64 && defined(CPU_FEATURE_ACTIVE)
    /* glibc has asked already, and in a virtual machine each cpuid takes microseconds. */
    return CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(PCLMULQDQ);
#elif CPU_X86_64
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

bool cpu_wants_portable(void)
{
    const char *setting = getenv("LITL_PORTABLE");
    bool portable = false;

    return setting && parse_switch(setting, &portable) && portable;
}

bool cpu_is_tuned(void)
{
    /* Relaxed: threads that race here all find the same answer. */
    static atomic_int known;
    int answer = atomic_load_explicit(&known, memory_order_relaxed);

    if (!answer) {
        answer = !cpu_wants_portable() && has_features() ? 1 : -1;
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer > 0;
}
