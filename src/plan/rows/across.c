/* Making the expressions that read other rows than their own. */
#include "plan/rows/rows.h"

#include "base/numbers.h"

const hr_expr *hr_expr_across(hr_builder *builder, hr_type type, hr_across across, const hr_expr *const *args,
                              size_t count) {
    hr_exprs given = {0};
    for (size_t i = 0; i < count; i++)
        if (args[i]) HR_BUILDER_PUSH(builder, given, args[i]);
    hr_expr *expr = hr_expr_new(builder, HR_EXPR_ACROSS, type, given.items, given.count);
    if (!expr || !(expr->across = hr_builder_copy(builder, &across, 1, sizeof across))) return NULL;
    expr->depth = (uint32_t)hr_max(expr->depth, hr_max(across.rows->depth, across.level->depth) + 1);
    expr->level = across.level->length;
    expr->may_fail = false; /* it is computed for all of its rows, wherever it is used */
    return expr;
}

/* Whether it holds on the rows before that step. */
static bool precedes(const hr_expr *expr, const hr_rows *step) {
    return !expr || expr->level < step->length;
}

/* What could fail on the rows that are left out does not see them. */
static hr_aggregate with_condition(hr_builder *builder, hr_aggregate aggregate, const hr_expr *condition) {
    if (aggregate.input && aggregate.input->may_fail)
        aggregate.input = hr_expr_only_if(builder, condition, aggregate.input);
    if (!aggregate.filter)
        aggregate.filter = condition;
    else if (aggregate.filter->may_fail)
        aggregate.filter = hr_expr_only_if(builder, condition, aggregate.filter);
    else
        aggregate.filter = HR_CALL_OF(builder, "and", condition, aggregate.filter);
    return aggregate;
}

/* The last filters become the aggregate's own, so that it can share a group-by with others. */
const hr_expr *hr_expr_aggregate(hr_builder *builder, const hr_rows *rows, const hr_aggregate *aggregate) {
    if (!hr_builder_accepts(builder, rows) || !hr_builder_accepts(builder, aggregate)) return NULL;
    hr_aggregate own = hr_checked_aggregate(builder, aggregate);
    bool takes_filter = !hr_aggregate_has(&own, HR_MAKES_A_LIST);
    for (; takes_filter && rows->kind == HR_ROWS_FILTER && precedes(own.input, rows) && precedes(own.filter, rows);
         rows = rows->parent)
        own = with_condition(builder, own, rows->operands[0]);
    if (hr_aggregate_has(&own, HR_SEES_ORDER)) rows = hr_rows_sorted(builder, rows);
    if (!hr_builder_accepts(builder, rows)) return NULL;
    hr_across across = {HR_ACROSS_AGGREGATE, rows, rows->anchor->level, .aggregate = own};
    return hr_expr_across(builder, hr_aggregate_type(&own), across, (const hr_expr *[]){own.input, own.filter}, 2);
}

const hr_expr *hr_or_empty_result(hr_builder *builder, const hr_aggregate *aggregate, const hr_expr *value) {
    if (!value || !hr_aggregate_has(aggregate, HR_IS_ZERO_FOR_NO_ROWS)) return value;
    return HR_CALL_OF(builder, "coalesce", value, hr_expr_whole(builder, value->type, 0));
}

const hr_expr *hr_expr_window_in(hr_builder *builder, const hr_rows *rows, const hr_window_function *function,
                                 hr_window_order order) {
    if (!hr_builder_accepts(builder, rows)) return NULL;
    hr_window_function own = hr_checked_window_function(builder, function, order.keys, order.count);
    hr_exprs args = {0};
    for (size_t i = 0; i < HR_WINDOW_INPUTS; i++) HR_BUILDER_PUSH(builder, args, *hr_window_input(&own, i));
    for (size_t i = 0; i < order.count; i++) HR_BUILDER_PUSH(builder, args, order.keys[i].value);
    if (builder->status != HR_OK) return NULL;
    hr_across across = {HR_ACROSS_WINDOW, rows, rows->level, .window = {own, order}};
    return hr_expr_across(builder, hr_window_type(&own), across, args.items, args.count);
}

