/* Making and checking plan nodes. Those that group rows are in grouping.c. */
#include "plan/plan.h"

#include "base/numbers.h"

#include <string.h>

hr_plan *hr_plan_new(hr_builder *builder, hr_plan_kind kind, const hr_plan *const *inputs, size_t input_count,
                     const hr_type *types, size_t column_count) {
    if (!hr_builder_accepts(builder, builder)) return NULL;
    hr_plan *plan = hr_builder_alloc(builder, 1, sizeof *plan);
    if (!plan) return NULL;
    *plan = (hr_plan){.kind = kind, .id = builder->plan_count++, .depth = 1};
    plan->has_source = kind == HR_PLAN_SOURCE || kind == HR_PLAN_TABLE || kind == HR_PLAN_PARQUET;
    plan->input_count = input_count;
    plan->column_count = column_count;
    plan->inputs = hr_builder_copy(builder, inputs, input_count, sizeof(const hr_plan *));
    plan->types = hr_builder_copy(builder, types, column_count, sizeof *types);
    if (!plan->inputs || !plan->types) return NULL;
    for (size_t i = 0; i < input_count; i++) {
        if (!hr_builder_accepts(builder, inputs[i])) return NULL;
        if (inputs[i]->depth >= plan->depth) plan->depth = inputs[i]->depth + 1;
        plan->has_source |= inputs[i]->has_source || hr_applies_local_call(inputs[i]);
    }
    if (plan->depth > HR_MOST_DEPTH)
        return hr_builder_fail(builder, HR_UNSUPPORTED, "a plan more than %d deep", HR_MOST_DEPTH);
    return plan;
}

typedef struct {
    hr_builder *builder;
    const hr_plan *input;
} column_check;

hr_plan *hr_plan_copy(hr_builder *builder, const hr_plan *model, const hr_plan *const *inputs) {
    hr_plan *plan = hr_plan_new(builder, model->kind, inputs, model->input_count, model->types, model->column_count);
    size_t own = offsetof(hr_plan, parquet); /* where the union starts */
    if (plan) memcpy((char *)plan + own, (const char *)model + own, sizeof *plan - own);
    return plan;
}

static bool has_column(const hr_expr *column, void *data) {
    const column_check *check = data;
    const hr_plan *input = check->input;
    if (column->column < input->column_count && hr_type_equal(input->types[column->column], column->type)) return true;
    hr_builder_fail(check->builder, HR_INVALID, "an expression reads a column that its node's input does not have");
    return false;
}

bool hr_plan_accepts(hr_builder *builder, const hr_plan *input, const hr_expr *expr) {
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, expr)) return false;
    if (expr->level)
        return hr_builder_fail(builder, HR_INVALID,
                               "only hr_plan_select and hr_plan_reduce take aggregates and windows");
    column_check check = {builder, input};
    if (hr_expr_each_column(&builder->walk, &builder->arena, expr, has_column, &check)) return true;
    hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory"); /* unless the check has failed first */
    return false;
}

const hr_expr **hr_plan_copy_exprs(hr_builder *builder, const hr_plan *input, const hr_expr *const *exprs,
                                   size_t count) {
    const hr_expr **copy = hr_builder_copy(builder, exprs, count, sizeof(const hr_expr *));
    for (size_t i = 0; copy && i < count; i++)
        if (!hr_plan_accepts(builder, input, copy[i])) return NULL;
    return copy;
}

const hr_expr **hr_plan_columns(hr_builder *builder, const hr_plan *input, size_t first, size_t count) {
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; columns && i < count; i++) columns[i] = hr_expr_column(builder, input, first + i);
    return columns;
}

const hr_sort_key *hr_plan_copy_sort_keys(hr_builder *builder, const hr_plan *input, const hr_sort_key *keys,
                                          size_t count) {
    const hr_sort_key *copy = hr_builder_copy(builder, keys, count, sizeof *keys);
    for (size_t i = 0; copy && i < count; i++)
        if (!hr_plan_accepts(builder, input, copy[i].value)) return NULL;
    return copy;
}

hr_plan *hr_plan_appending(hr_builder *builder, hr_plan_kind kind, const hr_plan *const *inputs, size_t input_count,
                           const hr_type *added, size_t count) {
    hr_plan *plan = hr_plan_new(builder, kind, inputs, input_count, NULL, 0);
    if (!plan) return NULL;
    plan->column_count = inputs[0]->column_count + count;
    plan->types = inputs[0]->types;
    if (count == 0) return plan;
    hr_type *types = hr_builder_alloc(builder, plan->column_count, sizeof *types);
    if (!types) return NULL;
    memcpy(types + inputs[0]->column_count, added, count * sizeof *types);
    plan->types = memcpy(types, inputs[0]->types, inputs[0]->column_count * sizeof *types);
    return plan;
}

static hr_plan *same_columns(hr_builder *builder, hr_plan_kind kind, const hr_plan *input) {
    return hr_plan_appending(builder, kind, &input, 1, NULL, 0);
}

