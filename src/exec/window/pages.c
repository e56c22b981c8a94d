#include "exec/window/pages.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

static void list_runs(hr_scope *scope, const hr_page *page, const u8 *flags, hr_page_runs *runs) {
    hr_scope work = hr_inner_scope_open(scope);
    int64_t masks = hr_divide_up(page->rows, 32);
    hr_list_runs_args args = {.flags = flags, .rows = (u32)page->rows};
    args.counts = hr_scope_scratch(&work, masks * (int64_t)sizeof(u32));
    args.runs.masks = hr_scope_alloc(&work, masks * (int64_t)sizeof(u32), &runs->masks);
    args.runs.before = hr_scope_alloc(&work, (masks + 1) * (int64_t)sizeof(u64), &runs->before);
    HR_LAUNCH(&work, hr_window_pack_runs, masks, args);
    hr_prefix_sum(&work, args.counts, masks, args.runs.before);
    if (work.status == HR_OK && hr_scope_download(&work, &runs->count, args.runs.before + masks, sizeof(u64)) &&
        runs->count) {
        u32 first = 0, last = 0;
        args.runs.starts = hr_scope_alloc(&work, runs->count * (int64_t)sizeof(u32), &runs->starts);
        HR_LAUNCH(&work, hr_window_list_runs, page->rows, args);
        if (page->start) hr_scope_download(&work, &first, args.runs.starts, sizeof first);
        if (work.status == HR_OK) hr_scope_download(&work, &last, args.runs.starts + runs->count - 1, sizeof last);
        runs->own_first = page->start + first;
        runs->own_last = page->start + last;
    }
    hr_inner_scope_close(scope, &work);
}

static void find_runs(hr_scope *scope, hr_pages *pages, hr_page *page, hr_row_order order) {
    const hr_window_pass *pass = pages->pass;
    hr_scope work = hr_inner_scope_open(scope);
    hr_run_flags flags = {0};
    if (pass->layout.key_count) flags.partitions = hr_scope_scratch(&work, page->rows);
    if (pass->uses_peers) flags.peers = hr_scope_alloc(&work, page->rows, &page->peer_flags);
    if (flags.partitions || flags.peers) hr_survey_rows(&work, &pages->survey, page->operands, order, flags);
    if (flags.partitions) list_runs(&work, page, flags.partitions, &page->partitions);
    if (flags.peers) list_runs(&work, page, flags.peers, &page->peers);
    hr_inner_scope_close(scope, &work);
}

void hr_pages_add(hr_scope *scope, hr_pages *pages, hr_chunk *operands, hr_row_order order) {
    const hr_window_pass *pass = pages->pass;
    if (scope->status == HR_OK &&
        !HR_PUSH(&pages->arena, pages->list, (hr_page){pages->rows, operands->rows, operands}))
        hr_scope_note(scope, hr_no_memory(scope->err));
    if (scope->status != HR_OK) {
        hr_chunk_free(operands);
        return;
    }
    hr_page *page = &pages->list.items[pages->list.count - 1];
    pages->rows += page->rows;
    page->results = hr_chunk_new(pass->steps.count, page->rows);
    if (!page->results) hr_scope_note(scope, hr_no_memory(scope->err));
    find_runs(scope, pages, page, order);
    for (size_t i = pass->read_count; i < pass->operands.count; i++) hr_column_release(&operands->columns[i]);
    if (order.rows) operands->column_count = pass->read_count;
}

static void link_runs(hr_pages *pages, bool peers) {
    int64_t start = 0, end = pages->rows;
    for (size_t i = 0; i < pages->list.count; i++) {
        hr_page *page = &pages->list.items[i], *mirror = &pages->list.items[pages->list.count - 1 - i];
        hr_page_runs *forward = peers ? &page->peers : &page->partitions;
        hr_page_runs *backward = peers ? &mirror->peers : &mirror->partitions;
        forward->first_start = start;
        backward->last_end = end;
        if (forward->count) start = forward->own_last;
        if (backward->count) end = backward->own_first;
    }
}

void hr_pages_link(hr_pages *pages) {
    hr_survey_free(&pages->survey);
    link_runs(pages, false);
    link_runs(pages, true);
}

void hr_pages_free(hr_pages *pages) {
    for (size_t i = 0; i < pages->list.count; i++) {
        hr_page *page = &pages->list.items[i];
        hr_buffer *buffers[] = {page->partitions.masks, page->partitions.before, page->partitions.starts,
                                page->peers.masks,      page->peers.before,      page->peers.starts,
                                page->peer_flags,       page->searched};
        for (size_t b = 0; b < HR_COUNT_OF(buffers); b++) hr_buffer_release(buffers[b]);
        hr_chunk_free(page->operands);
        hr_chunk_free(page->results);
    }
    hr_survey_free(&pages->survey);
    hr_arena_free(&pages->arena);
    *pages = (hr_pages){0};
}

hr_runs hr_pin_runs(hr_scope *scope, const hr_page_runs *runs) {
    return (hr_runs){.masks = hr_scope_pin(scope, runs->masks),
                     .before = hr_scope_pin(scope, runs->before),
                     .starts = hr_scope_pin(scope, runs->starts),
                     .first_start = runs->first_start,
                     .last_end = runs->last_end,
                     .count = (u32)runs->count};
}

hr_words hr_pin_words(hr_scope *scope, const hr_chunk *chunk, size_t column) {
    if (column == HR_NO_OPERAND) return (hr_words){0};
    hr_device_column pinned = hr_scope_pin_column(scope, &chunk->columns[column]);
    return (hr_words){pinned.values, pinned.valid};
}
