/* Reporting failure: a status travels up, and cleanup is written once, under `done`. */
#pragma once

#include "headrace.h"

#define HR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define HR_TRY(call)                                                                                                   \
    do {                                                                                                               \
        status = (call);                                                                                               \
        if (status != HR_OK) goto done;                                                                                \
    } while (0)

/* For functions with nothing to clean up. */
#define HR_CHECK(call)                                                                                                 \
    do {                                                                                                               \
        hr_status checked_status = (call);                                                                             \
        if (checked_status != HR_OK) return checked_status;                                                            \
    } while (0)

void hr_error_set(hr_error *err, const char *format, ...) HR_PRINTF(2);

/* Writes the message and gives `status`. A macro, so that the analyser sees which status comes back. */
#define hr_fail(err, status, ...) (hr_error_set(err, __VA_ARGS__), (status))
#define hr_no_memory(err) hr_fail(err, HR_NO_MEMORY, "out of host memory")
