/* Looks at the processor once. */
#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/parse.h"

#if CPU_X86_64 && defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
#include <sys/platform/x86.h>
#elif CPU_AARCH64
#include <sys/auxv.h>
#endif

enum level { LEVEL_UNKNOWN, LEVEL_PORTABLE, LEVEL_TUNED, LEVEL_AVX512 };

/* A processor with the features that are asked for has the rest of its level's list. */
static enum level find_level(void)
{
#if CPU_X86_64
#ifdef CPU_FEATURE_ACTIVE
    /* glibc has asked already, and in a virtual machine each cpuid takes microseconds. */
#define HAS(glibc_name, compiler_name) CPU_FEATURE_ACTIVE(glibc_name)
#else
#define HAS(glibc_name, compiler_name) __builtin_cpu_supports(compiler_name)
    __builtin_cpu_init();
#endif
    if (!HAS(AVX2, "avx2") || !HAS(BMI2, "bmi2") || !HAS(PCLMULQDQ, "pclmul"))
        return LEVEL_PORTABLE;
    return HAS(AVX512F, "avx512f") && HAS(AVX512_VBMI, "avx512vbmi") &&
                   HAS(AVX512_VBMI2, "avx512vbmi2") && HAS(VPCLMULQDQ, "vpclmulqdq")
               ? LEVEL_AVX512
               : LEVEL_TUNED;
#elif CPU_AARCH64
    return getauxval(AT_HWCAP) & HWCAP_CRC32 ? LEVEL_TUNED : LEVEL_PORTABLE;
#else
    return LEVEL_PORTABLE;
#endif
}

bool cpu_wants_portable(void)
{
    const char *setting = getenv("LITL_PORTABLE");
    bool portable = false;

    return setting && parse_switch(setting, &portable) && portable;
}

static enum level level(void)
{
    /* Relaxed: threads that race here all find the same answer. */
    static _Atomic enum level known;
    enum level answer = atomic_load_explicit(&known, memory_order_relaxed);

    if (answer == LEVEL_UNKNOWN) {
        answer = cpu_wants_portable() ? LEVEL_PORTABLE : find_level();
        atomic_store_explicit(&known, answer, memory_order_relaxed);
    }
    return answer;
}

bool cpu_is_tuned(void)
{
    return level() >= LEVEL_TUNED;
}

bool cpu_has_avx512(void)
{
    return level() == LEVEL_AVX512;
}
