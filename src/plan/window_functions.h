/* The table of window functions. A new one is a row of it, and its fold or visit in kernels/window. */
#pragma once

#include "kernels/window/fold_abi.h"
#include "plan/expr.h"

typedef enum {
    HR_BY_LENGTH, /* of the frame */
    HR_BY_FOLD,
    HR_BY_VISIT, /* to every row of the frame */
    HR_BY_DECAY, /* a fold of the rows so far, whose weights age */
    HR_BY_PEERS  /* from where rows that are equal in the order lie */
} hr_window_method;

enum {
    HR_GIVES_COUNT = 1 << 0,
    HR_HAS_NEUTRAL = 1 << 1, /* no values give that, and not a null */
    HR_LOSES_DDOF = 1 << 2,
    HR_TAKES_FIRST = 1 << 3, /* the least, or the earliest */
    HR_DIVIDES = 1 << 4,
    HR_TAKES_PAIRS = 1 << 5,
    HR_TAKES_WEIGHTS = 1 << 6, /* and is then a visit */
    HR_PICKS_A_ROW = 1 << 7,
    HR_ALWAYS_ADJUSTS = 1 << 8,
    HR_WIDENS_DECIMALS = 1 << 9
};

typedef struct {
    hr_window_method method;
    bool (*takes)(hr_type type); /* NULL if it has no input */
    unsigned traits;
    hr_fold_kind fold, float_fold, wide_fold; /* the last two where they differ from the first */
    hr_visit_kind visit;
    hr_span_kind peers; /* the rows that a rank counts; with HR_SPAN_OF_ROWS it counts the sets of peers */
} hr_window_definition;

/* NULL for no such kind. */
const hr_window_definition *hr_window_definition_of(hr_window_kind kind);

static inline bool hr_window_has(const hr_window_function *function, unsigned trait) {
    return hr_window_definition_of(function->kind)->traits & trait;
}

/* Where a function holds the expressions that it reads. Any of those may be NULL. */
enum { HR_WINDOW_INPUTS = 4 };
static inline const hr_expr **hr_window_input(hr_window_function *function, size_t index) {
    const hr_expr **places[HR_WINDOW_INPUTS] = {&function->input, &function->other, &function->frame.first_base,
                                                &function->frame.last_base};
    return places[index];
}

/* A copy with only the fields that its kind reads. It fails the builder unless it is valid in that order. */
hr_window_function hr_checked_window_function(hr_builder *builder, const hr_window_function *function,
                                              const hr_sort_key *order, size_t order_count);

/* These take a function that has been checked. */
hr_type hr_window_type(const hr_window_function *function);
bool hr_window_is_visited(const hr_window_function *function);

/* Whether it reads the order's keys, and not just the order that they give. */
bool hr_window_reads_order(const hr_window_function *function);
