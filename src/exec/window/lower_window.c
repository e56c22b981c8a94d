/* The window operator. The input's own columns wait as they are stored, and meet the results on the way out. Each order
 * has a pass of its own. */
#include "base/numbers.h"
#include "exec/window/evaluate.h"
#include "exec/window/plan_steps.h"
#include "primitives/primitives.h"

#include <stdlib.h>

typedef struct {
    hr_window_pass plan;
    hr_evaluation evaluation;
    size_t *columns; /* of the input's chunks, for each operand */
} pass;

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_watch *watch;
    hr_source *input; /* the kept columns, then the operands; NULL once it has ended */
    size_t kept_count, result_count;
    int64_t most_rows; /* in a chunk that it gives */
    pass *passes;
    size_t pass_count;
    hr_chunk_list kept;
    size_t next;
    int64_t rows_given; /* of that chunk */
} window_source;

static void feed_pass(hr_scope *scope, pass *own, const hr_chunk *chunk) {
    hr_chunk *operands = hr_chunk_new(own->plan.operands.count, chunk->rows);
    if (!operands) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    for (size_t i = 0; i < operands->column_count; i++)
        operands->columns[i] = hr_column_share(&chunk->columns[own->columns[i]]);
    hr_evaluation_add(scope, &own->evaluation, operands);
}

static void read_input(hr_scope *scope, window_source *self) {
    hr_chunk *chunk = NULL;
    if (!hr_scope_note(scope, self->input->next(self->input, &chunk, scope->err))) return;
    if (!chunk) {
        hr_source_close(self->input);
        self->input = NULL;
    }
    for (size_t i = 0; i < self->pass_count; i++) {
        hr_scope work = hr_inner_scope_open(scope);
        if (chunk)
            feed_pass(&work, &self->passes[i], chunk);
        else
            hr_evaluation_run(&work, &self->passes[i].evaluation);
        hr_inner_scope_close(scope, &work);
    }
    if (!chunk) return;
    while (chunk->column_count > self->kept_count) hr_column_release(&chunk->columns[--chunk->column_count]);
    hr_scope_note(scope, hr_chunk_list_add(&self->kept, chunk, scope->err));
}

static void add_columns(hr_chunk *joined, hr_chunk *more) {
    for (size_t i = 0; more && i < more->column_count; i++)
        joined->columns[joined->column_count++] = hr_column_share(&more->columns[i]);
    hr_chunk_free(more);
}

static hr_chunk *with_results(hr_scope *scope, window_source *self, const hr_chunk *kept) {
    int64_t rows = hr_min(kept->rows - self->rows_given, self->most_rows);
    for (size_t i = 0; i < self->pass_count; i++)
        if (self->passes[i].plan.steps.count)
            rows = hr_min(rows, hr_evaluation_ready(scope, &self->passes[i].evaluation));
    if (scope->status != HR_OK) return NULL;
    hr_chunk *joined = hr_chunk_new(self->kept_count + self->result_count, rows);
    hr_chunk *own = joined ? hr_chunk_slice(kept, self->rows_given, rows) : NULL;
    if (!own) hr_scope_note(scope, hr_no_memory(scope->err));
    if (!joined) return NULL;
    joined->column_count = 0;
    add_columns(joined, own);
    for (size_t i = 0; i < self->pass_count; i++) {
        hr_scope work = hr_inner_scope_open(scope);
        if (self->passes[i].plan.steps.count)
            add_columns(joined, hr_evaluation_take(&work, &self->passes[i].evaluation, rows));
        hr_inner_scope_close(scope, &work);
    }
    self->rows_given += rows;
    if (scope->status == HR_OK) return joined;
    hr_chunk_free(joined);
    return NULL;
}

