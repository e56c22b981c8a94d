/* Growing text. A zeroed writer is empty. A failed allocation is remembered, for one check at the end. */
#pragma once

#include "base/error.h"

typedef struct {
    char *text; /* ends in NUL; NULL until something is written */
    size_t size, capacity;
    int indent; /* levels that hr_line puts before a line */
    bool failed;
} hr_writer;

void hr_write_bytes(hr_writer *writer, const void *bytes, size_t size);
void hr_write(hr_writer *writer, const char *format, ...) HR_PRINTF(2);
void hr_line(hr_writer *writer, const char *format, ...) HR_PRINTF(2);
void hr_writer_free(hr_writer *writer);

static inline const char *hr_writer_text(const hr_writer *writer) {
    return writer->text ? writer->text : "";
}
