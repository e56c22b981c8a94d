/* Unsorted rows, with ties in input order. Their buffers are unpinned, so the pool spills them as it needs to. */
#pragma once

#include "exec/chunk_list.h"

/* Zeroed, it is empty. */
typedef struct {
    hr_chunk_list list;
    int64_t bytes;
} hr_pile;

/* Takes the chunk, even on failure. Accepts NULL. */
void hr_pile_add(hr_scope *scope, hr_pile *pile, hr_chunk *chunk);
void hr_pile_free(hr_pile *pile);

/* Its rows in one chunk, which leaves it empty. There must be some. */
hr_chunk *hr_pile_take(hr_scope *scope, hr_pile *pile);

/* The device memory that sorting so many rows takes, their own `bytes` included. */
int64_t hr_sort_footprint(int64_t rows, int64_t bytes);

/* Whether it can be sorted as one chunk within `budget` bytes. */
bool hr_pile_fits(const hr_pile *pile, int64_t budget);
