#include "exec/window/steps.h"

#include "base/numbers.h"
#include "exec/window/fold.h"
#include "exec/window/frames.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* A quantile reads its whole frame several times. Past both of these, a CPU's sorted buffer is the better way. */
static const int64_t VISITED_ROWS_IN_ALL = (int64_t)1 << 32;

/* The step's input on the pages that are marked and those between them, as one column. */
static hr_chunk *join_inputs(hr_scope *scope, const hr_pages *pages, const u8 *marks, size_t operand, i64 *start) {
    size_t first = 0, end = pages->list.count, count = 0;
    while (!marks[first]) first++;
    while (!marks[end - 1]) end--;
    *start = pages->list.items[first].start;
    hr_chunk **parts = (hr_chunk **)calloc(pages->list.count, sizeof(hr_chunk *));
    for (; parts && first + count < end; count++) {
        const hr_page *page = &pages->list.items[first + count];
        parts[count] = hr_chunk_new(1, page->rows);
        if (!parts[count]) break;
        parts[count]->columns[0] = hr_column_share(&page->operands->columns[operand]);
    }
    if (first + count < end) hr_scope_note(scope, hr_no_memory(scope->err));
    hr_chunk *joined = parts ? hr_chunk_concat(scope, parts, count) : NULL;
    free((void *)parts);
    return joined;
}

static void visit_frames(hr_scope *scope, const hr_pages *pages, size_t own, const hr_window_step *step,
                         hr_visit_args args) {
    u8 *marks = hr_mark_pages(scope, pages, &args.frames, own);
    hr_chunk *input = marks ? join_inputs(scope, pages, marks, step->input, &args.input_start) : NULL;
    free(marks);
    if (!input) return;
    u32 too_long = 0;
    args.input = hr_pin_words(scope, input, 0);
    args.min_count = step->options.min_count;
    args.longest = hr_max(HR_VISITED_FRAME_ROWS, VISITED_ROWS_IN_ALL / pages->rows);
    args.fraction = step->options.alpha;
    args.kind = (u8)step->visit;
    args.interpolation = (u8)step->interpolation;
    args.is_float = step->options.is_float;
    args.is_unsigned = step->options.is_unsigned;
    if (step->visit >= HR_WEIGHTED_SUM) {
        args.longest = step->span.last - step->span.first + 1;
        args.weights = hr_scope_put(scope, step->weights, args.longest * (int64_t)sizeof(double));
    }
    args.too_long = hr_scope_zeros(scope, sizeof too_long);
    HR_LAUNCH(scope, hr_window_visit, args.frames.rows, args);
    if (hr_scope_download(scope, &too_long, args.too_long, sizeof too_long) && too_long)
        hr_scope_note(scope,
                      hr_fail(scope->err, HR_UNSUPPORTED,
                              "a rolling quantile or rank over more than %lld rows is not supported", args.longest));
    hr_chunk_free(input);
}

static void run_on_page(hr_scope *scope, const hr_pages *pages, size_t own, size_t index) {
    const hr_window_step *step = &pages->pass->steps.items[index];
    const hr_page *page = &pages->list.items[own];
    hr_scope work = hr_inner_scope_open(scope);
    hr_frames frames = hr_pin_frames(&work, page, &step->span);
    hr_column_writer result =
        hr_scope_new_column(&work, step->type, page->rows, step->nullable, &page->results->columns[index]);
    if (step->kind == HR_STEP_VISIT) {
        visit_frames(&work, pages, own, step, (hr_visit_args){frames, .values = result.values, .valid = result.valid});
    } else {
        hr_lengths_args args = {frames, result.values};
        HR_LAUNCH(&work, hr_window_lengths, page->rows, args);
    }
    hr_inner_scope_close(scope, &work);
}

/* Counting values that are never null needs only each frame's length. */
static bool needs_fold(const hr_pages *pages, const hr_window_step *step) {
    if (step->kind != HR_STEP_FOLD || step->fold != HR_FOLD_COUNT || step->counts_peers)
        return step->kind == HR_STEP_FOLD;
    for (size_t i = 0; i < pages->list.count; i++)
        if (pages->list.items[i].operands->columns[step->input].valid.buffer) return true;
    return false;
}

void hr_run_steps(hr_scope *scope, hr_pages *pages) {
    for (size_t index = 0; index < pages->pass->steps.count && scope->status == HR_OK; index++) {
        const hr_window_step *step = &pages->pass->steps.items[index];
        hr_search_frames(scope, pages, &step->span);
        if (needs_fold(pages, step))
            hr_fold_pages(scope, pages, index);
        else
            for (size_t i = 0; i < pages->list.count; i++) run_on_page(scope, pages, i, index);
        for (size_t i = 0; step->reads_last_step && i < pages->list.count; i++)
            hr_column_release(&pages->list.items[i].results->columns[index - 1]);
    }
}
