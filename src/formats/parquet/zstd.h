/* Decompressing zstd pages with Headrace's own kernels. */
#pragma once

#include "kernels/parquet/pages_abi.h"
#include "memory/scope.h"

/* Waits once, to learn how much scratch memory the pages need. A page that is refused is noted in `work->failure`. */
void hr_zstd_decompress(hr_scope *scope, const hr_transfer_args *work);