const hr_expr *hr_expr_window(hr_builder *builder, const hr_rows *rows, const hr_window_function *function,
                              const hr_sort_key *order, size_t order_count, bool requires_order) {
    if (!hr_builder_accepts(builder, rows) || !hr_builder_accepts(builder, function)) return NULL;
    if (!hr_window_definition_of(function->kind))
        return hr_builder_fail(builder, HR_INVALID, "unknown window function");
    HR_LIST(hr_sort_key) keys = {0};
    for (size_t i = 0;
         i < order_count && hr_builder_accepts(builder, order) && hr_builder_accepts(builder, order[i].value); i++)
        HR_BUILDER_PUSH(builder, keys, order[i]);
    bool breaks_ties = !order_count || !(requires_order || hr_window_reads_order(function));
    for (size_t i = 0; breaks_ties && i < rows->order_count; i++) HR_BUILDER_PUSH(builder, keys, rows->order[i]);
    return hr_expr_window_in(builder, rows, function, (hr_window_order){keys.items, keys.count, requires_order});
}

const hr_expr *hr_expr_row_number(hr_builder *builder, const hr_rows *rows) {
    if (!hr_builder_accepts(builder, rows)) return NULL;
    const hr_rows *level = rows->level;
    if (!level->memo->row_number)
        level->memo->row_number =
            hr_expr_across(builder, HR_TYPE(HR_INT64), (hr_across){HR_ACROSS_ROW_NUMBER, level, level}, NULL, 0);
    return level->memo->row_number;
}

const hr_expr *hr_expr_position(hr_builder *builder, const hr_rows *rows) {
    static const hr_window_function earlier = {HR_WINDOW_LEN, .frame = {HR_FRAME_ROWS, HR_FRAME_START, -1}};
    if (!rows || (!rows->key_count && !rows->order_count)) return hr_expr_row_number(builder, rows);
    if (!rows->memo->position) rows->memo->position = hr_expr_window(builder, rows, &earlier, NULL, 0, false);
    return rows->memo->position;
}

const hr_expr *hr_expr_made(hr_builder *builder, const hr_rows *rows, size_t index) {
    if (!hr_builder_accepts(builder, rows)) return NULL;
    if (index < rows->made_count) return rows->made[index];
    return hr_builder_fail(builder, HR_INVALID, "the step made %zu values, and has none at %zu", rows->made_count,
                           index);
}

const hr_expr *hr_expr_island(hr_builder *builder, const hr_rows *rows, const hr_island *island,
                              const hr_expr *const *arguments, size_t count) {
    if (!hr_builder_accepts(builder, rows) || !hr_builder_accepts(builder, island)) return NULL;
    if (!count || !arguments || !island->compute || !island->names || !hr_type_is_valid(island->type))
        return hr_builder_fail(builder, HR_INVALID, "an island needs a function, a type, and arguments with names");
    size_t name_count = 0;
    while (island->names[name_count]) name_count++;
    hr_island *own = hr_builder_copy(builder, island, 1, sizeof *island);
    const char **names = hr_builder_alloc(builder, name_count + 1, sizeof(const char *));
    if (!own || !names) return NULL;
    for (size_t i = 0; i < name_count; i++) names[i] = hr_builder_format(builder, "%s", island->names[i]);
    own->names = names;
    /* Since it may fail, no filter is moved below it. */
    hr_function function = {hr_builder_format(builder, "%s", island->description ? island->description : "an island"),
                            HR_OP("null"),
                            .adds_nulls = true,
                            .failure = HR_IO,
                            .application = HR_IS_ISLAND,
                            .island = own};
    const hr_expr *call = hr_expr_apply(builder, &function, island->type, arguments, count);
    return call ? hr_expr_across(builder, call->type, (hr_across){HR_ACROSS_KEPT, rows, rows->level}, &call, 1) : NULL;
}

static const hr_expr *real(hr_builder *builder, double value) {
    return hr_expr_literal(builder, HR_TYPE(HR_FLOAT64), &value, sizeof value);
}

