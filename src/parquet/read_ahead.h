/* Keeps several batches loading at once, so that some are read while others are decompressed and decoded. */
#pragma once

#include "parquet/batch.h"

typedef struct hr_read_ahead hr_read_ahead;

/* NULL when memory runs out. */
hr_read_ahead *hr_read_ahead_new(hr_loader *loader);

/* Waits for the loads that are under way. Accepts NULL. */
void hr_read_ahead_free(hr_read_ahead *ahead);

/* One thread at a time calls these two. A failure to start is left for `take` to meet. */
void hr_read_ahead_start(hr_read_ahead *ahead);

/* The next batch, loaded; it has no rows at the end. Free it even if this fails. */
HR_MUST_CHECK hr_status hr_read_ahead_take(hr_read_ahead *ahead, hr_batch *out, hr_error *err);
