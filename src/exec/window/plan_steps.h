/* Turning the functions of one of a window's orders into steps. */
#pragma once

#include "exec/window/pass.h"

/* Adds the function's steps, of which only the last is not hidden. */
void hr_window_add_steps(hr_graph *graph, hr_window_pass *pass, const hr_window_function *function);

/* After the last function: the operands that lay rows out. */
void hr_window_add_layout(hr_graph *graph, hr_window_pass *pass, const hr_windows *windows);
