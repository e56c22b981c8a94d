/* The window operator. The input's own columns wait as they are stored, and meet the results on the way out. */
#include "base/numbers.h"
#include "exec/window/evaluate.h"
#include "exec/window/steps.h"

#include <string.h>

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_watch *watch;
    hr_source *input; /* the kept columns, then the operands; NULL once it has ended */
    size_t kept_count;
    int64_t most_rows; /* in a chunk that it gives */
    hr_evaluation evaluation;
    hr_chunk_list kept;
    size_t next;
    int64_t rows_given; /* of that chunk */
} window_source;

/* Leaves `chunk` its first `count` columns, and gives the others. NULL when memory runs out. */
static hr_chunk *split_off(hr_chunk *chunk, size_t count) {
    hr_chunk *rest = hr_chunk_new(chunk->column_count - count, chunk->rows);
    if (!rest) return NULL;
    memcpy(rest->columns, chunk->columns + count, rest->column_count * sizeof *rest->columns);
    chunk->column_count = count;
    return rest;
}

static void read_input(hr_scope *scope, window_source *self) {
    hr_chunk *chunk = NULL;
    if (!hr_scope_note(scope, self->input->next(self->input, &chunk, scope->err))) return;
    if (!chunk) {
        hr_source_close(self->input);
        self->input = NULL;
        hr_evaluation_run(scope, &self->evaluation);
        return;
    }
    hr_chunk *operands = split_off(chunk, self->kept_count);
    hr_scope_note(scope, hr_chunk_list_add(&self->kept, chunk, scope->err));
    if (operands)
        hr_evaluation_add(scope, &self->evaluation, operands);
    else
        hr_scope_note(scope, hr_no_memory(scope->err));
}

static hr_chunk *with_results(hr_scope *scope, window_source *self, const hr_chunk *kept) {
    hr_chunk *results =
        hr_evaluation_take(scope, &self->evaluation, hr_min(kept->rows - self->rows_given, self->most_rows));
    if (!results) return NULL;
    hr_chunk *rows = hr_chunk_slice(kept, self->rows_given, results->rows);
    hr_chunk *joined = rows ? hr_chunk_new(rows->column_count + results->column_count, rows->rows) : NULL;
    for (size_t i = 0; joined && i < joined->column_count; i++)
        joined->columns[i] =
            hr_column_share(i < rows->column_count ? &rows->columns[i] : &results->columns[i - rows->column_count]);
    if (!joined) hr_scope_note(scope, hr_no_memory(scope->err));
    self->rows_given += results->rows;
    hr_chunk_free(rows);
    hr_chunk_free(results);
    return joined;
}

static hr_chunk *give_rows(hr_scope *scope, window_source *self) {
    hr_chunk *kept = self->kept.chunks[self->next], *given = kept;
    if (self->evaluation.node->steps.count) {
        given = with_results(scope, self, kept);
        if (self->rows_given < kept->rows) return given;
        hr_chunk_free(kept);
    }
    self->kept.chunks[self->next++] = NULL;
    self->rows_given = 0;
    return given;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    window_source *self = (window_source *)source;
    const hr_window_node *node = self->evaluation.node;
    bool only_watches = !node->steps.count && !node->layout.key_count;
    hr_scope scope = hr_scope_open_watched(self->run, self->watch, err);
    while (self->input && scope.status == HR_OK && !(only_watches && self->next < self->kept.count))
        read_input(&scope, self);
    *out = scope.status == HR_OK && self->next < self->kept.count ? give_rows(&scope, self) : NULL;
    return hr_scope_close(&scope);
}

static void close_state(void *state) {
    window_source *self = state;
    hr_source *input = self->input;
    self->input = NULL;
    hr_source_close(input);
    hr_evaluation_free(&self->evaluation);
    hr_chunk_list_free(&self->kept);
}

static void close_source(hr_source *source) {
    close_state(source);
}

/* A stored column may be encoded, or share a heap with rows that are gone. */
static hr_value *plain(hr_graph *graph, hr_value *value) {
    bool is_plain = !value->column || (!value->facts.encoded && !hr_type_is_text(value->type));
    return is_plain ? value : hr_value_map(graph, value->type, "same", value);
}

static hr_status describe_output(window_source *self, hr_query *query, const hr_window_node *node, hr_error *err) {
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, self->kept_count + node->steps.count);
    if (!facts) return hr_no_memory(err);
    memcpy(facts, self->input->facts, self->kept_count * sizeof *facts);
    int64_t row_bytes = 1;
    for (size_t i = 0, count = self->kept_count; i < node->steps.count; i++) {
        const hr_window_step *step = &node->steps.items[i];
        if (step->is_hidden) continue;
        facts[count++] = (hr_column_facts){.nullable = step->nullable, .row_bytes = hr_type_width(step->type)};
        row_bytes += hr_type_width(step->type) + 1;
    }
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    self->most_rows = hr_max(query->run->chunk_bytes / row_bytes, 1);
    return HR_OK;
}

hr_status hr_lower_window(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                          hr_error *err) {
    const hr_window_node *node = plan->opaque.data;
    size_t own_count = plan->inputs[0]->column_count;
    hr_graph *graph = &query->graph;
    window_source *self = hr_query_own(query, sizeof *self, close_state);
    bool *present = HR_GRAPH_NEW(graph, bool, plan->column_count);
    if (!self || !present) return hr_no_memory(err);
    for (size_t i = 0; i < plan->column_count; i++) present[i] = i >= own_count || hr_is_needed(demand, i);

    hr_pipeline *input;
    hr_demand passed_down = hr_demand_with(query, present, own_count, node->operands.items, node->operands.count);
    HR_CHECK(hr_lower(query, plan->inputs[0], &passed_down, &input, err));
    hr_values values = hr_pipeline_pick(input, present, own_count);
    *self = (window_source){.run = query->run,
                            .watch = &query->control->watch,
                            .kept_count = values.count,
                            .evaluation = {node, {node->layout}}};
    hr_binder binder = hr_pipeline_binder(input);
    for (size_t i = 0; i < node->operands.count; i++) {
        hr_value *operand = plain(graph, hr_bind(&binder, node->operands.items[i], NULL));
        HR_GRAPH_PUSH(graph, values, operand);
    }
    if (node->steps.count)
        HR_DESCRIBE(input, "compute %zu window functions over %zu keys", plan->column_count - own_count,
                    node->layout.key_count);
    else
        HR_DESCRIBE(input, "check the order within %zu keys", node->layout.key_count);
    HR_CHECK(hr_materialize(input, values, HR_AS_STORED, &self->input, err));
    HR_CHECK(describe_output(self, query, node, err));
    HR_CHECK(hr_pipeline_open(query, &self->source, plan->types, present, plan->column_count, out, err));
    HR_DESCRIBE(*out, "read the rows of pipeline %d", input->number);
    return HR_OK;
}
