/* The forms of C++'s operators new and delete, by their symbols. */
#ifndef PRELOAD_RUNTIME_OPERATORS_H
#define PRELOAD_RUNTIME_OPERATORS_H

#include "preload/runtime/dynamic.h"

#pragma GCC visibility push(hidden)

/* The C++ runtime builds a derived one on another operator. */
enum form { PLAIN = 0, DERIVED = 1, ALIGNED = 2 };

#if __SIZEOF_SIZE_T__ == 8 || defined(__s390__)
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGN "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

#define OPERATORS(NEW, DELETE)                                                   \
    NEW(new_plain, "_Znw" SIZE, PLAIN)                                           \
    NEW(new_nothrow, "_Znw" SIZE NOTHROW, DERIVED)                               \
    NEW(new_aligned, "_Znw" SIZE ALIGN, ALIGNED)                                 \
    NEW(new_aligned_nothrow, "_Znw" SIZE ALIGN NOTHROW, ALIGNED | DERIVED)       \
    NEW(new_array, "_Zna" SIZE, DERIVED)                                         \
    NEW(new_array_nothrow, "_Zna" SIZE NOTHROW, DERIVED)                         \
    NEW(new_array_aligned, "_Zna" SIZE ALIGN, ALIGNED | DERIVED)                 \
    NEW(new_array_aligned_nothrow, "_Zna" SIZE ALIGN NOTHROW, ALIGNED | DERIVED) \
    DELETE(delete_plain, "_ZdlPv", PLAIN)                                        \
    DELETE(delete_sized, "_ZdlPv" SIZE, DERIVED)                                 \
    DELETE(delete_nothrow, "_ZdlPv" NOTHROW, DERIVED)                            \
    DELETE(delete_aligned, "_ZdlPv" ALIGN, ALIGNED)                              \
    DELETE(delete_sized_aligned, "_ZdlPv" SIZE ALIGN, DERIVED)                   \
    DELETE(delete_aligned_nothrow, "_ZdlPv" ALIGN NOTHROW, DERIVED)              \
    DELETE(delete_array, "_ZdaPv", DERIVED)                                      \
    DELETE(delete_array_sized, "_ZdaPv" SIZE, DERIVED)                           \
    DELETE(delete_array_nothrow, "_ZdaPv" NOTHROW, DERIVED)                      \
    DELETE(delete_array_aligned, "_ZdaPv" ALIGN, DERIVED)                        \
    DELETE(delete_array_sized_aligned, "_ZdaPv" SIZE ALIGN, DERIVED)             \
    DELETE(delete_array_aligned_nothrow, "_ZdaPv" ALIGN NOTHROW, DERIVED)

/* Whether a module other than the C++ runtime defines any of them. */
bool operators_are_replaced_by(const struct dynamic *module);

#pragma GCC visibility pop

#endif
