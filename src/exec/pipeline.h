/* A pipeline: a source, the steps that its rows go through, and the columns that they have so far. Operators add to it
 * until one of them, its sink, turns it into kernels and pulls the source's chunks through them. */
#pragma once

#include "codegen/draft.h"
#include "exec/query.h"
#include "plan/column_names.h"

/* Work that is done on each chunk before the sink sees it. */
typedef struct {
    void (*prepare)(hr_scope *scope, void *data, int64_t rows);
    void *data;
} hr_preparation;

typedef struct {
    const char *text;
    bool is_remark; /* it is left out of the operator's name */
} hr_description_line;

typedef struct {
    hr_query *query;
    hr_source *source;
    bool reads_input; /* its source is one of the caller's, whose rows measure progress */
    HR_LIST(hr_preparation) preparations;
    hr_steps steps;
    hr_value **columns; /* those of the latest plan node; NULL where nothing later needs one */
    size_t depth;       /* how many projections have computed something since the source */
    double rows;        /* an estimate of how many get this far */

    hr_chunk *chunk;   /* the current one */
    hr_column *inputs; /* its columns, at addresses that values can refer to */
    size_t input_count;
    int64_t position; /* how many rows the source gave before it */

    HR_LIST(hr_cleanup) state;                /* tables that it probes, which close with it */
    HR_LIST(hr_description_line) description; /* the first is of its source */
    int number;                               /* in the explanation, once it has its sink */
    hr_account account, of_input;
    hr_account *of_source; /* if another account than its own pays for its source */
} hr_pipeline;

/* A pipeline whose columns have `types`. `source` gives those that are `present`, or all if that is NULL, and is taken
 * even on failure. The pipeline belongs to the query. */
HR_MUST_CHECK hr_status hr_pipeline_open(hr_query *query, hr_source *source, const hr_type *types, const bool *present,
                                         size_t count, hr_pipeline **out, hr_error *err);

/* Frees its source, chunk and tables before the query ends. Accepts NULL, and may be repeated. */
void hr_pipeline_close(hr_pipeline *pipeline);

/* Moves to the next chunk, and gives its rows; zero at the end. */
HR_MUST_CHECK hr_status hr_pipeline_advance(hr_pipeline *pipeline, int64_t *rows, hr_error *err);

void hr_pipeline_filter(hr_pipeline *pipeline, hr_value *condition);
bool hr_pipeline_has_filter(const hr_pipeline *pipeline);

/* An Int64 that counts the source's rows, across chunks. */
hr_value *hr_pipeline_position(hr_pipeline *pipeline);

static inline hr_binder hr_pipeline_binder(hr_pipeline *pipeline) {
    return hr_binder_new(&pipeline->query->graph, pipeline->columns, &pipeline->steps);
}

typedef HR_LIST(hr_value *) hr_values;

/* The first `count` columns that are `needed`, or all of them if that is NULL. */
hr_values hr_pipeline_pick(hr_pipeline *pipeline, const bool *needed, size_t count);

/* Each adds a line to its description. The arguments are evaluated only if that is wanted. */
#define HR_DESCRIBE(pipeline, ...) HR_ADD_LINE(pipeline, hr_query_is_described((pipeline)->query), false, __VA_ARGS__)
#define HR_REMARK(pipeline, ...) HR_ADD_LINE(pipeline, (pipeline)->query->explanation, true, __VA_ARGS__)
#define HR_ADD_LINE(pipeline, is_wanted, is_remark, ...)                                                               \
    do {                                                                                                               \
        hr_graph *described = &(pipeline)->query->graph;                                                               \
        if (is_wanted)                                                                                                 \
            HR_GRAPH_PUSH(described, (pipeline)->description,                                                          \
                          (hr_description_line){hr_graph_format(described, __VA_ARGS__), is_remark});                  \
    } while (0)

/* For a pipeline whose source finishes the work of the sink of `origin`, and gives `what`, such as "the groups". */
void hr_pipeline_follow(hr_pipeline *pipeline, hr_pipeline *origin, const char *what);

/* Its sink calls this once, to number it, write out its explanation, and start on its account. */
void hr_pipeline_seal(hr_pipeline *pipeline);
