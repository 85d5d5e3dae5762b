/* What the packer and the decoder of stacks both keep. A function tends to make the same call as
 * last time, so a frame's site is predicted from its caller's. See doc/format.md. */
#ifndef FORMAT_FRAME_MODEL_H
#define FORMAT_FRAME_MODEL_H

#include "format/huffman.h"
#include "format/record.h"

#define STACK_WORDS 2
#define FRAME_SUCCESSORS 4096

/* A record's head is 0 for a site. For a frame it is one more than these flags, with the distance
 * to its caller above them. */
enum { FRAME_PREDICTED = 1, FRAME_LEAPS = 2, FRAME_FLAG_BITS = 2 };

/* `sites` has those of the `count` frames so far, each `stride` words after the last. Gives 0 if
 * the caller is not among them. */
ALWAYS_INLINE uint32_t caller_site(const uint64_t *sites, size_t stride, size_t count,
                                   uint64_t distance)
{
    return distance - 1 < count ? (uint32_t)sites[(count - (size_t)distance) * stride] : 0;
}

#endif
