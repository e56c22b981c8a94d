/* Reading files of which the plan holds a survey, such as text and IPC. One that has changed since is HR_UNSUPPORTED: a
 * log may grow while it is read, which another reader can bear. */
#pragma once

#include "base/arena.h"
#include "memory/scope.h"
#include "scan/remote.h"

/* As hr_identify_file, but one that was written just now counts as having a writer. */
HR_MUST_CHECK hr_status hr_identify_for_scans(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err);
HR_MUST_CHECK hr_status hr_read_range(hr_file_range range, void *to, hr_error *err);

/* Bytes for a place in a device buffer. */
typedef struct {
    hr_file_range range;
    int64_t position;
    const uint8_t *bytes; /* optional: they are here already, and only the range's size counts */
} hr_placed_range;

static inline int64_t hr_end_of_parts(const hr_placed_range *parts, size_t count) {
    return parts[count - 1].position + parts[count - 1].range.size;
}

/* The ranges come in the order of their places. Afterwards the scope's queue waits for the bytes. */
void hr_send_ranges(hr_scope *scope, uint8_t *device, const hr_placed_range *ranges, size_t count);

/* Gives each path to `survey`: the first alone, and then the others side by side. A failure is the builder's. */
bool hr_survey_files(hr_builder *builder, const hr_file_list *files, hr_task survey, void *data);
