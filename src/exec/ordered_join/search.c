/* The as-of operator. The right side is sorted by its keys and value, and the left streams past it: each row finds its
 * group among the distinct keys, and then its match in that group, by binary search inside the pipeline's own kernel.
 */
#include "exec/ordered_join/asof.h"
#include "exec/partition/series.h"
#include "exec/partition/stash.h"
#include "exec/primitives/primitives.h"
#include "exec/sort/pile.h"
#include "exec/window/neighbours.h"

#include <string.h>

enum { SORT_SHARE_OF_STATE = 2 };

typedef struct {
    hr_series series; /* runs instead if the right side does not fit */
    hr_query *query;
    hr_asof_search search;
    hr_stash left, right;
    bool merged;

    hr_column *columns;    /* of the right side, sorted: those that are needed, then the operands */
    hr_column *group_keys; /* then where each group starts */
    u64 row_count, group_count;
    int64_t counted_bytes;
} asof_join;

static void close_join(hr_series *series) {
    asof_join *self = (asof_join *)series;
    for (size_t i = 0; self->columns && i < self->right.column_count; i++) hr_column_release(&self->columns[i]);
    for (size_t i = 0; self->group_keys && i <= self->search.key_count; i++) hr_column_release(&self->group_keys[i]);
    hr_stash_close(&self->left);
    hr_stash_close(&self->right);
    hr_query_count_state(self->query, &self->counted_bytes, 0);
}

static size_t first_operand(const asof_join *self) {
    return self->right.column_count - self->search.key_count - 1;
}

/* Takes the chunk's keys where groups start, and leaves it without keys. */
static void list_groups(hr_scope *scope, asof_join *self, hr_chunk *rows, hr_row_layout layout, const u32 *order) {
    size_t key_count = layout.count = layout.key_count;
    hr_order_survey survey = {layout};
    hr_scope work = hr_inner_scope_open(scope);
    u8 *flags = hr_scope_scratch(&work, rows->rows);
    hr_survey_rows(&work, &survey, rows, order, (hr_run_flags){flags});
    hr_survey_free(&survey);
    hr_group_starts_args args = {.order = order};
    args.count = hr_select_rows(&work, flags, rows->rows, &args.picks);
    args.starts =
        hr_scope_new_column(&work, HR_TYPE(HR_UINT32), args.count, false, &self->group_keys[key_count]).values;
    args.rows = hr_scope_scratch(&work, args.count * (int64_t)sizeof(u32));
    HR_LAUNCH(&work, hr_list_group_starts, args.count, args);
    self->group_count = (u64)args.count;

    hr_chunk *keys = hr_chunk_new(key_count, rows->rows);
    if (!keys) hr_scope_note(&work, hr_no_memory(work.err));
    for (size_t i = 0; keys && i < key_count; i++)
        keys->columns[i] = hr_column_share(&rows->columns[layout.columns[i].column]);
    hr_chunk *groups = work.status == HR_OK ? hr_chunk_gather(&work, keys, args.rows, args.count) : NULL;
    for (size_t i = 0; groups && i < key_count; i++) self->group_keys[i] = hr_column_share(&groups->columns[i]);
    hr_chunk_free(groups);
    hr_chunk_free(keys);
    hr_inner_scope_close(scope, &work);
}

static void arrange(hr_scope *scope, asof_join *self, hr_chunk *rows, hr_row_layout layout) {
    hr_order_survey survey = {layout};
    hr_survey_rows(scope, &survey, rows, NULL, (hr_run_flags){0});
    hr_survey_free(&survey);
    size_t sorted_columns = hr_columns_to_sort(&survey), on = first_operand(self);
    const u32 *order = sorted_columns ? hr_sort_rows(scope, rows, layout.columns, sorted_columns) : NULL;
    if (layout.key_count) list_groups(scope, self, rows, layout, order);
    while (rows->column_count > on + 1) hr_column_release(&rows->columns[--rows->column_count]);
    hr_chunk *sorted = order ? hr_chunk_gather(scope, rows, order, rows->rows) : rows;
    if (!sorted) return;
    for (size_t i = 0; i <= on; i++) self->columns[i] = hr_column_share(&sorted->columns[i]);
    self->row_count = (u64)rows->rows;
    hr_query_count_state(self->query, &self->counted_bytes, hr_chunk_bytes(sorted));
    if (order) hr_chunk_free(sorted);
}

