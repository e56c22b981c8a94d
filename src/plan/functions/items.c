/* The functions that take a step for each of a row's items. Each is a plan of the usual nodes, which is run on every
 * chunk with a row for each item. So threads share out the items, however they fall into lists.
 *
 * Such a plan starts from each row's number in the chunk, its owner, followed by the call's arguments. It ends with an
 * owner and a value in each row, and the call gives the list of each owner's values. */
#include "plan/functions/nested.h"
#include "plan/id_map.h"

#include <string.h>

enum { OWNER, FIRST_ARGUMENT, VALUE = 1, MOST_REPEATED_DEPTH = 24, SEARCHED_DEPTH = 3, MOST_CHOICES = 8 };

typedef struct {
    hr_builder *builder;
    hr_exprs args;
    const hr_plan *plan;
    bool may_fail;
} items;

static const hr_expr *column(const items *self, size_t index) {
    return hr_expr_column(self->builder, self->plan, index);
}

static void start_plan(items *self) {
    hr_type *types = hr_builder_alloc(self->builder, FIRST_ARGUMENT + self->args.count, sizeof *types);
    if (!hr_builder_accepts(self->builder, types)) return;
    types[OWNER] = HR_TYPE(HR_UINT32);
    for (size_t i = 0; i < self->args.count; i++) types[FIRST_ARGUMENT + i] = hr_expr_type(self->args.items[i]);
    self->plan = hr_plan_new(self->builder, HR_PLAN_ARGUMENTS, NULL, 0, types, FIRST_ARGUMENT + self->args.count);
}

/* It is never null. */
static const hr_expr *collect(const items *self, const char *name, const hr_expr *value, hr_application application) {
    hr_builder *builder = self->builder;
    if (!hr_builder_accepts(builder, value)) return NULL;
    const hr_expr *columns[] = {column(self, OWNER), value};
    bool is_there = hr_plan_column_count(self->plan) == 2 && value->kind == HR_EXPR_COLUMN && value->column == VALUE;
    hr_function function = {name, HR_OP("null"), .failure = self->may_fail ? HR_COMPUTE : HR_OK,
                            .application = application,
                            .items = is_there ? self->plan : hr_plan_project(builder, self->plan, columns, 2)};
    return hr_expr_apply(builder, &function, hr_builder_nest(builder, HR_LIST_TYPE, &value->type, 1), self->args.items,
                         self->args.count);
}

/* For a plan that has a row for an owner at most. */
static const hr_expr *only_value(const items *self, const char *name) {
    const hr_expr *list = collect(self, name, column(self, VALUE), HR_COLLECTS_IN_ANY_ORDER);
    return HR_CALL_OF(self->builder, "list_get", list, hr_expr_whole(self->builder, HR_TYPE(HR_INT64), 0));
}

const hr_plan *hr_plan_arguments(hr_builder *builder, const hr_expr *const *arguments, size_t count) {
    items made = {builder, {hr_builder_copy(builder, arguments, count, sizeof(const hr_expr *)), count}};
    for (size_t i = 0; made.args.items && i < count; i++) hr_builder_accepts(builder, arguments[i]);
    start_plan(&made);
    return made.plan;
}

/* Whether it reads no other leaf of that kind. `seen` has the nodes that are known to. */
static bool starts_like(hr_builder *builder, const hr_plan *plan, const hr_plan *start, hr_id_map *seen) {
    if (hr_id_map_get(seen, plan->id)) return true;
    hr_id_map_put(builder, seen, plan->id, plan);
    bool does = plan->kind != HR_PLAN_ARGUMENTS ||
                (plan->column_count == start->column_count &&
                 memcmp(plan->types, start->types, plan->column_count * sizeof *plan->types) == 0);
    for (size_t i = 0; does && builder->status == HR_OK && i < plan->input_count; i++)
        does = starts_like(builder, plan->inputs[i], start, seen);
    return does;
}

