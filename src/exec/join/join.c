/* Joins. One side is built into a table, and the other streams past it. Where a row can match only once, the probe is
 * one more step of that side's pipeline; otherwise the pipeline is cut, and the next one runs over pairs of row ids. */
#include "base/numbers.h"
#include "exec/join/oversized.h"
#include "exec/join/pairs.h"
#include "exec/join/probe.h"
#include "exec/lower.h"

#include <math.h>

enum { INDEX_BYTES_PER_ROW = 16 };

/* Building the side whose rows must all come out costs a second pass, so it has to be this much smaller. */
static const double PRESERVED_SIDE_PENALTY = 3;

/* A table that reaches this many times the other side's estimate, and is not small, may be of the wrong side. */
static const double SURPRISE = 4, SMALL_TABLE_BYTES = 64 * HR_MIB;

/* A key filter that passes more than this costs more than it saves. */
static const double USEFUL_FILTER_SHARE = 0.5;

typedef struct {
    hr_query *query;
    const hr_plan *plan;
    const hr_demand *demand;
    hr_demand input_demands[2];
    size_t built, probing; /* the sides */
    hr_join_table *table;
} join_state;

static const hr_expr *const *keys_of(const join_state *join, size_t side) {
    return side == HR_LEFT ? join->plan->join.left_keys : join->plan->join.right_keys;
}

static const hr_estimate *estimate_of(const join_state *join, size_t side) {
    return &hr_query_node(join->query, join->plan->inputs[side])->estimate;
}

static bool tests_only(const join_state *join) {
    return hr_join_tests_only(join->plan->join.kind);
}

static bool keeps_unmatched(const join_state *join, size_t side) {
    return hr_join_keeps_unmatched(join->plan->join.kind, side);
}

static hr_leftovers leftovers_of(const join_state *join, size_t built) {
    if (keeps_unmatched(join, built)) return HR_UNMATCHED_ROWS;
    return tests_only(join) && built == HR_LEFT ? HR_MATCHED_ROWS : HR_NO_LEFTOVERS;
}

/* The join's columns from one side that are needed above, as a mask over that side's columns. */
static bool is_payload(const join_state *join, size_t side, size_t column) {
    size_t position = side == HR_LEFT ? column : join->plan->inputs[HR_LEFT]->column_count + column;
    return position < join->plan->column_count && hr_is_needed(join->demand, position);
}

static double build_cost(const join_state *join, size_t side) {
    double row_bytes = INDEX_BYTES_PER_ROW;
    for (size_t i = 0; i < join->plan->inputs[side]->column_count; i++)
        if (is_payload(join, side, i)) row_bytes += estimate_of(join, side)->columns[i].facts.row_bytes;
    double cost = row_bytes * hr_demanded_rows(join->query, join->plan->inputs[side], &join->input_demands[side]);
    return leftovers_of(join, side) == HR_NO_LEFTOVERS ? cost : cost * PRESERVED_SIDE_PENALTY;
}

static size_t side_to_build(const join_state *join) {
    if (join->query->nesting.built != HR_BUILD_EITHER)
        return join->query->nesting.built == HR_BUILD_LEFT ? HR_LEFT : HR_RIGHT;
    /* The probing side's order is the output's. A semi or anti join keeps the left's either way. */
    hr_join_order order = tests_only(join) ? HR_ORDER_ANY : join->plan->join.order;
    if (order != HR_ORDER_ANY) return order == HR_ORDER_LEFT || order == HR_ORDER_LEFT_RIGHT ? HR_RIGHT : HR_LEFT;
    if (!hr_query_uses(join->query, HR_PASS_BUILD_SIDE)) return HR_RIGHT;
    return build_cost(join, HR_LEFT) < build_cost(join, HR_RIGHT) ? HR_LEFT : HR_RIGHT;
}

static hr_values bind_keys(const join_state *join, size_t side, hr_pipeline *pipeline) {
    hr_binder binder = hr_pipeline_binder(pipeline);
    hr_values keys = {0};
    for (size_t i = 0; i < join->plan->join.key_count; i++)
        HR_GRAPH_PUSH(binder.graph, keys, hr_bind(&binder, keys_of(join, side)[i], NULL));
    return keys;
}

