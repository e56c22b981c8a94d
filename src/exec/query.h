/* One run of a plan. The plan stays read-only; whatever is learnt or built on the way lives here. */
#pragma once

#include "base/writer.h"
#include "codegen/value.h"
#include "exec/control.h"
#include "plan/estimate.h"
#include "plan/passes.h"

typedef struct {
    const hr_plan *plan; /* NULL for an id that the root does not reach */
    size_t readers;
    const hr_plan *reader;         /* one of them */
    bool has_costly;               /* it is such a node, or has one under it */
    bool *needed;                  /* where that matters: the columns that any reader reads */
    const bool *const *used_parts; /* of such a scan, as hr_parquet_open takes them */
    hr_estimate estimate;
    hr_source *source; /* a leaf's, until its pipeline takes it */
    bool is_narrowed;  /* that source gives only the needed columns */
    struct hr_shared_result *shared;
    const hr_plan *reordered; /* what to run in place of this join and those under it */
} hr_node;

typedef enum { HR_BUILD_EITHER, HR_BUILD_LEFT, HR_BUILD_RIGHT } hr_built_side;

/* How a query that finishes another's partitions differs from a caller's. Zeroed, it is a caller's. */
typedef struct {
    int depth;           /* more than the rounds of partitioning that its rows have been through */
    hr_built_side built; /* the side of its one join that is known to fit */
    bool keeps_policy;   /* its rows have yet to be partitioned as the options ask */

    /* For the plan of an applied call: the rows of its HR_PLAN_ARGUMENTS. */
    const struct hr_chunk_list *arguments;
    const hr_column_facts *argument_facts;
} hr_nesting;

typedef struct hr_query {
    const hr_run *run;
    hr_control *control;
    hr_nesting nesting;
    unsigned passes;
    const hr_plan *root;
    hr_node *nodes; /* by plan id */
    hr_graph graph; /* its arena holds the operators' state too */
    hr_expr_walk walk;
    HR_LIST(hr_cleanup) cleanups;

    /* A dry query makes every pipeline, guessing what only data can tell, and runs none. */
    bool dry;
    hr_writer *explanation; /* optional */
    int pipeline_count;
} hr_query;

struct hr_source_kind {
    hr_source *(*open)(hr_query *query, const void *data); /* NULL if memory runs out */
    bool is_rereadable;
};

/* Opens the plan's sources, estimates every node, and starts reading ahead. Close the query even if this fails. */
HR_MUST_CHECK hr_status hr_query_open(hr_query *query, const hr_run *run, hr_control *control, const hr_plan *root,
                                      bool dry, hr_error *err);
HR_MUST_CHECK hr_status hr_query_open_nested(hr_query *query, const hr_query *parent, const hr_plan *root,
                                             hr_nesting nesting, hr_error *err);
void hr_query_close(hr_query *query);

/* Zeroed state for an operator. `close` is called on it when the query closes, and must bear being called earlier too.
 * NULL when memory runs out. */
void *hr_query_own(hr_query *query, size_t size, void (*close)(void *));

/* Whether dropping rows before it saves much work. */
static inline bool hr_is_costly(const hr_plan *plan) {
    return plan->kind == HR_PLAN_JOIN || plan->kind == HR_PLAN_GROUP_BY || plan->kind == HR_PLAN_WINDOW ||
           plan->kind == HR_PLAN_ASOF_JOIN || plan->kind == HR_PLAN_REPEAT || plan->kind == HR_PLAN_APPLY;
}

static inline bool hr_query_uses(const hr_query *query, hr_pass pass) {
    return query->passes & pass;
}

static inline hr_node *hr_query_node(const hr_query *query, const hr_plan *plan) {
    return &query->nodes[plan->id];
}

/* About how wide its needed columns are. */
double hr_row_bytes(const hr_node *node);

/* Only the caller's own query describes its pipelines, and has accounts. Others count towards its current one. */
static inline bool hr_query_is_described(const hr_query *query) {
    return query->nesting.depth == 0;
}

static inline hr_account *hr_query_charge(const hr_query *query, hr_account *account) {
    return hr_query_is_described(query) ? hr_accounts_charge(&query->control->accounts, account) : NULL;
}

/* HR_NO_MEMORY if any allocation from the graph has failed. */
static inline hr_status hr_query_status(const hr_query *query, hr_error *err) {
    return query->graph.failed ? hr_no_memory(err) : HR_OK;
}

/* The device's limit, also for a query that is only explained. */
int64_t hr_query_limit(const hr_query *query);

/* The most that one more operator's state should take before it partitions its rows. */
int64_t hr_query_state_bytes(const hr_query *query);

/* Sets what an operator's state takes to `bytes`, which leaves others less. `counted` holds the figure before. */
void hr_query_count_state(const hr_query *query, int64_t *counted, int64_t bytes);
