/* A window's rows in partition order. Rows that fit the budget make one page. Otherwise there are many, which the pool
 * spills as it needs to, and a partition or a frame may cross any number of them. */
#pragma once

#include "exec/window/neighbours.h"

typedef struct {
    hr_buffer *masks, *before, *starts;
    int64_t count, first_start, last_end;
    int64_t own_first, own_last; /* the positions of its first and last start */
} hr_page_runs;

typedef struct {
    int64_t start, rows;
    hr_chunk *operands;
    hr_chunk *results; /* a column for each step */
    hr_page_runs partitions, peers;
    hr_buffer *peer_flags;
    hr_buffer *searched; /* the frames of the latest range */
} hr_page;

/* Zeroed but for `pass` and the survey's layout, it is empty. */
typedef struct {
    const hr_window_pass *pass;
    hr_order_survey survey;
    hr_arena arena;
    HR_LIST(hr_page) list;
    int64_t rows;
    const hr_window_span *searched;
} hr_pages;

/* Takes a plain chunk of operands, even on failure. With an `order`, it is the only one, and the caller then arranges
 * it.
 */
void hr_pages_add(hr_scope *scope, hr_pages *pages, hr_chunk *operands, hr_row_order order);

/* After the last page: joins up the runs that cross pages. */
void hr_pages_link(hr_pages *pages);

/* It may be repeated. */
void hr_pages_free(hr_pages *pages);

hr_runs hr_pin_runs(hr_scope *scope, const hr_page_runs *runs);

/* No words for HR_NO_OPERAND. */
hr_words hr_pin_words(hr_scope *scope, const hr_chunk *chunk, size_t column);
