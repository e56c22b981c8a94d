/* A call that runs on a chunk at a time, and appends a nested column to it. An island's node is lowered here too. */
#include "exec/island.h"
#include "exec/lower.h"
#include "exec/sort/pile.h"
#include "interop/arrow/arrow.h"
#include "kernels/tables/children_abi.h"
#include "primitives/children.h"
#include "primitives/primitives.h"

#include <math.h>
#include <string.h>

enum { OWNER, VALUE, CHUNKS_OF_ITEMS = 2, GUESSED_ITEMS = 4 };

typedef struct {
    hr_source source;
    hr_query *query;
    const hr_expr *call;
    hr_source *input; /* the kept columns, and then those that the call reads */
    size_t kept;

    hr_chunk *chunk; /* NULL once all its rows have been given */
    int64_t rows_given;

    /* The call's plan on that chunk. */
    hr_chunk_list arguments;
    hr_column_facts *argument_facts;
    hr_query inner;
    hr_source *items; /* NULL once it has ended */
    hr_pile held;
} applier;

static hr_chunk *arguments_of(const applier *self) {
    size_t count = self->chunk->column_count - self->kept;
    return hr_chunk_part(self->chunk, self->kept, count, count, 0, self->chunk->rows);
}

static void end_items(applier *self) {
    hr_source_close(self->items);
    self->items = NULL;
    if (self->inner.root) hr_query_close(&self->inner);
    self->inner.root = NULL;
    hr_chunk_list_free(&self->arguments);
}

static hr_status start_items(applier *self, hr_error *err) {
    hr_chunk *arguments = arguments_of(self);
    HR_CHECK(arguments ? hr_chunk_list_add(&self->arguments, arguments, err) : hr_no_memory(err));
    self->argument_facts[OWNER].bounded = true;
    self->argument_facts[OWNER].high = self->chunk->rows - 1;
    hr_nesting nesting = {self->query->nesting.depth + 1, .arguments = &self->arguments,
                          .argument_facts = self->argument_facts};
    HR_CHECK(hr_query_open_nested(&self->inner, self->query, self->call->function.items, nesting, err));
    return hr_lower_root(&self->inner, &self->items, err);
}

/* Reads items until they end; or if they come in order, until they are many and belong to more than one row. Gives the
 * first row whose items may not all be there. */
static int64_t read_items(hr_scope *scope, applier *self) {
    bool may_stop = self->call->function.application == HR_COLLECTS_IN_ORDER;
    while (self->items && scope->status == HR_OK) {
        hr_chunk *chunk = NULL;
        if (!hr_scope_note(scope, self->items->next(self->items, &chunk, scope->err))) break;
        u32 last = 0;
        if (chunk && may_stop && self->held.bytes >= CHUNKS_OF_ITEMS * scope->run->chunk_bytes) {
            hr_scope look = hr_inner_scope_open(scope);
            const u32 *owners = hr_scope_pin_column(&look, &chunk->columns[OWNER]).values;
            if (owners) hr_scope_download(&look, &last, owners + chunk->rows - 1, sizeof last);
            hr_inner_scope_close(scope, &look);
        }
        if (chunk)
            hr_pile_add(scope, &self->held, chunk);
        else
            end_items(self);
        if (last > self->rows_given) return last;
    }
    return self->chunk->rows;
}

/* The lists of the rows up to `end`. The items of that row stay held. */
static void collect_lists(hr_scope *scope, applier *self, int64_t end, hr_column *lists) {
    int64_t rows = end - self->rows_given, bytes = (rows + 1) * (int64_t)sizeof(hr_range);
    hr_chunk *items = self->held.list.count ? hr_pile_take(scope, &self->held) : NULL;
    hr_range *ranges = hr_scope_alloc(scope, bytes, &lists->values.buffer);
    hr_scope_fill(scope, ranges, 0, bytes);
    if (items && scope->status == HR_OK) {
        hr_owners_args args = {hr_scope_pin_column(scope, &items->columns[OWNER]).values,
                               ranges,
                               items->rows,
                               (u32)self->rows_given,
                               (u32)rows + 1,
                               self->call->function.application == HR_COLLECTS_IN_ORDER};
        HR_LAUNCH(scope, hr_find_owned_rows, items->rows, args);
        u32 taken = (u32)items->rows;
        if (self->items && hr_scope_download(scope, &taken, ranges + rows, sizeof taken))
            hr_pile_add(scope, &self->held, hr_chunk_slice(items, taken, items->rows - taken));
        if (taken) lists->children = hr_chunk_part(items, VALUE, 1, 1, 0, taken);
        if ((taken && !lists->children) || (self->items && !self->held.list.count))
            hr_scope_note(scope, hr_no_memory(scope->err));
    }
    hr_chunk_free(items);
}

