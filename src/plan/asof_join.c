/* An as-of join as a plan: one search or two, and then a choice of which match to keep. */
#include "plan/asof.h"

const hr_plan *hr_plan_asof_search(hr_builder *builder, const hr_plan *const sides[2],
                                   const hr_expr *const *const operands[2], hr_asof_search search) {
    if (!hr_builder_accepts(builder, operands[0]) || !hr_builder_accepts(builder, operands[1])) return NULL;
    for (size_t i = 0; i <= search.key_count; i++)
        if (!hr_type_equal(operands[0][i]->type, operands[1][i]->type))
            return hr_builder_fail(builder, HR_INVALID, "a join compares %s with %s",
                                   hr_type_name(operands[0][i]->type).text, hr_type_name(operands[1][i]->type).text);
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_ASOF_JOIN, sides, 2, sides[1]->types, sides[1]->column_count);
    if (plan) plan->asof = (hr_asof){{operands[0], operands[1]}, search};
    return hr_plan_finish(builder, plan);
}

const hr_expr **hr_asof_operands(hr_builder *builder, const hr_plan *side, const hr_expr *const *keys, size_t key_count,
                                 const hr_expr *on) {
    if (key_count && !hr_builder_accepts(builder, (const void *)keys)) return NULL;
    const hr_expr **operands = hr_builder_alloc(builder, key_count + 1, sizeof(const hr_expr *));
    for (size_t i = 0; operands && i <= key_count; i++) {
        operands[i] = i < key_count ? keys[i] : on;
        if (!hr_plan_accepts(builder, side, operands[i])) return NULL;
    }
    return operands;
}

static const hr_plan *in_order(hr_builder *builder, const hr_plan *side, const hr_expr *const *operands,
                               size_t key_count) {
    hr_window check = {operands, key_count, &(hr_sort_key){operands[key_count]}, 1, .requires_order = true};
    return hr_plan_window(builder, side, &check);
}

/* Of the rows with equal operands, only the last. */
static const hr_plan *last_of_equals(hr_builder *builder, const hr_plan *side, const hr_expr *const *operands,
                                     size_t key_count) {
    size_t own = hr_plan_column_count(side), *subset = hr_builder_alloc(builder, key_count + 1, sizeof *subset);
    for (size_t i = 0; subset && i <= key_count; i++) {
        side = hr_plan_append(builder, side, operands[i]);
        subset[i] = own + i;
    }
    side = hr_plan_unique(builder, side, subset, key_count + 1, HR_KEEP_LAST, false);
    return hr_plan_project(builder, side, hr_plan_columns(builder, side, 0, own), own);
}

/* A float, or a UInt64, which holds the distance between any two whole numbers. */
static const hr_expr *distance(hr_builder *builder, const hr_expr *low, const hr_expr *high) {
    static const hr_function between = {.name = "distance", HR_OP("combine_whole", '-')};
    if (!low || hr_type_is_float(low->type)) return HR_CALL_OF(builder, "subtract", high, low);
    return hr_expr_apply(builder, &between, HR_TYPE(HR_UINT64), (const hr_expr *[]){high, low}, 2);
}

/* Null where there is no match. */
static const hr_expr *within(hr_builder *builder, const hr_expr *gap, const hr_expr *tolerance) {
    static const hr_function whole = {.name = "within", HR_OP("compare_whole", HR_IS_LESS | HR_IS_EQUAL)};
    static const hr_function real = {.name = "within", HR_OP("float_within")};
    return hr_expr_apply(builder, hr_type_is_float(tolerance->type) ? &real : &whole, HR_TYPE(HR_BOOLEAN),
                         (const hr_expr *[]){gap, tolerance}, 2);
}

