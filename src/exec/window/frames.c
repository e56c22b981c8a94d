#include "exec/window/frames.h"

#include "primitives/primitives.h"

#include <stdlib.h>
#include <string.h>

hr_frames hr_pin_frames(hr_scope *scope, const hr_page *page, const hr_window_span *span) {
    hr_frames frames = {.partitions = hr_pin_runs(scope, &page->partitions),
                        .first = span->first,
                        .last = span->last,
                        .page_start = page->start,
                        .rows = (u32)page->rows,
                        .kind = (u8)span->kind,
                        .part = (u8)span->part,
                        .ends_at_row = span->ends_at_row};
    if (span->kind == HR_SPAN_SEARCHED)
        frames.searched = hr_scope_pin(scope, page->searched);
    else if (span->kind != HR_SPAN_OF_ROWS)
        frames.peers = hr_pin_runs(scope, &page->peers);
    return frames;
}

/* Gives, as bits by step, the ways in which the search must go on. */
static unsigned search_in(hr_scope *scope, const hr_pages *pages, hr_search_args *args, size_t index, u32 step) {
    const hr_page *page = &pages->list.items[index];
    hr_scope work = hr_inner_scope_open(scope);
    u32 wanted[HR_SEARCH_STEPS] = {0};
    args->times = hr_pin_words(&work, page->operands, pages->pass->time);
    args->times_start = page->start;
    args->time_count = (u32)page->rows;
    args->step = step;
    args->wanted = hr_scope_zeros(&work, sizeof wanted);
    HR_LAUNCH(&work, hr_window_search, args->frames.rows, *args);
    if (pages->list.count > 1) hr_scope_download(&work, wanted, args->wanted, sizeof wanted);
    hr_inner_scope_close(scope, &work);
    return wanted[HR_SEARCH_EARLIER] << HR_SEARCH_EARLIER | wanted[HR_SEARCH_LATER] << HR_SEARCH_LATER;
}

static void search_page(hr_scope *scope, hr_pages *pages, size_t own, const hr_window_span *span) {
    hr_page *page = &pages->list.items[own];
    hr_scope work = hr_inner_scope_open(scope);
    hr_buffer_release(page->searched);
    hr_scope_alloc(&work, page->rows * (int64_t)sizeof(hr_positions), &page->searched);
    hr_search_args args = {hr_pin_frames(&work, page, span), hr_pin_words(&work, page->operands, span->first_base),
                           hr_pin_words(&work, page->operands, span->last_base)};
    unsigned wanted = search_in(&work, pages, &args, own, HR_SEARCH_OWN_PAGE), further = wanted;
    for (size_t i = own; further >> HR_SEARCH_EARLIER & 1;)
        further = search_in(&work, pages, &args, --i, HR_SEARCH_EARLIER);
    for (size_t i = own; wanted >> HR_SEARCH_LATER & 1;) wanted = search_in(&work, pages, &args, ++i, HR_SEARCH_LATER);
    hr_inner_scope_close(scope, &work);
}

static bool same_range(const hr_window_span *a, const hr_window_span *b) {
    return a->first == b->first && a->last == b->last && a->first_base == b->first_base && a->last_base == b->last_base;
}

void hr_search_frames(hr_scope *scope, hr_pages *pages, const hr_window_span *span) {
    if (span->kind != HR_SPAN_SEARCHED || (pages->searched && same_range(span, pages->searched))) return;
    pages->searched = span;
    for (size_t i = 0; i < pages->list.count && scope->status == HR_OK; i++) search_page(scope, pages, i, span);
}

static void find_marks(hr_scope *scope, const hr_pages *pages, const hr_frames *frames, u8 *marks) {
    int64_t count = (int64_t)pages->list.count;
    int64_t *starts = calloc(pages->list.count, sizeof *starts);
    if (!starts) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    for (int64_t i = 0; i < count; i++) starts[i] = pages->list.items[i].start;
    hr_scope work = hr_inner_scope_open(scope);
    hr_mark_args args = {*frames, hr_scope_put(&work, starts, count * (int64_t)sizeof *starts),
                         hr_scope_zeros(&work, count), (u32)count};
    HR_LAUNCH(&work, hr_window_mark_pages, frames->rows, args);
    hr_scope_download(&work, marks, args.marks, count);
    hr_inner_scope_close(scope, &work);
    free(starts);
}

u8 *hr_mark_pages(hr_scope *scope, const hr_pages *pages, const hr_frames *frames, size_t own) {
    u8 *marks = calloc(pages->list.count, 1);
    if (!marks) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return NULL;
    }
    if (pages->list.count > 1) find_marks(scope, pages, frames, marks);
    if (!memchr(marks, 1, pages->list.count)) marks[own] = 1;
    return marks;
}
