/* The build settings that LiTL 0.1 published, derived here from the compiler's target. */
#ifndef LITL_CONFIG_H
#define LITL_CONFIG_H

#define USE_GETTID 0
#define FORCE_32BIT 0
#define CLOCK_GETTIME_AVAIL 1

#if __SIZEOF_SIZE_T__ == 4
#define HAVE_32BIT 1
#else
#define HAVE_32BIT 0
#endif

/* Autoconf projects often define this one themselves, so it is spelled as they spell it. */
#if !defined(SIZEOF_SIZE_T) && HAVE_32BIT
#define SIZEOF_SIZE_T 4
#elif !defined(SIZEOF_SIZE_T)
#define SIZEOF_SIZE_T 8
#endif

#endif
