/* Before each chunk, a small kernel computes the function for every entry of the column's values, and after them for a
 * null. A chunk that came with no dictionary has a verdict for each row. Other results may be large, so those are
 * tabled only for a small dictionary, and are otherwise computed where they are used. */
#include "exec/dictionaries.h"

#include "exec/emit.h"
#include "primitives/primitives.h"

enum { ROWS_FOR_AN_ENTRY = 8, SEARCHED_DEPTH = 6, MOST_VISITS = 256, MOST_TABLES = 8 };

typedef struct {
    const hr_column *input;
    hr_column entries, results;
    hr_output written;
    u64 entry_count, untabled_rows;
    hr_generated kernel;
    const hr_value *result;
    bool is_of_verdicts;
} entry_table;

static void free_results(void *table) {
    hr_column_release(&((entry_table *)table)->results);
}

static hr_status compute_entries(const hr_run *run, entry_table *table, int64_t count, hr_error *err) {
    hr_scope scope = hr_scope_open(run, err);
    u64 long_bytes = 0;
    table->entry_count = (u64)count;
    free_results(table);
    hr_column_writer writer =
        hr_scope_new_column(&scope, table->result->type, count + 1, table->result->facts.nullable, &table->results);
    table->written = (hr_output){writer.values, writer.valid};
    hr_generated_launch(&scope, &table->kernel, (hr_row_set){.count = count + 1}, &long_bytes);
    if (long_bytes)
        hr_adopt_text(&scope, &(hr_loose_text){&table->results, writer.values, (int64_t)long_bytes}, 1, count + 1);
    return hr_scope_close(&scope);
}

static void fill_table(hr_scope *scope, void *data, int64_t rows) {
    entry_table *table = data;
    const hr_column *input = table->input;
    if (scope->status != HR_OK) return;
    int64_t in_dictionary = (hr_buffer_size(input->values.buffer) - input->values.offset) / hr_type_width(input->type);
    int64_t count = input->encoding == HR_PLAIN ? rows : in_dictionary;
    bool is_tabled = table->is_of_verdicts || count <= rows / ROWS_FOR_AN_ENTRY;
    table->entries = (hr_column){input->type, .values = input->values, .heap = input->heap};
    hr_status status = compute_entries(scope->run, table, is_tabled ? count : 0, scope->err);
    if (status == HR_NO_MEMORY && is_tabled && !table->is_of_verdicts) {
        table->kernel.scratch_bytes = 0;
        is_tabled = false;
        status = compute_entries(scope->run, table, 0, scope->err);
    }
    table->untabled_rows = is_tabled ? 0 : (u64)rows;
    hr_scope_note(scope, status);
}

static bool is_same_column(const hr_expr *column, void *data) {
    size_t *only = data;
    if (*only == SIZE_MAX) *only = column->column;
    return *only == column->column;
}

/* SIZE_MAX unless it cannot fail, and reads just one column, which is the source's and is repetitive. */
static size_t only_input(hr_pipeline *pipeline, const hr_expr *expr) {
    hr_query *query = pipeline->query;
    size_t column = SIZE_MAX;
    if (expr->may_fail || !hr_expr_each_column(&query->walk, &query->graph.arena, expr, is_same_column, &column) ||
        column == SIZE_MAX)
        return SIZE_MAX;
    const hr_value *input = pipeline->columns[column];
    return input->column && input->facts.repetitive ? column : SIZE_MAX;
}

/* The expression, with the first so many rows of `source` for its column, and then nulls. */
static hr_value *bind_on(hr_graph *graph, const hr_expr *expr, size_t column, hr_type type, const hr_column *source,
                         const hr_column_facts *facts, const u64 *rows) {
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, column + 1);
    if (!columns) return &graph->placeholder;
    hr_value *row = HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("row_below"), .adds_nulls = true},
                             HR_ARGS(hr_value_row(graph), hr_value_word(graph, (const uint64_t *)rows)));
    columns[column] = hr_value_load(graph, source, type, facts, row);
    hr_binder binder = hr_binder_new(graph, columns, NULL);
    return hr_bind(&binder, expr, NULL);
}

static hr_status add_table(hr_pipeline *pipeline, const hr_expr *expr, size_t column, bool is_of_verdicts,
                           entry_table **out, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    const hr_value *input = pipeline->columns[column];
    entry_table *table = *out = hr_query_own(pipeline->query, sizeof *table, free_results);
    if (!table) return hr_no_memory(err);
    hr_value *result =
        bind_on(graph, expr, column, input->type, &table->entries, &(hr_column_facts){0}, &table->entry_count);
    if (is_of_verdicts) result = hr_value_holds(graph, result, NULL);
    table->input = input->column;
    table->result = result;
    table->is_of_verdicts = is_of_verdicts;
    hr_draft draft = {graph};
    hr_draft_store(&draft, result, &table->written);
    HR_GRAPH_PUSH(graph, pipeline->preparations, (hr_preparation){fill_table, table});
    HR_GRAPH_PUSH(graph, pipeline->state, (hr_cleanup){free_results, table});
    return hr_draft_finish(&draft, pipeline->query->run, "pipeline_judge", &table->kernel, err);
}

