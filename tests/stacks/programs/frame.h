/* Keeps functions and blocks as they are written. */
#ifndef STACKS_FRAME_H
#define STACKS_FRAME_H

#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif

/* Keeps the compiler from dropping a block or an array. */
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#endif