const hr_expr *hr_expr_subquery(hr_builder *builder, const hr_plan *plan, const hr_expr *const *arguments,
                                size_t count) {
    const hr_plan *start = hr_plan_arguments(builder, arguments, count);
    if (!start || !hr_builder_accepts(builder, plan)) return NULL;
    if (plan->column_count != 2 || plan->types[OWNER].id != HR_UINT32 ||
        !starts_like(builder, plan, start, &(hr_id_map){0}))
        return hr_builder_fail(builder, HR_INVALID,
                               "a subquery starts from its arguments, and gives a UInt32 and a value");
    return only_value(&(items){builder, {(const hr_expr **)arguments, count}, plan, true}, "subquery");
}

/* ---- Expressions of a position. Their parts that do not vary with it become the arguments. ---- */

typedef struct {
    items *made;
    const hr_expr *position;
    hr_id_map varying, in_plan; /* `varying` has the expression itself for one that does not */
} capture;

static bool varies(capture *self, const hr_expr *expr) {
    if (expr == self->position) return true;
    const hr_expr *known = hr_id_map_get(&self->varying, hr_expr_identity(expr));
    if (known || self->made->builder->status != HR_OK) return known == self->position;
    bool does = false;
    for (size_t i = 0; expr->kind != HR_EXPR_ACROSS && i < expr->arg_count; i++) does |= varies(self, expr->args[i]);
    hr_id_map_put(self->made->builder, &self->varying, hr_expr_identity(expr), does ? self->position : expr);
    return does;
}

static const hr_expr *add_argument(capture *self, const hr_expr *expr) {
    items *made = self->made;
    HR_BUILDER_PUSH(made->builder, made->args, expr);
    return hr_expr_body_column(made->builder, expr->type, FIRST_ARGUMENT + made->args.count - 1);
}

static const hr_expr *captured(const hr_expr *expr, void *data) {
    capture *self = data;
    if (expr == self->position) return expr;
    return varies(self, expr) || expr->kind == HR_EXPR_LITERAL ? NULL : add_argument(self, expr);
}

static const hr_expr *numbered(const hr_expr *expr, void *data) {
    const capture *self = data;
    return expr == self->position ? hr_last_column(self->made->builder, self->made->plan) : NULL;
}

static bool is_position(const hr_expr *expr) {
    return expr->kind == HR_EXPR_CALL && strcmp(expr->function.name, "items_position") == 0;
}

/* Makes a row for each position of the call's first argument. `values` gets the next `count` on those rows. */
static items for_each_position(const hr_call *call, const hr_expr **values, size_t count) {
    hr_builder *builder = call->builder;
    items made = {builder};
    capture self = {&made, call->args[0]};
    if (!is_position(self.position)) {
        hr_builder_fail(builder, HR_INVALID, "%s takes an items_position first", call->entry->name);
        return made;
    }
    add_argument(&self, self.position->args[0]);
    hr_id_map placed = {0};
    for (size_t i = 0; i < count; i++)
        values[i] = hr_expr_rewrite(builder, call->args[1 + i], &self.in_plan, captured, &self);
    start_plan(&made);
    made.plan = hr_plan_repeat(builder, made.plan, column(&made, FIRST_ARGUMENT));
    for (size_t i = 0; i < count; i++) {
        values[i] = hr_expr_rewrite(builder, values[i], &placed, numbered, &self);
        made.may_fail |= values[i] && values[i]->may_fail;
    }
    return made;
}

static const hr_expr *if_counted(const hr_call *call, const hr_expr *result) {
    if (!result) return NULL;
    return hr_expr_only_if(call->builder, HR_CALL_OF(call->builder, "is_not_null", call->args[0]->args[0]), result);
}

static const hr_expr *resolve_position(const hr_call *call) {
    if (call->args[0]->type.id != HR_INT64) return hr_call_reject(call);
    return hr_call_apply(call, (hr_function){HR_OP("null"), .adds_nulls = true}, HR_TYPE(HR_INT64));
}

static const hr_expr *resolve_list(const hr_call *call) {
    const hr_expr *values[2] = {0};
    items made = for_each_position(call, values, call->count - 1);
    if (values[1]) made.plan = hr_plan_filter(call->builder, made.plan, values[1]);
    return if_counted(call, collect(&made, call->entry->name, values[0], HR_COLLECTS_IN_ORDER));
}

