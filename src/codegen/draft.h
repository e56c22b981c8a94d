/* Drafting a pipeline's kernel, and launching it in either tier.
 *
 * A kernel takes some rows of a chunk through its steps. Its items count those rows. Literals and addresses are
 * parameters, and no name of the user's enters it. */
#pragma once

#include "codegen/value.h"

/* A thread's own count, which is added to one of the launch's counters at the end. */
typedef struct {
    hr_value *value;
    size_t counter;
} hr_tally;

typedef struct {
    hr_graph *graph;
    hr_steps steps;
    HR_LIST(hr_tally) tallies;
    size_t counter_count;
    hr_parameter *cache_plan, *cache_table; /* if its blocks gather updates to a group table */
} hr_draft;

void hr_draft_steps(hr_draft *draft, const hr_steps *steps);
void hr_draft_filter(hr_draft *draft, hr_value *condition);

/* Computes `value` at this point, for its effect. */
hr_value *hr_draft_run(hr_draft *draft, hr_value *value);

/* Has a fused kernel compute `value` here rather than at its first use, so that loads are in flight together. */
void hr_draft_prefetch(hr_draft *draft, hr_value *value);

/* Reserves `count` counters, and gives the first one's index. */
size_t hr_draft_counters(hr_draft *draft, size_t count);

/* A UInt64 variable that starts at zero in each thread. */
hr_value *hr_draft_tally(hr_draft *draft, size_t counter);

/* For the interpreter (kernels/interpreter/interpreter_abi.h). It follows the parameters. */
typedef struct {
    HR_LIST(u64) constants;
    HR_LIST(u32) words;
    u32 register_count, operation_count, cache_plan, cache_table;
    bool is_heavy;
} hr_assembly;

typedef struct {
    hr_draft draft;
    HR_LIST(hr_parameter *) parameters;
    HR_LIST(hr_value *) failures; /* by failure code, from 1 */
    bool uses_scratch;
    double scratch_row_bytes; /* an estimate */
    int64_t scratch_bytes;    /* enough for the launches so far */
    hr_buffer *constants;     /* the graph's */
    hr_kernel *fused;         /* NULL if it is only ever interpreted */
    hr_assembly assembly;     /* empty until it is first interpreted */
} hr_generated;

/* `entry` names its fused kernel. */
HR_MUST_CHECK hr_status hr_draft_finish(const hr_draft *draft, const hr_run *run, const char *entry, hr_generated *out,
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
