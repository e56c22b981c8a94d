/* Placing a join. The side that looks smaller is computed first, and its real size decides between copying it to every
 * lane and shuffling both. Before a shuffle, its keys may thin out the other side. */
#include "base/numbers.h"
#include "cluster/planner/planner.h"
#include "exec/join/kinds.h"

enum {
    BROADCASTS_IN_LIMIT = 16,
    CHEAP_BROADCAST_BYTES = 1 << 20 /* it costs less than the wave that a shuffle would add */
};

/* Keys are sent only if they take at most this part of what they filter, and are expected to pass at most this part. */
static const double FILTER_COST = 0.25, USEFUL_FILTER_SHARE = 0.5;

/* A lane is crowded if a shuffle would send it this many times its share of a side. */
static const double CROWDED_SHARE = 1.5;

typedef struct {
    hr_planner *planner;
    const hr_plan *plan;
    const hr_join *options;
    hr_join_order order; /* the one that has to hold across lanes */
    hr_placed sides[2];
    const bool *needed[2];
} join_state;

static const char *const KINDS[] = {"inner", "left", "right", "full", "semi", "anti", "cross"};
static const char *const SIDES[] = {"left", "right"};

static const hr_expr *const *keys_of(const join_state *join, size_t side) {
    return side == HR_LEFT ? join->options->left_keys : join->options->right_keys;
}

static size_t leading_side(const join_state *join) {
    return join->order == HR_ORDER_RIGHT || join->order == HR_ORDER_RIGHT_LEFT ? HR_RIGHT : HR_LEFT;
}

static double bytes_of(const join_state *join, size_t side) {
    const hr_cut *kept = join->sides[side].kept;
    double bytes = hr_placed_bytes(join->sides[side], join->needed[side]);
    return kept && kept->needed == join->needed[side] ? (double)kept->outcome->total.bytes : bytes;
}

/* A side whose own rows come out, matched or not, would come out of every lane. */
static bool comes_out_alone(const join_state *join, size_t side) {
    hr_join_kind kind = join->options->kind;
    return hr_join_keeps_unmatched(kind, side) || (hr_join_tests_only(kind) && side == HR_LEFT);
}

static bool may_copy(const join_state *join, size_t side) {
    return !comes_out_alone(join, side) && (join->order == HR_ORDER_ANY || leading_side(join) != side);
}

static hr_join_strategy strategy_of(const join_state *join) {
    return join->options->key_count ? join->planner->joins.strategy : HR_JOINS_BROADCAST;
}

bool hr_is_worth_copying(const hr_planner *planner, double bytes, double other_bytes) {
    if (planner->joins.strategy != HR_JOINS_AUTO) return planner->joins.strategy == HR_JOINS_BROADCAST;
    if (planner->joins.broadcast_bytes) return bytes <= (double)planner->joins.broadcast_bytes;
    if (bytes * BROADCASTS_IN_LIMIT > (double)planner->device_bytes) return false;
    return bytes <= CHEAP_BROADCAST_BYTES || bytes * (double)(planner->lane_count - 1) <= other_bytes;
}

static bool should_copy(const join_state *join, size_t side) {
    return may_copy(join, side) && (strategy_of(join) == HR_JOINS_BROADCAST ||
                                    hr_is_worth_copying(join->planner, bytes_of(join, side), bytes_of(join, 1 - side)));
}

static bool measure(join_state *join, size_t side) {
    join->sides[side] = hr_read_own(join->planner, hr_keep_rows(join->planner, join->sides[side], join->needed[side]));
    return join->sides[side].plan != NULL;
}

static hr_placed broadcast(join_state *join, size_t side) {
    const hr_cut *kept = join->sides[side].kept;
    HR_EXPLAIN(join->planner, "%s join: broadcast the %s side, %lld bytes", KINDS[join->options->kind], SIDES[side],
               (long long)kept->outcome->total.bytes);
    join->sides[side] = hr_read_whole(join->planner, kept, true);
    return hr_placed_like(join->planner, join->plan, join->sides);
}

static bool keys_are_worth_sending(const join_state *join, size_t side) {
    const hr_planner *planner = join->planner;
    const hr_placed *small = &join->sides[side], *large = &join->sides[1 - side];
    size_t count = join->options->key_count;
    if (hr_join_keeps_unmatched(join->options->kind, 1 - side)) return false;
    double bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += hr_type_width(keys_of(join, side)[i]->type) * small->estimate.rows;
    return small->estimate.rows <=
               USEFUL_FILTER_SHARE * hr_estimate_domain(&large->estimate, keys_of(join, 1 - side), count) &&
           bytes * (double)planner->lane_count <= FILTER_COST * bytes_of(join, 1 - side) &&
           bytes * BROADCASTS_IN_LIMIT <= (double)planner->device_bytes;
}

