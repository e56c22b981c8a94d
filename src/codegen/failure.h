/* The error for a function that failed in a kernel. */
#pragma once

#include "codegen/draft.h"
#include "kernels/launch_abi.h"

hr_status hr_report_failure(const hr_generated *generated, u64 code, const hr_quotation *quotation, hr_error *err);
