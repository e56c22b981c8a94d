/* What scalar functions share with the host during one launch of a generated kernel. */
#pragma once

#include "kernels/types.h"

enum { HR_QUOTED_BYTES = 64 };

/* A value that a function failed on. */
typedef struct {
    u64 code; /* of that failure; zero for none */
    u64 size;
    u64 words[HR_QUOTED_BYTES / 8]; /* the start of text, a whole number in two words, or the bits of an f64 */
} hr_quotation;

typedef struct {
    u8 *scratch; /* for computed text */
    u64 scratch_capacity;
    u64 *scratch_used; /* may pass the capacity: the host then runs the launch again with more */
    u64 *failure;      /* the greatest failure code so far; zero for none */
    hr_quotation *quotation;
} hr_launch_state;
