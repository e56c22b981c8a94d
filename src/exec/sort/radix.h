/* Sorting 64-bit codes. */
#pragma once

#include "memory/chunk.h"

/* Sorts `codes` by their low `bits`, stably and in place, and `rows` with them. It does not wait. */
void hr_radix_sort(hr_scope *scope, u64 *codes, u32 *rows, int64_t count, int bits);