static hr_status build_table(asof_join *self, hr_error *err) {
    size_t key_count = self->search.key_count, on = first_operand(self);
    hr_graph *graph = &self->query->graph;
    hr_sort_column *layout = HR_GRAPH_NEW(graph, hr_sort_column, key_count + 1);
    self->columns = HR_GRAPH_NEW(graph, hr_column, self->right.column_count);
    self->group_keys = HR_GRAPH_NEW(graph, hr_column, key_count + 1);
    if (!layout || !self->columns || !self->group_keys) return hr_no_memory(err);
    for (size_t i = 0; i <= key_count; i++) layout[i].column = i < key_count ? on + 1 + i : on;
    hr_chunk_list *chunks = &self->right.chunks;
    hr_scope scope = hr_scope_open(self->query->run, err);
    hr_chunk *rows = chunks->count ? hr_chunk_concat(&scope, chunks->chunks, chunks->count) : NULL;
    chunks->count = 0;
    hr_stash_close(&self->right);
    if (rows) arrange(&scope, self, rows, (hr_row_layout){layout, key_count, key_count + 1});
    hr_chunk_free(rows);
    return hr_scope_close(&scope);
}

/* An expression that is negative, zero or positive as element `at` of a column parameter compares with an argument. */
static const char *comparison(hr_graph *graph, hr_type type, size_t parameter, size_t arg) {
    const char *held = hr_plain_load_code(graph, type, hr_graph_format(graph, "@%zu", parameter), "at");
    if (hr_type_is_text(type)) return hr_graph_format(graph, "hr_str_compare(%s, $%zu)", held, arg);
    if (hr_type_is_float(type))
        return hr_graph_format(graph, "hr_sort_compare_words(hr_rank_f64(%s), hr_rank_f64($%zu))", held, arg);
    return hr_graph_format(graph, "(i32)(%s > $%zu) - (i32)(%s < $%zu)", held, arg, held, arg);
}

enum { ROW_COUNT, GROUP_COUNT, ON_COLUMN, FIRST_KEY };

/* Narrows `first` and `end` to the rows of the arguments' keys. */
static const char *group_search(hr_graph *graph, hr_value *const *keys, size_t count) {
    if (count == 0) return "";
    const char *compare = "";
    for (size_t i = 0; i < count; i++)
        compare = hr_graph_format(graph, "%s if (!order) order = %s;", compare,
                                  comparison(graph, keys[i]->type, FIRST_KEY + i, i + 1));
    return hr_graph_format(graph,
                           "end = 0; for (u32 low = 0, high = (u32)@1; low < high;) { u32 at = low + (high - low) / 2; "
                           "i32 order = 0;%s if (order < 0) low = at + 1; else high = at; if (order) continue; "
                           "const u32 *starts = (const u32 *)@%zu.values; first = starts[at]; "
                           "end = at + 1 < @1 ? starts[at + 1] : (u32)@0; break; }",
                           compare, FIRST_KEY + count);
}

/* The row that each left row matches, or null. `operands` is the value, then the keys. */
static hr_value *match_value(asof_join *self, hr_values operands) {
    hr_graph *graph = &self->query->graph;
    hr_asof_search search = self->search;
    HR_LIST(hr_parameter *) parameters = {0};
    HR_GRAPH_PUSH(graph, parameters, HR_PARAMETER(graph, u64, &self->row_count));
    HR_GRAPH_PUSH(graph, parameters, HR_PARAMETER(graph, u64, &self->group_count));
    HR_GRAPH_PUSH(graph, parameters, hr_column_parameter(graph, &self->columns[first_operand(self)]));
    for (size_t i = 0; i <= search.key_count; i++)
        HR_GRAPH_PUSH(graph, parameters, hr_column_parameter(graph, &self->group_keys[i]));
    if (graph->failed) return &graph->placeholder;
    const char *code = hr_graph_format(
        graph,
        "u32 first = 0, end = (u32)@0; %s u32 low = first, high = end; "
        "while (low < high) { u32 at = low + (high - low) / 2; if (%s %s 0) low = at + 1; else high = at; } %s",
        group_search(graph, operands.items + 1, search.key_count),
        comparison(graph, operands.items[0]->type, ON_COLUMN, 0), search.forward == search.strict ? "<=" : "<",
        search.forward ? "?r = low < end; $r = low;" : "?r = low > first; $r = low - 1;");
    return hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT32),
                                            {.code = code, .adds_nulls = true},
                                            operands.items,
                                            operands.count,
                                            parameters.items,
                                            parameters.count});
}

