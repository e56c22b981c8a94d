#include "plan/column_names.h"

#include <stdio.h>
#include <string.h>

/* Shared subexpressions could make the search exponential. */
enum { MOST_STEPS = 400 };

/* It ends between characters, and has none that would break a line or a field. */
static const char *shortened(hr_builder *builder, const char *name) {
    size_t size = strnlen(name, HR_NAME_BYTES);
    while (size > 0 && (name[size] & 0xC0) == 0x80) size--;
    char *copy = hr_builder_alloc(builder, size + 1, 1);
    for (size_t i = 0; copy && i < size; i++) copy[i] = (char)((unsigned char)name[i] < ' ' ? ' ' : name[i]);
    return copy;
}

void hr_plan_name_columns(hr_builder *builder, const hr_plan *plan, const char *const *names, size_t count) {
    if (!hr_builder_accepts(builder, plan) || plan->names || count > plan->column_count) return;
    const char **own = (const char **)hr_builder_alloc(builder, plan->column_count, sizeof *own);
    for (size_t i = 0; own && i < count; i++) own[i] = names[i] ? shortened(builder, names[i]) : NULL;
    ((hr_plan *)plan)->names = own;
}

static void add_name(hr_name_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], name) == 0) return;
    if (list->count < HR_MOST_LISTED_NAMES)
        list->names[list->count++] = name;
    else
        list->has_more = true;
}

static bool may_go_on(hr_name_list *list) {
    list->has_more |= ++list->steps > MOST_STEPS;
    return !list->has_more;
}

static void add_column(hr_name_list *list, const hr_plan *plan, size_t index);

static void add_expr(hr_name_list *list, const hr_plan *input, const hr_expr *expr) {
    if (!expr || !may_go_on(list)) return;
    if (expr->kind == HR_EXPR_COLUMN) add_column(list, input, expr->column);
    for (size_t i = 0; i < expr->arg_count; i++) add_expr(list, input, expr->args[i]);
}

static void add_column(hr_name_list *list, const hr_plan *plan, size_t index) {
    size_t kept = hr_plan_kept_columns(plan), keys = plan->kind == HR_PLAN_GROUP_BY ? plan->group_by.key_count : 0;
    if (!may_go_on(list)) return;
    if (plan->names && plan->names[index])
        add_name(list, plan->names[index]);
    else if (index < kept || plan->kind == HR_PLAN_JOIN_RUNS)
        add_column(list, plan->inputs[0], index);
    else if (plan->kind == HR_PLAN_JOIN || plan->kind == HR_PLAN_ASOF_JOIN)
        add_column(list, plan->inputs[1], index - kept);
    else if (plan->kind == HR_PLAN_PROJECT)
        add_expr(list, plan->inputs[0], plan->projections[index]);
    else if (plan->kind == HR_PLAN_GROUP_BY)
        add_expr(list, plan->inputs[0],
                 index < keys ? plan->group_by.keys[index] : plan->group_by.aggregates[index - keys].input);
    else if (plan->kind == HR_PLAN_WINDOW)
        add_expr(list, plan->inputs[0], plan->windows.columns[index - kept].function.input);
    else if (plan->kind == HR_PLAN_APPLY)
        add_expr(list, plan->inputs[0], plan->applied);
    else if (plan->kind == HR_PLAN_PARQUET && plan->parquet.columns[index].name)
        add_name(list, plan->parquet.columns[index].name);
}

static const char *text_of(hr_name_list *list) {
    if (list->count == 0) return "no named column";
    char *end = list->text;
    for (size_t i = 0; i < list->count; i++)
        end += sprintf(end, "%s%.*s", i ? ", " : "", HR_NAME_BYTES, list->names[i]);
    if (list->has_more) (void)sprintf(end, " and more");
    return list->text;
}

const char *hr_list_inputs(hr_name_list *list, const hr_plan *input, const hr_expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++) add_expr(list, input, exprs[i]);
    return text_of(list);
}

const char *hr_list_column(hr_name_list *list, const hr_plan *plan, size_t index) {
    add_column(list, plan, index);
    return text_of(list);
}

const char *hr_list_columns(hr_name_list *list, const hr_plan *plan, const bool *needed) {
    for (size_t i = 0; i < plan->column_count && !list->has_more; i++)
        if (!needed || needed[i]) add_column(list, plan, i);
    return text_of(list);
}
