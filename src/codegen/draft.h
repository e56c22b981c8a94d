/* Writing a pipeline's kernel, and launching it.
 *
 * A kernel is a loop over some rows of a chunk. Its body sees `item`, which counts those rows, and `row`, and drops a
 * row with `break`. Literals and addresses are arguments, and no name of the user's enters the text. */
#pragma once

#include "base/writer.h"
#include "codegen/value.h"

typedef struct {
    hr_kernel *kernel; /* NULL when the plan is only being explained */
    hr_graph *graph;
    HR_LIST(hr_parameter *) parameters;
    HR_LIST(const hr_value *) failures; /* by failure code, from 1 */
    size_t counter_count;
    bool uses_scratch;
    int64_t scratch_bytes; /* enough for the launches so far */
    hr_buffer *constants;  /* the graph's */
} hr_generated;

/* Only the latest draft of a graph may be used. */
typedef struct {
    hr_graph *graph;
    hr_generated generated;
    hr_writer before, body, after_row, after; /* before the loop; in it; in it, for dropped rows too; after it */
    uint32_t id, value_count;
} hr_draft;

hr_draft hr_draft_new(hr_graph *graph);

/* How the body spells a value, and whether it is not null. */
typedef struct {
    const char *value, *valid;
} hr_operand;

/* Computes `value` at this point of the body, unless it already has been. */
hr_operand hr_draft_value(hr_draft *draft, hr_value *value);
void hr_draft_steps(hr_draft *draft, const hr_steps *steps);
const char *hr_draft_parameter(hr_draft *draft, hr_parameter *parameter);

/* Reserves `count` counters, and gives the first one's index in args->head.counters. */
size_t hr_draft_counters(hr_draft *draft, size_t count);

/* Ends the draft, and starts compiling it. */
HR_MUST_CHECK hr_status hr_draft_finish(hr_draft *draft, const hr_run *run, const char *entry, hr_generated *out,
                                        hr_error *err);

typedef struct {
    const u32 *rows; /* NULL for those from `first` on */
    int64_t first, count;
} hr_row_set;

/* The rows after the first `skipped`. */
static inline hr_row_set hr_rows_after(hr_row_set set, int64_t skipped) {
    return (hr_row_set){set.rows ? set.rows + skipped : NULL, set.first + skipped, set.count - skipped};
}

/* Launches the kernel, again with more scratch space if that runs out, and fails the scope if a function fails.
 * `counters` receives the kernel's counters. It waits only if there is something to read back. */
void hr_generated_launch(hr_scope *scope, hr_generated *generated, hr_row_set rows, u64 *counters);
