/* Files of records, such as CSV's and NDJSON's, and where in them a record starts. */
#pragma once

#include "scan/ranges.h"
#include "scan/unpacker.h"

typedef struct {
    const char *path;
    hr_file_identity identity;
    hr_packing packing;
    int64_t start, end; /* of its records in the scan. Once compressed, it has all from `start` on, or none. */
    bool lacks_last_line_end;
} hr_text_file;

struct hr_text_files {
    uint8_t separator, quote, line_end;
    size_t count;
    hr_text_file items[];
};

static inline hr_status hr_text_file_read(const hr_text_file *file, void *to, int64_t offset, int64_t size,
                                          hr_error *err) {
    return hr_read_range((hr_file_range){file->path, &file->identity, offset, size}, to, err);
}

/* The start of a record after `from` and no further than `limit`, or the file's end. Whether a line starts inside
 * quotes is judged from those that follow it, so the caller must check. */
HR_MUST_CHECK hr_status hr_guess_record_start(const hr_text_files *files, const hr_text_file *file, int64_t from,
                                              int64_t limit, int64_t *out, hr_error *err);
