#include "formats/parquet/prune.h"

#include "base/numbers.h"
#include "formats/parquet/statistics.h"
#include "kernels/functions/lookup_abi.h"

#include <math.h>
#include <string.h>

/* Shared subexpressions could make a predicate's tree exponentially large. */
enum { MAX_TESTS = 256, MAX_MEMBERS = 8 };

/* Sets: of how a value may stand to a literal, and of what a test may give besides null. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ANY_ORDER = 7 };
enum { MAY_PASS = 1, MAY_FAIL = 2, UNKNOWN = 3 };

typedef enum { AND, OR, NOT, IS_NULL, COMPARE } test_kind;

/* How much of a footer's word a test takes. What is known of a partition's value or of row numbers always counts. */
typedef enum {
    NO_STATISTICS,
    CONSTANTS, /* bounds that are equal, where there are no nulls */
    BOUNDS,
    ALL_STATISTICS /* the count of nulls too */
} reliance;

/* A NULL test is one that statistics cannot judge. */
struct hr_pruner {
    test_kind kind;
    const hr_pruner *left, *right;
    size_t column;
    unsigned passing_orders;
    hr_bound literal;
    reliance relies_on;
};

typedef struct {
    hr_arena *arena;
    int tests_left;
    reliance most;
} compiler;

static hr_bound bound_of_literal(const hr_expr *literal) {
    hr_bound bound = {0};
    float narrow;
    if (hr_type_is_text(literal->type)) {
        bound.text = (hr_bytes){literal->literal.bytes, literal->literal.size};
    } else if (literal->type.id == HR_FLOAT32) {
        memcpy(&narrow, literal->literal.bytes, sizeof narrow);
        bound.real = narrow;
    } else if (literal->type.id == HR_FLOAT64) {
        memcpy(&bound.real, literal->literal.bytes, sizeof bound.real);
    } else {
        (void)hr_expr_as_whole(literal, &bound.whole);
    }
    return bound;
}

static hr_value_range range_of_row_numbers(const hr_scan_column *column, const hr_piece *piece) {
    __int128 first = (__int128)column->first_row_number + piece->position + piece->first,
             last = first + piece->rows - 1;
    __int128 wraps_at = (__int128)1 << (8 * hr_type_width(column->type) - !hr_type_is_unsigned(column->type));
    return (hr_value_range){{first}, {last}, .may_hold_values = true, .is_bounded = first >= 0 && last < wraps_at};
}

hr_value_range hr_piece_range(const hr_parquet_scan *scan, const hr_piece *piece, size_t column) {
    const hr_scan_column *wanted = &scan->columns[column];
    if (wanted->kind == HR_ROW_NUMBER) return range_of_row_numbers(wanted, piece);
    if (wanted->kind == HR_PER_FILE) {
        const hr_expr *value = wanted->values[piece->file->index];
        if (value->literal.is_null) return (hr_value_range){.may_hold_nulls = true};
        hr_bound bound = bound_of_literal(value);
        return (hr_value_range){bound, bound, .may_hold_values = true, .is_bounded = true};
    }
    const hr_column_chunk *chunk = hr_piece_chunk(piece, column);
    return (hr_value_range){chunk->low,
                            chunk->high,
                            .may_hold_nulls = piece->file->fields[column]->definition && chunk->null_count != 0,
                            .may_hold_values = chunk->null_count != hr_piece_group_rows(piece),
                            .may_hold_nan = hr_type_is_float(wanted->type),
                            .is_bounded = chunk->is_bounded};
}

static hr_value_range range_for_test(const hr_pruner *test, const hr_parquet_scan *scan, const hr_piece *piece) {
    const hr_scan_column *column = &scan->columns[test->column];
    hr_value_range range = hr_piece_range(scan, piece, test->column);
    if (column->kind != HR_FROM_FILE || test->relies_on == ALL_STATISTICS) return range;
    bool is_constant = range.is_bounded && !range.may_hold_nulls && !range.may_hold_nan &&
                       hr_compare_bounds(column->type, &range.low, &range.high) == 0;
    if (test->relies_on == CONSTANTS && is_constant) return range;
    range.may_hold_nulls = range.may_hold_values = true;
    range.is_bounded &= test->relies_on == BOUNDS;
    return range;
}

