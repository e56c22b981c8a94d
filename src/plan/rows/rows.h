/* Rows in groups, and the expressions that read other rows than their own.
 *
 * An hr_rows is a chain from a plan's rows. A link either divides the rows into groups, or is a step that moves them.
 * Steps keep every column, so a row-wise expression holds on all of a chain, up to a step that leaves a row for each
 * group. Any other expression belongs to one level of the chain, and holds from there on. */
#pragma once

#include "plan/id_map.h"
#include "plan/window.h"

typedef enum {
    HR_ROWS_OF_PLAN,
    HR_ROWS_OVER,
    HR_ROWS_IN_ORDER,
    HR_ROWS_FILTER,
    HR_ROWS_SORT,
    HR_ROWS_SLICE,
    HR_ROWS_UNIQUE,
    HR_ROWS_EXPLODE,
    HR_ROWS_REPEAT,
    HR_ROWS_CROSS,
    HR_ROWS_GROUPS,
    HR_ROWS_FRAMES
} hr_rows_kind;

/* The operands of HR_ROWS_FRAMES. */
enum { HR_FRAME_POSITION, HR_FRAME_SKIPPED, HR_FRAME_LENGTH, HR_FRAME_OWNER, HR_FRAME_OPERANDS };

struct hr_rows {
    hr_rows_kind kind;
    const hr_rows *parent;
    const hr_rows *level;  /* the latest step, or the start */
    const hr_rows *anchor; /* where the present groups were formed */
    uint32_t length;       /* of the chain so far */
    uint32_t depth;        /* of the deepest expression in it */
    bool may_empty_groups; /* since the anchor */

    const hr_expr *const *keys;
    size_t key_count;
    const hr_sort_key *order; /* within each group, if that is not the order that the rows are in */
    size_t order_count;

    const hr_expr *const *operands; /* all that this link reads */
    size_t operand_count;
    const hr_expr **made; /* the values that this step makes */
    size_t made_count;
    union {
        const hr_plan *plan;          /* at the start, or what is crossed with */
        const hr_sort_key *sort_keys; /* one for each operand */
        bool is_ordered;
        struct {
            int64_t offset, length;
        } slice;
        struct {
            hr_frame frame;
            const hr_sort_key *time;
        } frames;
    };

    /* Each is made once, so that its uses are seen to be the same. */
    struct hr_rows_memo {
        const hr_rows *groups, *sorted;
        const hr_expr *row_number, *position;
        hr_id_map of_frame;
    } * memo;
};

typedef enum {
    HR_ACROSS_AGGREGATE,
    HR_ACROSS_WINDOW,
    HR_ACROSS_ROW_NUMBER,
    HR_ACROSS_MADE,
    HR_ACROSS_KEPT,   /* its row-wise argument, computed just once and on just these rows */
    HR_ACROSS_LOOK_UP /* its arguments are a value on `rows`, some keys on the level, and as many on `rows` */
} hr_across_kind;

/* The expression's arguments list every expression that this holds. */
typedef struct hr_across {
    hr_across_kind kind;
    const hr_rows *rows; /* that it reads */
    const hr_rows *level;
    union {
        hr_aggregate aggregate;
        hr_window_request window;
        const hr_rows *as_long_as; /* for a look-up, optional: each of its groups must have as many rows as in `rows` */
    };
} hr_across;

/* `args` may hold NULLs, which are left out. */
const hr_expr *hr_expr_across(hr_builder *builder, hr_type type, hr_across across, const hr_expr *const *args,
                              size_t count);

/* The same rows, moved into their groups' order. */
const hr_rows *hr_rows_sorted(hr_builder *builder, const hr_rows *rows);

/* A window function in an order that is exactly this one. */
const hr_expr *hr_expr_window_in(hr_builder *builder, const hr_rows *rows, const hr_window_function *function,
                                 hr_window_order order);

/* Zero, if `value` is null and the aggregate is that for no rows. */
const hr_expr *hr_or_empty_result(hr_builder *builder, const hr_aggregate *aggregate, const hr_expr *value);
