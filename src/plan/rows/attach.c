/* Computing on a stage the expressions that read other rows. Those that can share a node do. */
#include "plan/rows/stage.h"

static bool are_same(const hr_expr *const *a, const hr_expr *const *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (hr_expr_identity(a[i]) != hr_expr_identity(b[i])) return false;
    return true;
}

bool hr_read_same_rows(const hr_expr *a, const hr_expr *b) {
    return a->across->rows == b->across->rows;
}

static bool share_a_node(const hr_expr *a, const hr_expr *b) {
    const hr_across *x = a->across, *y = b->across;
    if (x->kind != y->kind) return false;
    if (x->kind == HR_ACROSS_WINDOW)
        return x->rows->key_count == y->rows->key_count && are_same(x->rows->keys, y->rows->keys, x->rows->key_count);
    if (x->kind != HR_ACROSS_LOOK_UP || x->rows != y->rows) return x->rows == y->rows;
    return x->as_long_as == y->as_long_as && a->arg_count == b->arg_count &&
           are_same(a->args + 1, b->args + 1, a->arg_count - 1);
}

static const hr_plan *group(hr_rows_stage *stage, const hr_rows *rows, const hr_aggregate *aggregates, size_t count,
                            bool ordered) {
    return hr_plan_group_by(stage->builder, stage->plan, hr_stage_values(stage, rows->keys, rows->key_count),
                            rows->key_count, aggregates, count, ordered);
}

const hr_plan *hr_stage_group(const hr_rows_stage *stage, const hr_rows *rows, hr_exprs aggregates, bool ordered) {
    hr_builder *builder = stage->builder;
    hr_exprs read = {0};
    for (size_t i = 0; i < aggregates.count; i++)
        for (size_t arg = 0; arg < aggregates.items[i]->arg_count; arg++)
            HR_BUILDER_PUSH(builder, read, aggregates.items[i]->args[arg]);
    hr_rows_stage source = hr_stage_fork(stage, rows, &(hr_needs){read.items, read.count});
    hr_aggregate *own = hr_builder_alloc(builder, aggregates.count, sizeof *own);
    for (size_t i = 0; own && i < aggregates.count; i++) {
        own[i] = aggregates.items[i]->across->aggregate;
        own[i].input = hr_stage_value(&source, own[i].input);
        own[i].filter = hr_stage_value(&source, own[i].filter);
    }
    return group(&source, rows, own, aggregates.count, ordered);
}

/* Gives the first of the table's columns after its keys. */
static size_t join(hr_rows_stage *stage, const hr_plan *table, const hr_expr *const *keys, size_t count) {
    size_t first = hr_plan_column_count(stage->plan) + count;
    stage->plan = hr_plan_look_up(stage->builder, stage->plan, table, hr_stage_values(stage, keys, count), count);
    return first;
}

void hr_stage_join_groups(hr_rows_stage *stage, const hr_rows *rows, hr_exprs aggregates, const hr_plan *table) {
    size_t first = join(stage, table, rows->keys, rows->key_count);
    for (size_t i = 0; i < aggregates.count; i++) {
        const hr_expr *aggregate = aggregates.items[i], *value = hr_expr_column(stage->builder, stage->plan, first + i);
        bool may_be_absent = rows->key_count && rows->may_empty_groups;
        hr_stage_learn(stage, aggregate,
                       may_be_absent ? hr_or_empty_result(stage->builder, &aggregate->across->aggregate, value)
                                     : value);
    }
}

static void attach_windows(hr_rows_stage *stage, hr_exprs windows) {
    hr_builder *builder = stage->builder;
    const hr_rows *rows = windows.items[0]->across->rows;
    hr_window_request *requests = hr_builder_alloc(builder, windows.count, sizeof *requests);
    const hr_expr **results = hr_builder_alloc(builder, windows.count, sizeof(const hr_expr *));
    if (!requests || !results) return;
    for (size_t i = 0; i < windows.count; i++) {
        hr_window_request *own = &requests[i];
        *own = windows.items[i]->across->window;
        own->order.keys = hr_stage_sort_keys(stage, own->order.keys, own->order.count);
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++) {
            const hr_expr **input = hr_window_input(&own->function, k);
            if (*input) hr_plan_accepts(builder, stage->plan, *input = hr_stage_value(stage, *input));
        }
    }
    const hr_expr **keys =
        hr_plan_copy_exprs(builder, stage->plan, hr_stage_values(stage, rows->keys, rows->key_count), rows->key_count);
    if (builder->status != HR_OK) return;
    stage->plan = hr_plan_with_windows(builder, stage->plan, keys, rows->key_count, requests, windows.count, results);
    for (size_t i = 0; i < windows.count; i++) hr_stage_learn(stage, windows.items[i], results[i]);
}