/* Drops the other side's rows that have no match, where they lie. */
static bool filter_by_keys_of(join_state *join, size_t side) {
    hr_planner *planner = join->planner;
    size_t count = join->options->key_count;
    HR_EXPLAIN(planner, "%s join: send the keys of the %s side ahead, to filter the other", KINDS[join->options->kind],
               SIDES[side]);
    hr_placed keys = hr_placed_project(planner, join->sides[side], keys_of(join, side), count);
    hr_placed pair[] = {join->sides[1 - side], hr_read_whole(planner, hr_keep_rows(planner, keys, NULL), true)};
    if (!pair[1].plan) return false;
    hr_join semi = {HR_JOIN_SEMI,
                    HR_ORDER_ANY,
                    keys_of(join, 1 - side),
                    hr_plan_columns(planner->builder, pair[1].plan, 0, count),
                    count,
                    join->options->nulls_equal};
    join->sides[1 - side] =
        hr_placed_after(planner, hr_plan_join(planner->builder, pair[0].plan, pair[1].plan, &semi), pair);
    return join->sides[1 - side].plan != NULL;
}

/* Which keys a shuffle hashes, and which sides are already in the lanes that this gives. */
typedef struct {
    size_t *keys, count;
    bool in_place[2];
} shuffle_keys;

static bool is_hashed_by(const join_state *join, size_t side, const shuffle_keys *choice) {
    for (size_t which = 0; which < HR_HASHINGS; which++) {
        hr_hashing hashing = join->sides[side].hashings[which];
        bool same = hashing.count == choice->count;
        for (size_t i = 0; same && i < hashing.count; i++) {
            const hr_expr *key = keys_of(join, side)[choice->keys[i]];
            same = key->kind == HR_EXPR_COLUMN && key->column == hashing.columns[i];
        }
        if (same) return true;
    }
    return false;
}

/* Any of the keys will do, so a side that is hashed by some of them can stay; the larger one, if there is a choice. */
static bool choose_keys(const join_state *join, shuffle_keys *choice) {
    size_t count = join->options->key_count, larger = bytes_of(join, HR_RIGHT) > bytes_of(join, HR_LEFT);
    *choice = (shuffle_keys){HR_PLANNER_NEW(join->planner, size_t, count)};
    if (!choice->keys) return false;
    for (size_t i = 0; i < (size_t)2 * HR_HASHINGS && choice->count == 0; i++) {
        size_t side = larger ^ (i / HR_HASHINGS);
        hr_hashing hashing = join->sides[side].hashings[i % HR_HASHINGS];
        if (hashing.count <= count && hr_hashing_among(hashing, keys_of(join, side), count, choice->keys))
            choice->count = hashing.count;
    }
    if (choice->count == 0)
        for (; choice->count < count; choice->count++) choice->keys[choice->count] = choice->count;
    for (size_t side = 0; side < 2; side++) choice->in_place[side] = count && is_hashed_by(join, side, choice);
    return true;
}

/* A frequent key would send most of `side` to one lane. Those rows stay spread instead, and what they may match goes to
 * all lanes, provided that it is less. Whether that is what happens, or may yet. */
static bool spread_crowded_lanes(join_state *join, const hr_cut **cuts, size_t side) {
    hr_planner *planner = join->planner;
    const hr_cut *own = cuts[side];
    bool is_crowded[HR_MAX_LANES] = {0}, any = false;
    if (!own || !own->rows.is_spread || comes_out_alone(join, 1 - side)) return false;
    for (size_t lane = 0; lane < planner->lane_count; lane++) {
        int64_t bytes = hr_bytes_for_lane(own, lane);
        any |= is_crowded[lane] = !hr_is_tiny(planner, bytes) && (double)bytes * (double)planner->lane_count >
                                                                     CROWDED_SHARE * (double)own->outcome->total.bytes;
    }
    if (!any) return false;
    const hr_cut *other =
        cuts[1 - side] ? cuts[1 - side] : hr_keep_rows(planner, join->sides[1 - side], join->needed[1 - side]);
    if (!other) {
        join->sides[1 - side] = HR_PENDING;
        return true;
    }
    any = false;
    for (size_t lane = 0; lane < planner->lane_count; lane++)
        any |= is_crowded[lane] &= hr_bytes_for_lane(other, lane) <= hr_bytes_for_lane(own, lane);
    if (!any) return false;
    join->sides[side] = hr_read_spreading(planner, own, is_crowded, false);
    join->sides[1 - side] = hr_read_spreading(planner, other, is_crowded, true);
    return true;
}