const hr_plan *hr_plan_of_source(hr_builder *builder, hr_plan_source source, const hr_type *types, size_t count) {
    if (!hr_builder_accepts(builder, source.data)) return NULL;
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_SOURCE, NULL, 0, types, count);
    if (plan) plan->source = source;
    return plan;
}

size_t hr_plan_kept_columns(const hr_plan *plan) {
    if (plan->input_count == 0 || plan->kind == HR_PLAN_PROJECT || plan->kind == HR_PLAN_GROUP_BY) return 0;
    return plan->kind == HR_PLAN_JOIN_RUNS ? plan->run_keys : plan->inputs[0]->column_count;
}

static bool copy_scan_column(hr_builder *builder, hr_scan_column *column, size_t path_count) {
    if (!hr_type_is_valid(column->type)) return hr_builder_fail(builder, HR_INVALID, "a column's type is not valid");
    switch (column->kind) {
    case HR_FROM_FILE:
        if (!hr_builder_accepts(builder, column->name)) return false;
        column->name = hr_builder_format(builder, "%s", column->name);
        return column->name;
    case HR_PER_FILE:
        column->name = NULL;
        column->values = hr_builder_copy(builder, column->values, path_count, sizeof(const hr_expr *));
        for (size_t i = 0; column->values && i < path_count; i++) {
            const hr_expr *value = column->values[i];
            if (!value || value->kind != HR_EXPR_LITERAL || !hr_type_equal(value->type, column->type) ||
                hr_type_is_nested(value->type))
                return hr_builder_fail(builder, HR_INVALID,
                                       "a per-file value is not a flat literal of its column's type");
        }
        return column->values;
    case HR_ROW_NUMBER:
        column->name = NULL;
        return hr_type_is_integer(column->type) || hr_builder_fail(builder, HR_INVALID, "a row number is an integer");
    }
    return hr_builder_fail(builder, HR_INVALID, "unknown kind of scan column");
}

const hr_plan *hr_plan_parquet(hr_builder *builder, const hr_parquet_scan *scan) {
    if (!hr_builder_accepts(builder, scan)) return NULL;
    if (scan->length < 0) return hr_builder_fail(builder, HR_INVALID, "a slice's length is negative");
    const char **paths = hr_builder_copy(builder, scan->paths, scan->path_count, sizeof(const char *));
    hr_scan_column *columns = hr_builder_copy(builder, scan->columns, scan->column_count, sizeof *columns);
    hr_type *types = hr_builder_alloc(builder, scan->column_count, sizeof *types);
    if (!paths || !columns || !types) return NULL;
    for (size_t i = 0; i < scan->path_count; i++)
        if (hr_builder_accepts(builder, paths[i])) paths[i] = hr_builder_format(builder, "%s", paths[i]);
    for (size_t i = 0; i < scan->column_count; i++) {
        if (!copy_scan_column(builder, &columns[i], scan->path_count)) return NULL;
        types[i] = columns[i].type;
    }
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_PARQUET, NULL, 0, types, scan->column_count);
    if (!plan) return NULL;
    plan->parquet = *scan;
    plan->parquet.paths = paths;
    plan->parquet.columns = columns;
    if (scan->stamps)
        plan->parquet.stamps = hr_builder_copy(builder, scan->stamps, scan->path_count, sizeof *scan->stamps);
    return builder->status == HR_OK ? plan : NULL;
}

const hr_plan *hr_plan_filter(hr_builder *builder, const hr_plan *input, const hr_expr *predicate) {
    if (!hr_plan_accepts(builder, input, predicate)) return NULL;
    if (predicate->type.id != HR_BOOLEAN)
        return hr_builder_fail(builder, HR_INVALID, "a filter is %s, not Boolean", hr_type_name(predicate->type).text);
    if (predicate->has_application && !predicate->may_fail && predicate->kind == HR_EXPR_CALL &&
        strcmp(predicate->function.name, "and") == 0) { /* the cheap side goes first, and may skip row groups */
        size_t first = predicate->args[0]->has_application;
        return hr_plan_filter(builder, hr_plan_filter(builder, input, predicate->args[first]), predicate->args[!first]);
    }
    hr_plan *plan = same_columns(builder, HR_PLAN_FILTER, input);
    if (plan) plan->predicate = predicate;
    return hr_plan_finish(builder, plan);
}

const hr_plan *hr_plan_project(hr_builder *builder, const hr_plan *input, const hr_expr *const *columns, size_t count) {
    const hr_expr **projections = hr_plan_copy_exprs(builder, input, columns, count);
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!projections || !types) return NULL;
    for (size_t i = 0; i < count; i++) types[i] = projections[i]->type;
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_PROJECT, &input, 1, types, count);
    if (plan) plan->projections = projections;
    return hr_plan_finish(builder, plan);
}

const hr_plan *hr_plan_append(hr_builder *builder, const hr_plan *plan, const hr_expr *column) {
    size_t count = hr_plan_column_count(plan);
    const hr_expr **columns = hr_builder_alloc(builder, count + 1, sizeof(const hr_expr *));
    for (size_t i = 0; columns && i <= count; i++) columns[i] = i < count ? hr_expr_column(builder, plan, i) : column;
    return hr_plan_project(builder, plan, columns, count + 1);
}