static const hr_pruner *new_test(compiler *state, hr_pruner test) {
    if (test.kind <= NOT && !test.left && !test.right) return NULL;
    if (test.relies_on > state->most) test.relies_on = state->most;
    return hr_arena_copy(state->arena, &test, 1, sizeof test);
}

static const hr_expr *without_widening(const hr_expr *expr) {
    while (expr->kind == HR_EXPR_CALL && expr->function.keeps_value) expr = expr->args[0];
    return expr;
}

static const hr_pruner *compile_comparison(compiler *state, const hr_expr *left, const hr_expr *right,
                                           unsigned orders) {
    if (left->type.id != right->type.id || left->type.scale != right->type.scale) return NULL;
    const hr_expr *column = without_widening(left), *literal = without_widening(right);
    if (column->kind == HR_EXPR_LITERAL && literal->kind == HR_EXPR_COLUMN) {
        unsigned mirrored = (orders & EQUAL) | (orders & LESS ? GREATER : 0) | (orders & GREATER ? LESS : 0);
        return compile_comparison(state, right, left, mirrored);
    }
    if (column->kind != HR_EXPR_COLUMN || literal->kind != HR_EXPR_LITERAL || literal->literal.is_null) return NULL;
    reliance own = column != left || orders == (LESS | GREATER) ? CONSTANTS : orders == EQUAL ? ALL_STATISTICS : BOUNDS;
    return new_test(state, (hr_pruner){COMPARE, .column = column->column, orders, bound_of_literal(literal), own});
}

static hr_bound bound_of_member(hr_type type, const hr_list_header *list, const hr_list_entry *member) {
    hr_bound bound = {0};
    if (hr_type_is_text(type))
        bound.text = (hr_bytes){(const uint8_t *)list + member->rest, member->size};
    else if (hr_type_is_float(type))
        memcpy(&bound.real, &member->key, sizeof bound.real);
    else
        bound.whole = (__int128)((unsigned __int128)member->rest << 64 | member->key);
    return bound;
}

static const hr_pruner *compile_membership(compiler *state, const hr_expr *expr) {
    const hr_expr *column = without_widening(expr->args[0]);
    const hr_list_header *list = expr->args[1]->literal.bytes;
    const hr_list_entry *members = (const hr_list_entry *)(list + 1);
    if (column->kind != HR_EXPR_COLUMN || list->count > MAX_MEMBERS) return NULL;
    reliance own = column == expr->args[0] && !hr_type_is_float(column->type) ? ALL_STATISTICS : CONSTANTS;
    const hr_pruner *any = NULL;
    for (size_t i = 0; i < list->count; i++) {
        if (members[i].is_null) continue;
        hr_bound bound = bound_of_member(expr->args[0]->type, list, &members[i]);
        const hr_pruner *equal = new_test(state, (hr_pruner){COMPARE, .column = column->column, EQUAL, bound, own});
        any = equal && any ? new_test(state, (hr_pruner){OR, any, equal}) : equal;
        if (!any) return NULL;
    }
    return any;
}

static const hr_pruner *compile_call(compiler *state, const hr_expr *expr) {
    static const struct {
        const char *name;
        unsigned orders;
    } comparisons[] = {{"eq", EQUAL},        {"ne", LESS | GREATER}, {"lt", LESS},
                       {"le", LESS | EQUAL}, {"gt", GREATER},        {"ge", GREATER | EQUAL}};
    const char *name = expr->function.name;
    for (size_t i = 0; i < HR_COUNT_OF(comparisons); i++)
        if (strcmp(name, comparisons[i].name) == 0)
            return compile_comparison(state, expr->args[0], expr->args[1], comparisons[i].orders);
    if (strcmp(name, "is_in") == 0) return compile_membership(state, expr);
    bool wants_null = strcmp(name, "is_null") == 0;
    if ((!wants_null && strcmp(name, "is_not_null") != 0) || expr->args[0]->kind != HR_EXPR_COLUMN) return NULL;
    const hr_pruner *is_null =
        new_test(state, (hr_pruner){IS_NULL, .column = expr->args[0]->column, .relies_on = ALL_STATISTICS});
    return wants_null ? is_null : new_test(state, (hr_pruner){NOT, is_null});
}

