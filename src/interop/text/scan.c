/* The source of a scan of text files. Its parser is a plan that runs on each batch of records. The caller reads a batch
 * on which that fails, so the parser need know only what is usual. */
#include "base/trace.h"
#include "exec/chunk_list.h"
#include "exec/lower.h"
#include "formats/text/batches.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/columns.h"
#include "primitives/primitives.h"

#include <stdlib.h>

enum { RECORD = 1, PARSER_COLUMNS };

typedef struct {
    hr_source source;
    hr_query *query;
    const hr_text_scan *scan;
    hr_text_batcher batcher;
    hr_read_ahead *ahead;
    hr_chunk_list parsed; /* of the latest batch */
    size_t next;
} text_source;

static hr_status parse(text_source *self, const hr_text_batch *batch, hr_error *err) {
    if (!batch->is_utf8) return hr_fail(err, HR_COMPUTE, "it is not UTF-8");
    hr_chunk_list records = {0};
    hr_chunk *chunk = hr_chunk_new(PARSER_COLUMNS, batch->head.rows);
    if (!chunk) return hr_no_memory(err);
    chunk->columns[0].type = HR_TYPE(HR_UINT32);
    chunk->columns[RECORD] = hr_column_share(&batch->records);
    HR_CHECK(hr_chunk_list_add(&records, chunk, err));
    double bytes = (double)batch->size / (double)batch->head.rows;
    hr_column_facts facts[PARSER_COLUMNS] = {[RECORD] = {.row_bytes = sizeof(hr_view) + bytes}};
    hr_nesting nesting = {self->query->nesting.depth + 1, .arguments = &records, .argument_facts = facts};
    hr_query parsing;
    hr_source *rows;
    hr_status status = hr_query_open_nested(&parsing, self->query, self->scan->parser, nesting, err);
    if (status == HR_OK) status = hr_lower_root(&parsing, &rows, err);
    if (status == HR_OK) status = hr_chunk_list_drain(&self->parsed, &parsing, rows, err);
    hr_query_close(&parsing);
    hr_chunk_list_free(&records);
    return status;
}

static hr_status upload(text_source *self, struct ArrowArrayStream *stream, hr_error *err) {
    hr_builder *owner = hr_builder_new();
    if (!owner) return hr_no_memory(err);
    const hr_plan *parser = self->scan->parser;
    bool has_ended;
    const struct hr_arrow_columns *table = hr_arrow_read_window(owner, stream, INT64_MAX, &has_ended);
    if (table && !hr_arrow_has_types(table, parser->types, parser->column_count))
        hr_builder_fail(owner, HR_INVALID, "the columns of %s are not of the parser's types", self->scan->description);
    hr_source *rows;
    hr_status status = hr_builder_status(owner, err);
    if (status == HR_OK) status = hr_arrow_open(self->query->run, table, &rows, err);
    if (status == HR_OK) status = hr_chunk_list_drain(&self->parsed, self->query, rows, err);
    hr_builder_free(owner);
    return status;
}

static hr_status read_on_host(text_source *self, const hr_text_batch *batch, hr_error *err) {
    struct ArrowArrayStream stream = {0};
    uint8_t *bytes = malloc((size_t)batch->size);
    if (!bytes) return hr_no_memory(err);
    hr_scope scope = hr_scope_open(self->query->run, err);
    hr_scope_download(&scope, bytes, hr_scope_pin(&scope, batch->records.heap.buffer), batch->size);
    hr_status status = hr_scope_close(&scope);
    hr_unusual_records records = {self->scan->data, bytes, batch->size, batch->head.path, &stream};
    if (status == HR_OK && !self->scan->read_unusual(&records))
        status = hr_fail(err, HR_IO, "cannot read the records of %s", batch->head.path);
    free(bytes);
    if (status == HR_OK) status = upload(self, &stream, err);
    if (stream.release) stream.release(&stream);
    return status;
}

static bool prepare(text_source *self) {
    if (!self->ahead) self->ahead = hr_read_ahead_new(self->query->run, &hr_text_batches, &self->batcher);
    return self->ahead != NULL;
}

static void start_reading(hr_source *source) {
    text_source *self = (text_source *)source;
    if (prepare(self)) hr_read_ahead_start(self->ahead);
}

