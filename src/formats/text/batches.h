/* A batch of text is whole records, from one or more files, laid end to end on the device. */
#pragma once

#include "formats/text/unpacking.h"
#include "scan/batch_cache.h"
#include "scan/read_ahead.h"

typedef struct {
    hr_batch_head head;
    hr_arena arena;
    HR_LIST(hr_placed_range) parts; /* each ends a record, or is followed by a line end that its file lacks */
    HR_LIST(hr_placed_range) sent;  /* with those line ends */
    HR_LIST(u32) ends;              /* of the parts, likewise */
    HR_LIST(hr_pages *) blocks;     /* of compressed files */
    int64_t size;
    hr_column records; /* String, without their line ends. Its heap is the text. */
    bool is_utf8;
    hr_chunk *cached; /* its parsed columns, in place of those */
} hr_text_batch;

enum { HR_FILES_UNPACKED_AT_ONCE = 16 };

/* Cuts files into batches. It starts with the rest zeroed. */
typedef struct {
    const hr_run *run;
    const hr_text_files *files;
    size_t column_count; /* that are parsed */
    hr_batch_cache cache;
    size_t file;
    int64_t taken; /* of that file's records, in bytes */
    size_t files_started;
    int64_t unpacked_ahead;                              /* bytes of each file */
    hr_unpacking *unpackings[HR_FILES_UNPACKED_AT_ONCE]; /* of that file and the next, in a ring */
} hr_text_batcher;

void hr_text_batcher_close(hr_text_batcher *batcher);

/* Its scan is an hr_text_batcher. */
extern const hr_batch_format hr_text_batches;