static hr_values payload_of(const join_state *join, size_t side, const hr_pipeline *pipeline) {
    hr_values payload = {0};
    for (size_t i = 0; i < join->plan->inputs[side]->column_count; i++)
        if (is_payload(join, side, i)) HR_GRAPH_PUSH(&join->query->graph, payload, pipeline->columns[i]);
    return payload;
}

static const char *key_names(const join_state *join, size_t side, hr_name_list *list) {
    size_t count = join->plan->join.key_count;
    return count ? hr_list_inputs(list, join->plan->inputs[side], keys_of(join, side), count) : "no key";
}

static void describe_table(const join_state *join, hr_pipeline *pipeline) {
    size_t key_count = join->plan->join.key_count;
    HR_DESCRIBE(pipeline, "build a join table on %s, of about %.0f rows",
                key_names(join, join->built, &(hr_name_list){0}), pipeline->rows);
    int64_t budget = hr_join_budget(join->query, key_count);
    if (build_cost(join, join->built) > (double)budget)
        HR_REMARK(pipeline, "or, if both sides pass %lld bytes as expected, partition them and join each pair",
                  (long long)budget);
}

static hr_status open_table(join_state *join, hr_error *err) {
    const hr_join *options = &join->plan->join;
    size_t side = join->built;
    hr_pipeline *pipeline;
    HR_CHECK(hr_lower(join->query, join->plan->inputs[side], &join->input_demands[side], &pipeline, err));
    hr_join_needs needs = {.nulls_equal = options->nulls_equal,
                           .finds_rows = !tests_only(join) || side == HR_LEFT,
                           .lists_matches = !tests_only(join),
                           .stable = options->order != HR_ORDER_ANY,
                           .marks_matches = leftovers_of(join, side) != HR_NO_LEFTOVERS};
    describe_table(join, pipeline);
    return hr_join_table_open(pipeline, payload_of(join, side, pipeline), bind_keys(join, side, pipeline), &needs,
                              &join->table, err);
}

static int64_t table_limit(const join_state *join) {
    int64_t budget = hr_join_budget(join->query, join->table->key_count);
    bool may_swap =
        join->plan->join.order == HR_ORDER_ANY && !tests_only(join) && hr_query_uses(join->query, HR_PASS_BUILD_SIDE);
    if (!may_swap) return budget;
    return (int64_t)fmin((double)budget, fmax(SMALL_TABLE_BYTES, SURPRISE * build_cost(join, join->probing)));
}

static hr_status read_table(const join_state *join, bool *fits, hr_error *err) {
    hr_stash *stash = &join->table->stash;
    for (*fits = true; stash->rest && *fits;) {
        HR_CHECK(hr_stash_pull(stash, err));
        *fits = join->query->nesting.built != HR_BUILD_EITHER ||
                hr_join_fits(stash, join->table->key_count, table_limit(join));
    }
    return HR_OK;
}

static void guess_table(const join_state *join) {
    const hr_estimate *estimate = estimate_of(join, join->built);
    size_t key_count = join->table->key_count;
    join->table->unique =
        estimate->rows <= 1 || (key_count && hr_estimate_unique(estimate, keys_of(join, join->built), key_count));
    join->table->distinct_keys =
        (int64_t)hr_demanded_rows(join->query, join->plan->inputs[join->built], &join->input_demands[join->built]);
}

static hr_status join_oversized(join_state *join, hr_pipeline **out, hr_error *err) {
    size_t side = join->probing;
    hr_pipeline *pipeline;
    hr_stash *sides[2];
    sides[join->built] = &join->table->stash;
    sides[side] = hr_query_own(join->query, sizeof(hr_stash), hr_stash_close);
    HR_CHECK(hr_lower(join->query, join->plan->inputs[side], &join->input_demands[side], &pipeline, err));
    hr_values payload = payload_of(join, side, pipeline), keys = bind_keys(join, side, pipeline);
    HR_CHECK(hr_query_status(join->query, err));
    HR_DESCRIBE(pipeline, "join on %s with the rows of pipeline %d, in partitions",
                key_names(join, side, &(hr_name_list){0}), join->table->pipeline);
    HR_CHECK(hr_stash_open(sides[side], pipeline, hr_join_row(&join->query->graph, join->table, payload, keys), err));
    HR_CHECK(hr_join_oversized(join->query, join->plan, join->demand->needed, join->table, sides, out, err));
    hr_pipeline_follow(*out, pipeline, "the matches");
    return HR_OK;
}