/* The verdict is a table of one row, so that it is reached even if no row is here to ask for it. */
static const hr_plan *verdict_on_lengths(hr_rows_stage *here, hr_rows_stage *there, const hr_rows *rows) {
    static const char MESSAGE[] = "combining columns of different lengths is not supported";
    hr_builder *builder = here->builder;
    size_t keys = rows->key_count;
    const hr_plan *ours = group(here, rows, &(hr_aggregate){HR_AGG_LEN}, 1, false),
                  *theirs = group(there, rows, &(hr_aggregate){HR_AGG_LEN}, 1, false);
    hr_join by_group = {
        keys ? HR_JOIN_FULL : HR_JOIN_CROSS,       HR_ORDER_ANY, hr_plan_columns(builder, ours, 0, keys),
        hr_plan_columns(builder, theirs, 0, keys), keys,         true};
    const hr_plan *both = hr_plan_join(builder, ours, theirs, &by_group);
    const hr_expr *differ =
        HR_CALL_OF(builder, "ne_missing", hr_expr_column(builder, both, keys), hr_last_column(builder, both));
    const hr_plan *uneven =
        hr_plan_group_by(builder, both, NULL, 0, &(hr_aggregate){HR_AGG_LEN, .filter = differ}, 1, false);
    const hr_expr *is_even =
        HR_CALL_OF(builder, "eq", hr_last_column(builder, uneven), hr_expr_whole(builder, HR_TYPE(HR_INT64), 0));
    const hr_expr *message = hr_expr_literal(builder, HR_TYPE(HR_STRING), MESSAGE, sizeof MESSAGE - 1);
    return hr_plan_filter(builder, uneven, HR_CALL_OF(builder, "require_supported", is_even, is_even, message));
}

static void attach_look_ups(hr_rows_stage *stage, hr_rows_stage *start, hr_exprs look_ups) {
    hr_builder *builder = stage->builder;
    const hr_expr *model = look_ups.items[0];
    size_t key_count = model->arg_count / 2;
    hr_exprs columns = {0};
    for (size_t i = 0; i < key_count + look_ups.count; i++)
        HR_BUILDER_PUSH(builder, columns,
                        i < key_count ? model->args[1 + key_count + i] : look_ups.items[i - key_count]->args[0]);
    hr_rows_stage source = hr_stage_fork(start, model->across->rows, &(hr_needs){columns.items, columns.count});
    if (model->across->as_long_as) join(stage, verdict_on_lengths(start, &source, model->across->rows), NULL, 0);
    const hr_plan *table =
        hr_plan_project(builder, source.plan, hr_stage_values(&source, columns.items, columns.count), columns.count);
    size_t first = join(stage, table, model->args + 1, key_count);
    for (size_t i = 0; i < look_ups.count; i++)
        hr_stage_learn(stage, look_ups.items[i], hr_expr_column(builder, stage->plan, first + i));
}

/* `start` is the stage before any of these, so that one table's rows do not pass through another's join. */
static void attach_alike(hr_rows_stage *stage, hr_rows_stage *start, hr_exprs alike) {
    const hr_across *across = alike.items[0]->across;
    switch (across->kind) {
    case HR_ACROSS_AGGREGATE:
        hr_stage_join_groups(stage, across->rows, alike, hr_stage_group(start, across->rows, alike, false));
        break;
    case HR_ACROSS_WINDOW: attach_windows(stage, alike); break;
    case HR_ACROSS_LOOK_UP: attach_look_ups(stage, start, alike); break;
    case HR_ACROSS_KEPT:
        for (size_t i = 0; i < alike.count; i++) {
            stage->plan = hr_plan_append(stage->builder, stage->plan, hr_stage_value(stage, alike.items[i]->args[0]));
            hr_stage_learn(stage, alike.items[i], hr_last_column(stage->builder, stage->plan));
        }
        break;
    default:
        stage->plan = hr_plan_row_index(stage->builder, stage->plan, 0);
        hr_stage_learn(stage, alike.items[0], hr_last_column(stage->builder, stage->plan));
    }
}

void hr_stage_attach(hr_rows_stage *stage, const hr_needs *needs) {
    hr_builder *builder = stage->builder;
    hr_exprs pending = hr_stage_pending(stage, needs, NULL), unknown = {0};
    if (!pending.count) return;
    hr_stage_attach(stage, &(hr_needs){pending.items, pending.count, .only_inside = true});
    for (size_t i = 0; i < pending.count; i++)
        if (!hr_id_map_get(&stage->known, hr_expr_identity(pending.items[i])))
            HR_BUILDER_PUSH(builder, unknown, pending.items[i]);
    hr_rows_stage start = *stage;
    start.known = hr_id_map_copy(builder, &stage->known);
    while (unknown.count && builder->status == HR_OK) {
        hr_exprs alike = hr_take_alike(builder, &unknown, share_a_node);
        if (builder->status == HR_OK) attach_alike(stage, &start, alike);
    }
}