static bool shuffle_sides(join_state *join) {
    hr_planner *planner = join->planner;
    shuffle_keys choice;
    if (!choose_keys(join, &choice)) return false;
    const char *kind = KINDS[join->options->kind];
    if (choice.in_place[HR_LEFT] && choice.in_place[HR_RIGHT])
        HR_EXPLAIN(planner, "%s join: both sides are already partitioned by key", kind);
    else if (choice.in_place[HR_LEFT] || choice.in_place[HR_RIGHT])
        HR_EXPLAIN(planner, "%s join: shuffle the %s side by key", kind, SIDES[choice.in_place[HR_LEFT]]);
    else
        HR_EXPLAIN(planner, "%s join: shuffle both sides by key", kind);
    const hr_cut *cuts[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        const hr_expr **keys = HR_PLANNER_NEW(planner, const hr_expr *, choice.count);
        if (!keys || choice.in_place[side]) continue;
        for (size_t i = 0; i < choice.count; i++) keys[i] = keys_of(join, side)[choice.keys[i]];
        cuts[side] = hr_split_by_hash(planner, join->sides[side], join->needed[side], keys, choice.count);
        join->sides[side] = hr_read_own(planner, cuts[side]);
    }
    if (!join->sides[HR_LEFT].plan || !join->sides[HR_RIGHT].plan) return false;
    if (!spread_crowded_lanes(join, cuts, HR_LEFT)) spread_crowded_lanes(join, cuts, HR_RIGHT);
    return join->sides[HR_LEFT].plan && join->sides[HR_RIGHT].plan;
}

/* The rows carry their positions through the shuffle, and are sorted by them afterwards. */
static hr_placed shuffle_in_order(join_state *join) {
    hr_planner *planner = join->planner;
    size_t count = hr_join_tests_only(join->options->kind) ? 1 : 2;
    for (size_t side = 0; side < count; side++)
        if (!hr_add_positions(planner, &join->sides[side], &join->needed[side])) return HR_PENDING;
    if (!shuffle_sides(join)) return HR_PENDING;
    hr_join unordered = *join->options;
    unordered.order = HR_ORDER_ANY;
    const hr_plan *plan =
        hr_plan_join(planner->builder, join->sides[HR_LEFT].plan, join->sides[HR_RIGHT].plan, &unordered);
    return hr_restore_order(planner, hr_placed_after(planner, plan, join->sides), count, leading_side(join));
}

static hr_placed shuffle(join_state *join) {
    if (join->order != HR_ORDER_ANY) return shuffle_in_order(join);
    return shuffle_sides(join) ? hr_placed_like(join->planner, join->plan, join->sides) : HR_PENDING;
}

static hr_join_order order_to_keep(const hr_planner *planner, const hr_plan *plan) {
    if (!planner->node->order_matters) return HR_ORDER_ANY;
    if (!hr_join_tests_only(plan->join.kind)) return plan->join.order;
    return planner->nodes[plan->inputs[HR_LEFT]->id].has_order ? HR_ORDER_LEFT : HR_ORDER_ANY;
}

hr_placed hr_place_join(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    join_state join = {planner,
                       plan,
                       &plan->join,
                       order_to_keep(planner, plan),
                       {inputs[HR_LEFT], inputs[HR_RIGHT]},
                       {hr_needed_of(planner, HR_LEFT), hr_needed_of(planner, HR_RIGHT)}};
    hr_join_strategy strategy = strategy_of(&join);
    if (!inputs[HR_LEFT].is_spread && !inputs[HR_RIGHT].is_spread && strategy != HR_JOINS_SHUFFLE)
        return hr_placed_like(planner, plan, inputs);
    shuffle_keys choice;
    if (!choose_keys(&join, &choice)) return HR_PENDING;
    if (choice.in_place[HR_LEFT] && choice.in_place[HR_RIGHT] && join.order == HR_ORDER_ANY) return shuffle(&join);

    size_t small = bytes_of(&join, HR_LEFT) < bytes_of(&join, HR_RIGHT) ? HR_LEFT : HR_RIGHT;
    if (strategy == HR_JOINS_BROADCAST && !may_copy(&join, small)) small = 1 - small;
    size_t large = 1 - small;
    bool may_broadcast = strategy != HR_JOINS_SHUFFLE && (may_copy(&join, small) || may_copy(&join, large));
    if (!may_broadcast && hr_join_keeps_unmatched(plan->join.kind, large)) return shuffle(&join);
    if (!measure(&join, small)) return HR_PENDING;
    if (should_copy(&join, small)) return broadcast(&join, small);

    bool filters = keys_are_worth_sending(&join, small);
    if (filters && !filter_by_keys_of(&join, small)) return HR_PENDING;
    if (may_broadcast && may_copy(&join, large) && (filters || should_copy(&join, large))) {
        if (!measure(&join, large)) return HR_PENDING;
        if (should_copy(&join, large)) return broadcast(&join, large);
    }
    return shuffle(&join);
}
