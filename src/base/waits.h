/* Tasks that mostly wait, such as requests to a server. */
#pragma once

#include "base/workers.h"

enum { HR_MOST_WAITS = 64 };

/* As hr_parallel_for, on up to `width` new threads. None runs on the caller's, which may be taking signals. */
HR_MUST_CHECK hr_status hr_parallel_waits(size_t count, size_t width, hr_task task, void *shared, hr_error *err);
