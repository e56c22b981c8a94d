/* Rows are held until they pass the budget. From then on they are dealt into ranges as they come, with bounds drawn
 * from the rows held so far, so that most cross the link only once each way. Those rows may be unlike the rest, as in
 * sorted input; a range that ends up too large is dealt again, with bounds drawn from all of it. */
#include "base/arena.h"
#include "base/numbers.h"
#include "exec/sort/ranges.h"
#include "exec/sort/rounds.h"
#include "exec/sort/top_k.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* The rest is for the pipelines before and after the sort. */
static const double BUDGET_SHARE = 0.4;

/* How many times the rows held so far may yet come, whatever the input's estimate says. */
enum { LEAST_GROWTH = 4 };

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_source *input;
    hr_sort_request request;
    hr_arena arena;
    int64_t budget;

    hr_pile held; /* the rows that may be wanted; after a cut, the first chunk is the best so far, sorted */
    int64_t rows_since_cut;
    bool has_cut, drained;
    hr_ranges *ranges;
    HR_LIST(hr_pile) waiting; /* the last is sorted next */

    hr_chunk *current;
    hr_buffer *order; /* of `current` */
    int64_t next_row, rows_given;
    double row_bytes;
} sort_source;

static void cut_to_limit(hr_scope *scope, sort_source *self) {
    hr_scope work = hr_inner_scope_open(scope);
    hr_chunk *whole = hr_pile_take(&work, &self->held);
    if (whole) {
        const u32 *order = hr_sort_rows(&work, whole, self->request.keys, self->request.key_count);
        hr_pile_add(&work, &self->held, hr_chunk_gather(&work, whole, order, self->request.limit));
    }
    hr_chunk_free(whole);
    self->has_cut = true;
    self->rows_since_cut = 0;
    hr_inner_scope_close(scope, &work);
}

/* Takes the chunk. Cutting only once `limit` more rows have come keeps the memory and the sorting in proportion. */
static void hold_chunk(hr_scope *scope, sort_source *self, hr_chunk *chunk) {
    if (self->rows_since_cut >= self->request.limit) cut_to_limit(scope, self);
    hr_scope work = hr_inner_scope_open(scope);
    if (work.status == HR_OK)
        chunk = hr_keep_contenders(&work, chunk, self->has_cut ? self->held.list.chunks[0] : NULL, &self->request);
    if (chunk) self->rows_since_cut += chunk->rows;
    hr_pile_add(&work, &self->held, chunk);
    if (!hr_inner_scope_close(scope, &work) || hr_pile_fits(&self->held, self->budget)) return;
    int64_t expected_rows = hr_max(self->input->rows, LEAST_GROWTH * self->held.list.rows);
    self->ranges = hr_ranges_open(scope, &self->request, self->budget, &self->held, expected_rows);
}

/* Takes the pile's rows, unless it fails. */
static void queue_pile(hr_scope *scope, sort_source *self, hr_pile *pile) {
    if (pile->list.count == 0 || scope->status != HR_OK) return;
    if (HR_PUSH(&self->arena, self->waiting, *pile))
        *pile = (hr_pile){0};
    else
        hr_scope_note(scope, hr_no_memory(scope->err));
}

static void queue_ranges(hr_scope *scope, sort_source *self) {
    if (!self->ranges) return;
    hr_ranges_flush(scope, self->ranges);
    for (size_t i = self->ranges->count; i-- > 0;) queue_pile(scope, self, &self->ranges->piles[i]);
    hr_ranges_free(self->ranges);
    self->ranges = NULL;
}

int64_t hr_sort_budget(int64_t room) {
    return 1 + (int64_t)(BUDGET_SHARE * (double)room);
}

static void drain_input(hr_scope *scope, sort_source *self) {
    const hr_pool *pool = self->run->pool;
    self->budget = hr_sort_budget(hr_max(hr_pool_room(pool), hr_pool_limit(pool) / 4));
    self->drained = true;
    while (self->request.limit > 0 && scope->status == HR_OK) {
        hr_chunk *chunk = NULL;
        if (!hr_scope_note(scope, self->input->next(self->input, &chunk, scope->err)) || !chunk) break;
        if (self->ranges)
            hr_ranges_add(scope, self->ranges, chunk);
        else
            hold_chunk(scope, self, chunk);
    }
    queue_pile(scope, self, &self->held);
    queue_ranges(scope, self);
}

static void sort_pile(hr_scope *scope, sort_source *self, hr_pile *pile) {
    hr_chunk *whole = self->current = hr_pile_take(scope, pile);
    if (!whole) return;
    u32 *order = hr_scope_alloc(scope, whole->rows * (int64_t)sizeof(u32), &self->order);
    hr_sort_rows_into(scope, whole, self->request.keys, self->request.key_count, order);
    while (whole->column_count > self->request.output_count) hr_column_release(&whole->columns[--whole->column_count]);
    self->row_bytes = (double)hr_chunk_bytes(whole) / (double)whole->rows;
    self->next_row = 0;
}

static void sort_next_range(hr_scope *scope, sort_source *self) {
    while (!self->current && self->waiting.count && scope->status == HR_OK) {
        hr_pile pile = self->waiting.items[--self->waiting.count];
        if (hr_pile_fits(&pile, self->budget)) {
            sort_pile(scope, self, &pile);
        } else {
            self->ranges = hr_ranges_open(scope, &self->request, self->budget, &pile, pile.list.rows);
            queue_ranges(scope, self);
        }
    }
}

static void drop_current(sort_source *self) {
    hr_chunk_free(self->current);
    hr_buffer_release(self->order);
    self->current = NULL;
    self->order = NULL;
}

static void drop_all_rows(sort_source *self) {
    drop_current(self);
    hr_pile_free(&self->held);
    while (self->waiting.count) hr_pile_free(&self->waiting.items[--self->waiting.count]);
}

/* Sorting can bring all the long texts together, so the size of the last chunk's rows is only a first guess. */
static hr_chunk *give_rows(hr_scope *scope, sort_source *self) {
    const u32 *order = hr_scope_pin(scope, self->order);
    if (!order) return NULL;
    int64_t target = self->run->chunk_bytes;
    int64_t left = hr_min(self->current->rows - self->next_row, self->request.limit - self->rows_given);
    int64_t rows = hr_clamp((int64_t)((double)target / (self->row_bytes > 1 ? self->row_bytes : 1)), 1, left);
    hr_chunk *chunk = hr_chunk_gather_within(scope, self->current, order + self->next_row, rows, target + target / 2);
    if (!chunk) return NULL;
    self->next_row += chunk->rows;
    self->rows_given += chunk->rows;
    self->row_bytes = (double)hr_chunk_bytes(chunk) / (double)chunk->rows;
    if (self->next_row == self->current->rows) drop_current(self);
    if (self->rows_given == self->request.limit) drop_all_rows(self);
    return chunk;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    sort_source *self = (sort_source *)source;
    hr_scope scope = hr_scope_open_watched(self->run, self->request.watch, err);
    if (!self->drained) drain_input(&scope, self);
    sort_next_range(&scope, self);
    *out = self->current ? give_rows(&scope, self) : NULL;
    return hr_scope_close(&scope);
}

static void start_input(hr_source *source) {
    sort_source *self = (sort_source *)source;
    if (self->input->start && !self->drained && self->request.limit > 0) self->input->start(self->input);
}

static void close_source(hr_source *source) {
    sort_source *self = (sort_source *)source;
    hr_source_close(self->input);
    drop_all_rows(self);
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
