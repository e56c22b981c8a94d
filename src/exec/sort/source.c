#include "base/arena.h"
#include "base/numbers.h"
#include "exec/primitives/primitives.h"
#include "exec/sort/rounds.h"
#include "exec/sort/top_k.h"

#include <stdlib.h>

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_source *input;
    hr_sort_request request;
    hr_arena arena;

    /* The rows that may be wanted, with ties in input order. After a cut the first part is the best so far, sorted. */
    HR_LIST(hr_chunk *) parts;
    int64_t rows_since_cut;
    bool has_cut, drained;

    hr_chunk *whole;
    hr_buffer *order; /* of `whole` */
    int64_t rows_given, rows_wanted;
    double row_bytes;
} sort_source;

static hr_chunk *take_parts(hr_scope *scope, sort_source *self) {
    hr_chunk *whole = hr_chunk_concat(scope, self->parts.items, self->parts.count);
    self->parts.count = 0;
    return whole;
}

static hr_status cut_to_limit(sort_source *self, hr_error *err) {
    hr_scope scope = hr_scope_open(self->run, err);
    hr_chunk *whole = take_parts(&scope, self);
    if (whole) {
        const u32 *order = hr_sort_rows(&scope, whole, self->request.keys, self->request.key_count);
        self->parts.items[self->parts.count++] = hr_chunk_gather(&scope, whole, order, self->request.limit);
    }
    hr_chunk_free(whole);
    self->has_cut = true;
    self->rows_since_cut = 0;
    return hr_scope_close(&scope);
}

/* Takes the chunk. Cutting only once `limit` more rows have come keeps both the memory and the sorting in proportion.
 */
static hr_status add_chunk(sort_source *self, hr_chunk *chunk, hr_error *err) {
    hr_scope scope = hr_scope_open(self->run, err);
    if (self->rows_since_cut < self->request.limit || hr_scope_note(&scope, cut_to_limit(self, err)))
        chunk = hr_keep_contenders(&scope, chunk, self->has_cut ? self->parts.items[0] : NULL, &self->request);
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK && chunk) {
        self->rows_since_cut += chunk->rows;
        if (HR_PUSH(&self->arena, self->parts, chunk)) return HR_OK;
        status = hr_no_memory(err);
    }
    hr_chunk_free(chunk);
    return status;
}

static hr_status sort_parts(sort_source *self, hr_error *err) {
    hr_scope scope = hr_scope_open(self->run, err);
    hr_chunk *whole = self->whole = take_parts(&scope, self);
    if (whole) {
        u32 *order = hr_scope_alloc(&scope, whole->rows * (int64_t)sizeof(u32), &self->order);
        hr_sort_rows_into(&scope, whole, self->request.keys, self->request.key_count, order);
        while (whole->column_count > self->request.output_count)
            hr_column_release(&whole->columns[--whole->column_count]);
        self->row_bytes = (double)hr_chunk_bytes(whole) / (double)whole->rows;
        if (scope.status == HR_OK) self->rows_wanted = hr_min(whole->rows, self->request.limit);
    }
    return hr_scope_close(&scope);
}

static hr_status drain_input(sort_source *self, hr_error *err) {
    self->drained = true;
    while (self->request.limit > 0) {
        hr_chunk *chunk = NULL;
        HR_CHECK(self->input->next(self->input, &chunk, err));
        if (!chunk) break;
        HR_CHECK(add_chunk(self, chunk, err));
    }
    return self->parts.count ? sort_parts(self, err) : HR_OK;
}

static void drop_sorted_rows(sort_source *self) {
    hr_chunk_free(self->whole);
    hr_buffer_release(self->order);
    self->whole = NULL;
    self->order = NULL;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    sort_source *self = (sort_source *)source;
    *out = NULL;
    if (!self->drained) HR_CHECK(drain_input(self, err));
    if (self->rows_given == self->rows_wanted) return HR_OK;

    /* Sorting can bring all the long texts together, so the size of the last chunk's rows is only a first guess. */
    int64_t target = self->run->chunk_bytes;
    int64_t rows = (int64_t)((double)target / (self->row_bytes > 1 ? self->row_bytes : 1));
    rows = hr_clamp(rows, 1, self->rows_wanted - self->rows_given);
    hr_scope scope = hr_scope_open(self->run, err);
    const u32 *order = hr_scope_pin(&scope, self->order);
    if (order) *out = hr_chunk_gather_within(&scope, self->whole, order + self->rows_given, rows, target + target / 2);
    if (*out) {
        self->rows_given += (*out)->rows;
        self->row_bytes = (double)hr_chunk_bytes(*out) / (double)(*out)->rows;
    }
    if (self->rows_given == self->rows_wanted) drop_sorted_rows(self);
    return hr_scope_close(&scope);
}

static void start_input(hr_source *source) {
    sort_source *self = (sort_source *)source;
    if (self->input->start && !self->drained && self->request.limit > 0) self->input->start(self->input);
}

static void close_source(hr_source *source) {
    sort_source *self = (sort_source *)source;
    hr_source_close(self->input);
    for (size_t i = 0; i < self->parts.count; i++) hr_chunk_free(self->parts.items[i]);
    drop_sorted_rows(self);
    hr_arena_free(&self->arena);
    free(self);
}

hr_status hr_sort_open(const hr_run *run, hr_source *input, const hr_sort_request *request, hr_source **out,
                       hr_error *err) {
    sort_source *self = calloc(1, sizeof *self);
    *out = (hr_source *)self;
    if (!self) {
        hr_source_close(input);
        return hr_no_memory(err);
    }
    self->source =
        (hr_source){start_input, next_chunk, close_source, hr_min(input->rows, request->limit), input->facts};
    self->run = run;
    self->input = input;
    self->request = *request;
    return HR_OK;
}
