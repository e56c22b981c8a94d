/* Before each chunk, a small kernel judges every entry of the column's values, and after them a null. A chunk that came
 * with no dictionary has an entry for each row. */
#include "exec/verdicts.h"

#include "exec/emit.h"

typedef struct {
    const hr_column *tested;
    hr_column entries, verdicts;
    hr_output written;
    u64 entry_count;
    hr_generated judge;
} verdict_table;

static void free_verdicts(void *table) {
    hr_column_release(&((verdict_table *)table)->verdicts);
}

static void judge_entries(hr_scope *scope, void *data, int64_t rows) {
    verdict_table *table = data;
    const hr_column *tested = table->tested;
    int64_t in_dictionary = (hr_buffer_size(tested->values.buffer) - tested->values.offset) / (int64_t)sizeof(hr_view);
    int64_t count = tested->encoding == HR_PLAIN ? rows : in_dictionary;
    table->entries = (hr_column){tested->type, .values = tested->values, .heap = tested->heap};
    table->entry_count = (u64)count;
    free_verdicts(table);
    table->written.values = hr_scope_new_column(scope, HR_TYPE(HR_BOOLEAN), count + 1, false, &table->verdicts).values;
    hr_generated_launch(scope, &table->judge, (hr_row_set){.count = count + 1}, NULL);
}

static bool is_same_column(const hr_expr *column, void *data) {
    size_t *only = data;
    if (*only == SIZE_MAX) *only = column->column;
    return *only == column->column;
}

static hr_status compile_judge(hr_pipeline *pipeline, verdict_table *table, const hr_expr *condition, size_t column,
                               hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, column + 1);
    if (!columns) return hr_no_memory(err);
    hr_type type = pipeline->columns[column]->type;
    hr_value *entry =
        HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("row_below"), .adds_nulls = true},
                 HR_ARGS(hr_value_row(graph), hr_value_word(graph, (const uint64_t *)&table->entry_count)));
    columns[column] = hr_value_load(graph, &table->entries, type, &(hr_column_facts){0}, entry);
    hr_binder binder = hr_binder_new(graph, columns, NULL);
    hr_value *holds = hr_value_holds(graph, hr_bind(&binder, condition, NULL), NULL);

    hr_draft draft = {graph};
    hr_draft_store(&draft, holds, &table->written);
    return hr_draft_finish(&draft, pipeline->query->run, "pipeline_judge", &table->judge, err);
}

hr_status hr_look_up_verdict(hr_pipeline *pipeline, const hr_expr *condition, hr_value **out, hr_error *err) {
    hr_query *query = pipeline->query;
    hr_graph *graph = &query->graph;
    size_t column = SIZE_MAX;
    *out = NULL;
    if (!hr_query_uses(query, HR_PASS_DICTIONARIES) || condition->may_fail ||
        !hr_expr_each_column(&query->walk, &graph->arena, condition, is_same_column, &column) || column == SIZE_MAX)
        return HR_OK;
    const hr_value *text = pipeline->columns[column];
    if (!text->column || !text->facts.repetitive || !hr_type_is_text(text->type)) return HR_OK;

    verdict_table *table = hr_query_own(query, sizeof *table, free_verdicts);
    if (!table) return hr_no_memory(err);
    table->tested = text->column;
    HR_CHECK(compile_judge(pipeline, table, condition, column, err));
    HR_GRAPH_PUSH(graph, pipeline->preparations, (hr_preparation){judge_entries, table});
    HR_GRAPH_PUSH(graph, pipeline->state, (hr_cleanup){free_verdicts, table});
    *out =
        HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("verdict")},
                 HR_PARAMETERS(hr_column_parameter(graph, table->tested), hr_column_parameter(graph, &table->verdicts),
                               HR_PARAMETER(graph, u64, &table->entry_count)));
    HR_DESCRIBE(pipeline, "test a condition on a column's dictionary");
    return HR_OK;
}
