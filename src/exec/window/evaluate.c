/* Only the operands move, and only as far as they must. Rows that are in partition order already stay where they are.
 * Others are sorted, by the partition's keys alone if they came in the order that the window asks for, and their
 * results are put back: by the inverse permutation if they fit the budget, and otherwise by a second sort. */
#include "exec/window/evaluate.h"

#include "base/numbers.h"
#include "exec/sort/pile.h"
#include "exec/window/steps.h"
#include "primitives/primitives.h"

#include <string.h>

/* The rest is for the input's other columns, and for the pipelines before and after. */
static const double BUDGET_SHARE = 0.45;

/* A result with its validity; and what a fold pins for a row: its frame, its summary, and its share of a tree. */
enum { RESULT_ROW_BYTES = 9, PAGE_ROW_BYTES = 192 };

/* Gives up a list's chunks, and may append the rows' numbers to each. */
typedef struct {
    hr_source source;
    const hr_run *run;
    hr_chunk_list *list;
    size_t next;
    bool numbers;
    int64_t rows_given;
} list_taker;

static hr_status take_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    list_taker *taker = (list_taker *)source;
    *out = NULL;
    if (taker->next == taker->list->count) return HR_OK;
    hr_chunk **slot = &taker->list->chunks[taker->next], *chunk = *slot;
    hr_chunk *wider = hr_chunk_new(chunk->column_count + taker->numbers, chunk->rows);
    if (!wider) return hr_no_memory(err);
    memcpy(wider->columns, chunk->columns, chunk->column_count * sizeof *chunk->columns);
    hr_scope scope = hr_scope_open(taker->run, err);
    if (taker->numbers) {
        hr_numbering_args args = {.first = taker->rows_given, .count = chunk->rows};
        hr_column *column = &wider->columns[chunk->column_count];
        args.numbers = hr_scope_new_column(&scope, HR_TYPE(HR_INT64), chunk->rows, false, column).values;
        HR_LAUNCH(&scope, hr_window_number_rows, chunk->rows, args);
    }
    taker->rows_given += chunk->rows;
    taker->next++;
    chunk->column_count = 0;
    hr_chunk_free(chunk);
    *slot = NULL;
    if (hr_scope_close(&scope) == HR_OK)
        *out = wider;
    else
        hr_chunk_free(wider);
    return scope.status;
}

static void close_taker(hr_source *source) {
    hr_chunk_list_free(((list_taker *)source)->list);
}

/* The list's rows, sorted if the request has keys. NULL on failure. */
static hr_source *read_list(hr_scope *scope, hr_evaluation *self, hr_chunk_list *list, bool numbers,
                            hr_sort_request request) {
    list_taker *taker = HR_NEW(&self->arena, list_taker, 1);
    if (!taker) hr_scope_note(scope, hr_no_memory(scope->err));
    if (!taker || scope->status != HR_OK) return NULL;
    *taker = (list_taker){{.next = take_chunk, .close = close_taker, .rows = list->rows}, scope->run, list};
    taker->numbers = numbers;
    hr_source *source = &taker->source;
    request.watch = scope->watch;
    if (request.key_count) hr_scope_note(scope, hr_sort_open(scope->run, source, &request, &source, scope->err));
    return source;
}

static void refuse_disorder(hr_scope *scope) {
    if (scope->status == HR_OK)
        scope->status =
            hr_fail(scope->err, HR_UNSUPPORTED, "input that is not sorted by its time column is not supported");
}

static void compute(hr_scope *scope, hr_pages *pages) {
    if (pages->survey.breaks[HR_LAYOUT_BREAKS]) refuse_disorder(scope);
    hr_pages_link(pages);
    hr_run_steps(scope, pages);
}

/* Moves what the steps show, and then the operand `numbers` if there is one, to the list of results. */
static void keep_results(hr_scope *scope, hr_evaluation *self, hr_page *page, size_t numbers) {
    if (scope->status != HR_OK) return;
    hr_chunk *kept = hr_chunk_new(self->pass->steps.count + 1, page->rows);
    if (!kept) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    kept->column_count = 0;
    for (size_t i = 0; i < self->pass->steps.count; i++)
        if (!self->pass->steps.items[i].is_hidden)
            kept->columns[kept->column_count++] = hr_column_share(&page->results->columns[i]);
    if (numbers != HR_NO_OPERAND)
        kept->columns[kept->column_count++] = hr_column_share(&page->operands->columns[numbers]);
    hr_scope_note(scope, hr_chunk_list_add(&self->results, kept, scope->err));
}

static void run_as_one_page(hr_scope *scope, hr_evaluation *self, hr_pages *pages, size_t sorted_columns) {
    hr_chunk *whole = hr_chunk_concat(scope, self->operands.chunks, self->operands.count);
    self->operands.count = 0;
    if (!whole) return;
    hr_scope work = hr_inner_scope_open(scope);
    hr_row_order order = hr_order_rows(&work, whole, self->pass->layout.columns, sorted_columns);
    hr_pages_add(&work, pages, whole, order);
    if (work.status == HR_OK && order.rows && self->pass->steps.count)
        hr_arrange_rows(&work, whole, order, hr_scope_alloc(&work, whole->rows * (int64_t)sizeof(u32), &self->inverse));
    if (!hr_inner_scope_close(scope, &work)) return;
    compute(scope, pages);
    keep_results(scope, self, &pages->list.items[0], HR_NO_OPERAND);
    self->restored = read_list(scope, self, &self->results, false, (hr_sort_request){0});
}