static bool is_near_top_of(const hr_expr *part, const hr_expr *whole, int depth) {
    bool is = part == whole;
    for (size_t i = 0; !is && depth > 0 && whole->kind == HR_EXPR_CALL && i < whole->arg_count; i++)
        is = is_near_top_of(part, whole->args[i], depth - 1);
    return is;
}

/* The count is computed whichever items are read, so what it holds still gets to fail. */
static bool only_count_may_fail(const hr_expr *list) {
    bool does = list->function.failure == HR_OK;
    for (size_t i = 1; does && i < list->arg_count; i++)
        does = !list->args[i]->may_fail || is_near_top_of(list->args[i], list->args[0], SEARCHED_DEPTH);
    return does;
}

/* Each use computes the item again, so a deep one is stored instead. */
bool hr_is_computed_by_item(const hr_expr *list) {
    const hr_plan *plan = list->kind == HR_EXPR_CALL && only_count_may_fail(list) ? list->function.items : NULL;
    return plan && strcmp(list->function.name, "items_list") == 0 && plan->inputs[0]->kind == HR_PLAN_REPEAT &&
           plan->projections[VALUE]->depth < MOST_REPEATED_DEPTH;
}

typedef struct {
    const hr_expr *list, *index;
} wanted_item;

static const hr_expr *given_for_column(const hr_expr *expr, void *data) {
    const wanted_item *wanted = data;
    if (expr->kind != HR_EXPR_COLUMN) return NULL;
    size_t argument = expr->column - FIRST_ARGUMENT;
    return argument < wanted->list->arg_count ? wanted->list->args[argument] : wanted->index;
}

const hr_expr *hr_computed_item(hr_builder *builder, const hr_expr *list, const hr_expr *index) {
    if (!hr_builder_accepts(builder, index)) return NULL;
    return hr_expr_rewrite(builder, list->function.items->projections[VALUE], &(hr_id_map){0}, given_for_column,
                           &(wanted_item){list, index});
}

static void keep_columns(items *self, const hr_expr *value, const hr_expr *other) {
    self->plan = hr_plan_project(self->builder, self->plan, (const hr_expr *[]){column(self, OWNER), value, other},
                                 other ? 3 : 2);
}

static bool flag_of(const hr_call *call, size_t index) {
    __int128 flag = 0;
    if (call->args[index]->type.id != HR_BOOLEAN || !hr_expr_as_whole(call->args[index], &flag)) hr_call_reject(call);
    return flag != 0;
}

static const hr_expr *resolve_sorted(const hr_call *call) {
    const hr_expr *values[2] = {0};
    items made = for_each_position(call, values, 2);
    bool is_its_own_key = hr_expr_identity(values[0]) == hr_expr_identity(values[1]);
    keep_columns(&made, values[0], is_its_own_key ? NULL : values[1]);
    const hr_sort_key keys[] = {{column(&made, OWNER)},
                                {hr_last_column(call->builder, made.plan), flag_of(call, 3), flag_of(call, 4)}};
    made.plan = hr_plan_sort(call->builder, made.plan, keys, 2);
    return if_counted(call, collect(&made, call->entry->name, column(&made, VALUE), HR_COLLECTS_IN_ORDER));
}

/* For each distinct key, in the order of their first positions, a struct of its first and its last. */
static const hr_expr *resolve_distinct(const hr_call *call) {
    hr_builder *builder = call->builder;
    const hr_expr *key = NULL;
    items made = for_each_position(call, &key, 1);
    const hr_expr *keys[] = {column(&made, OWNER), hr_expr_key(builder, key)}, *at = hr_last_column(builder, made.plan);
    const hr_aggregate ends[] = {{HR_AGG_MIN, .input = at}, {HR_AGG_MAX, .input = at}};
    made.plan = hr_plan_group_by(builder, made.plan, keys, 2, ends, 2, false);
    made.plan = hr_plan_sort(builder, made.plan, (hr_sort_key[]){{column(&made, OWNER)}, {column(&made, 2)}}, 2);
    const hr_expr *both = HR_CALL_OF(builder, "struct", column(&made, 2), column(&made, 3));
    return if_counted(call, collect(&made, call->entry->name, both, HR_COLLECTS_IN_ORDER));
}

