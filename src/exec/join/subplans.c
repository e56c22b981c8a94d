#include "exec/join/subplans.h"

#include "exec/join/kinds.h"

typedef struct {
    const hr_plan *plan;
    size_t first_key;
} keyed_plan;

static keyed_plan keyed(const hr_stashed_join *join, size_t side, const hr_plan *plan) {
    return (keyed_plan){plan, join->payload_counts[side] + !join->exact};
}

static const hr_plan *join_of(hr_builder *builder, const hr_stashed_join *join, hr_join_kind kind, keyed_plan left,
                              keyed_plan right) {
    hr_join options = {kind,
                       HR_ORDER_ANY,
                       hr_plan_columns(builder, left.plan, left.first_key, join->key_count),
                       hr_plan_columns(builder, right.plan, right.first_key, join->key_count),
                       join->key_count,
                       join->nulls_equal};
    return hr_plan_join(builder, left.plan, right.plan, &options);
}

static const hr_plan *join_sides(hr_builder *builder, const hr_stashed_join *join, hr_join_kind kind,
                                 const hr_plan *left, const hr_plan *right) {
    return join_of(builder, join, kind, keyed(join, HR_LEFT, left), keyed(join, HR_RIGHT, right));
}

#define MISSING SIZE_MAX

/* `starts` says where each side's payload is in `plan`; one that is MISSING becomes nulls. */
static const hr_plan *payloads(hr_builder *builder, const hr_stashed_join *join, const hr_stash sides[2],
                               const hr_plan *plan, const size_t starts[2]) {
    size_t count = 0;
    const hr_expr **columns = hr_builder_alloc(builder, join->payload_counts[HR_LEFT] + join->payload_counts[HR_RIGHT],
                                               sizeof(const hr_expr *));
    for (size_t side = 0; columns && side < 2; side++)
        for (size_t i = 0; i < join->payload_counts[side]; i++)
            columns[count++] = starts[side] == MISSING ? hr_expr_literal(builder, sides[side].types[i], NULL, 0)
                                                       : hr_expr_column(builder, plan, starts[side] + i);
    return hr_plan_project(builder, plan, columns, count);
}

const hr_plan *hr_subplan_whole(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]) {
    const hr_plan *left = hr_plan_take_stash(builder, &sides[HR_LEFT]),
                  *right = hr_plan_take_stash(builder, &sides[HR_RIGHT]);
    return payloads(builder, join, sides, join_sides(builder, join, join->kind, left, right),
                    (size_t[]){0, sides[HR_LEFT].column_count});
}

const hr_plan *hr_subplan_reordered(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]) {
    const hr_plan *numbered[2];
    for (size_t side = 0; side < 2; side++)
        numbered[side] = hr_plan_row_index(builder, hr_plan_take_stash(builder, &sides[side]), 0);
    const hr_plan *joined = join_sides(builder, join, join->kind, numbered[HR_LEFT], numbered[HR_RIGHT]);
    size_t right_start = sides[HR_LEFT].column_count + 1,
           numbers[] = {right_start - 1, right_start + sides[HR_RIGHT].column_count};
    size_t first = join->order == HR_ORDER_RIGHT || join->order == HR_ORDER_RIGHT_LEFT,
           count = hr_join_tests_only(join->kind) ? 1 : 2;
    hr_sort_key keys[2];
    for (size_t i = 0; i < count; i++)
        keys[i] = (hr_sort_key){hr_expr_column(builder, joined, numbers[first ^ i]), .nulls_last = true};
    return payloads(builder, join, sides, hr_plan_sort(builder, joined, keys, count), (size_t[]){0, right_start});
}

static keyed_plan distinct_keys(hr_builder *builder, const hr_stashed_join *join, keyed_plan side) {
    const hr_expr **keys = hr_plan_columns(builder, side.plan, side.first_key, join->key_count);
    return (keyed_plan){hr_plan_group_by(builder, side.plan, keys, join->key_count, NULL, 0, false), 0};
}

const hr_plan *hr_subplan_distinct_right(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]) {
    keyed_plan left = keyed(join, HR_LEFT, hr_plan_take_stash(builder, &sides[HR_LEFT]));
    keyed_plan right =
        distinct_keys(builder, join, keyed(join, HR_RIGHT, hr_plan_take_stash(builder, &sides[HR_RIGHT])));
    return payloads(builder, join, sides, join_of(builder, join, join->kind, left, right), (size_t[]){0, MISSING});
}

const hr_plan *hr_subplan_piece(hr_builder *builder, const hr_stashed_join *join, const hr_stash sides[2],
                                int64_t first, int64_t rows) {
    const hr_plan *left = hr_plan_read_stash(builder, &sides[HR_LEFT]);
    const hr_plan *piece = hr_plan_slice(builder, hr_plan_read_stash(builder, &sides[HR_RIGHT]), first, rows);
    const hr_plan *matches = join_sides(builder, join, join->key_count ? HR_JOIN_INNER : HR_JOIN_CROSS, left, piece);
    return payloads(builder, join, sides, matches, (size_t[]){0, sides[HR_LEFT].column_count});
}

const hr_plan *hr_subplan_unmatched(hr_builder *builder, const hr_stashed_join *join, const hr_stash sides[2],
                                    size_t side) {
    keyed_plan kept = keyed(join, side, hr_plan_read_stash(builder, &sides[side]));
    keyed_plan other =
        distinct_keys(builder, join, keyed(join, 1 - side, hr_plan_read_stash(builder, &sides[1 - side])));
    size_t starts[] = {MISSING, MISSING};
    starts[side] = 0;
    return payloads(builder, join, sides, join_of(builder, join, HR_JOIN_ANTI, kept, other), starts);
}
