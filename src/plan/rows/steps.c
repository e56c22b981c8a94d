/* Taking a stage along its chain. */
#include "plan/rows/stage.h"

static const hr_plan *unique_rows(hr_rows_stage *stage, const hr_rows *step) {
    hr_builder *builder = stage->builder;
    size_t width = hr_plan_column_count(stage->plan), count = step->key_count + step->operand_count;
    const hr_expr **columns = hr_builder_alloc(builder, width + count, sizeof(const hr_expr *));
    size_t *subset = hr_builder_alloc(builder, count, sizeof *subset);
    if (!columns || !subset) return NULL;
    for (size_t i = 0; i < width; i++) columns[i] = hr_expr_column(builder, stage->plan, i);
    for (size_t i = 0; i < count; i++)
        columns[subset[i] = width + i] =
            hr_stage_value(stage, i < step->key_count ? step->keys[i] : step->operands[i - step->key_count]);
    return hr_plan_unique(builder, hr_plan_project(builder, stage->plan, columns, width + count), subset, count,
                          step->is_ordered ? HR_KEEP_FIRST : HR_KEEP_ANY, step->is_ordered);
}

/* Each row is repeated along its frame, and a join on positions fetches the rows that are there. */
static const hr_plan *rows_of_frames(hr_rows_stage *stage, const hr_rows *step, const hr_expr *const *operands) {
    hr_builder *builder = stage->builder;
    if (step->frames.frame.first == HR_FRAME_START)
        return hr_builder_fail(builder, HR_UNSUPPORTED,
                               "this function of all rows so far, whose work would be quadratic");
    size_t count = step->parent->key_count;
    const hr_plan *copies = hr_plan_repeat(builder, stage->plan, operands[HR_FRAME_LENGTH]);
    const hr_expr **held = hr_builder_alloc(builder, count + 1, sizeof(const hr_expr *));
    const hr_expr **wanted = hr_builder_alloc(builder, count + 2, sizeof(const hr_expr *));
    if (!held || !wanted) return NULL;
    for (size_t i = 0; i < count; i++) held[i] = wanted[i] = hr_stage_value(stage, step->parent->keys[i]);
    held[count] = operands[HR_FRAME_POSITION];
    wanted[count] = HR_CALL_OF(builder, "add", operands[HR_FRAME_SKIPPED], hr_last_column(builder, copies));
    wanted[count + 1] = operands[HR_FRAME_OWNER];
    const hr_plan *places = hr_plan_project(builder, copies, wanted, count + 2);
    hr_join join = {HR_JOIN_INNER, HR_ORDER_RIGHT, held, hr_plan_columns(builder, places, 0, count + 1), count + 1,
                    true};
    return hr_plan_join(builder, stage->plan, places, &join);
}

/* What it makes is in the last columns. */
static const hr_plan *plan_of_step(hr_rows_stage *stage, const hr_rows *step) {
    hr_builder *builder = stage->builder;
    const hr_plan *plan = stage->plan;
    size_t count = step->operand_count;
    const hr_expr *const *operands = hr_stage_values(stage, step->operands, count);
    if (!hr_builder_accepts(builder, (const void *)operands)) return NULL;
    switch (step->kind) {
    case HR_ROWS_IN_ORDER:
        return hr_plan_in_order(
            builder, plan,
            hr_plan_copy_exprs(builder, plan, hr_stage_values(stage, step->keys, step->key_count), step->key_count),
            step->key_count, hr_stage_sort_keys(stage, step->sort_keys, count), count);
    case HR_ROWS_FILTER: return hr_plan_filter(builder, plan, operands[0]);
    case HR_ROWS_SORT: return hr_plan_sort(builder, plan, hr_stage_sort_keys(stage, step->sort_keys, count), count);
    case HR_ROWS_SLICE: return hr_plan_slice(builder, plan, step->slice.offset, step->slice.length);
    case HR_ROWS_UNIQUE: return unique_rows(stage, step);
    case HR_ROWS_EXPLODE: return hr_plan_explode(builder, plan, operands, count - 1, operands[count - 1]);
    case HR_ROWS_REPEAT: return hr_plan_repeat(builder, plan, operands[0]);
    case HR_ROWS_CROSS: return hr_plan_join(builder, plan, step->plan, &(hr_join){HR_JOIN_CROSS, HR_ORDER_LEFT_RIGHT});
    default: return rows_of_frames(stage, step, operands);
    }
}

static void enter(hr_rows_stage *stage, const hr_rows *step, const hr_plan *plan) {
    stage->earlier = hr_builder_copy(stage->builder, stage, 1, sizeof *stage);
    stage->known = step->kind == HR_ROWS_GROUPS ? (hr_id_map){0} : hr_id_map_copy(stage->builder, &stage->known);
    stage->plan = plan;
    stage->level = step;
    stage->is_grouped |= step->kind == HR_ROWS_GROUPS;
    size_t first = hr_plan_column_count(plan) - step->made_count;
    for (size_t i = 0; i < step->made_count; i++)
        hr_stage_learn(stage, step->made[i], hr_expr_column(stage->builder, plan, first + i));
}

