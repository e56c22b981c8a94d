/* A column that the caller computes on the host. Its arguments go there, and the other columns wait for the result. */
#include "exec/island.h"

#include "base/numbers.h"
#include "exec/chunk_list.h"
#include "exec/lower.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/columns.h"

/* Each call costs the caller something, and few rows would not fill its cores. */
enum { LEAST_ROWS = 1 << 17 };

typedef struct {
    hr_source source;
    hr_query *query;
    const hr_expr *call;
    const hr_type *argument_types;
    hr_source *input; /* the kept columns, and then the arguments */
    size_t kept;
    bool has_ended;

    hr_chunk_list waiting; /* the kept columns of the latest call's rows */
    size_t next;           /* the first of those chunks that has rows left */
    hr_builder *owner;     /* of that call's result */
    hr_source *uploads;
    hr_chunk *uploaded;
    hr_account of_calls;
} island_source;

static hr_status add_columns(hr_chunk_list *list, const hr_chunk *chunk, size_t first, size_t count, hr_error *err) {
    hr_chunk *part = hr_chunk_part(chunk, first, count, count, 0, chunk->rows);
    return part ? hr_chunk_list_add(list, part, err) : hr_no_memory(err);
}

static hr_status gather(island_source *self, hr_chunk_list *arguments, hr_error *err) {
    while (!self->has_ended && (!self->call->function.island->is_row_wise || arguments->rows < LEAST_ROWS)) {
        hr_chunk *chunk;
        HR_CHECK(self->input->next(self->input, &chunk, err));
        if ((self->has_ended = !chunk)) break;
        hr_status status = add_columns(&self->waiting, chunk, 0, self->kept, err);
        if (status == HR_OK) status = add_columns(arguments, chunk, self->kept, self->call->arg_count, err);
        hr_chunk_free(chunk);
        HR_CHECK(status);
    }
    return HR_OK;
}

static hr_status take_result(island_source *self, struct ArrowArrayStream *stream, hr_error *err) {
    if (!(self->owner = hr_builder_new())) return hr_no_memory(err);
    const struct hr_arrow_columns *result = hr_arrow_read_all(self->owner, &stream, 1, self->waiting.rows);
    HR_CHECK(hr_builder_status(self->owner, err));
    if (!hr_arrow_has_types(result, &self->call->type, 1))
        return hr_fail(err, HR_INVALID, "the result of %s is not of the type in the plan", self->call->function.name);
    return hr_arrow_open(self->query->run, result, &self->uploads, err);
}

static bool call_host(island_source *self, struct ArrowArrayStream *stream) {
    const hr_island *island = self->call->function.island;
    hr_account *of_transfers = hr_query_charge(self->query, &self->of_calls);
    bool succeeded = island->compute(&(hr_island_call){island->data, stream});
    hr_query_charge(self->query, of_transfers);
    self->of_calls.rows += self->waiting.rows;
    return succeeded;
}

static hr_status call_on_next_rows(island_source *self, hr_error *err) {
    const hr_island *island = self->call->function.island;
    hr_chunk_list arguments = {0};
    struct ArrowArrayStream stream = {0};
    hr_status status = gather(self, &arguments, err);
    if (status == HR_OK && arguments.rows)
        status = hr_arrow_export(self->query->run, &self->query->control->watch, arguments.chunks, arguments.count,
                                 self->argument_types, island->names, self->call->arg_count, true, &stream, err);
    hr_chunk_list_free(&arguments);
    if (status == HR_OK && stream.release)
        status = call_host(self, &stream) ? take_result(self, &stream, err)
                                          : hr_fail(err, HR_IO, "%s failed", self->call->function.name);
    if (stream.release) stream.release(&stream);
    return status;
}

static void end_call(island_source *self) {
    hr_chunk_free(self->uploaded);
    hr_source_close(self->uploads);
    hr_builder_free(self->owner);
    hr_chunk_list_free(&self->waiting);
    self->uploaded = NULL;
    self->uploads = NULL;
    self->owner = NULL;
    self->next = 0;
}

/* Frees a chunk that has no other rows. */
static bool drop_rows(hr_chunk **chunk, int64_t rows) {
    for (size_t i = 0; i < (*chunk)->column_count; i++) hr_column_skip(&(*chunk)->columns[i], rows);
    if (((*chunk)->rows -= rows) > 0) return false;
    hr_chunk_free(*chunk);
    *chunk = NULL;
    return true;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    island_source *self = (island_source *)source;
    *out = NULL;
    if (self->next == self->waiting.count) {
        end_call(self);
        HR_CHECK(call_on_next_rows(self, err));
        if (!self->uploads) return HR_OK;
    }
    if (!self->uploaded) HR_CHECK(self->uploads->next(self->uploads, &self->uploaded, err));
    hr_chunk **kept = &self->waiting.chunks[self->next];
    int64_t rows = hr_min((*kept)->rows, self->uploaded->rows);
    if (!(*out = hr_chunk_part(*kept, 0, self->kept, self->kept + 1, 0, rows))) return hr_no_memory(err);
    (*out)->columns[self->kept] = hr_column_share(&self->uploaded->columns[0]);
    self->next += drop_rows(kept, rows);
    drop_rows(&self->uploaded, rows);
    return HR_OK;
}

static void close_source(hr_source *source) {
    island_source *self = (island_source *)source;
    end_call(self);
    hr_source_close(self->input);
}

hr_source *hr_island_open(hr_query *query, const hr_expr *call, hr_source *input, size_t kept,
                          const hr_column_facts *facts) {
    island_source *self = HR_GRAPH_NEW(&query->graph, island_source, 1);
    hr_type *types = HR_GRAPH_NEW(&query->graph, hr_type, call->arg_count);
    if (!self || !types) return NULL;
    for (size_t i = 0; i < call->arg_count; i++) types[i] = call->args[i]->type;
    *self = (island_source){{NULL, next_chunk, close_source, input->rows, facts}, query, call, types, input, kept};
    self->of_calls.is_on_host = true;
    if (hr_query_is_described(query)) hr_accounts_add(&query->control->accounts, &self->of_calls, call->function.name);
    return &self->source;
}
