/* A group-by's table. Each group has a record of 64-bit words, and a record of zeros is an empty one in every sense: it
 * has no key, and each of its aggregates has seen no row.
 *
 * A record starts with its tag. Keys whose ranges are known make one number, their code, and the tag is made from that.
 * Any other key lies behind the tag, which is then its hash. */
#pragma once

#include "kernels/column_abi.h"

enum { HR_NO_TAG, HR_BUSY_TAG, HR_FIRST_TAG };

typedef struct {
    u64 *records;
    u8 *heap; /* for text that a record cannot hold */
    u64 heap_used, heap_capacity;
    u64 seed;
    u32 capacity;
    u16 direct; /* a record's slot is its code */
    u16 frozen; /* it takes no new group, and has empty slots */
} hr_group_table;

/* A table's counters in a launch. */
enum { HR_GROUPS_ADDED, HR_GROUPS_FULL, HR_GROUP_HEAP_TAKEN, HR_GROUP_COUNTERS };

typedef struct {
    u32 *deferred; /* a list of those to send again */
    u8 *missed;    /* flags for those whose groups a frozen table lacks */
} hr_unplaced_rows;

/* One key's digit in a code. A null is the digit `span`. */
typedef struct {
    u64 low, span, radix, stride;
} hr_group_digit;

/* A record's words that may refer to the heap: `view_count` pairs from `first_view`, then `champion_count` single ones.
 */
typedef struct {
    u32 words, first_view, view_count, champion_count;
} hr_record_shape;

typedef struct {
    hr_group_table from, to;
    hr_record_shape shape;
    u64 *total;
} hr_group_move_args;

/* A decimal's sum has a third word, so that no overflow can wrap back into range unseen. */
enum { HR_WIDE_SUM_WORDS = 3 };

/* A float's sum has its rounding error in a second word (kernels/functions/sums.h). */
enum { HR_FLOAT_SUM_WORDS = 2 };

/* A block gathers its updates to the commonest groups in shared memory, a line for each. A line has several replicas
 * of each word, so that the lanes of a warp do not queue on one. */
enum { HR_CACHE_CELLS = 2048, HR_CACHE_LINES = 512 };

typedef struct {
    u32 lines, replicas, probes, unused;
} hr_cache_shape;

/* Cached words come in this order: whole sums, float sums, maxima, wide sums. */
typedef struct {
    u32 wholes_end, floats_end, maxima_end, words;
} hr_cached_words;

typedef struct {
    hr_cache_shape shape;
    hr_cached_words kinds;
    u32 first, record_words; /* where a record has its cached words, and its size */
} hr_cache_plan;

typedef struct {
    u64 cells[HR_CACHE_CELLS];  /* by line, word and replica */
    u32 owners[HR_CACHE_LINES]; /* slots, or HR_NO_ROW */
} hr_group_cache;
