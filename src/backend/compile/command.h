/* Running a compiler, which is another program. */
#pragma once

#include "base/writer.h"

/* For work that nothing waits for. It runs at the lowest priority, and is ended once `is_abandoned`. */
typedef struct {
    bool (*is_abandoned)(const void *owner);
    const void *owner;
} hr_background;

/* No shell sees the words. */
typedef struct {
    const char *const *first, *const *last; /* each NULL, or words that end with NULL */
    const char *spaced;                     /* NULL, or words between spaces, which come between those */
    const hr_writer *input;                 /* or NULL */
    hr_writer *output;                      /* NULL to add it to the log */
    hr_background background;               /* or zero */
} hr_command;

/* `log` takes its error stream, or why it did not start. A program that reaps every child leaves no exit status, so
 * callers also look at what was produced. */
bool hr_run_command(const hr_command *command, hr_writer *log);
