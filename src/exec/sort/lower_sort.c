/* A sort node: its keys become columns, and a slice above it becomes a limit. */
#include "exec/lower.h"
#include "exec/sort/pile.h"
#include "exec/sort/sort.h"

#include <math.h>

static int64_t rows_wanted(const hr_query *query, const hr_plan *plan) {
    const hr_node *node = hr_query_node(query, plan);
    while (node->readers == 1 && node->reader->kind == HR_PLAN_PROJECT) node = hr_query_node(query, node->reader);
    if (node->readers != 1 || node->reader->kind != HR_PLAN_SLICE || !hr_query_uses(query, HR_PASS_TOP_K))
        return HR_ALL_ROWS;
    int64_t offset = node->reader->slice.offset, length = node->reader->slice.length;
    return offset < 0 || length > HR_ALL_ROWS - offset ? HR_ALL_ROWS : offset + length;
}

static size_t column_for(hr_graph *graph, hr_values *values, hr_value *value) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] == value) return i;
    HR_GRAPH_PUSH(graph, *values, value);
    return values->count - 1;
}

static void describe_overflow(hr_pipeline *input, hr_values values, int64_t limit) {
    if (!input->query->explanation) return;
    double rows = fmin(fmin(input->rows, (double)limit), HR_MAX_CHUNK_ROWS), bytes = 0;
    for (size_t i = 0; i < values.count; i++) bytes += rows * values.items[i]->facts.row_bytes;
    int64_t budget = hr_sort_budget(input->query->control->device_bytes);
    if (hr_sort_footprint((int64_t)rows, (int64_t)bytes) > budget)
        HR_REMARK(input, "if rows pass %lld bytes as expected, partition them by range", (long long)budget);
}

hr_status hr_lower_sort(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                        hr_error *err) {
    hr_pipeline *input;
    hr_sort_column *keys = HR_GRAPH_NEW(&query->graph, hr_sort_column, plan->sort.key_count);
    if (!keys) return hr_no_memory(err);
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_values values = hr_pipeline_pick(input, demand->needed, plan->column_count);
    hr_sort_request request = {keys, plan->sort.key_count, values.count, rows_wanted(query, plan),
                               &query->control->watch};
    hr_binder binder = hr_pipeline_binder(input);
    hr_name_list listed = {0};
    const char *names = "";
    for (size_t i = 0; i < plan->sort.key_count; i++) {
        const hr_sort_key *key = &plan->sort.keys[i];
        size_t column = column_for(&query->graph, &values, hr_bind(&binder, key->value, NULL));
        keys[i] = (hr_sort_column){column, key->descending, key->nulls_last};
        names = hr_list_inputs(&listed, plan->inputs[0], &key->value, 1);
    }
    if (request.limit == HR_ALL_ROWS)
        HR_DESCRIBE(input, "sort by %s", names);
    else
        HR_DESCRIBE(input, "keep the top %lld by %s", (long long)request.limit, names);
    describe_overflow(input, values, request.limit);
    hr_source *unsorted, *sorted;
    HR_CHECK(hr_materialize(input, values, HR_COMPACT, &unsorted, err));
    HR_CHECK(hr_sort_open(query->run, unsorted, &request, &sorted, err));
    HR_CHECK(hr_pipeline_open(query, sorted, plan->types, demand->needed, plan->column_count, out, err));
    hr_pipeline_follow(*out, input, "the sorted rows");
    return HR_OK;
}