static hr_status keep_parsed(text_source *self, const hr_text_batch *batch, hr_error *err) {
    hr_chunk_list *parsed = &self->parsed;
    if (!parsed->count || !hr_batch_cache_wants(&self->batcher.cache, batch->parts.items, batch->parts.count))
        return HR_OK;
    hr_scope scope = hr_scope_open(self->query->run, err);
    hr_chunk *whole = hr_chunk_concat(&scope, parsed->chunks, parsed->count);
    parsed->count = 0;
    parsed->rows = 0;
    if (hr_scope_wait(&scope)) /* other queries have other queues */
        hr_batch_cache_keep(&self->batcher.cache, batch->parts.items, batch->parts.count, whole);
    if (whole) hr_scope_note(&scope, hr_chunk_list_add(parsed, whole, err));
    return hr_scope_close(&scope);
}

static hr_status take_batch(text_source *self, bool *has_ended, hr_error *err) {
    hr_text_batch batch;
    hr_status status = hr_read_ahead_take(self->ahead, &batch.head, err);
    *has_ended = batch.head.rows == 0;
    if (status == HR_OK && batch.cached) {
        status = hr_chunk_list_add(&self->parsed, batch.cached, err);
        batch.cached = NULL;
    } else if (status == HR_OK && !*has_ended) {
        int64_t start = hr_trace_begin();
        status = parse(self, &batch, err);
        HR_TRACE_END(start, "parse %lld records%s%s", (long long)batch.head.rows, status == HR_OK ? "" : ": ",
                     status == HR_OK ? "" : err->message);
        if (status == HR_COMPUTE || status == HR_CONVERSION || status == HR_UNSUPPORTED) {
            hr_chunk_list_free(&self->parsed);
            status = read_on_host(self, &batch, err);
        } else if (status == HR_OK) {
            status = keep_parsed(self, &batch, err);
        }
    }
    hr_text_batches.free(&self->batcher, &batch.head);
    return status;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    text_source *self = (text_source *)source;
    *out = NULL;
    if (!prepare(self)) return hr_no_memory(err);
    for (bool has_ended = false; self->next == self->parsed.count;) {
        hr_chunk_list_free(&self->parsed);
        self->next = 0;
        if (has_ended) return HR_OK;
        HR_CHECK(hr_watch_report(&self->query->control->watch, err));
        HR_CHECK(take_batch(self, &has_ended, err));
    }
    *out = self->parsed.chunks[self->next];
    self->parsed.chunks[self->next++] = NULL;
    return HR_OK;
}

static void close_source(hr_source *source) {
    text_source *self = (text_source *)source;
    hr_read_ahead_free(self->ahead);
    self->ahead = NULL;
    hr_text_batcher_close(&self->batcher);
    hr_chunk_list_free(&self->parsed);
}

static hr_source_origin origin_of(const hr_text_files *files) {
    hr_source_origin origin = {HR_IS_TEXT, .files = files->count};
    for (size_t i = 0; i < files->count; i++) origin.bytes += (double)files->items[i].identity.size;
    return origin;
}

static hr_source *open_scan(hr_query *query, const void *data) {
    const hr_text_scan *scan = data;
    text_source *self = HR_GRAPH_NEW(&query->graph, text_source, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, scan->parser->column_count);
    if (!self || !facts) return NULL;
    for (size_t i = 0; i < scan->parser->column_count; i++) facts[i] = hr_guessed_facts(scan->parser->types[i]);
    *self =
        (text_source){{start_reading, next_chunk, close_source, scan->estimated_rows, facts, origin_of(scan->files)},
                      query,
                      scan,
                      {query->run, scan->files, scan->parser->column_count,
                       hr_batch_cache_open(query->run, scan->cache_keys, scan->parser->column_count)}};
    return &self->source;
}

static const struct hr_source_kind text_kind = {open_scan, .is_rereadable = true};

static bool reads_records(const hr_plan *parser) {
    for (; parser->input_count == 1; parser = parser->inputs[0]) {
    }
    return parser->kind == HR_PLAN_ARGUMENTS && parser->column_count == PARSER_COLUMNS &&
           parser->types[RECORD].id == HR_STRING;
}

const hr_plan *hr_plan_text_scan(hr_builder *builder, const hr_text_scan *scan) {
    if (!hr_builder_accepts(builder, scan)) return NULL;
    if (!scan->files || !scan->parser || !reads_records(scan->parser) || !scan->read_unusual ||
        scan->estimated_rows < 0)
        return hr_builder_fail(builder, HR_INVALID,
                               "a scan of text needs files, a parser of one String argument, and a reader");
    hr_text_scan *own = hr_builder_copy(builder, scan, 1, sizeof *scan);
    if (!own ||
        !(own->description = hr_builder_format(builder, "%s", scan->description ? scan->description : "text files")))
        return NULL;
    hr_plan_source source = {&text_kind, own, hr_builder_format(builder, "parse %s", own->description)};
    return hr_plan_of_source(builder, source, scan->parser->types, scan->parser->column_count);
}