static hr_chunk *apply_to_next_rows(hr_scope *scope, applier *self) {
    int64_t end = self->items ? read_items(scope, self) : self->chunk->rows;
    hr_chunk *result =
        hr_chunk_part(self->chunk, 0, self->kept, self->kept + 1, self->rows_given, end - self->rows_given);
    if (!hr_scope_note(scope, result ? HR_OK : hr_no_memory(scope->err)) || !result) return result;
    hr_column *made = &result->columns[self->kept];
    made->type = self->call->type;
    if (self->call->function.items) {
        collect_lists(scope, self, end, made);
    } else {
        hr_number_structs(scope, result->rows, &made->values);
        if (!(made->children = arguments_of(self))) hr_scope_note(scope, hr_no_memory(scope->err));
    }
    self->rows_given = end;
    return result;
}

static void drop_chunk(applier *self) {
    end_items(self);
    hr_pile_free(&self->held);
    hr_chunk_free(self->chunk);
    self->chunk = NULL;
    self->rows_given = 0;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    applier *self = (applier *)source;
    *out = NULL;
    if (!self->chunk) {
        HR_CHECK(self->input->next(self->input, &self->chunk, err));
        if (!self->chunk) return HR_OK;
        if (self->call->function.items) HR_CHECK(start_items(self, err));
    }
    hr_scope scope = hr_scope_open(self->query->run, err);
    hr_chunk *result = apply_to_next_rows(&scope, self);
    if (self->rows_given == self->chunk->rows) drop_chunk(self);
    if (scope.status == HR_OK)
        *out = result;
    else
        hr_chunk_free(result);
    return hr_scope_close(&scope);
}

static void close_source(hr_source *source) {
    applier *self = (applier *)source;
    drop_chunk(self);
    hr_source_close(self->input);
}

static void add_arguments(hr_pipeline *input, const hr_expr *call, hr_values *values) {
    hr_graph *graph = &input->query->graph;
    hr_binder binder = hr_pipeline_binder(input);
    if (call->function.items) HR_GRAPH_PUSH(graph, *values, HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("item")}));
    for (size_t i = 0; i < call->arg_count; i++) {
        hr_value *value = hr_bind(&binder, call->args[i], NULL);
        bool must_decode = !call->function.items && value->facts.encoded; /* children are plain */
        HR_GRAPH_PUSH(graph, *values, must_decode ? hr_value_map(graph, value->type, "same", value) : value);
    }
}

static hr_column_facts facts_of_result(const applier *self) {
    double bytes = 0;
    for (size_t i = 0; i < self->call->arg_count; i++)
        bytes += self->argument_facts[i + !!self->call->function.items].row_bytes;
    int width = hr_type_width(hr_type_child(self->call->type, 0));
    if (self->call->function.application == HR_COLLECTS_IN_ANY_ORDER) bytes = width;
    if (self->call->function.application == HR_COLLECTS_IN_ORDER) bytes = fmax(bytes, GUESSED_ITEMS * width);
    return (hr_column_facts){.row_bytes = sizeof(hr_range) + bytes};
}

hr_status hr_lower_apply(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                         hr_error *err) {
    hr_graph *graph = &query->graph;
    size_t own = plan->column_count - 1;
    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    if (!hr_is_needed(demand, own)) {
        hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
        if (columns) input->columns = memcpy((void *)columns, (void *)input->columns, own * sizeof(hr_value *));
        *out = input;
        return hr_query_status(query, err);
    }
    HR_CHECK(hr_cut_if_it_pays(&input, own, plan->applied->arg_count, err));
    hr_values values = hr_pipeline_pick(input, demand->needed, own);
    size_t kept = values.count;
    add_arguments(input, plan->applied, &values);
    applier *self = HR_GRAPH_NEW(graph, applier, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(graph, hr_column_facts, values.count + 1);
    if (!self || !facts) return hr_no_memory(err);
    *self = (applier){.query = query, .call = plan->applied, .kept = kept, .argument_facts = facts + kept + 1};
    const hr_function *function = &plan->applied->function;
    HR_DESCRIBE(input, function->island ? "send the host the arguments of %s: %s" : "apply %s to %s", function->name,
                HR_INPUT_NAMES(plan->inputs[0], &plan->applied, 1));
    HR_CHECK(hr_materialize(input, values, HR_AS_STORED, &self->input, err));
    for (size_t i = 0; i < values.count; i++) facts[i + (i >= kept)] = self->input->facts[i];
    facts[kept] = function->island ? hr_guessed_facts(plan->applied->type) : facts_of_result(self);
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    hr_source *source =
        function->island ? hr_island_open(query, plan->applied, self->input, kept, facts) : &self->source;
    if (!source) return hr_no_memory(err);
    HR_CHECK(hr_pipeline_open(query, source, plan->types, demand->needed, plan->column_count, out, err));
    hr_pipeline_follow(*out, input, "the rows");
    return HR_OK;
}
