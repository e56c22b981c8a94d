/* A source that pulls a caller's stream. A job gathers batches into a window of about a chunk, while the window before
 * it is uploaded as any Arrow arrays are. */
#include "base/numbers.h"
#include "exec/lower.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/columns.h"

#include <string.h>

enum { MAX_WINDOW_BYTES = 64 << 20, GUESSED_TEXT_BYTES = 8 };

typedef struct {
    hr_builder *owner; /* holds the batches, and any failure */
    const struct hr_arrow_columns *table;
} window;

typedef struct {
    hr_source source;
    hr_query *query;
    const hr_arrow_reader *reader;
    window current;
    hr_source *uploads; /* of the current window */

    hr_job *job; /* while there is one, the rest is its alone */
    struct ArrowArrayStream stream;
    window ahead;
    bool ended;
} reader_source;

static void gather_window(void *data) {
    reader_source *self = data;
    hr_builder *owner = self->ahead.owner = hr_builder_new();
    if (!owner) return;
    const char *name = self->reader->description;
    if (!self->stream.release &&
        (self->reader->open(self->reader->data, &self->stream) != 0 || !self->stream.release)) {
        self->stream.release = NULL;
        hr_builder_fail(owner, HR_IO, "cannot start reading %s", name);
        return;
    }
    int64_t bytes = hr_min(self->query->run->chunk_bytes, MAX_WINDOW_BYTES);
    self->ahead.table = hr_arrow_read_window(owner, &self->stream, bytes, &self->ended);
    if (self->ahead.table && !hr_arrow_has_types(self->ahead.table, self->reader->types, self->reader->column_count))
        hr_builder_fail(owner, HR_INVALID, "the columns of %s are not of the types in the plan", name);
}

static hr_status gather_ahead(reader_source *self, hr_error *err) {
    if (self->job || self->ended) return HR_OK;
    hr_job *job;
    HR_CHECK(hr_job_start(self->query->run->workers, gather_window, self, &job, err));
    self->job = job;
    return HR_OK;
}

/* A failure is left for `next`, which tries again. */
static void start_reading(hr_source *source) {
    hr_error ignored;
    gather_ahead((reader_source *)source, &ignored);
}

/* Frees the current window, and makes the one that is being gathered current. */
static void shift_windows(reader_source *self) {
    hr_source_close(self->uploads);
    self->uploads = NULL;
    hr_builder_free(self->current.owner);
    if (self->job) hr_job_join(self->job);
    self->job = NULL;
    self->current = self->ahead;
    self->ahead = (window){0};
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    reader_source *self = (reader_source *)source;
    *out = NULL;
    for (;;) {
        if (self->uploads) HR_CHECK(self->uploads->next(self->uploads, out, err));
        if (*out) return HR_OK;
        HR_CHECK(hr_watch_report(&self->query->control->watch, err));
        HR_CHECK(gather_ahead(self, err));
        if (!self->job) return HR_OK;
        shift_windows(self);
        HR_CHECK(hr_builder_status(self->current.owner, err));
        HR_CHECK(gather_ahead(self, err));
        HR_CHECK(hr_arrow_open(self->query->run, self->current.table, &self->uploads, err));
    }
}

static void close_source(hr_source *source) {
    reader_source *self = (reader_source *)source;
    shift_windows(self);
    shift_windows(self);
    if (self->stream.release) self->stream.release(&self->stream);
    self->stream.release = NULL;
}

hr_column_facts hr_guessed_facts(hr_type type) {
    bool is_boolean = type.id == HR_BOOLEAN;
    int64_t bytes =
        hr_type_width(type) + (hr_type_is_indirect(type) ? GUESSED_TEXT_BYTES * (int64_t)hr_type_parts(type) : 0);
    return (hr_column_facts){.nullable = true, .bounded = is_boolean, .high = is_boolean, .row_bytes = (double)bytes};
}

static hr_source *open_reader(hr_query *query, const void *data) {
    const hr_arrow_reader *reader = data;
    reader_source *self = HR_GRAPH_NEW(&query->graph, reader_source, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, reader->column_count);
    if (!self || !facts) return NULL;
    for (size_t i = 0; i < reader->column_count; i++) facts[i] = hr_guessed_facts(reader->types[i]);
    *self = (reader_source){
        {start_reading, next_chunk, close_source, reader->estimated_rows, facts, {HR_IS_READ_BY_HOST}}, query, reader};
    return &self->source;
}

const struct hr_source_kind hr_reader_source = {open_reader};

const hr_plan *hr_plan_arrow_reader(hr_builder *builder, const hr_arrow_reader *reader) {
    if (!hr_builder_accepts(builder, reader)) return NULL;
    if (!reader->open || reader->estimated_rows < 0)
        return hr_builder_fail(builder, HR_INVALID, "a reader has no open function, or a negative estimate");
    if (reader->column_count && !hr_builder_accepts(builder, reader->types)) return NULL;
    for (size_t i = 0; i < reader->column_count; i++)
        if (!hr_type_is_valid(reader->types[i]))
            return hr_builder_fail(builder, HR_INVALID, "the type of a reader's column %zu is not valid", i);
    hr_arrow_reader *copy = hr_builder_copy(builder, reader, 1, sizeof *reader);
    if (!copy) return NULL;
    copy->types = hr_builder_copy(builder, reader->types, reader->column_count, sizeof *reader->types);
    copy->description = hr_builder_format(builder, "%s", reader->description ? reader->description : "a reader");
    if (!copy->description) return NULL;
    hr_plan_source source = {&hr_reader_source, copy, hr_builder_format(builder, "stream %s", copy->description)};
    return hr_plan_of_source(builder, source, copy->types, copy->column_count);
}