/* Lowers one side, and gives its operands: the value, then the keys. */
static hr_status lower_side(hr_query *query, const hr_plan *plan, const bool *needed, size_t side, hr_pipeline **out,
                            hr_values *operands, hr_error *err) {
    const hr_expr *const *exprs = plan->opaque.keys[side];
    size_t count = plan->opaque.key_count + 1;
    hr_demand demand = hr_demand_with(query, needed, plan->inputs[side]->column_count, exprs, count);
    HR_CHECK(hr_lower(query, plan->inputs[side], &demand, out, err));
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
                                   hr_plan_take_stash(builder, &self->right), self->search);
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
    hr_value *match = match_value(self, operands);
    for (size_t i = left_count, held = 0; i < plan->column_count; i++) {
        if (!needed[i]) continue;
        columns[i] = hr_value_load(graph, &self->columns[held], plan->types[i], &self->right.facts[held], match);
        held++;
    }
    left->columns = columns;
    HR_GRAPH_PUSH(graph, left->state, (hr_cleanup){hr_series_close, self});
    return hr_query_status(self->query, err);
}

static hr_status lower_search(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                              hr_error *err) {
    size_t left_count = plan->inputs[0]->column_count;
    asof_join *self = hr_query_own(query, sizeof *self, hr_series_close);
    bool *needed = HR_GRAPH_NEW(&query->graph, bool, plan->column_count);
    if (!self || !needed) return hr_no_memory(err);
    *self =
        (asof_join){{.next_plan = merge_once, .close = close_join}, query, *(const hr_asof_search *)plan->opaque.data};
    for (size_t i = 0; i < plan->column_count; i++) needed[i] = hr_is_needed(demand, i);

    hr_pipeline *right;
    hr_values right_operands = {0}, operands = {0};
    HR_CHECK(lower_side(query, plan, needed + left_count, 1, &right, &right_operands, err));
    HR_DESCRIBE(right, "sort for an as-of join on %zu keys", self->search.key_count);
    HR_CHECK(
        stash_side(&self->right, right, needed + left_count, plan->column_count - left_count, right_operands, err));
    while (!query->dry && self->right.rest && right_fits(self)) HR_CHECK(hr_stash_pull(&self->right, err));
    bool fits = right_fits(self);
    if (fits) HR_CHECK(build_table(self, err));

    HR_CHECK(lower_side(query, plan, needed, 0, out, &operands, err));
    HR_DESCRIBE(*out, "as-of join with pipeline %d", right->number);
    if (fits) return add_probe(self, plan, needed, *out, operands, err);
    HR_CHECK(stash_side(&self->left, *out, needed, left_count, operands, err));
    return hr_series_open(&self->series, query, plan, needed, out, err);
}

const struct hr_opaque_operator hr_asof_operator = {lower_search};

const hr_plan *hr_plan_asof_search(hr_builder *builder, const hr_plan *const sides[2],
                                   const hr_expr *const *const operands[2], hr_asof_search search) {
    if (!hr_builder_accepts(builder, operands[0]) || !hr_builder_accepts(builder, operands[1])) return NULL;
    for (size_t i = 0; i <= search.key_count; i++)
        if (!hr_type_equal(operands[0][i]->type, operands[1][i]->type))
            return hr_builder_fail(builder, HR_INVALID, "a join compares %s with %s",
                                   hr_type_name(operands[0][i]->type).text, hr_type_name(operands[1][i]->type).text);
    const hr_plan *pairs =
        hr_plan_join(builder, sides[0], sides[1], &(hr_join){HR_JOIN_CROSS}); /* only for its types */
    const hr_asof_search *own = hr_builder_copy(builder, &search, 1, sizeof search);
    hr_plan *plan = pairs ? hr_plan_new(builder, HR_PLAN_OPAQUE, sides, 2, pairs->types, pairs->column_count) : NULL;
    if (plan)
        plan->opaque = (hr_opaque){&hr_asof_operator, own, sides[0]->column_count, {operands[0], operands[1]},
                                   search.key_count,  true};
    return plan;
}