/* The rows whose group-by decides which groups there are, and their order. */
static const hr_rows *leading_rows(const hr_rows *anchor, hr_exprs aggregates, bool ordered) {
    bool needs_all = aggregates.count == 0 || (ordered && anchor->key_count);
    for (size_t i = 0; anchor->key_count && i < aggregates.count; i++)
        needs_all |= aggregates.items[i]->across->rows->may_empty_groups;
    return needs_all ? anchor : aggregates.items[0]->across->rows;
}

static void enter_groups(hr_rows_stage *stage, const hr_rows *groups, const hr_needs *needs, bool ordered) {
    hr_builder *builder = stage->builder;
    const hr_rows *anchor = groups->parent;
    hr_exprs pending = hr_stage_pending(stage, needs, groups), first = {0}, others = {0};
    if (!pending.count && !anchor->key_count) {
        enter(stage, groups, hr_plan_new(builder, HR_PLAN_ONE_ROW, NULL, 0, NULL, 0));
        return;
    }
    hr_stage_advance(stage, anchor, &(hr_needs){pending.items, pending.count, .only_inside = true});
    const hr_rows *leading = leading_rows(anchor, pending, ordered);
    for (size_t i = 0; i < pending.count; i++) {
        hr_exprs *list = pending.items[i]->across->rows == leading ? &first : &others;
        HR_BUILDER_PUSH(builder, *list, pending.items[i]);
    }
    enter(stage, groups, hr_stage_group(stage, leading, first, ordered));
    for (size_t i = 0; i < anchor->key_count + first.count; i++)
        hr_stage_learn(stage, i < anchor->key_count ? anchor->keys[i] : first.items[i - anchor->key_count],
                       hr_expr_column(builder, stage->plan, i));
    while (others.count && builder->status == HR_OK) {
        const hr_rows *rows = others.items[0]->across->rows;
        hr_exprs alike = hr_take_alike(builder, &others, hr_read_same_rows);
        hr_stage_join_groups(stage, rows, alike, hr_stage_group(stage->earlier, rows, alike, false));
    }
}

void hr_stage_advance(hr_rows_stage *stage, const hr_rows *rows, const hr_needs *needs) {
    if (!hr_builder_accepts(stage->builder, rows)) return;
    if (rows != stage->level && rows->kind == HR_ROWS_GROUPS) {
        enter_groups(stage, rows, needs, false);
    } else if (rows != stage->level) {
        hr_stage_advance(stage, rows->parent, &(hr_needs){rows->operands, rows->operand_count, needs});
        if (rows->kind == HR_ROWS_OVER) return;
        enter(stage, rows, plan_of_step(stage, rows));
    }
    hr_stage_attach(stage, needs);
}

static bool leads_to(const hr_rows *start, const hr_rows *rows) {
    while (rows && rows->length > start->length) rows = rows->parent;
    return rows == start;
}

hr_rows_stage hr_stage_fork(const hr_rows_stage *stage, const hr_rows *rows, const hr_needs *needs) {
    while (stage->earlier && !leads_to(stage->level, rows)) stage = stage->earlier;
    hr_rows_stage fork = *stage;
    fork.known = hr_id_map_copy(fork.builder, &stage->known);
    if (!leads_to(stage->level, rows))
        hr_builder_fail(fork.builder, HR_INVALID, "an expression reads the rows of another plan");
    hr_stage_advance(&fork, rows, needs);
    return fork;
}

/* False if the builder has failed. */
static bool start(hr_builder *builder, const hr_rows *rows, const hr_expr *const *exprs, size_t count,
                  hr_rows_stage *out) {
    if (!hr_builder_accepts(builder, rows) || (count && !hr_builder_accepts(builder, (const void *)exprs)))
        return false;
    for (size_t i = 0; i < count; i++) hr_builder_accepts(builder, exprs[i]);
    while (rows->parent) rows = rows->parent;
    *out = (hr_rows_stage){builder, rows->plan, rows};
    return builder->status == HR_OK;
}

const hr_plan *hr_plan_select(hr_builder *builder, const hr_rows *rows, const hr_expr *const *columns, size_t count) {
    hr_rows_stage stage;
    if (!start(builder, rows, columns, count, &stage)) return NULL;
    hr_stage_advance(&stage, rows, &(hr_needs){columns, count});
    return hr_plan_project(builder, stage.plan, hr_stage_values(&stage, columns, count), count);
}

const hr_plan *hr_plan_reduce(hr_builder *builder, const hr_rows *rows, const hr_expr *const *columns, size_t count,
                              bool ordered) {
    const hr_rows *groups = hr_rows_groups(builder, rows);
    hr_rows_stage stage;
    if (!start(builder, groups, columns, count, &stage)) return NULL;
    enter_groups(&stage, groups, &(hr_needs){columns, count}, ordered);
    hr_stage_attach(&stage, &(hr_needs){columns, count});
    size_t keys = groups->key_count;
    const hr_expr **all = hr_builder_alloc(builder, keys + count, sizeof(const hr_expr *));
    for (size_t i = 0; all && i < keys + count; i++)
        all[i] = hr_stage_value(&stage, i < keys ? groups->keys[i] : columns[i - keys]);
    return hr_plan_project(builder, stage.plan, all, keys + count);
}
