/* A result in host memory, and the Arrow structs that present it. */
#pragma once

#include "base/error.h"

typedef struct hr_host_batch hr_host_batch;

/* NULL when memory runs out, as for the two below. */
hr_host_batch *hr_host_batch_new(size_t column_count, int64_t rows);
void hr_host_batch_release(hr_host_batch *batch);

/* Memory that lasts as long as the batch. It is untouched, so that the threads that fill it share the page faults. */
void *hr_host_batch_alloc(hr_host_batch *batch, int64_t bytes);

typedef struct {
    int64_t nulls;
    const uint8_t *validity, *values, *heap;
    int64_t heap_bytes;
    bool is_text;
} hr_host_column;

HR_MUST_CHECK hr_status hr_host_batch_set(hr_host_batch *batch, size_t index, const hr_host_column *column,
                                          hr_error *err);

/* A stream with no batches yet. It copies the names. */
HR_MUST_CHECK hr_status hr_host_stream_open(const hr_type *types, const char *const *names, size_t column_count,
                                            struct ArrowArrayStream *out, hr_error *err);

/* The stream takes the batch. */
void hr_host_stream_append(struct ArrowArrayStream *stream, hr_host_batch *batch);