static double key_range(const join_state *join, size_t side) {
    const hr_expr *key = keys_of(join, side)[0];
    const hr_column_facts *facts =
        key->kind == HR_EXPR_COLUMN ? &estimate_of(join, side)->columns[key->column].facts : NULL;
    return facts && facts->bounded ? (double)facts->high - (double)facts->low + 1 : 0;
}

static double share_matching(const join_state *join) {
    size_t count = join->plan->join.key_count;
    double domain = fmin(hr_estimate_domain(estimate_of(join, HR_LEFT), keys_of(join, HR_LEFT), count),
                         hr_estimate_domain(estimate_of(join, HR_RIGHT), keys_of(join, HR_RIGHT), count));
    double built = key_range(join, join->built), probing = key_range(join, join->probing);
    double overlap = built > 0 && built < probing ? built / probing : 1;
    return overlap * (double)join->table->distinct_keys / domain;
}

/* Offers the table's keys to the nodes under the probing side. */
static void offer_key_filter(join_state *join) {
    size_t count = join->plan->join.key_count;
    if (count == 0 || keeps_unmatched(join, join->probing) || !hr_query_uses(join->query, HR_PASS_KEY_FILTERS)) return;
    double share = share_matching(join);
    hr_early_filter *filter = HR_GRAPH_NEW(&join->query->graph, hr_early_filter, 1);
    size_t *columns = HR_GRAPH_NEW(&join->query->graph, size_t, count);
    if (share > USEFUL_FILTER_SHARE || !filter || !columns) return;
    for (size_t i = 0; i < count; i++) {
        const hr_expr *key = keys_of(join, join->probing)[i];
        if (key->kind != HR_EXPR_COLUMN) return;
        columns[i] = key->column;
    }
    hr_demand *demand = &join->input_demands[join->probing];
    *filter = (hr_early_filter){demand->filters, join->table, columns, count, share};
    demand->filters = filter;
}

static hr_value **columns_of(const join_state *join, size_t side, hr_value **columns) {
    return side == HR_LEFT ? columns : columns + join->plan->inputs[HR_LEFT]->column_count;
}

/* Sets one side's columns to loads from `stored`, which holds its payload. */
static void load_payload(const join_state *join, size_t side, const hr_column *stored, const hr_column_facts *facts,
                         hr_value *row, hr_value **columns) {
    const hr_plan *input = join->plan->inputs[side];
    for (size_t i = 0, slot = 0; i < input->column_count; i++) {
        if (!is_payload(join, side, i)) continue;
        columns_of(join, side, columns)[i] =
            hr_value_load(&join->query->graph, &stored[slot], input->types[i], &facts[slot], row);
        slot++;
    }
}

/* Adds the lookup to the pipeline, drops the rows that the join would, and gives the match. */
static hr_value *add_probe(const join_state *join, hr_pipeline *pipeline) {
    hr_graph *graph = &join->query->graph;
    if (join->table->key_count == 0) return hr_value_constant(graph, HR_TYPE(HR_UINT32), 0);
    hr_values keys = bind_keys(join, join->probing, pipeline);
    if (graph->failed) return &graph->placeholder;
    hr_value *match = hr_join_probe(graph, join->table, keys.items, join->table->needs.finds_rows);
    hr_value *found = hr_value_is_valid(graph, match);
    if (keeps_unmatched(join, join->probing)) {
        if (tests_only(join)) hr_pipeline_filter(pipeline, hr_value_map(graph, found->type, "not", found));
        return match;
    }
    hr_pipeline_filter(pipeline, found);
    return hr_value_new(graph, &(hr_recipe){match->type, {HR_OP("same"), .nulls = HR_NULL_NEVER}, HR_ARGS(match)});
}

static hr_value *nullable_row(hr_graph *graph, hr_value *row, bool can_be_missing) {
    if (!can_be_missing) return row;
    return hr_value_new(graph, &(hr_recipe){row->type, {HR_OP("row_or_null"), .adds_nulls = true}, HR_ARGS(row)});
}

