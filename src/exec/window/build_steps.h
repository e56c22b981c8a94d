/* Turning a window's functions into steps. */
#pragma once

#include "exec/window/node.h"

/* The operand that holds `expr`, which is added if it is new. */
size_t hr_window_operand(hr_builder *builder, hr_window_node *node, const hr_expr *expr);

/* Adds the steps of a function that has been checked, of which only the last is not hidden. `time` is the window's one
 * order key, if ranges can be searched in it. */
void hr_window_add_steps(hr_builder *builder, hr_window_node *node, const hr_window_function *function,
                         const hr_expr *time);

/* The function's result, from the column that its last step gives. */
const hr_expr *hr_window_result(hr_builder *builder, const hr_window_function *function, const hr_expr *column);
