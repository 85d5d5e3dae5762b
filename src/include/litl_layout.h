/* Keeps the headers' types as the library has them, under -fshort-enums, -fpack-struct and a
 * program's own #pragma pack. */
#ifndef LITL_LAYOUT_H
#define LITL_LAYOUT_H

/* This follows an enum. */
#define LITL_WHOLE_INT_ __attribute__((mode(SI)))

/* These go around structs. */
#define LITL_LAYOUT_BEGIN_                                                         \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpragmas\"") \
        _Pragma("pack(push, 8)")
#define LITL_LAYOUT_END_ _Pragma("pack(pop)") _Pragma("GCC diagnostic pop")

/* GCC's plain -fpack-struct overrules the pragma, so a member that follows padding has this too. */
#define LITL_ON_WORD_ __attribute__((aligned(sizeof(void *))))

#endif
