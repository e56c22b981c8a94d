/* Where a scan's pages are decompressed. */
#pragma once

#include "formats/parquet/survey.h"

typedef enum { HR_NOT_COMPRESSED, HR_BY_KERNEL, HR_ON_HOST } hr_route;

typedef struct {
    hr_route by_codec[HR_CODEC_COUNT];
} hr_routes;

/* HR_UNSUPPORTED if nothing can decompress some column. */
HR_MUST_CHECK hr_status hr_choose_routes(const hr_survey *survey, hr_routes *out, hr_error *err);

/* Gives the host what was the zstd kernels'. Those want much memory, and refuse some valid input, such as
 * a page of several frames. False if that changes nothing, or the host lacks a library. */
bool hr_routes_fall_back(hr_routes *routes);
