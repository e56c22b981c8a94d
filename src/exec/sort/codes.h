/* Packing the bits that tell tied rows apart into one 64-bit code for each. */
#pragma once

#include "kernels/tables/sort_abi.h"
#include "memory/chunk.h"

typedef struct {
    int bits;           /* of each code; zero if these keys tell no rows apart, and then no code is written */
    size_t keys_inside; /* rows with equal codes agree on so many leading keys */
} hr_code_layout;

/* Looks at up to HR_ROUND_KEYS keys; `is_text` has an entry for each. It waits once. */
hr_code_layout hr_encode_ties(hr_scope *scope, hr_sort_fields keys, const bool *is_text, const hr_tied_rows *tied,
                              u64 *codes);
