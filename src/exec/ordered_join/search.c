/* The as-of operator. The right side becomes a table, which the left searches inside its own pipeline's kernel. */
#include "exec/lower.h"
#include "exec/ordered_join/table.h"
#include "exec/partition/series.h"
#include "exec/partition/stash.h"
#include "exec/sort/pile.h"
#include "plan/asof.h"
#include "primitives/primitives.h"

#include <string.h>

enum { SORT_SHARE_OF_STATE = 2 };

typedef struct {
    hr_series series; /* runs instead if the right side does not fit */
    hr_query *query;
    hr_asof_table table;
    hr_stash left, right;
    bool merged;
    int64_t counted_bytes;
} asof_join;

static void close_join(hr_series *series) {
    asof_join *self = (asof_join *)series;
    hr_asof_table_free(&self->table);
    hr_stash_close(&self->left);
    hr_stash_close(&self->right);
    hr_query_count_state(self->query, &self->counted_bytes, 0);
}

static hr_status build_table(asof_join *self, hr_error *err) {
    hr_chunk_list *chunks = &self->right.chunks;
    hr_scope scope = hr_scope_open_watched(self->query->run, &self->query->control->watch, err);
    hr_chunk *rows = chunks->count ? hr_chunk_concat(&scope, chunks->chunks, chunks->count) : NULL;
    chunks->count = 0;
    hr_stash_close(&self->right);
    self->table.on = self->right.column_count - self->table.search.key_count - 1;
    hr_asof_table_build(&scope, &self->query->graph, &self->table, rows);
    hr_query_count_state(self->query, &self->counted_bytes, self->table.bytes);
    return hr_scope_close(&scope);
}

/* Lowers one side, and gives its operands: the value, then the keys. */
static hr_status lower_side(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t side,
                            hr_pipeline **out, hr_values *operands, hr_error *err) {
    const hr_expr *const *exprs = plan->asof.operands[side];
    size_t count = plan->asof.search.key_count + 1;
    HR_CHECK(hr_lower_input(query, plan, demand, side, out, err));
    hr_binder binder = hr_pipeline_binder(*out);
    for (size_t i = 0; i < count; i++) {
        hr_value *operand = hr_bind(&binder, exprs[(i + count - 1) % count], NULL);
        HR_GRAPH_PUSH(&query->graph, *operands, operand);
        if (side && operand->facts.nullable) hr_pipeline_filter(*out, hr_value_is_valid(&query->graph, operand));
    }
    return hr_query_status(query, err);
}

static hr_status stash_side(hr_stash *stash, hr_pipeline *pipeline, const bool *needed, size_t count,
                            hr_values operands, hr_error *err) {
    hr_values values = hr_pipeline_pick(pipeline, needed, count);
    for (size_t i = 0; i < operands.count; i++) HR_GRAPH_PUSH(&pipeline->query->graph, values, operands.items[i]);
    return hr_stash_open(stash, pipeline, values, err);
}

static bool right_fits(const asof_join *self) {
    int64_t budget = hr_query_state_bytes(self->query), rows = self->right.chunks.rows;
    return rows <= HR_MAX_CHUNK_ROWS && self->right.bytes <= budget &&
           hr_sort_footprint(rows, self->right.bytes) <= SORT_SHARE_OF_STATE * budget;
}

static hr_status merge_once(hr_series *series, hr_builder *builder, const hr_plan **plan, hr_error *err) {
    (void)err;
    asof_join *self = (asof_join *)series;
    if (!self->merged)
        *plan = hr_plan_asof_merge(builder, hr_plan_take_stash(builder, &self->left),
                                   hr_plan_take_stash(builder, &self->right), self->table.search);
    self->merged = true;
    return HR_OK;
}

static hr_status add_probe(asof_join *self, const hr_plan *plan, const bool *needed, hr_pipeline *left,
                           hr_values operands, hr_error *err) {
    hr_graph *graph = &self->query->graph;
    size_t left_count = plan->inputs[0]->column_count;
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    if (!columns) return hr_no_memory(err);
    memcpy((void *)columns, (const void *)left->columns, left_count * sizeof(hr_value *));
    hr_value *match = hr_asof_match(graph, &self->table, operands);
    for (size_t i = left_count, held = 0; i < plan->column_count; i++) {
        if (!needed[i]) continue;
        columns[i] = hr_value_load(graph, &self->table.columns[held], plan->types[i], &self->right.facts[held], match);
        held++;
    }
    left->columns = columns;
    HR_GRAPH_PUSH(graph, left->state, (hr_cleanup){hr_series_close, self});
    return hr_query_status(self->query, err);
}

hr_status hr_lower_asof_join(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                             hr_error *err) {
    size_t left_count = plan->inputs[0]->column_count;
    asof_join *self = hr_query_own(query, sizeof *self, hr_series_close);
    bool *needed = HR_GRAPH_NEW(&query->graph, bool, plan->column_count);
    if (!self || !needed) return hr_no_memory(err);
    *self = (asof_join){{.next_plan = merge_once, .close = close_join}, query, {plan->asof.search}};
    for (size_t i = 0; i < plan->column_count; i++) needed[i] = hr_is_needed(demand, i);

    hr_pipeline *right;
    hr_values right_operands = {0}, operands = {0};
    HR_CHECK(lower_side(query, plan, demand, 1, &right, &right_operands, err));
    HR_DESCRIBE(right, "sort for an as-of join on %s",
                HR_INPUT_NAMES(plan->inputs[1], plan->asof.operands[1], plan->asof.search.key_count + 1));
    HR_CHECK(
        stash_side(&self->right, right, needed + left_count, plan->column_count - left_count, right_operands, err));
    while (!query->dry && self->right.rest && right_fits(self)) HR_CHECK(hr_stash_pull(&self->right, err));
    bool fits = right_fits(self);
    if (fits) HR_CHECK(build_table(self, err));

    HR_CHECK(lower_side(query, plan, demand, 0, out, &operands, err));
    HR_DESCRIBE(*out, "as-of join with pipeline %d", right->number);
    if (fits) return add_probe(self, plan, needed, *out, operands, err);
    HR_CHECK(stash_side(&self->left, *out, needed, left_count, operands, err));
    return hr_series_open(&self->series, query, plan, needed, out, err);
}