/* Counted from one, among so many sorted values. */
static const hr_expr *place_of_quantile(hr_builder *builder, const hr_expr *count, double fraction,
                                        hr_interpolation way) {
    const hr_expr *one = real(builder, 1), *share = real(builder, fraction);
    if (way == HR_QUANTILE_EQUIPROBABLE)
        return HR_CALL_OF(builder, "greatest",
                          HR_CALL_OF(builder, "ceil", HR_CALL_OF(builder, "multiply", count, share)), one);
    const char *rounding = way == HR_QUANTILE_LOWER ? "floor" : way == HR_QUANTILE_HIGHER ? "ceil" : "round_half_away";
    const hr_expr *after_first = HR_CALL_OF(builder, "multiply", HR_CALL_OF(builder, "subtract", count, one), share);
    return HR_CALL_OF(builder, "add", HR_CALL_OF(builder, rounding, after_first), one);
}

/* Ranking the rows singles out the one at the quantile, and an aggregate collects it. */
const hr_expr *hr_expr_quantile(hr_builder *builder, const hr_rows *rows, const hr_expr *value, double fraction,
                                hr_interpolation way) {
    if (!(fraction >= 0 && fraction <= 1) || (way > HR_QUANTILE_HIGHER && way != HR_QUANTILE_EQUIPROBABLE))
        return hr_builder_fail(builder, HR_INVALID,
                               "a quantile needs a fraction from 0 to 1, and a way to choose one value");
    if (!hr_builder_accepts(builder, value)) return NULL;
    hr_window_order order = {
        hr_builder_copy(builder, &(hr_sort_key){value, .nulls_last = true}, 1, sizeof(hr_sort_key)), 1};
    const hr_window_function counts[] = {
        {HR_WINDOW_LEN, .frame = {HR_FRAME_ROWS, HR_FRAME_START, 0}},
        {HR_WINDOW_COUNT, value, .frame = {HR_FRAME_ROWS, HR_FRAME_START, HR_FRAME_END}}};
    const hr_expr *counted[HR_COUNT_OF(counts)];
    for (size_t i = 0; i < HR_COUNT_OF(counts); i++)
        counted[i] = hr_expr_cast(builder, hr_expr_window_in(builder, rows, &counts[i], order), HR_TYPE(HR_FLOAT64),
                                  HR_CAST_WRAPPING);
    const hr_expr *is_there =
        HR_CALL_OF(builder, "eq", counted[0], place_of_quantile(builder, counted[1], fraction, way));
    return hr_expr_aggregate(builder, rows, &(hr_aggregate){HR_AGG_MAX, .input = value, .filter = is_there});
}

/* `value` on the row of `from` whose `held` is this row's `wanted`, within the first `key_count` keys of the groups. */
static const hr_expr *look_up(hr_builder *builder, hr_across across, const hr_expr *value, const hr_expr *wanted,
                              const hr_expr *held, size_t key_count) {
    hr_exprs args = {0};
    HR_BUILDER_PUSH(builder, args, value);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < key_count; i++) HR_BUILDER_PUSH(builder, args, across.rows->keys[i]);
        HR_BUILDER_PUSH(builder, args, side ? held : wanted);
    }
    if (!hr_builder_accepts(builder, value) || !hr_builder_accepts(builder, wanted) ||
        !hr_builder_accepts(builder, held))
        return NULL;
    return hr_expr_across(builder, value->type, across, args.items, args.count);
}

static bool have_same_groups(hr_builder *builder, const hr_rows *rows, const hr_rows *from) {
    if (!hr_builder_accepts(builder, rows) || !hr_builder_accepts(builder, from)) return false;
    return rows->anchor == from->anchor ||
           hr_builder_fail(builder, HR_INVALID, "rows are looked up in other groups than their own");
}

