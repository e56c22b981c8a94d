/* Folding each row's frame, at a cost that hardly depends on its length. */
#pragma once

#include "exec/window/pages.h"

/* Fills that step's column of every page's results. */
void hr_fold_pages(hr_scope *scope, hr_pages *pages, size_t step);
