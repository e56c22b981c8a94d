/* The timeline that HEADRACE_TRACE=<file> appends to: a line for each span, of its start and length in milliseconds,
 * its thread, and its text.
 *
 *     int64_t start = hr_trace_begin();
 *     ...
 *     HR_TRACE_END(start, "read %s", path);
 */
#pragma once

#include "base/process.h"

extern bool hr_tracing;

/* Zero when tracing is off, and then ending the span evaluates nothing. */
static inline int64_t hr_trace_begin(void) {
    return hr_tracing ? hr_nanoseconds() : 0;
}

/* For what happens too often to list, unless it is slow. */
#define HR_TRACE_IF_SLOW(start, microseconds, ...)                                                                     \
    do {                                                                                                               \
        if ((start) && hr_nanoseconds() - (start) >= (int64_t)(microseconds)*1000)                                     \
            hr_trace_span(hr_thread_number(), start, hr_nanoseconds(), __VA_ARGS__);                                   \
    } while (0)
#define HR_TRACE_END(start, ...) HR_TRACE_IF_SLOW(start, 0, __VA_ARGS__)

void hr_trace_span(int thread, int64_t start, int64_t end, const char *format, ...) HR_PRINTF(4);

/* Lines are written in batches, and at exit. */
void hr_trace_flush(void);

/* Starts tracing to `path`, or stops if it is NULL. No other thread may be tracing. */
void hr_trace_to(const char *path);
