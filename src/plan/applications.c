/* A call that cannot run inside a pipeline's kernel becomes a node of its own, below the node that holds it. */
#include "plan/id_map.h"
#include "plan/operands.h"

const hr_expr *hr_expr_stored(hr_builder *builder, const hr_expr *value) {
    static const hr_function store = {"stored", HR_OP("same"), .application = HR_IS_STORED};
    return hr_expr_apply(builder, &store, hr_expr_type(value), &value, 1);
}

typedef struct {
    const hr_plan *plan;
    hr_id_map lifted;
} widened_input;

typedef struct {
    hr_operand_visitor visitor;
    hr_builder *builder;
    bool reads_keys, has_work;
    widened_input inputs[2];
} lifter;

/* The rows that take a branch. They are among those of the branch around it. NULL stands for all rows. */
typedef struct branch {
    const hr_expr *is_taken;
    const struct branch *outer;
} branch;

static const hr_expr *lift(lifter *self, const hr_expr *expr, const branch *guard);

/* The node sees every row, so what could fail gets nulls on the rows whose branch does not hold it. */
static const hr_expr *lift_call(lifter *self, const hr_expr *expr, const hr_expr **args, const branch *guard) {
    hr_builder *builder = self->builder;
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = lift(self, expr->args[i], guard);
    if (!expr->function.application) return hr_expr_with_args(builder, expr, args);
    for (size_t i = 0; guard && i < expr->arg_count; i++) args[i] = hr_expr_only_if(builder, guard->is_taken, args[i]);
    const hr_plan **input = &self->inputs[self->visitor.input].plan;
    if (expr->function.application == HR_IS_STORED)
        return hr_last_column(builder, *input = hr_plan_append(builder, *input, args[0]));
    hr_plan *node = hr_plan_appending(builder, HR_PLAN_APPLY, input, 1, &expr->type, 1);
    if (node) node->applied = hr_expr_with_args(builder, expr, args);
    *input = node;
    return hr_last_column(builder, node);
}

static const hr_expr *lift_choice(lifter *self, const hr_expr *expr, const hr_expr **args, const branch *guard) {
    hr_builder *builder = self->builder;
    const hr_expr *taken = args[0] = lift(self, expr->args[0], guard), *guards[2] = {0};
    if (expr->may_fail) {
        taken = HR_CALL_OF(builder, "coalesce", taken, hr_expr_whole(builder, HR_TYPE(HR_BOOLEAN), false));
        guards[0] = taken;
        guards[1] = HR_CALL_OF(builder, "not", taken);
    }
    for (size_t i = 0; i < 2; i++) {
        branch own = {guard ? hr_expr_only_if(builder, guard->is_taken, guards[i]) : guards[i], guard};
        args[1 + i] = lift(self, expr->args[1 + i], own.is_taken ? &own : NULL);
    }
    return hr_expr_with_args(builder, expr, args);
}

static uint64_t key_of(const hr_expr *expr, const branch *guard) {
    return (guard ? hr_expr_identity(guard->is_taken) << 32 : 0) | expr->id;
}

static const hr_expr *lift(lifter *self, const hr_expr *expr, const branch *guard) {
    if (!expr || !expr->has_application || self->builder->status != HR_OK) return expr;
    if (!expr->may_fail) guard = NULL;
    hr_id_map *lifted = &self->inputs[self->visitor.input].lifted;
    const hr_expr *result = hr_id_map_get(lifted, key_of(expr, NULL));
    for (const branch *each = guard; each && !result; each = each->outer)
        result = hr_id_map_get(lifted, key_of(expr, each));
    if (result) return result;
    const hr_expr **args = hr_builder_alloc(self->builder, expr->arg_count, sizeof(const hr_expr *));
    result = args ? (expr->kind == HR_EXPR_IF ? lift_choice : lift_call)(self, expr, args, guard) : NULL;
    hr_id_map_put(self->builder, lifted, key_of(expr, guard), result);
    return result;
}

static void look(hr_operand_visitor *visitor, const hr_expr **expr) {
    lifter *self = (lifter *)visitor;
    if (*expr) self->has_work |= (*expr)->has_application || (self->reads_keys && hr_type_is_nested((*expr)->type));
}

static void rewrite(hr_operand_visitor *visitor, const hr_expr **expr) {
    lifter *self = (lifter *)visitor;
    *expr = lift(self, self->reads_keys ? hr_expr_key(self->builder, *expr) : *expr, NULL);
}

static void *copy_array(hr_operand_visitor *visitor, const void *items, size_t count, size_t size) {
    return hr_builder_copy(((lifter *)visitor)->builder, items, count, size);
}

/* The node over the wider inputs, without the columns that those have gained. */
static const hr_plan *over_wider_inputs(const lifter *self, hr_plan model) {
    hr_builder *builder = self->builder;
    const hr_plan *inputs[] = {self->inputs[0].plan, self->inputs[1].plan};
    if (builder->status != HR_OK || model.kind == HR_PLAN_PROJECT || model.kind == HR_PLAN_GROUP_BY)
        return hr_plan_copy(builder, &model, inputs);
    size_t own = model.inputs[0]->column_count, count = model.column_count, gained = inputs[0]->column_count - own;
    bool has_right = model.input_count == 2 && count > own;
    const hr_plan *shape =
        has_right ? hr_plan_appending(builder, model.kind, inputs, 2, inputs[1]->types, inputs[1]->column_count)
                  : hr_plan_appending(builder, model.kind, inputs, 1, model.types + own, count - own);
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    if (!shape || !columns) return NULL;
    model.types = shape->types;
    model.column_count = shape->column_count;
    const hr_plan *wider = hr_plan_copy(builder, &model, inputs);
    for (size_t i = 0; i < count; i++) columns[i] = hr_expr_column(builder, wider, i < own ? i : i + gained);
    return hr_plan_project(builder, wider, columns, count);
}

const hr_plan *hr_plan_finish(hr_builder *builder, const hr_plan *node) {
    if (!hr_builder_accepts(builder, node)) return NULL;
    lifter self = {{look, hr_same_array}, builder, node->kind != HR_PLAN_PROJECT};
    hr_plan model = *node;
    hr_visit_operands(&model, &self.visitor);
    if (!self.has_work) return node;
    self.visitor = (hr_operand_visitor){rewrite, copy_array, true};
    for (size_t i = 0; i < node->input_count; i++) self.inputs[i].plan = node->inputs[i];
    hr_visit_operands(&model, &self.visitor);
    return over_wider_inputs(&self, model);
}
