/* Computing a window's steps. */
#pragma once

#include "exec/window/pages.h"

/* Fills the results of pages that are linked. */
void hr_run_steps(hr_scope *scope, hr_pages *pages);
