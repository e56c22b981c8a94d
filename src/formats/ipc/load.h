#pragma once

#include "formats/ipc/batches.h"

/* Makes the batch's chunk, and waits. */
HR_MUST_CHECK hr_status hr_load_ipc_batch(const hr_run *run, const hr_ipc_files *files, hr_ipc_batch *batch,
                                          hr_error *err);
