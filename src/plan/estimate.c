#include "plan/estimate.h"

#include <math.h>
#include <string.h>

/* The usual textbook shares, for predicates that statistics say nothing of. */
static const double EQUAL_SHARE = 0.1, OTHER_SHARE = 0.3;

/* Deeper than this, a predicate is not worth the look; shared subexpressions could also make it exponential. */
enum { MAX_PREDICATE_DEPTH = 12 };

enum { MAX_RANGES = 8 };

static bool is_call(const hr_expr *expr, const char *name) {
    return expr->kind == HR_EXPR_CALL && expr->function.name && strcmp(expr->function.name, name) == 0;
}

static const hr_expr *without_widening(const hr_expr *expr) {
    while (expr->kind == HR_EXPR_CALL && expr->function.keeps_value) expr = expr->args[0];
    return expr;
}

static hr_column_estimate estimate_expr(const hr_estimate *input, const hr_expr *expr) {
    expr = without_widening(expr);
    if (expr->kind == HR_EXPR_COLUMN) return input->columns[expr->column];
    double domain = expr->kind == HR_EXPR_LITERAL ? 1 : expr->type.id == HR_BOOLEAN ? 2 : input->rows;
    return (hr_column_estimate){fmax(domain, 1), input->rows, {.row_bytes = hr_type_width(expr->type)}};
}

/* The share of a column's range that lies below a literal, or a negative number if that is not known. */
static double share_below(const hr_estimate *input, const hr_expr *column, const hr_expr *literal) {
    hr_column_facts facts = estimate_expr(input, column).facts;
    __int128 value;
    if (!facts.bounded || !hr_expr_as_whole(without_widening(literal), &value)) return -1;
    return fmin(fmax(((double)value - (double)facts.low + 0.5) / ((double)facts.high - (double)facts.low + 1), 0), 1);
}

static double share_ordered(const hr_estimate *input, const hr_expr *smaller, const hr_expr *larger) {
    double below = share_below(input, smaller, larger), above = share_below(input, larger, smaller);
    return below >= 0 ? below : above >= 0 ? 1 - above : 0.5;
}

static double share_equal(const hr_estimate *input, const hr_expr *expr) {
    hr_column_estimate column = estimate_expr(input, expr->args[expr->args[0]->kind == HR_EXPR_LITERAL]);
    return column.facts.bounded ? 1 / column.domain : EQUAL_SHARE;
}

static double share_passing(const hr_estimate *input, const hr_expr *expr, int depth);

/* Conditions that must all hold. Bounds on one column are far from independent, so they are kept as its range. */
typedef struct {
    double share;
    size_t range_count;
    struct {
        size_t column;
        double low, high;
    } ranges[MAX_RANGES];
} conjunction;

static bool add_bound(conjunction *all, const hr_estimate *input, const hr_expr *expr) {
    bool ascends = is_call(expr, "lt") || is_call(expr, "le");
    if (!ascends && !is_call(expr, "gt") && !is_call(expr, "ge")) return false;
    bool column_first = without_widening(expr->args[0])->kind == HR_EXPR_COLUMN;
    const hr_expr *column = without_widening(expr->args[!column_first]);
    double below = share_below(input, column, expr->args[column_first]);
    if (column->kind != HR_EXPR_COLUMN || below < 0) return false;
    size_t at = 0;
    while (at < all->range_count && all->ranges[at].column != column->column) at++;
    if (at == MAX_RANGES) return false;
    if (at == all->range_count) {
        all->ranges[all->range_count++].column = column->column;
        all->ranges[at].high = 1;
    }
    if (ascends == column_first)
        all->ranges[at].high = fmin(all->ranges[at].high, below);
    else
        all->ranges[at].low = fmax(all->ranges[at].low, below);
    return true;
}

static void add_condition(conjunction *all, const hr_estimate *input, const hr_expr *expr, int depth) {
    if (is_call(expr, "and") && depth < MAX_PREDICATE_DEPTH)
        for (size_t i = 0; i < expr->arg_count; i++) add_condition(all, input, expr->args[i], depth + 1);
    else if (!add_bound(all, input, expr))
        all->share *= share_passing(input, expr, depth);
}

static double share_of_all(const hr_estimate *input, const hr_expr *expr, int depth) {
    conjunction all = {.share = 1};
    add_condition(&all, input, expr, depth);
    for (size_t i = 0; i < all.range_count; i++)
        all.share *= fmax(all.ranges[i].high - all.ranges[i].low, 1 / input->columns[all.ranges[i].column].domain);
    return all.share;
}