static hr_chunk *give_rows(hr_scope *scope, window_source *self) {
    hr_chunk *kept = self->kept.chunks[self->next], *given = kept;
    if (self->result_count) {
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
    bool only_watches = !self->result_count && !self->passes->plan.layout.key_count;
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
    for (size_t i = 0; i < self->pass_count; i++) hr_evaluation_free(&self->passes[i].evaluation);
    hr_chunk_list_free(&self->kept);
}

static void close_source(hr_source *source) {
    close_state(source);
}

/* Functions with one frame come together, so that a range is searched once. */
static int by_order_and_frame(const void *left, const void *right) {
    const hr_window_column *a = *(const hr_window_column *const *)left, *b = *(const hr_window_column *const *)right;
    const hr_frame *x = &a->function.frame, *y = &b->function.frame;
    if (a->order != b->order) return a->order < b->order ? -1 : 1;
    if (x->first != y->first) return x->first < y->first ? -1 : 1;
    if (x->last != y->last) return x->last < y->last ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* Gives the columns that are needed, in the order of their results. */
static const hr_window_column **plan_passes(window_source *self, hr_graph *graph, const hr_plan *plan,
                                            const hr_demand *demand) {
    const hr_windows *windows = &plan->windows;
    const hr_window_column **wanted = HR_GRAPH_NEW(graph, const hr_window_column *, windows->column_count);
    self->passes = HR_GRAPH_NEW(graph, pass, windows->order_count);
    if (!wanted || !self->passes) return NULL;
    for (size_t i = 0; i < windows->column_count; i++)
        if (hr_is_needed(demand, plan->inputs[0]->column_count + i))
            wanted[self->result_count++] = &windows->columns[i];
    qsort((void *)wanted, self->result_count, sizeof *wanted, by_order_and_frame);
    for (size_t order = 0, next = 0; order < windows->order_count; order++) {
        hr_window_pass planned = {&windows->orders[order]};
        for (; next < self->result_count && wanted[next]->order == order; next++)
            hr_window_add_steps(graph, &planned, &wanted[next]->function);
        if (!planned.steps.count && !planned.order->is_required) continue;
        hr_window_add_layout(graph, &planned, windows);
        pass *own = &self->passes[self->pass_count++];
        *own = (pass){planned, {&own->plan, {planned.layout}}, HR_GRAPH_NEW(graph, size_t, planned.operands.count)};
    }
    return graph->failed ? NULL : wanted;
}

/* A stored column may be encoded, or share a heap with rows that are gone. */
static hr_value *plain(hr_graph *graph, hr_value *value) {
    bool is_plain = !value->column || (!value->facts.encoded && !hr_type_is_indirect(value->type));
    return is_plain ? value : hr_value_map(graph, value->type, "same", value);
}

/* The later passes take the partition's keys from the first. */
static void add_operands(window_source *self, hr_pipeline *input, hr_values *values) {
    hr_graph *graph = &input->query->graph;
    hr_binder binder = hr_pipeline_binder(input);
    for (pass *own = self->passes; own < self->passes + self->pass_count; own++) {
        const hr_row_layout *layout = &own->plan.layout;
        for (size_t i = 0; i < own->plan.operands.count; i++) {
            size_t key = own == self->passes ? layout->key_count : 0;
            while (key < layout->key_count && layout->columns[key].column != i) key++;
            bool is_new = key == layout->key_count;
            own->columns[i] =
                is_new ? values->count : self->passes->columns[self->passes->plan.layout.columns[key].column];
            hr_value *operand = is_new ? plain(graph, hr_bind(&binder, own->plan.operands.items[i], NULL)) : NULL;
            if (operand) HR_GRAPH_PUSH(graph, *values, operand);
        }
    }
}

static hr_status open_output(window_source *self, hr_query *query, const hr_values *kept, hr_pipeline **out,
                             hr_error *err) {
    size_t count = self->kept_count;
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, count + self->result_count);
    hr_type *types = HR_GRAPH_NEW(&query->graph, hr_type, count + self->result_count);
    if (!facts || !types) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        facts[i] = self->input->facts[i];
        types[i] = kept->items[i]->type;
    }
    int64_t row_bytes = 1;
    for (const pass *own = self->passes; own < self->passes + self->pass_count; own++) {
        for (size_t i = 0; i < own->plan.steps.count; i++) {
            const hr_window_step *step = &own->plan.steps.items[i];
            if (step->is_hidden) continue;
            facts[count] = (hr_column_facts){.nullable = step->nullable, .row_bytes = hr_type_width(step->type)};
            types[count++] = step->type;
            row_bytes += hr_type_width(step->type) + 1;
        }
    }
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    self->most_rows = hr_max(query->run->chunk_bytes / row_bytes, 1);
    return hr_pipeline_open(query, &self->source, types, NULL, count, out, err);
}

static void describe(const window_source *self, hr_pipeline *input, const hr_plan *plan,
                     const hr_window_column *const *wanted) {
    const hr_windows *windows = &plan->windows;
    hr_name_list read = {0};
    const char *names = "";
    for (size_t i = 0; i < self->result_count && hr_query_is_described(input->query); i++)
        names = hr_list_inputs(&read, plan->inputs[0], &wanted[i]->function.input, 1);
    if (self->result_count)
        HR_DESCRIBE(input, "compute window functions of %s", names);
    else
        HR_DESCRIBE(input, "check the order");
    if (windows->key_count)
        HR_DESCRIBE(input, "over %s", HR_INPUT_NAMES(plan->inputs[0], windows->keys, windows->key_count));
    HR_REMARK(input, "(functions: %zu; orders: %zu)", self->result_count, self->pass_count);
}

hr_status hr_lower_window(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                          hr_error *err) {
    size_t own_count = plan->inputs[0]->column_count;
    hr_graph *graph = &query->graph;
    window_source *self = hr_query_own(query, sizeof *self, close_state);
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    const hr_window_column **wanted = self && columns ? plan_passes(self, graph, plan, demand) : NULL;
    if (!wanted) return hr_no_memory(err);
    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_values values = hr_pipeline_pick(input, demand->needed, own_count);
    HR_CHECK(hr_query_status(query, err));
    hr_value *const *given = values.items;
    *out = input;
    if (self->pass_count) {
        self->run = query->run;
        self->watch = &query->control->watch;
        self->kept_count = values.count;
        add_operands(self, input, &values);
        describe(self, input, plan, wanted);
        HR_CHECK(hr_materialize(input, values, HR_AS_STORED, &self->input, err));
        HR_CHECK(open_output(self, query, &values, out, err));
        hr_pipeline_follow(*out, input, "the rows");
        given = (*out)->columns;
    }
    for (size_t i = 0; i < own_count; i++)
        if (hr_is_needed(demand, i)) columns[i] = *given++;
    for (size_t i = 0; i < self->result_count; i++)
        columns[own_count + (size_t)(wanted[i] - plan->windows.columns)] = *given++;
    (*out)->columns = columns;
    return HR_OK;
}
