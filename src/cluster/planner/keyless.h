/* Windows with no key, over spread rows. Each lane runs the window over its own rows, with a few rows before and after
 * them that stand for all the others: a margin of real rows, or a summary of each other lane. */
#pragma once

#include "cluster/planner/planner.h"
#include "plan/window_functions.h"

/* One run of a window node. All its functions read the rows in the order in which they lie. */
typedef struct {
    hr_planner *planner;
    const hr_cut *kept;
    hr_placed rows;             /* those of `kept`, and last their numbers among all lanes' */
    const hr_expr *first, *end; /* the numbers that bound a lane's own rows */
    hr_windows windows;
} hr_window_pass;

/* Whether a margin serves a function; whether summaries do. */
bool hr_has_bounded_frame(const hr_window_function *function);
bool hr_can_be_carried(const hr_window_function *function);

/* These give the stage with the rows that stand for a lane, which have the columns of `pass->rows`. The second adds
 * columns to those, before the last, and rewrites the functions to read them. */
const hr_cut *hr_keep_margins(const hr_window_pass *pass);
const hr_cut *hr_keep_summaries(hr_window_pass *pass);

/* The node need be gathered unless this holds. */
bool hr_window_stays_spread(const hr_planner *planner, const hr_plan *plan);
hr_placed hr_place_keyless_window(hr_planner *planner, const hr_plan *plan, hr_placed rows);