static hr_status cut_into_pairs(const join_state *join, hr_pipeline **pipeline, hr_value *match, hr_value **columns,
                                hr_error *err) {
    hr_graph *graph = &join->query->graph;
    hr_pipeline *probing = *pipeline;
    hr_values values = payload_of(join, join->probing, probing);
    hr_pair_request request = {
        .column_count = values.count, .table = join->table, .leftovers = leftovers_of(join, join->built)};
    if (join->table->key_count) HR_GRAPH_PUSH(graph, values, match);
    HR_DESCRIBE(probing, tests_only(join) ? "mark the matches" : "list the matches");
    HR_CHECK(hr_materialize(probing, values, HR_AS_STORED, &request.input, err));

    const hr_column *probed;
    hr_source *pairs = hr_join_pairs(join->query, &request, &probed);
    if (!pairs) return hr_no_memory(err);
    HR_CHECK(hr_pipeline_open(join->query, pairs, (hr_type[]){HR_TYPE(HR_UINT32), HR_TYPE(HR_UINT32)}, NULL, 2,
                              pipeline, err));
    hr_pipeline_follow(*pipeline, probing, "the matches");
    hr_value *probe_row = nullable_row(graph, (*pipeline)->columns[0], request.leftovers != HR_NO_LEFTOVERS);
    hr_value *build_row = nullable_row(graph, (*pipeline)->columns[1], keeps_unmatched(join, join->probing));
    load_payload(join, join->probing, probed, request.input->facts, probe_row, columns);
    load_payload(join, join->built, join->table->columns, join->table->facts, build_row, columns);
    return HR_OK;
}

static hr_status probe_table(join_state *join, hr_pipeline **out, hr_error *err) {
    static const char *const kinds[] = {"inner", "left", "right", "full", "semi", "anti", "cross"};
    hr_join_table *table = join->table;
    const hr_plan *input = join->plan->inputs[join->probing];
    HR_CHECK(hr_lower(join->query, input, &join->input_demands[join->probing], out, err));
    HR_DESCRIBE(*out, "%s join on %s: probe the table of pipeline %d, the %s side", kinds[join->plan->join.kind],
                key_names(join, join->probing, &(hr_name_list){0}), table->pipeline,
                join->built == HR_LEFT ? "left" : "right");
    hr_value *match = add_probe(join, *out);
    hr_value **columns = HR_GRAPH_NEW(&join->query->graph, hr_value *, join->plan->column_count);
    if (!columns) return hr_no_memory(err);
    if (table->needs.marks_matches || (table->needs.lists_matches && !table->unique)) {
        HR_CHECK(cut_into_pairs(join, out, match, columns, err));
    } else {
        for (size_t i = 0; i < input->column_count; i++)
            if (is_payload(join, join->probing, i)) columns_of(join, join->probing, columns)[i] = (*out)->columns[i];
        load_payload(join, join->built, table->columns, table->facts, match, columns);
    }
    (*out)->columns = columns;
    HR_GRAPH_PUSH(&join->query->graph, (*out)->state, (hr_cleanup){hr_join_table_close, table});
    return HR_OK;
}

hr_status hr_lower_join(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                        hr_error *err) {
    const hr_plan *reordered = hr_query_node(query, plan)->reordered;
    if (reordered) {
        HR_CHECK(hr_lower(query, reordered, demand, out, err));
        HR_REMARK(*out, "(the joins up to here were put in a cheaper order)");
        return HR_OK;
    }
    join_state join = {query,
                       plan,
                       demand,
                       {hr_input_demand(query, plan, demand, HR_LEFT), hr_input_demand(query, plan, demand, HR_RIGHT)}};
    join.built = side_to_build(&join);
    join.probing = join.built == HR_LEFT ? HR_RIGHT : HR_LEFT;
    bool fits;
    HR_CHECK(open_table(&join, err));
    HR_CHECK(read_table(&join, &fits, err));
    if (!fits) return join_oversized(&join, out, err);
    HR_CHECK(hr_join_table_index(query, join.table, err));
    if (query->dry) guess_table(&join);
    offer_key_filter(&join);
    return probe_table(&join, out, err);
}
