/* A batch is a run of rows that a scan fetches as one: each column of it is one array, found in the cache or loaded. */
#pragma once

#include "formats/parquet/load.h"
#include "scan/read_ahead.h"

typedef struct {
    hr_batch_head head;
    hr_arena arena;
    HR_LIST(hr_piece) pieces;
    hr_decoded_column *columns; /* by scan column */
    HR_LIST(size_t) missing;    /* the file columns that are still to be loaded */
    bool is_for_cache;
} hr_batch;

/* Cuts a scan into batches. */
typedef struct {
    hr_loader *loader;
    size_t piece;
    int64_t row;                /* how much of that piece is taken */
    double decoded_bytes;       /* the most for a batch's columns */
    double stored_bytes;        /* the most that a batch reads, unless it is for the cache */
    double working_bytes;       /* the most for one load, unless it has only one column */
    _Atomic int64_t cache_room; /* how much more of this scan may stay in the cache */
} hr_batcher;

void hr_batcher_open(hr_batcher *batcher, hr_loader *loader);

/* How much of the scan the column cache has, judged from a few pieces. */
double hr_cached_share(const hr_survey *survey);

/* Its scan is an hr_batcher. A batch is planned with the columns that the cache has, and loads the others. */
extern const hr_batch_format hr_parquet_batches;

/* Makes a chunk of a loaded batch's columns, and gives the bytes that they would take if they were plain. */
HR_MUST_CHECK hr_status hr_batch_finish(const hr_batcher *batcher, hr_batch *batch, hr_chunk **out, double *plain_bytes,
                                        hr_error *err);
