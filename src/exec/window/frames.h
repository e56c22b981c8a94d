/* Where the frames of a page's rows lie. */
#pragma once

#include "exec/window/pages.h"

/* Finds the frames of every page, if `span` is a range and is not the latest one to be searched. */
void hr_search_frames(hr_scope *scope, hr_pages *pages, const hr_window_span *span);

hr_frames hr_pin_frames(hr_scope *scope, const hr_page *page, const hr_window_span *span);

/* For each page, whether any of `frames` starts or ends in it; if none does, `own` is marked. The caller frees it. NULL
 * on failure. */
u8 *hr_mark_pages(hr_scope *scope, const hr_pages *pages, const hr_frames *frames, size_t own);