const hr_expr *hr_expr_pick(hr_builder *builder, const hr_rows *rows, const hr_expr *position, const hr_rows *from,
                            const hr_expr *value, bool requires_same_length) {
    if (!have_same_groups(builder, rows, from)) return NULL;
    hr_across across = {HR_ACROSS_LOOK_UP, from, rows->level, .as_long_as = requires_same_length ? rows : NULL};
    return look_up(builder, across, value, position, hr_expr_position(builder, from), from->key_count);
}

const hr_expr *hr_expr_is_among(hr_builder *builder, const hr_rows *rows, const hr_expr *value, const hr_rows *from,
                                const hr_expr *member) {
    const hr_rows *distinct = hr_rows_unique(builder, from, &member, 1, false);
    if (!have_same_groups(builder, rows, distinct)) return NULL;
    hr_across across = {HR_ACROSS_LOOK_UP, distinct, rows->level};
    const hr_expr *found =
        look_up(builder, across, hr_expr_whole(builder, HR_TYPE(HR_BOOLEAN), 1), value, member, from->key_count);
    return HR_CALL_OF(builder, "is_not_null", found);
}

/* NULL, with no failure, if no window function gives it. */
static const hr_expr *as_window(hr_builder *builder, const hr_rows *frames, const hr_across *across) {
    hr_aggregate aggregate = across->aggregate;
    const hr_aggregate_definition *definition = hr_aggregate_definition_of(aggregate.kind);
    if (across->rows != frames || !(definition->traits & HR_HAS_A_WINDOW) || !precedes(aggregate.input, frames) ||
        !precedes(aggregate.filter, frames) || (aggregate.filter && hr_aggregate_picks_a_row(&aggregate)) ||
        (aggregate.input && !hr_window_definition_of(definition->window)->takes(aggregate.input->type)))
        return NULL;
    hr_window_function function = {definition->window, aggregate.input, .frame = frames->frames.frame,
                                   .ddof = aggregate.ddof};
    if (aggregate.filter)
        function.input =
            hr_expr_only_if(builder, aggregate.filter, aggregate.input ? aggregate.input : aggregate.filter);
    if (aggregate.filter && !aggregate.input) function.kind = HR_WINDOW_COUNT;
    return hr_expr_window_in(builder, frames->parent, &function, (hr_window_order){frames->frames.time, 1, true});
}

/* Any other aggregate costs a copy of each row for every frame that it is in. */
static const hr_expr *aggregate_of_frame(hr_builder *builder, const hr_rows *frames, const hr_expr *aggregate) {
    const hr_expr *window = as_window(builder, frames, aggregate->across);
    hr_across across = {HR_ACROSS_LOOK_UP, hr_rows_groups(builder, frames), frames->parent->level};
    if (window || !across.rows) return window;
    const hr_expr *found = look_up(builder, across, aggregate, frames->operands[HR_FRAME_OWNER], frames->keys[0], 0);
    return hr_or_empty_result(builder, &aggregate->across->aggregate, found);
}

const hr_expr *hr_expr_of_frame(hr_builder *builder, const hr_rows *frames, const hr_expr *expr) {
    if (!hr_builder_accepts(builder, frames) || !hr_builder_accepts(builder, expr)) return NULL;
    if (frames->kind != HR_ROWS_FRAMES) return hr_builder_fail(builder, HR_INVALID, "these rows are not frames");
    if (precedes(expr, frames)) return expr;
    const hr_expr *result = hr_id_map_get(&frames->memo->of_frame, expr->id);
    if (result) return result;
    if (expr->kind == HR_EXPR_ACROSS) {
        if (expr->across->kind != HR_ACROSS_AGGREGATE || expr->across->rows->anchor != frames)
            return hr_builder_fail(builder, HR_INVALID, "an expression has more than one value for a frame");
        result = aggregate_of_frame(builder, frames, expr);
    } else {
        const hr_expr **args = hr_builder_alloc(builder, expr->arg_count, sizeof(const hr_expr *));
        for (size_t i = 0; args && i < expr->arg_count; i++) args[i] = hr_expr_of_frame(builder, frames, expr->args[i]);
        result = hr_expr_with_args(builder, expr, args);
    }
    hr_id_map_put(builder, &frames->memo->of_frame, expr->id, result);
    return result;
}