static double share_passing(const hr_estimate *input, const hr_expr *expr, int depth) {
    if (depth == MAX_PREDICATE_DEPTH) return 1;
    if (is_call(expr, "and")) return share_of_all(input, expr, depth);
    if (is_call(expr, "or")) {
        double a = share_passing(input, expr->args[0], depth + 1), b = share_passing(input, expr->args[1], depth + 1);
        return a + b - a * b;
    }
    if (is_call(expr, "not")) return 1 - share_passing(input, expr->args[0], depth + 1);
    if (is_call(expr, "eq")) return share_equal(input, expr);
    if (is_call(expr, "ne")) return 1 - share_equal(input, expr);
    if (is_call(expr, "lt") || is_call(expr, "le")) return share_ordered(input, expr->args[0], expr->args[1]);
    if (is_call(expr, "gt") || is_call(expr, "ge")) return share_ordered(input, expr->args[1], expr->args[0]);
    return is_call(expr, "is_not_null") ? 1 : OTHER_SHARE;
}

static double origin_rows(const hr_estimate *input, const hr_expr *const *keys, size_t count) {
    double rows = 1;
    for (size_t i = 0; i < count; i++) rows = fmax(rows, estimate_expr(input, keys[i]).origin_rows);
    return rows;
}

double hr_estimate_domain(const hr_estimate *input, const hr_expr *const *keys, size_t count) {
    double domain = 1;
    for (size_t i = 0; i < count; i++) domain *= estimate_expr(input, keys[i]).domain;
    return fmin(domain, origin_rows(input, keys, count));
}

bool hr_estimate_unique(const hr_estimate *input, const hr_expr *const *keys, size_t count) {
    return hr_estimate_domain(input, keys, count) >= fmax(origin_rows(input, keys, count), input->rows);
}

void hr_estimate_source(const hr_plan *plan, const hr_source *source, hr_estimate *out) {
    out->rows = (double)source->rows;
    for (size_t i = 0; i < plan->column_count; i++) {
        hr_column_facts facts = source->facts[i];
        double range = facts.bounded ? (double)facts.high - (double)facts.low + 1 : out->rows;
        out->columns[i] = (hr_column_estimate){fmax(fmin(range, out->rows), 1), out->rows, facts};
    }
}

/* Keys mostly refer to a table that holds each value once, so the smaller domain is the common one. */
double hr_estimate_join_rows(const hr_join *join, const hr_estimate *left, const hr_estimate *right) {
    double domain = fmin(hr_estimate_domain(left, join->left_keys, join->key_count),
                         hr_estimate_domain(right, join->right_keys, join->key_count));
    double inner = left->rows * right->rows / domain;
    switch (join->kind) {
    case HR_JOIN_LEFT: return fmax(inner, left->rows);
    case HR_JOIN_RIGHT: return fmax(inner, right->rows);
    case HR_JOIN_FULL: return fmax(inner, fmax(left->rows, right->rows));
    case HR_JOIN_SEMI: return fmin(inner, left->rows);
    case HR_JOIN_ANTI: return left->rows / 2;
    default: return inner;
    }
}

static void estimate_groups(const hr_group_by *group_by, const hr_estimate *input, hr_estimate *out) {
    double domain = hr_estimate_domain(input, group_by->keys, group_by->key_count);
    out->rows = fmax(fmin(domain, input->rows), 1);
    for (size_t i = 0; i < group_by->key_count; i++) {
        out->columns[i] = estimate_expr(input, group_by->keys[i]);
        out->columns[i].origin_rows = domain;
    }
}

void hr_estimate_node(const hr_plan *plan, const hr_estimate *const *inputs, hr_estimate *out) {
    const hr_estimate *input = inputs[0];
    size_t known = hr_plan_kept_columns(plan); /* leading columns that are estimated below */
    out->rows = input->rows;
    if (plan->kind == HR_PLAN_PROJECT) {
        for (size_t i = 0; i < plan->column_count; i++) out->columns[i] = estimate_expr(input, plan->projections[i]);
        return;
    }
    if (plan->kind == HR_PLAN_GROUP_BY) {
        estimate_groups(&plan->group_by, input, out);
        known = plan->group_by.key_count;
    } else {
        memcpy(out->columns, input->columns, known * sizeof *out->columns);
    }
    if (plan->kind == HR_PLAN_FILTER) out->rows *= share_passing(input, plan->predicate, 0);
    if (plan->kind == HR_PLAN_SLICE) out->rows = fmin(out->rows, (double)plan->slice.length);
    for (size_t i = 1; plan->kind == HR_PLAN_CONCAT && i < plan->input_count; i++) out->rows += inputs[i]->rows;
    if (plan->kind == HR_PLAN_JOIN) {
        out->rows = fmin(hr_estimate_join_rows(&plan->join, input, inputs[1]), (double)(INT64_MAX / 2));
        memcpy(out->columns + known, inputs[1]->columns, (plan->column_count - known) * sizeof *out->columns);
        known = plan->column_count;
    }
    for (size_t i = known; i < plan->column_count; i++)
        out->columns[i] =
            (hr_column_estimate){fmax(out->rows, 1), out->rows, {.row_bytes = hr_type_width(plan->types[i])}};
}
