/* What a stage knows, and what it has yet to compute. */
#include "plan/rows/stage.h"

/* The one row of a group is its own first. */
static bool is_first_of_itself(const hr_expr *expr, const hr_rows *groups) {
    const hr_across *across = expr->across;
    return across->kind == HR_ACROSS_AGGREGATE && across->rows == groups && groups->kind == HR_ROWS_GROUPS &&
           across->aggregate.kind == HR_AGG_FIRST && !across->aggregate.filter;
}

typedef struct {
    const hr_rows_stage *stage;
    const hr_rows *groups, *level;
    hr_id_map seen;
    hr_exprs found;
} search;

static void visit(search *self, const hr_expr *expr);

static bool is_new(search *self, const void *item) {
    if (hr_id_map_get(&self->seen, (uintptr_t)item)) return false;
    hr_id_map_put(self->stage->builder, &self->seen, (uintptr_t)item, item);
    return self->stage->builder->status == HR_OK;
}

/* Past such a step, this level's aggregates come from its group-by, and need not be joined to every row. */
static const hr_rows *groups_of_level(const search *self, const hr_rows *rows) {
    for (; rows && !self->groups && rows != self->level; rows = rows->parent)
        if (rows->kind == HR_ROWS_GROUPS && rows->parent->level == self->level) return rows;
    return NULL;
}

static void visit_chain(search *self, const hr_rows *rows) {
    for (; rows && rows != self->level && is_new(self, rows); rows = rows->parent)
        for (size_t i = 0; i < rows->operand_count; i++) visit(self, rows->operands[i]);
}

static void visit_inside(search *self, const hr_expr *expr) {
    size_t first = 0, end = expr->arg_count;
    if (expr->kind == HR_EXPR_ACROSS) {
        const hr_rows *groups = groups_of_level(self, expr->across->rows);
        visit_chain(self, groups ? groups : expr->across->rows);
        if (groups) { /* only a look-up's own keys are read here */
            first = expr->across->kind == HR_ACROSS_LOOK_UP;
            end = first ? (end + 1) / 2 : 0;
        }
    }
    for (size_t i = first; i < end; i++) visit(self, expr->args[i]);
}

static bool belongs_here(const search *self, const hr_expr *expr) {
    if (expr->kind != HR_EXPR_ACROSS || is_first_of_itself(expr, self->level)) return false;
    if (!self->groups) return expr->across->level == self->level;
    return expr->across->kind == HR_ACROSS_AGGREGATE && expr->across->rows->anchor == self->groups->parent;
}

static void visit(search *self, const hr_expr *expr) {
    if (!expr->level || (!self->groups && hr_id_map_get(&self->stage->known, hr_expr_identity(expr))) ||
        !is_new(self, expr))
        return;
    if (belongs_here(self, expr))
        HR_BUILDER_PUSH(self->stage->builder, self->found, expr);
    else
        visit_inside(self, expr);
}

hr_exprs hr_stage_pending(const hr_rows_stage *stage, const hr_needs *needs, const hr_rows *groups) {
    search self = {stage, groups, groups ? groups : stage->level};
    for (; needs && stage->builder->status == HR_OK; needs = needs->more)
        for (size_t i = 0; i < needs->count; i++) (needs->only_inside ? visit_inside : visit)(&self, needs->exprs[i]);
    return stage->builder->status == HR_OK ? self.found : (hr_exprs){0};
}

static const hr_rows *latest_groups(const hr_rows *rows) {
    while (rows->parent && rows->kind != HR_ROWS_GROUPS) rows = rows->parent;
    return rows;
}

const hr_expr *hr_stage_value(hr_rows_stage *stage, const hr_expr *expr) {
    if (!expr || expr->kind == HR_EXPR_LITERAL || (!expr->level && !stage->is_grouped)) return expr;
    const hr_expr *value = hr_id_map_get(&stage->known, hr_expr_identity(expr));
    if (value || stage->builder->status != HR_OK) return value;
    if (expr->kind == HR_EXPR_ACROSS && is_first_of_itself(expr, latest_groups(stage->level)))
        return hr_stage_value(stage, expr->across->aggregate.input);
    if (expr->kind == HR_EXPR_ACROSS || expr->kind == HR_EXPR_COLUMN)
        return hr_builder_fail(stage->builder, HR_INVALID,
                               "an expression is asked for on rows that it has no value for");
    value = hr_expr_with_args(stage->builder, expr, hr_stage_values(stage, expr->args, expr->arg_count));
    hr_stage_learn(stage, expr, value);
    return value;
}

const hr_expr **hr_stage_values(hr_rows_stage *stage, const hr_expr *const *exprs, size_t count) {
    const hr_expr **values = hr_builder_alloc(stage->builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; values && i < count; i++) values[i] = hr_stage_value(stage, exprs[i]);
    return values;
}

const hr_sort_key *hr_stage_sort_keys(hr_rows_stage *stage, const hr_sort_key *keys, size_t count) {
    hr_sort_key *own = hr_builder_copy(stage->builder, keys, count, sizeof *keys);
    for (size_t i = 0; own && i < count; i++) own[i].value = hr_stage_value(stage, own[i].value);
    return hr_plan_copy_sort_keys(stage->builder, stage->plan, own, count);
}

hr_exprs hr_take_alike(hr_builder *builder, hr_exprs *list, bool (*alike)(const hr_expr *, const hr_expr *)) {
    hr_exprs taken = {0};
    size_t left = 0;
    const hr_expr *first = list->items[0];
    for (size_t i = 0; i < list->count; i++) {
        if (alike(first, list->items[i]))
            HR_BUILDER_PUSH(builder, taken, list->items[i]);
        else
            list->items[left++] = list->items[i];
    }
    list->count = left;
    return taken;
}
