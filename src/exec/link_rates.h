/* Exported for `headrace bench`, but no part of the public interface. */
#pragma once

#include "headrace.h"

/* Bytes per second, with every core at work. */
typedef struct {
    double to_device; /* from a file in the page cache */
    double to_host;   /* into fresh memory */
} hr_link_rates;

HR_API HR_MUST_CHECK hr_status hr_private_link_rates(const char *device, const char *path, hr_link_rates *out,
                                                     hr_error *err);
