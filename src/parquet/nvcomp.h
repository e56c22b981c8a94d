/* Decompression on the device by NVIDIA's nvCOMP, which is loaded at run time. */
#pragma once

#include "memory/scope.h"
#include "parquet/footer.h"

/* Describes the library that would be used, or says why there is none. */
HR_MUST_CHECK hr_status hr_nvcomp_probe(char *details, size_t size, hr_error *err);

/* False also if the library is missing. */
bool hr_nvcomp_reads(hr_codec codec);

/* Queues the work, and a check that reports failures. `transfers` is the host's copy of the list in `work`. */
void hr_nvcomp_decompress(hr_scope *scope, hr_codec codec, const hr_page_transfer *transfers,
                          const hr_transfer_args *work);