static bool is_connective(const hr_expr *expr) {
    const char *name = expr->kind == HR_EXPR_CALL ? expr->function.name : NULL;
    return name && (strcmp(name, "and") == 0 || strcmp(name, "or") == 0);
}

static const hr_pruner *compile(compiler *state, const hr_expr *expr);

static const hr_pruner *compile_negation(compiler *state, const hr_expr *negated) {
    reliance outer = state->most;
    state->most = outer == NO_STATISTICS || is_connective(negated) ? NO_STATISTICS : CONSTANTS;
    const hr_pruner *inner = compile(state, negated);
    state->most = outer;
    return new_test(state, (hr_pruner){NOT, inner});
}

static const hr_pruner *compile(compiler *state, const hr_expr *expr) {
    if (state->tests_left-- <= 0 || expr->type.id != HR_BOOLEAN) return NULL;
    if (expr->kind == HR_EXPR_COLUMN)
        return new_test(state, (hr_pruner){COMPARE, .column = expr->column, GREATER, .relies_on = CONSTANTS});
    if (expr->kind != HR_EXPR_CALL || !expr->function.name) return NULL;
    const char *name = expr->function.name;
    if (strcmp(name, "not") == 0) return compile_negation(state, expr->args[0]);
    if (!is_connective(expr)) return compile_call(state, expr);
    const hr_pruner *left = compile(state, expr->args[0]), *right = compile(state, expr->args[1]);
    return new_test(state, (hr_pruner){strcmp(name, "and") == 0 ? AND : OR, left, right});
}

const hr_pruner *hr_pruner_new(hr_arena *arena, const hr_parquet_scan *scan, const hr_expr *predicate) {
    compiler state = {arena, MAX_TESTS, scan->ignore_statistics ? NO_STATISTICS : ALL_STATISTICS};
    return predicate ? compile(&state, predicate) : NULL;
}

/* Bounds leave NaN out, and it is greater than every other float. */
static unsigned possible_orders(hr_type type, const hr_value_range *range, const hr_bound *literal) {
    if (!range->may_hold_values) return 0;
    if (!range->is_bounded) return ANY_ORDER;
    int low = hr_compare_bounds(type, &range->low, literal), high = hr_compare_bounds(type, &range->high, literal);
    unsigned orders = (low < 0 ? LESS : 0) | (low <= 0 && high >= 0 ? EQUAL : 0) | (high > 0 ? GREATER : 0);
    return range->may_hold_nan ? orders | (isnan(literal->real) ? EQUAL : GREATER) : orders;
}

static unsigned outcomes(const hr_pruner *test, const hr_parquet_scan *scan, const hr_piece *piece) {
    if (!test) return UNKNOWN;
    if (test->kind <= NOT) {
        unsigned left = outcomes(test->left, scan, piece), right = outcomes(test->right, scan, piece);
        if (test->kind == NOT) return (left & MAY_PASS ? MAY_FAIL : 0) | (left & MAY_FAIL ? MAY_PASS : 0);
        unsigned needs_both = test->kind == AND ? MAY_PASS : MAY_FAIL;
        return (left & right & needs_both) | ((left | right) & ~needs_both);
    }
    hr_value_range range = range_for_test(test, scan, piece);
    if (test->kind == IS_NULL) return (range.may_hold_nulls ? MAY_PASS : 0) | (range.may_hold_values ? MAY_FAIL : 0);
    unsigned orders = possible_orders(scan->columns[test->column].type, &range, &test->literal);
    return (orders & test->passing_orders ? MAY_PASS : 0) | (orders & ~test->passing_orders ? MAY_FAIL : 0);
}

bool hr_piece_may_pass(const hr_pruner *pruner, const hr_parquet_scan *scan, const hr_piece *piece) {
    return outcomes(pruner, scan, piece) & MAY_PASS;
}
