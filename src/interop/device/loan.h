/* Device memory that another library holds. It counts towards the budget, and is never spilled. */
#pragma once

#include "base/pages.h"
#include "exec/context.h"
#include "interop/device/dlpack.h"

/* The pages' bytes are a device address, and they keep the context open. NULL on failure. */
hr_pages *hr_loan_new(hr_scope *scope, hr_context *context, int64_t bytes);

hr_dl_device hr_device_of(const hr_context *context);
