/* Computing a pipeline's values for some rows of its current chunk, and writing them out as a new chunk. */
#pragma once

#include "exec/pipeline.h"
#include "kernels/operators/pipeline_abi.h"

/* Rows that did not fit in memory are tried again in windows this many times smaller. */
enum { HR_WINDOW_SHRINKAGE = 8 };

enum { HR_COLUMNS_PER_KERNEL = 24 };

typedef enum {
    HR_COMPACT,  /* plain columns, whose heaps and children hold no more than they need */
    HR_AS_STORED /* the source's columns may pass through as they are, for another pipeline to read */
} hr_layout;

typedef struct {
    hr_pipeline *pipeline;
    hr_values values;
    hr_layout layout;
    bool selected; /* another kernel has run the pipeline's steps, and chosen the rows */
    hr_column_facts *facts;
    bool *passes_through;
    HR_LIST(struct hr_emit_kernel *) kernels;
    int64_t usual_rows;  /* of a window: a probe can make rows far wider than the source's */
    int64_t window_rows; /* fewer, while text is far longer than was estimated */
    int64_t child_bytes; /* of the latest window */
} hr_emitter;

HR_MUST_CHECK hr_status hr_emitter_open(hr_emitter *emitter, hr_pipeline *pipeline, hr_values values, hr_layout layout,
                                        bool selected, hr_error *err);

/* Writes the first of `rows`, as many as suit one chunk, and takes them off the set. */
HR_MUST_CHECK hr_status hr_emit(hr_emitter *emitter, hr_row_set *rows, hr_chunk **out, hr_error *err);

/* Writes `value` at each item of `output`. Text takes a counter, for its bytes that are not inline. */
void hr_draft_store(hr_draft *draft, hr_value *value, const hr_output *output);