static const hr_expr *resolve_aggregate(const hr_call *call) {
    hr_builder *builder = call->builder;
    hr_aggregate aggregate = {(hr_aggregate_kind)call->entry->variant};
    __int128 ddof = 0;
    if (call->count > 2 && !(hr_expr_as_whole(call->args[2], &ddof) && ddof == (int32_t)ddof))
        return hr_call_reject(call);
    aggregate.ddof = (int32_t)ddof;
    items made = for_each_position(call, &aggregate.input, 1);
    made.may_fail |= aggregate.kind == HR_AGG_SUM && call->args[1]->type.id == HR_DECIMAL;
    made.plan =
        hr_plan_group_by(builder, made.plan, (const hr_expr *[]){column(&made, OWNER)}, 1, &aggregate, 1, false);
    const hr_expr *result = only_value(&made, call->entry->name);
    if (!result || !hr_aggregate_has(&aggregate, HR_IS_ZERO_FOR_NO_ROWS)) return result;
    return if_counted(call, HR_CALL_OF(builder, "coalesce", result, hr_expr_whole(builder, result->type, 0)));
}

static const hr_expr *resolve_concat(const hr_call *call) {
    hr_builder *builder = call->builder;
    const hr_expr *text = NULL;
    items made = for_each_position(call, &text, 1);
    keep_columns(&made, text, NULL);
    made.plan = hr_plan_join_runs(builder, made.plan, 1);
    const hr_expr *nothing = hr_expr_literal(builder, hr_expr_type(text), "", 0);
    return if_counted(call, HR_CALL_OF(builder, "coalesce", only_value(&made, call->entry->name), nothing));
}

/* ---- Putting several values or lists together ---- */

/* The rows that each argument gives, one argument after another. One that is not of the items' type is a list. */
static void stack_arguments(items *self, hr_type item, bool skips_nulls) {
    hr_builder *builder = self->builder;
    start_plan(self);
    const hr_plan **parts = hr_builder_alloc(builder, self->args.count, sizeof(const hr_plan *));
    for (size_t i = 0; parts && i < self->args.count && builder->status == HR_OK; i++) {
        items part = *self;
        const hr_expr *value = column(self, FIRST_ARGUMENT + i);
        if (value && !hr_type_equal(value->type, item)) {
            part.plan = hr_plan_explode(builder, part.plan, &value, 1, NULL);
            value = hr_last_column(builder, part.plan);
        }
        if (skips_nulls) part.plan = hr_plan_filter(builder, part.plan, hr_expr_is_given(builder, value));
        keep_columns(&part, value, NULL);
        parts[i] = part.plan;
    }
    self->plan = parts && self->args.count == 1 ? parts[0] : hr_plan_concat(builder, parts, self->args.count);
}

/* Each item chooses among the arguments, which for a few flat ones is quicker than a sort. */
static const hr_expr *few_in_one_list(items *self, const char *name) {
    hr_builder *builder = self->builder;
    size_t last = self->args.count - 1;
    start_plan(self);
    self->plan =
        hr_plan_repeat(builder, self->plan, hr_expr_whole(builder, HR_TYPE(HR_INT64), (int64_t)self->args.count));
    const hr_expr *value = column(self, FIRST_ARGUMENT + last), *position = hr_last_column(builder, self->plan);
    for (size_t i = last; i-- > 0;) {
        const hr_expr *is_there =
            HR_CALL_OF(builder, "eq", position, hr_expr_whole(builder, HR_TYPE(HR_INT64), (int64_t)i));
        value = hr_expr_if(builder, is_there, column(self, FIRST_ARGUMENT + i), value);
    }
    return collect(self, name, value, HR_COLLECTS_IN_ORDER);
}

