/* The Arrow structs that present a result. They are in host memory, as its arrays usually are. */
#pragma once

#include "base/error.h"
#include "base/pages.h"

typedef struct hr_host_batch hr_host_batch;

/* NULL when memory runs out. */
hr_host_batch *hr_host_batch_new(size_t column_count, int64_t rows);
void hr_host_batch_release(hr_host_batch *batch);

typedef struct {
    hr_pages *pages; /* hold its arrays; the batch takes a reference */
    int64_t nulls;
    const uint8_t *validity, *values, *heap;
    int64_t heap_bytes;
    const void *segment_sizes; /* optional: the heap's, where they are not on the host */
    bool is_text, is_struct;
    hr_host_batch *children; /* of a nested column; the batch takes it, even on failure */
} hr_host_column;

/* Arrow sees a heap as so many overlapping buffers. It also writes their sizes, unless that is NULL. */
int64_t hr_heap_segments(int64_t heap_bytes, int64_t *sizes);

HR_MUST_CHECK hr_status hr_host_batch_set(hr_host_batch *batch, size_t index, const hr_host_column *column,
                                          hr_error *err);

/* A stream with no batches yet. It copies the names and zones, which are as for hr_table_to_device_stream. */
HR_MUST_CHECK hr_status hr_host_stream_open(const hr_type *types, const char *const *names, const char *const *zones,
                                            size_t column_count, struct ArrowArrayStream *out, hr_error *err);

/* The stream takes the batch. */
void hr_host_stream_append(struct ArrowArrayStream *stream, hr_host_batch *batch);
