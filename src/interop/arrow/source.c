#include "base/numbers.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/convert.h"
#include "interop/arrow/upload.h"

#include <stdlib.h>

enum {
    MIN_READ_AHEAD_BYTES = 256 << 10 /* a smaller chunk is uploaded sooner than it is handed between threads */
};

typedef struct {
    hr_source source;
    const hr_run *run;
    const struct hr_arrow_columns *table;
    hr_job *job; /* while there is one, the next two are its alone */
    hr_arrow_cursor cursor;
    hr_chunk *ahead;
    struct hr_arrow_columns narrowed;
    hr_column_facts facts[];
} arrow_source;

/* A failure is left for `next`, which tries again: by then there may be memory, and if not it gets the same error. */
static void upload_ahead(void *data) {
    arrow_source *self = data;
    hr_error ignored;
    hr_scope scope = hr_scope_open(self->run, &ignored);
    hr_arrow_cursor cursor = self->cursor;
    hr_chunk *chunk = hr_arrow_upload(&scope, self->table, &cursor);
    hr_arrow_hand_over(&scope);
    if (hr_scope_close(&scope) == HR_OK) {
        self->cursor = cursor;
        self->ahead = chunk;
    } else {
        hr_chunk_free(chunk);
    }
}

static void read_ahead(hr_source *source) {
    arrow_source *self = (arrow_source *)source;
    if (self->job) return;
    double bytes_left = (double)(self->table->rows - self->cursor.row) * self->cursor.row_bytes;
    if (bytes_left < MIN_READ_AHEAD_BYTES || self->run->chunk_bytes < MIN_READ_AHEAD_BYTES) return;
    hr_error ignored;
    if (hr_job_start(self->run->workers, upload_ahead, self, &self->job, &ignored) != HR_OK) self->job = NULL;
}

static hr_chunk *take_ahead(arrow_source *self) {
    if (self->job) hr_job_join(self->job);
    hr_chunk *chunk = self->ahead;
    self->job = NULL;
    self->ahead = NULL;
    return chunk;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    arrow_source *self = (arrow_source *)source;
    *out = take_ahead(self);
    if (!*out && self->cursor.row < self->table->rows) {
        hr_scope scope = hr_scope_open(self->run, err);
        *out = hr_arrow_upload(&scope, self->table, &self->cursor);
        HR_CHECK(hr_scope_close(&scope));
    }
    read_ahead(source);
    return HR_OK;
}

static void close_source(hr_source *source) {
    arrow_source *self = (arrow_source *)source;
    hr_chunk_free(take_ahead(self));
    free(self->narrowed.columns.items);
    free(self);
}

static bool narrow(hr_source *source, const bool *needed) {
    arrow_source *self = (arrow_source *)source;
    hr_arrow_column *kept = calloc(self->table->columns.count + 1, sizeof *kept);
    if (!kept) return false;
    size_t count = 0;
    self->cursor.row_bytes = 0;
    for (size_t i = 0; i < self->table->columns.count; i++) {
        if (!needed[i]) continue;
        self->cursor.row_bytes += self->facts[i].row_bytes;
        self->facts[count] = self->facts[i];
        kept[count++] = self->table->columns.items[i];
    }
    self->narrowed = (struct hr_arrow_columns){self->table->rows, {.items = kept, .count = count}};
    self->table = &self->narrowed;
    return true;
}

static hr_column_facts facts_of(const hr_arrow_column *column, int64_t rows) {
    if (column->dictionary) {
        hr_column_facts facts = facts_of(column->dictionary->columns.items, column->dictionary->rows);
        facts.nullable = column->nullable;
        facts.encoded = facts.repetitive = true;
        return facts;
    }
    bool is_boolean = column->type.id == HR_BOOLEAN;
    double long_bytes =
        (double)hr_arrow_guess_indirect_bytes((hr_arrow_strip){column, 0, rows}) / (double)hr_max(rows, 1);
    return (hr_column_facts){.nullable = column->nullable,
                             .bounded = is_boolean,
                             .high = is_boolean,
                             .row_bytes = (double)hr_arrow_fixed_bytes(column) + long_bytes};
}

hr_status hr_arrow_open(const hr_run *run, const struct hr_arrow_columns *table, hr_source **out, hr_error *err) {
    arrow_source *self = calloc(1, sizeof *self + table->columns.count * sizeof(hr_column_facts));
    *out = (hr_source *)self;
    if (!self) return hr_no_memory(err);
    self->source = (hr_source){read_ahead,  next_chunk,        close_source,    table->rows,
                               self->facts, {HR_IS_IN_MEMORY}, .narrow = narrow};
    self->run = run;
    self->table = table;
    for (size_t i = 0; i < table->columns.count; i++) {
        self->facts[i] = facts_of(&table->columns.items[i], table->rows);
        self->cursor.row_bytes += self->facts[i].row_bytes;
    }
    return HR_OK;
}

static hr_source *open_frame(hr_query *query, const void *table) {
    hr_source *source;
    return hr_arrow_open(query->run, table, &source, NULL) == HR_OK ? source : NULL;
}

const struct hr_source_kind hr_frame_source = {open_frame, .is_rereadable = true};
