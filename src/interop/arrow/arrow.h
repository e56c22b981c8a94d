/* Arrow in and out. */
#pragma once

#include "exec/query.h"

/* The data of a frame's node is an hr_arrow_columns, and that of a reader's an hr_arrow_reader. */
struct hr_arrow_columns;
extern const struct hr_source_kind hr_frame_source, hr_reader_source;

static inline const void *hr_source_data(const hr_plan *plan, const struct hr_source_kind *kind) {
    return plan->kind == HR_PLAN_SOURCE && plan->source.kind == kind ? plan->source.data : NULL;
}

/* For a column that the caller has yet to make. */
hr_column_facts hr_guessed_facts(hr_type type);

/* It touches no device until `start` or `next`. */
HR_MUST_CHECK hr_status hr_arrow_open(const hr_run *run, const struct hr_arrow_columns *table, hr_source **out,
                                      hr_error *err);

/* Copies plain chunks to the host, as hr_table_export describes. There may be no chunks, or no columns. If it `spends`
 * them, it releases their columns as it goes. `watch` is optional. */
HR_MUST_CHECK hr_status hr_arrow_export(const hr_run *run, hr_watch *watch, hr_chunk *const *chunks, size_t chunk_count,
                                        const hr_type *types, const char *const *names, size_t column_count,
                                        bool spends, struct ArrowArrayStream *out, hr_error *err);

/* Appends `count` of the table's chunks to a stream of stream.h, as one batch whose arrays are on the device. */
HR_MUST_CHECK hr_status hr_arrow_lend(hr_table *table, size_t first, size_t count, struct ArrowArrayStream *stream,
                                      hr_error *err);