static bool accepts_options(hr_builder *builder, const hr_asof_join *join) {
    hr_type type = join->left_on->type;
    if ((unsigned)join->strategy > HR_ASOF_NEAREST_LAST)
        return hr_builder_fail(builder, HR_INVALID, "unknown as-of strategy");
    if ((join->tolerance || join->strategy > HR_ASOF_FORWARD) && !hr_type_is_whole(type) && !hr_type_is_float(type))
        return hr_builder_fail(builder, HR_INVALID, "there is no distance between values of %s",
                               hr_type_name(type).text);
    if (join->tolerance && (join->tolerance->kind != HR_EXPR_LITERAL ||
                            !hr_type_equal(join->tolerance->type, hr_type_is_float(type) ? type : HR_TYPE(HR_INT64))))
        return hr_builder_fail(builder, HR_INVALID, "a tolerance is a literal: an Int64, or of the floats' own type");
    return true;
}

/* A match's columns start at `first`, and end with its value. */
typedef struct {
    size_t first;
    const hr_expr *gap;
} candidate;

static const hr_plan *choose_match(hr_builder *builder, const hr_plan *plan, const hr_asof_join *join,
                                   const candidate *matches, size_t match_count, size_t right_count) {
    const hr_expr *gap = matches[0].gap, *takes_later = NULL;
    if (match_count == 2) {
        const hr_expr *is_nearer =
            HR_CALL_OF(builder, join->strategy == HR_ASOF_NEAREST_LAST ? "le" : "lt", matches[1].gap, gap);
        takes_later = HR_CALL_OF(builder, "or", hr_expr_call(builder, "is_null", &gap, 1), is_nearer);
        gap = hr_expr_if(builder, takes_later, matches[1].gap, gap);
    }
    const hr_expr *is_near = join->tolerance ? within(builder, gap, join->tolerance) : NULL;
    size_t own = matches[0].first;
    const hr_expr **columns = hr_plan_columns(builder, plan, 0, own + right_count);
    for (size_t i = own; columns && i < own + right_count && builder->status == HR_OK; i++) {
        if (takes_later)
            columns[i] =
                hr_expr_if(builder, takes_later, hr_expr_column(builder, plan, matches[1].first + i - own), columns[i]);
        if (is_near)
            columns[i] = hr_expr_if(builder, is_near, columns[i], hr_expr_literal(builder, plan->types[i], NULL, 0));
    }
    return hr_plan_project(builder, plan, columns, own + right_count);
}

const hr_plan *hr_plan_asof_join(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                 const hr_asof_join *join) {
    if (!hr_builder_accepts(builder, join)) return NULL;
    size_t key_count = join->key_count, right_count = hr_plan_column_count(right);
    const hr_expr *const *operands[] = {hr_asof_operands(builder, left, join->left_keys, key_count, join->left_on),
                                        hr_asof_operands(builder, right, join->right_keys, key_count, join->right_on)};
    if (!operands[0] || !operands[1] || !accepts_options(builder, join)) return NULL;
    if (join->requires_order) {
        left = in_order(builder, left, operands[0], key_count);
        right = in_order(builder, right, operands[1], key_count);
    }
    hr_asof_search search = {key_count, join->strategy == HR_ASOF_FORWARD, join->strict};
    size_t match_count = join->strategy > HR_ASOF_FORWARD ? 2 : 1;
    if (match_count == 1 && !join->tolerance)
        return hr_plan_asof_search(builder, (const hr_plan *[]){left, right}, operands, search);

    candidate matches[2];
    right = hr_plan_append(builder, right, join->right_on);
    for (size_t i = 0; i < match_count; i++, search.forward = true) {
        if (i && join->strategy == HR_ASOF_NEAREST_LAST) right = last_of_equals(builder, right, operands[1], key_count);
        matches[i].first = hr_plan_column_count(left);
        left = hr_plan_asof_search(builder, (const hr_plan *[]){left, right}, operands, search);
        const hr_expr *found = hr_last_column(builder, left);
        matches[i].gap =
            search.forward ? distance(builder, join->left_on, found) : distance(builder, found, join->left_on);
    }
    return left ? choose_match(builder, left, join, matches, match_count, right_count) : NULL;
}