const hr_plan *hr_plan_slice(hr_builder *builder, const hr_plan *input, int64_t offset, int64_t length) {
    if (length < 0) return hr_builder_fail(builder, HR_INVALID, "a slice's length is negative");
    hr_plan *plan = same_columns(builder, HR_PLAN_SLICE, input);
    if (!plan) return NULL;
    plan->slice.offset = offset;
    plan->slice.length = length;
    return plan;
}

void hr_slice_bounds(int64_t offset, int64_t length, int64_t rows, int64_t *first, int64_t *count) {
    int64_t start = offset < 0 ? offset + rows : offset, end;
    if (__builtin_add_overflow(start, length, &end)) end = INT64_MAX;
    *first = hr_clamp(start, 0, rows);
    *count = hr_clamp(end, 0, rows) - *first;
}

const hr_plan *hr_plan_row_index(hr_builder *builder, const hr_plan *input, int64_t first) {
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_ROW_INDEX, &input, 1, &HR_TYPE(HR_INT64), 1);
    if (plan) plan->first_row_number = first;
    return plan;
}

const hr_plan *hr_plan_concat(hr_builder *builder, const hr_plan *const *inputs, size_t count) {
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "there is nothing to concatenate");
    if (!hr_builder_accepts(builder, inputs) || !hr_builder_accepts(builder, inputs[0])) return NULL;
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_CONCAT, inputs, count, inputs[0]->types, inputs[0]->column_count);
    for (size_t i = 1; plan && i < count; i++) {
        bool same = inputs[i]->column_count == plan->column_count;
        for (size_t c = 0; same && c < plan->column_count; c++)
            same = hr_type_equal(inputs[i]->types[c], plan->types[c]);
        if (!same)
            return hr_builder_fail(builder, HR_INVALID, "input %zu of a concat differs from the first in types", i);
    }
    return plan;
}

const hr_plan *hr_plan_join(hr_builder *builder, const hr_plan *left, const hr_plan *right, const hr_join *join) {
    if (!hr_builder_accepts(builder, left) || !hr_builder_accepts(builder, right) || !hr_builder_accepts(builder, join))
        return NULL;
    if ((unsigned)join->kind > HR_JOIN_CROSS || (unsigned)join->order > HR_ORDER_RIGHT_LEFT)
        return hr_builder_fail(builder, HR_INVALID, "unknown kind or order of join");
    if ((join->kind == HR_JOIN_CROSS) != (join->key_count == 0))
        return hr_builder_fail(builder, HR_INVALID, "a cross join has no keys, and every other join has some");
    hr_join own = *join;
    own.left_keys = hr_plan_copy_exprs(builder, left, join->left_keys, join->key_count);
    own.right_keys = hr_plan_copy_exprs(builder, right, join->right_keys, join->key_count);
    if (!own.left_keys || !own.right_keys) return NULL;
    for (size_t i = 0; i < own.key_count; i++)
        if (!hr_type_equal(own.left_keys[i]->type, own.right_keys[i]->type))
            return hr_builder_fail(builder, HR_INVALID, "a join compares %s with %s",
                                   hr_type_name(own.left_keys[i]->type).text,
                                   hr_type_name(own.right_keys[i]->type).text);
    size_t right_count = own.kind == HR_JOIN_SEMI || own.kind == HR_JOIN_ANTI ? 0 : right->column_count;
    hr_plan *plan =
        hr_plan_appending(builder, HR_PLAN_JOIN, (const hr_plan *[]){left, right}, 2, right->types, right_count);
    if (plan) plan->join = own;
    return hr_plan_finish(builder, plan);
}

const hr_plan *hr_plan_look_up(hr_builder *builder, const hr_plan *input, const hr_plan *table,
                               const hr_expr *const *keys, size_t count) {
    hr_join join = {count ? HR_JOIN_LEFT : HR_JOIN_CROSS,      HR_ORDER_LEFT, keys,
                    hr_plan_columns(builder, table, 0, count), count,         count > 0};
    return hr_plan_join(builder, input, table, &join);
}

const hr_plan *hr_plan_sort(hr_builder *builder, const hr_plan *input, const hr_sort_key *keys, size_t count) {
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "a sort needs a key");
    const hr_sort_key *own = hr_plan_copy_sort_keys(builder, input, keys, count);
    hr_plan *plan = same_columns(builder, HR_PLAN_SORT, input);
    if (!plan) return NULL;
    plan->sort.keys = own;
    plan->sort.key_count = count;
    return hr_plan_finish(builder, plan);
}

size_t hr_plan_column_count(const hr_plan *plan) {
    return plan ? plan->column_count : 0;
}

hr_type hr_plan_column_type(const hr_plan *plan, size_t index) {
    return index < hr_plan_column_count(plan) ? plan->types[index] : (hr_type){0};
}
