/* A range join as a plan. One side is sorted by its keys and its low ends. A row of the other side then matches only
 * within one stretch of it: up to the last low end that is below its own high end, and from the first row where the
 * greatest high end so far is above its own low end. Two as-of searches find the stretch, the row is repeated along it,
 * and a join on positions fetches the rows. If the sorted rows are points, every one in the stretch is a match. */
#include "plan/asof.h"

enum { LOW, HIGH };

typedef struct {
    const hr_plan *plan;
    const hr_expr *const *keys;
    const hr_expr *ends[2]; /* NULL if it has no such end */
    bool may_touch;         /* its low end may equal the other side's high end */
} side;

static bool is_point(const side *rows) {
    const hr_expr *low = rows->ends[LOW], *high = rows->ends[HIGH];
    if (!low || !high) return false;
    return low == high || (low->kind == HR_EXPR_COLUMN && high->kind == HR_EXPR_COLUMN && low->column == high->column);
}

/* Appends each row's position. */
static const hr_plan *sort_side(hr_builder *builder, const side *sorted, size_t key_count, const hr_expr *by) {
    const hr_plan *plan = sorted->plan;
    hr_sort_key *order = hr_builder_alloc(builder, key_count + 1, sizeof *order);
    for (size_t i = 0; order && i <= key_count; i++) order[i].value = i < key_count ? sorted->keys[i] : by;
    for (size_t end = LOW; end <= HIGH; end++)
        if (sorted->ends[end])
            plan = hr_plan_filter(builder, plan, hr_expr_call(builder, "is_not_null", &sorted->ends[end], 1));
    return hr_plan_row_index(builder, hr_plan_sort(builder, plan, order, key_count + 1), 0);
}

static const hr_plan *with_maximum(hr_builder *builder, const hr_plan *plan, const side *sorted, size_t key_count) {
    hr_window_function greatest = {HR_WINDOW_MAX, sorted->ends[HIGH], .frame = {HR_FRAME_ROWS, HR_FRAME_START, 0},
                                   .keeps_nans = true};
    return hr_plan_window(builder, plan,
                          &(hr_window){sorted->keys, key_count, .functions = &greatest, .function_count = 1});
}

typedef struct {
    side probing, sorted;
    size_t key_count;
    const hr_plan *table; /* the sorted side, with positions */
} range_join;

/* Appends the table's columns, among them the position at which the stretch starts, or ends. With no bound, that is
 * where its keys do. */
static const hr_plan *find_end(hr_builder *builder, const range_join *join, const hr_plan *plan, bool starts) {
    const hr_plan *table = join->table;
    const hr_expr *bound = join->probing.ends[starts ? LOW : HIGH], *searched = join->sorted.ends[starts ? HIGH : LOW];
    bool strict = bound && !(starts ? join->probing : join->sorted).may_touch;
    if (!bound) {
        bound = searched = hr_expr_whole(builder, HR_TYPE(HR_INT8), 0);
    } else if (starts && join->sorted.ends[LOW] && !is_point(&join->sorted)) {
        table = with_maximum(builder, table, &join->sorted, join->key_count);
        searched = hr_last_column(builder, table);
    }
    const hr_expr *const *operands[] = {hr_asof_operands(builder, plan, join->probing.keys, join->key_count, bound),
                                        hr_asof_operands(builder, table, join->sorted.keys, join->key_count, searched)};
    return hr_plan_asof_search(builder, (const hr_plan *[]){plan, table}, operands,
                               (hr_asof_search){join->key_count, starts, strict});
}

/* The probing side's columns come first, and the table's last. The table has its high end before its positions. */
static const hr_plan *find_pairs(hr_builder *builder, const range_join *join) {
    size_t position = hr_plan_column_count(join->table) - 1;
    const hr_plan *started = find_end(builder, join, join->probing.plan, true),
                  *ended = find_end(builder, join, started, false);
    const hr_expr *first = hr_expr_column(builder, ended, join->probing.plan->column_count + position);
    const hr_expr *span = HR_CALL_OF(builder, "subtract", hr_last_column(builder, ended), first);
    const hr_plan *copies =
        hr_plan_repeat(builder, ended, HR_CALL_OF(builder, "add", span, hr_expr_whole(builder, HR_TYPE(HR_INT64), 1)));
    const hr_expr *wanted = HR_CALL_OF(builder, "add", first, hr_last_column(builder, copies));
    const hr_expr *held = hr_last_column(builder, join->table);
    const hr_plan *pairs =
        hr_plan_join(builder, copies, join->table, &(hr_join){HR_JOIN_INNER, HR_ORDER_ANY, &wanted, &held, 1});
    if (!join->sorted.ends[LOW] || !join->sorted.ends[HIGH] || is_point(&join->sorted)) return pairs;
    const hr_expr *high = hr_expr_column(builder, pairs, hr_plan_column_count(pairs) - 2);
    return hr_plan_filter(builder, pairs,
                          HR_CALL_OF(builder, join->probing.may_touch ? "le" : "lt", join->probing.ends[LOW], high));
}

static bool accepts_inequality(hr_builder *builder, const hr_plan *below, const hr_plan *above,
                               hr_inequality condition) {
    if (!condition.low) return !condition.high || hr_builder_fail(builder, HR_INVALID, "an inequality has no low side");
    if (!hr_plan_accepts(builder, below, condition.low) || !hr_plan_accepts(builder, above, condition.high))
        return false;
    return !hr_type_is_indirect(condition.low->type) ||
           hr_builder_fail(builder, HR_INVALID, "a range join takes no text or nested values");
}

const hr_plan *hr_plan_range_join(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                  const hr_range_join *join) {
    if (!hr_builder_accepts(builder, join) || !accepts_inequality(builder, left, right, join->left_below) ||
        !accepts_inequality(builder, right, left, join->right_below))
        return NULL;
    if (!join->left_below.low && !join->right_below.low)
        return hr_builder_fail(builder, HR_INVALID, "a range join needs an inequality");
    side sides[] = {{left,
                     hr_plan_copy_exprs(builder, left, join->left_keys, join->key_count),
                     {join->left_below.low, join->right_below.high},
                     join->left_below.or_equal},
                    {right,
                     hr_plan_copy_exprs(builder, right, join->right_keys, join->key_count),
                     {join->right_below.low, join->left_below.high},
                     join->right_below.or_equal}};
    if (!sides[0].keys || !sides[1].keys) return NULL;
    bool sorts_left = is_point(&sides[0]) && !is_point(&sides[1]);
    range_join own = {sides[sorts_left], sides[!sorts_left], join->key_count};
    const hr_expr *const *ends = own.sorted.ends;
    if (ends[HIGH]) own.sorted.plan = hr_plan_append(builder, own.sorted.plan, ends[HIGH]);
    own.table = sort_side(builder, &own.sorted, own.key_count, ends[LOW] ? ends[LOW] : ends[HIGH]);
    const hr_plan *pairs = find_pairs(builder, &own);

    size_t count = left->column_count + right->column_count;
    size_t table_start = hr_plan_column_count(pairs) - hr_plan_column_count(own.table);
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; columns && i < count; i++) {
        bool is_left = i < left->column_count;
        columns[i] = hr_expr_column(builder, pairs,
                                    (is_left == sorts_left ? table_start : 0) + (is_left ? i : i - left->column_count));
    }
    return hr_plan_project(builder, pairs, columns, count);
}
