/* An as-of join past the budget. Both sides' rows go into one window, in order of their values, where each left row
 * takes the number of the last right row before it, or of the first after it. */
#include "plan/asof.h"

static const hr_expr *null_of(hr_builder *builder, hr_type type) {
    return hr_expr_literal(builder, type, NULL, 0);
}

/* The left side's columns and a right row's number, from `numbered`. */
static const hr_plan *right_as_left(hr_builder *builder, const hr_plan *left, const hr_plan *numbered,
                                    size_t operands) {
    size_t count = left->column_count + 1, own = left->column_count - operands;
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = i < own ? null_of(builder, left->types[i])
                             : hr_expr_column(builder, numbered, numbered->column_count + i - count);
    return hr_plan_project(builder, numbered, columns, count);
}

/* The left rows, each with a null and then the number of its match. */
static const hr_plan *find_matches(hr_builder *builder, const hr_plan *left, const hr_plan *numbered,
                                   hr_asof_search search) {
    size_t on = left->column_count - search.key_count - 1;
    const hr_plan *sides[2];
    bool right_is_first = search.forward == search.strict; /* among equal values, since the window's order is stable */
    sides[right_is_first] = hr_plan_append(builder, left, null_of(builder, HR_TYPE(HR_INT64)));
    sides[!right_is_first] = right_as_left(builder, left, numbered, search.key_count + 1);
    const hr_plan *both = hr_plan_concat(builder, sides, 2);
    const hr_expr *number = hr_last_column(builder, both);
    hr_window_function nearest = {
        .kind = search.forward ? HR_WINDOW_FIRST : HR_WINDOW_LAST,
        .input = number,
        .frame = {HR_FRAME_ROWS, search.forward ? 0 : HR_FRAME_START, search.forward ? HR_FRAME_END : 0},
        .skips_nulls = true};
    hr_window window = {hr_plan_columns(builder, both, on + 1, search.key_count),
                        search.key_count,
                        &(hr_sort_key){hr_expr_column(builder, both, on), .nulls_last = search.forward},
                        1,
                        &nearest,
                        1};
    return hr_plan_filter(builder, hr_plan_window(builder, both, &window),
                          hr_expr_call(builder, "is_null", &number, 1));
}

const hr_plan *hr_plan_asof_merge(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                  hr_asof_search search) {
    const hr_plan *numbered = hr_plan_row_index(builder, right, 0);
    if (!hr_builder_accepts(builder, left) || !numbered) return NULL;
    const hr_plan *matches = find_matches(builder, left, numbered, search);
    const hr_expr *match = hr_last_column(builder, matches), *number = hr_last_column(builder, numbered);
    const hr_plan *joined =
        hr_plan_join(builder, matches, numbered, &(hr_join){HR_JOIN_LEFT, HR_ORDER_LEFT, &match, &number, 1});
    size_t own = left->column_count - search.key_count - 1, count = own + right->column_count - search.key_count - 1;
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = hr_expr_column(builder, joined, i < own ? i : hr_plan_column_count(matches) + i - own);
    return hr_plan_project(builder, joined, columns, count);
}
