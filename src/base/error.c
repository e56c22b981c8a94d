#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void hr_error_set(hr_error *err, const char *format, ...) {
    if (!err) return;
    hr_error written; /* the arguments may point into the old message */
    va_list args;
    va_start(args, format);
    (void)vsnprintf(written.message, sizeof written.message, format, args);
    va_end(args);
    memcpy(err->message, written.message, strlen(written.message) + 1);
}