static void cut_into_pages(hr_scope *scope, hr_pages *pages, hr_source *source, int64_t page_rows) {
    hr_chunk *chunk = NULL;
    while (source && hr_scope_note(scope, source->next(source, &chunk, scope->err)) && chunk) {
        int64_t step = hr_divide_up(chunk->rows, hr_divide_up(chunk->rows, page_rows));
        for (int64_t first = 0; first < chunk->rows && scope->status == HR_OK; first += step) {
            hr_chunk *part = hr_chunk_slice(chunk, first, hr_min(step, chunk->rows - first));
            if (part)
                hr_pages_add(scope, pages, part, (hr_row_order){0});
            else
                hr_scope_note(scope, hr_no_memory(scope->err));
        }
        hr_chunk_free(chunk);
        if (scope->status != HR_OK) break;
    }
    hr_source_close(source);
}

static void run_as_pages(hr_scope *scope, hr_evaluation *self, hr_pages *pages, size_t sorted_columns, int64_t budget) {
    size_t numbers = self->pass->operands.count;
    hr_sort_request request = {self->pass->layout.columns, sorted_columns, numbers + 1, HR_ALL_ROWS};
    cut_into_pages(scope, pages, read_list(scope, self, &self->operands, sorted_columns > 0, request),
                   hr_clamp(budget / PAGE_ROW_BYTES, 1, HR_MAX_CHUNK_ROWS));
    compute(scope, pages);
    for (size_t i = 0; i < pages->list.count; i++)
        keep_results(scope, self, &pages->list.items[i], sorted_columns ? numbers : HR_NO_OPERAND);
    hr_sort_column *key = HR_NEW(&self->arena, hr_sort_column, 1);
    if (!key) hr_scope_note(scope, hr_no_memory(scope->err));
    if (!key || scope->status != HR_OK) return;
    key->column = self->results.chunks[0]->column_count - 1;
    request = (hr_sort_request){key, sorted_columns > 0, key->column, HR_ALL_ROWS};
    self->restored = read_list(scope, self, &self->results, false, request);
}

void hr_evaluation_add(hr_scope *scope, hr_evaluation *self, hr_chunk *operands) {
    const hr_window_pass *pass = self->pass;
    hr_survey_rows(scope, &self->survey, operands, (hr_row_order){0}, (hr_run_flags){0});
    if (pass->order->is_required && !pass->layout.key_count && self->survey.breaks[HR_ORDER_BREAKS])
        refuse_disorder(scope);
    if (scope->status != HR_OK || (!pass->steps.count && !pass->layout.key_count)) {
        hr_chunk_free(operands);
        return;
    }
    self->operand_bytes += hr_chunk_bytes(operands);
    hr_scope_note(scope, hr_chunk_list_add(&self->operands, operands, scope->err));
}

void hr_evaluation_run(hr_scope *scope, hr_evaluation *self) {
    const hr_window_pass *pass = self->pass;
    hr_survey_free(&self->survey);
    size_t sorted_columns = hr_columns_to_sort(&self->survey);
    if (pass->order->is_required) sorted_columns = sorted_columns ? pass->layout.key_count : 0;
    int64_t rows = self->operands.rows;
    bool needs_check = sorted_columns && self->survey.breaks[HR_ORDER_BREAKS];
    if (scope->status == HR_OK && rows && (pass->steps.count || needs_check)) {
        const hr_pool *pool = scope->run->pool;
        int64_t budget = (int64_t)(BUDGET_SHARE * (double)hr_max(hr_pool_room(pool), hr_pool_limit(pool) / 4));
        int64_t bytes = self->operand_bytes + rows * RESULT_ROW_BYTES * (int64_t)pass->steps.count;
        hr_pages pages = {pass, {pass->layout}};
        if (!(pass->order->is_required && needs_check) && !pass->uses_peers)
            pages.survey.layout.count = pass->layout.key_count;
        if (rows <= HR_MAX_CHUNK_ROWS && hr_sort_footprint(rows, bytes) <= budget)
            run_as_one_page(scope, self, &pages, sorted_columns);
        else
            run_as_pages(scope, self, &pages, sorted_columns, budget);
        hr_pages_free(&pages);
    }
    hr_chunk_list_free(&self->operands);
}

int64_t hr_evaluation_ready(hr_scope *scope, hr_evaluation *self) {
    if (!self->current && scope->status == HR_OK)
        hr_scope_note(scope, self->restored->next(self->restored, &self->current, scope->err));
    return self->current ? self->current->rows - self->rows_taken : 0;
}

hr_chunk *hr_evaluation_take(hr_scope *scope, hr_evaluation *self, int64_t rows) {
    const u32 *inverse = hr_scope_pin(scope, self->inverse);
    if (scope->status != HR_OK) return NULL;
    hr_chunk *taken = inverse ? hr_chunk_gather(scope, self->current, inverse + self->rows_taken, rows)
                              : hr_chunk_slice(self->current, self->rows_taken, rows);
    if (!taken && scope->status == HR_OK) hr_scope_note(scope, hr_no_memory(scope->err));
    self->rows_taken += rows;
    if (self->rows_taken == self->current->rows) {
        hr_chunk_free(self->current);
        self->current = NULL;
        self->rows_taken = 0;
    }
    return taken;
}

void hr_evaluation_free(hr_evaluation *self) {
    hr_source_close(self->restored);
    hr_survey_free(&self->survey);
    hr_chunk_list_free(&self->operands);
    hr_chunk_list_free(&self->results);
    hr_chunk_free(self->current);
    hr_buffer_release(self->inverse);
    hr_arena_free(&self->arena);
    *self = (hr_evaluation){0};
}
