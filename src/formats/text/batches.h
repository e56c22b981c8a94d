/* A batch of text is whole records, from one or more files, laid end to end on the device. */
#pragma once

#include "base/arena.h"
#include "formats/text/files.h"
#include "memory/chunk.h"
#include "scan/read_ahead.h"

typedef struct {
    const hr_text_file *file;
    int64_t offset, size; /* in the file; one more than it has, if a line end is added */
    int64_t position;     /* in the batch */
} hr_text_part;

typedef struct {
    hr_batch_head head;
    hr_arena arena;
    HR_LIST(hr_text_part) parts;
    int64_t size;
    hr_column records; /* String, though not checked, without their line ends. Its heap is the text. */
} hr_text_batch;

/* Cuts files into batches. It starts with the rest zeroed. */
typedef struct {
    const hr_run *run;
    const hr_text_files *files;
    size_t file;
    int64_t taken; /* of that file's records, in bytes */
} hr_text_batcher;

/* Its scan is an hr_text_batcher. */
extern const hr_batch_format hr_text_batches;