static const hr_expr *in_one_list(items *self, const char *name, hr_type item) {
    bool are_few = self->args.count > 1 && self->args.count <= MOST_CHOICES && hr_type_is_flat(item);
    for (size_t i = 0; are_few && i < self->args.count; i++)
        are_few = hr_type_equal(hr_expr_type(self->args.items[i]), item);
    if (are_few) return few_in_one_list(self, name);
    stack_arguments(self, item, false);
    if (self->args.count > 1)
        self->plan = hr_plan_sort(self->builder, self->plan, &(hr_sort_key){column(self, OWNER)}, 1);
    return collect(self, name, column(self, VALUE), HR_COLLECTS_IN_ORDER);
}

static const hr_expr *resolve_list_of(const hr_call *call) {
    items made = {call->builder, {(const hr_expr **)call->args, call->count}};
    return hr_call_is_uniform(call) ? in_one_list(&made, call->entry->name, call->args[0]->type) : hr_call_reject(call);
}

static const hr_expr *resolve_list_concat(const hr_call *call) {
    hr_builder *builder = call->builder;
    if (!hr_call_is_uniform(call) || call->args[0]->type.id != HR_LIST_TYPE) return hr_call_reject(call);
    if (call->count == 1) return call->args[0];
    items made = {builder};
    const hr_expr *are_given = NULL;
    for (size_t i = 0; i < call->count; i++) {
        const hr_expr *list = call->args[i];
        if (list->kind == HR_EXPR_CALL && strcmp(list->function.name, "list_of") == 0) {
            for (size_t k = 0; k < list->arg_count; k++) HR_BUILDER_PUSH(builder, made.args, list->args[k]);
            continue;
        }
        HR_BUILDER_PUSH(builder, made.args, list);
        const hr_expr *is_given = hr_expr_is_given(builder, list);
        are_given = are_given ? HR_CALL_OF(builder, "and", are_given, is_given) : is_given;
    }
    const hr_expr *all = in_one_list(&made, call->entry->name, hr_type_child(call->args[0]->type, 0));
    return are_given ? hr_expr_only_if(builder, are_given, all) : all;
}

/* Values with different children can meet only in a column of their own. */
const hr_expr *hr_coalesce_nested(hr_builder *builder, const hr_expr *const *values, size_t count) {
    items made = {builder};
    const hr_expr *is_settled = NULL;
    for (size_t i = 0; i < count && hr_builder_accepts(builder, values[i]); i++) {
        const hr_expr *value = values[i], *is_given = hr_expr_is_given(builder, value);
        if (is_settled) value = hr_expr_only_if(builder, HR_CALL_OF(builder, "not", is_settled), value);
        HR_BUILDER_PUSH(builder, made.args, value);
        is_settled = is_settled ? HR_CALL_OF(builder, "or", is_settled, is_given) : is_given;
    }
    if (builder->status != HR_OK) return NULL;
    stack_arguments(&made, values[0]->type, true);
    return only_value(&made, "coalesce");
}

const hr_function_entry hr_item_functions[] = {
    {"items_position", 1, 1, resolve_position},
    {"items_list", 2, 3, resolve_list, .takes_nested = true},
    {"items_sorted", 5, 5, resolve_sorted, .takes_nested = true},
    {"items_distinct", 2, 2, resolve_distinct, .takes_nested = true},
    {"items_concat", 2, 2, resolve_concat},
    {"items_count", 2, 2, resolve_aggregate, .variant = HR_AGG_COUNT},
    {"items_sum", 2, 2, resolve_aggregate, .variant = HR_AGG_SUM},
    {"items_mean", 2, 2, resolve_aggregate, .variant = HR_AGG_MEAN},
    {"items_var", 3, 3, resolve_aggregate, .variant = HR_AGG_VAR},
    {"items_min", 2, 2, resolve_aggregate, .variant = HR_AGG_MIN},
    {"items_max", 2, 2, resolve_aggregate, .variant = HR_AGG_MAX},
    {"list_of", 1, HR_ANY_COUNT, resolve_list_of, .takes_nested = true},
    {"list_concat", 1, HR_ANY_COUNT, resolve_list_concat, .takes_nested = true},
    {NULL}};
