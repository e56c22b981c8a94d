/* A batch is some of a scan's record batches, or a part of a large one, as one chunk. */
#pragma once

#include "formats/ipc/files.h"
#include "scan/batch_cache.h"
#include "scan/read_ahead.h"

typedef struct {
    hr_batch_head head;
    hr_arena arena;
    HR_LIST(hr_placed_range) parts;          /* counted in rows, as the records' `origin` is */
    HR_LIST(const hr_ipc_records *) records; /* of each part */
    hr_chunk *chunk;
} hr_ipc_batch;

/* It starts with the rest zeroed. */
typedef struct {
    const hr_run *run;
    const hr_ipc_files *files;
    hr_batch_cache cache;
    size_t file, records;
    int64_t taken; /* of those records' rows */
} hr_ipc_batcher;

/* Its scan is an hr_ipc_batcher. */
extern const hr_batch_format hr_ipc_batches;
