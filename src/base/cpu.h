/* Chooses between tuned code and its portable fallback. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__) && defined(__LP64__)
#define CPU_X86_64 1
#define CPU_TUNED __attribute__((target("avx2,bmi,bmi2,lzcnt,sse4.2,pclmul")))
/* As on Ice Lake, Zen 4 and later. Earlier processors slow the whole core down for wide vectors. */
#define CPU_AVX512                                                                     \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,sse4.2,pclmul,avx512f,avx512bw," \
                          "avx512cd,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,vpclmulqdq")))
#else
#define CPU_X86_64 0
#endif

/* Here tuned code uses NEON and the CRC instructions. */
#if defined(__AARCH64EL__) && defined(__LP64__) && defined(__linux__)
#define CPU_AARCH64 1
#else
#define CPU_AARCH64 0
#endif

/* Whether LITL_PORTABLE is on. */
bool cpu_wants_portable(void);

/* Whether functions marked CPU_TUNED may run. LITL_PORTABLE=1 makes it false. */
bool cpu_is_tuned(void);

/* The same for CPU_AVX512. GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F turns off this alone. */
bool cpu_has_avx512(void);

/* Defines `name` to run the always-inline `name##_body`, compiled once for each kind of processor.
 */
#if CPU_X86_64
#define CPU_DISPATCH(type, name, parameters, arguments)              \
    CPU_AVX512 static type name##_wide parameters                    \
    {                                                                \
        return name##_body arguments;                                \
    }                                                                \
    CPU_TUNED static type name##_tuned parameters                    \
    {                                                                \
        return name##_body arguments;                                \
    }                                                                \
    static __attribute__((noinline)) type name##_portable parameters \
    {                                                                \
        return name##_body arguments;                                \
    }                                                                \
    static type name parameters                                      \
    {                                                                \
        return cpu_has_avx512() ? name##_wide arguments              \
               : cpu_is_tuned() ? name##_tuned arguments             \
                                : name##_portable arguments;         \
    }
#else
#define CPU_DISPATCH(type, name, parameters, arguments) \
    static type name parameters                         \
    {                                                   \
        return name##_body arguments;                   \
    }
#endif

#endif