hr_status hr_look_up_verdict(hr_pipeline *pipeline, const hr_expr *condition, hr_value **out, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    size_t column = hr_query_uses(pipeline->query, HR_PASS_DICTIONARIES) ? only_input(pipeline, condition) : SIZE_MAX;
    entry_table *table;
    *out = NULL;
    if (column == SIZE_MAX) return HR_OK;
    HR_CHECK(add_table(pipeline, condition, column, true, &table, err));
    *out = HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("verdict")},
                    HR_PARAMETERS(hr_column_parameter(graph, table->input), hr_column_parameter(graph, &table->results),
                                  HR_PARAMETER(graph, u64, &table->entry_count)));
    HR_REMARK(pipeline, "test a condition on a column's dictionary");
    return HR_OK;
}

typedef struct {
    hr_pipeline *pipeline;
    const hr_expr *exprs[MOST_TABLES];
    hr_value *values[MOST_TABLES];
    size_t count, visits;
} lookups;

static bool is_long(const hr_value *value, int depth) {
    bool is = value->needs_scratch || (value->operation && value->operation->is_heavy);
    for (size_t i = 0; !is && depth > 0 && i < value->arg_count; i++) is = is_long(value->args[i], depth - 1);
    return is;
}

static hr_status add_lookup(lookups *self, const hr_expr *expr, size_t column, hr_error *err) {
    hr_pipeline *pipeline = self->pipeline;
    hr_graph *graph = &pipeline->query->graph;
    const hr_value *input = pipeline->columns[column];
    entry_table *table;
    hr_binder trial = hr_binder_new(graph, pipeline->columns, NULL);
    const hr_value *plain = hr_bind(&trial, expr, NULL);
    if (!is_long(plain, 2)) return HR_OK;
    HR_CHECK(add_table(pipeline, expr, column, false, &table, err));
    hr_value *entry =
        HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("entry"), .adds_nulls = true},
                 HR_PARAMETERS(hr_column_parameter(graph, table->input), HR_PARAMETER(graph, u64, &table->entry_count),
                               HR_PARAMETER(graph, u64, &table->untabled_rows)));
    hr_value *found = hr_value_load(graph, &table->results, expr->type, &table->result->facts, entry);
    hr_value *computed = bind_on(graph, expr, column, input->type, input->column, &input->facts, &table->untabled_rows);
    hr_value *either = HR_VALUE(graph, expr->type, {HR_OP("choose"), .nulls = HR_NULL_BY_CODE},
                                HR_ARGS(hr_value_is_valid(graph, entry), found, computed));
    either->facts.row_bytes = plain->facts.row_bytes;
    self->exprs[self->count] = expr;
    self->values[self->count++] = either;
    HR_REMARK(pipeline, "compute a function on a column's dictionary");
    return HR_OK;
}

static hr_status find_lookups(lookups *self, const hr_expr *expr, int depth, hr_error *err) {
    if (expr->arg_count == 0 || depth > SEARCHED_DEPTH || self->count == MOST_TABLES || ++self->visits > MOST_VISITS)
        return HR_OK;
    for (size_t i = 0; i < self->count; i++)
        if (self->exprs[i] == expr) return HR_OK;
    size_t column = hr_type_is_flat(expr->type) ? only_input(self->pipeline, expr) : SIZE_MAX;
    if (column != SIZE_MAX) return add_lookup(self, expr, column, err);
    for (size_t i = 0; i < expr->arg_count; i++) HR_CHECK(find_lookups(self, expr->args[i], depth + 1, err));
    return HR_OK;
}

hr_status hr_binder_with_lookups(hr_pipeline *pipeline, const hr_expr *const *exprs, const bool *needed, size_t count,
                                 hr_binder *out, hr_error *err) {
    lookups self = {pipeline};
    bool has_any = false;
    for (size_t i = 0; i < pipeline->input_count; i++) has_any |= pipeline->source->facts[i].repetitive;
    for (size_t i = 0; has_any && hr_query_uses(pipeline->query, HR_PASS_DICTIONARIES) && i < count; i++)
        if (!needed || needed[i]) HR_CHECK(find_lookups(&self, exprs[i], 0, err));
    *out = hr_pipeline_binder(pipeline);
    for (size_t i = 0; i < self.count; i++) hr_bind_as(out, self.exprs[i], self.values[i]);
    return HR_OK;
}
