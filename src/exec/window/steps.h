/* Computing a window's steps. */
#pragma once

#include "exec/window/pages.h"

/* Starts compiling their kernels. */
void hr_request_steps(hr_scope *scope, const hr_window_node *node);

/* Fills the results of pages that are linked. */
void hr_run_steps(hr_scope *scope, hr_pages *pages);
