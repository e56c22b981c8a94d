#include "exec/window/fold.h"

#include "base/numbers.h"
#include "exec/window/frames.h"
#include "primitives/primitives.h"

#include <stdio.h>
#include <stdlib.h>

/* Frames this short are read row by row. */
enum { LONGEST_WITHOUT_TREE = 2 * HR_FOLD_FAN };
enum { WIDEST_WARP = 32 };

typedef struct {
    hr_pages *pages;
    const hr_window_step *step;
    size_t index;
    hr_kernel *kernel;
    int64_t summary_bytes;
    u64 *page_totals;
    bool *has_total;
} folder;

static hr_kernel *kernel_for(hr_scope *scope, const hr_window_step *step) {
    static const char *const names[] = {
        "count",   "sum",          "sum_float",   "sum_wide",     "product",        "product_float",
        "extreme", "extreme_wide", "pick",        "pick_wide",    "moments",        "comoments",
        "skew",    "kurtosis",     "decayed_sum", "decayed_mean", "decayed_moments"};
    char entry[32];
    (void)snprintf(entry, sizeof entry, "hr_fold_%s", names[step->fold]);
    return hr_scope_kernel(scope, entry, NULL);
}

static void launch(hr_scope *scope, const folder *self, hr_fold_args *args, hr_fold_phase phase, int64_t items) {
    args->phase = phase;
    hr_scope_launch(scope, self->kernel, hr_scope_blocks(scope, items), args, sizeof *args);
}

static int64_t longest_frame(const hr_window_span *span) {
    if (span->part != HR_WHOLE_FRAME) return 1;
    return span->kind == HR_SPAN_OF_ROWS ? span->last - span->first + 1 : INT64_MAX;
}

static void build_tree(hr_scope *scope, const folder *self, hr_fold_args *args, int64_t longest) {
    hr_fold_tree *tree = &args->tree;
    *tree = (hr_fold_tree){0};
    if (longest <= LONGEST_WITHOUT_TREE) return;
    for (int64_t item_rows = HR_FOLD_FAN; item_rows <= hr_min(longest, args->page.rows); item_rows *= HR_FOLD_FAN) {
        tree->level_starts[tree->level_count + 1] =
            tree->level_starts[tree->level_count] + (u32)(args->page.rows / item_rows);
        tree->level_count++;
    }
    int64_t bytes = tree->level_starts[tree->level_count] * self->summary_bytes;
    tree->totals = hr_scope_scratch(scope, bytes);
    tree->prefixes = hr_scope_scratch(scope, bytes);
    tree->suffixes = hr_scope_scratch(scope, bytes);
    if (tree->level_count) launch(scope, self, args, HR_FOLD_LEAVES, tree->level_starts[1]);
    for (args->level = 0; args->level < tree->level_count; args->level++) {
        int64_t items = tree->level_starts[args->level + 1] - tree->level_starts[args->level];
        launch(scope, self, args, HR_FOLD_LEVEL, hr_divide_up(items, HR_FOLD_FAN));
    }
}

/* Runs `phase` with that page pinned, and its tree built for frames of up to `longest` rows. */
static void read_page(hr_scope *scope, const folder *self, hr_fold_args *args, size_t index, hr_fold_phase phase) {
    const hr_page *page = &self->pages->list.items[index];
    const hr_window_step *step = self->step;
    hr_scope work = hr_inner_scope_open(scope);
    args->page_index = (u32)index;
    args->page = (hr_fold_page){
        hr_pin_words(&work, page->operands, step->input), hr_pin_words(&work, page->operands, step->other),
        hr_pin_words(&work, page->results, step->reads_last_step ? self->index - 1 : HR_NO_OPERAND), page->start,
        (u32)page->rows};
    if (step->counts_peers) args->page.input.valid = hr_scope_pin(&work, page->peer_flags);
    build_tree(&work, self, args, phase == HR_FOLD_PAGE ? INT64_MAX : longest_frame(&step->span));
    int64_t threads = args->frames.rows;
    if (phase == HR_FOLD_SCAN) threads = hr_divide_up(threads, HR_SCAN_STRETCH) * WIDEST_WARP;
    launch(&work, self, args, phase, phase == HR_FOLD_PAGE ? 1 : threads);
    hr_inner_scope_close(scope, &work);
}

/* Sums up the pages [first, end), for the frames that cross them all. */
static void bridge_gap(hr_scope *scope, const folder *self, hr_fold_args *args, size_t first, size_t end) {
    const hr_page *pages = self->pages->list.items;
    args->gap = (hr_positions){pages[first].start, pages[end].start};
    if (first == end) return;
    for (size_t i = first; i < end; i++) {
        if (!self->has_total[i]) read_page(scope, self, args, i, HR_FOLD_PAGE);
        self->has_total[i] = true;
    }
    args->gap_first_page = (u32)first;
    args->page_index = (u32)end;
    launch(scope, self, args, HR_FOLD_GAP, 1);
}

static bool grows(const folder *self) {
    const hr_window_span *span = &self->step->span;
    return span->kind == HR_SPAN_OF_ROWS && span->part == HR_WHOLE_FRAME && span->first <= -self->pages->rows &&
           (span->last == 0 || span->last == -1);
}

static void fold_page(hr_scope *scope, const folder *self, size_t own) {
    const hr_window_step *step = self->step;
    hr_page *page = &self->pages->list.items[own];
    size_t count = self->pages->list.count;
    hr_scope work = hr_inner_scope_open(scope);
    hr_fold_args args = {.options = step->options,
                         .frames = hr_pin_frames(&work, page, &step->span),
                         .page_totals = self->page_totals,
                         .page_count = (u32)count};
    hr_column_writer result =
        hr_scope_new_column(&work, step->type, page->rows, step->nullable, &page->results->columns[self->index]);
    u8 *marks = hr_mark_pages(&work, self->pages, &args.frames, own);
    while (marks && !marks[count - 1]) count--;
    for (size_t i = 0, gap_start = 0; marks && i < count && work.status == HR_OK; i++) {
        if (!marks[i]) continue;
        if (args.resumes) bridge_gap(&work, self, &args, gap_start, i);
        if (i + 1 == count) {
            args.values = result.values;
            args.valid = result.valid;
        } else if (!args.carried) {
            args.carried = hr_scope_scratch(&work, page->rows * self->summary_bytes);
        }
        read_page(&work, self, &args, i, i == own && grows(self) ? HR_FOLD_SCAN : HR_FOLD_FRAMES);
        args.resumes = true;
        gap_start = i + 1;
    }
    free(marks);
    hr_inner_scope_close(scope, &work);
}

void hr_fold_pages(hr_scope *scope, hr_pages *pages, size_t step) {
    hr_scope work = hr_inner_scope_open(scope);
    folder self = {pages, &pages->pass->steps.items[step], step};
    self.kernel = kernel_for(&work, self.step);
    self.summary_bytes = HR_WORDS_OF_FOLD(self.step->fold) * (int64_t)sizeof(u64);
    self.page_totals = hr_scope_scratch(&work, (int64_t)(pages->list.count + 1) * self.summary_bytes);
    self.has_total = calloc(pages->list.count, sizeof *self.has_total);
    if (!self.has_total) hr_scope_note(&work, hr_no_memory(work.err));
    for (size_t i = 0; self.has_total && i < pages->list.count && work.status == HR_OK; i++) fold_page(&work, &self, i);
    free(self.has_total);
    hr_inner_scope_close(scope, &work);
}
