/* Files that the byte source serves. A request takes milliseconds whatever its size, so a reader first holds the ranges
 * that it will need, which are fetched together. */
#pragma once

#include "scan/file.h"

bool hr_is_remote(const char *path);

/* How many files like that one are worth opening at once. */
size_t hr_readers_for(const char *path);

typedef struct {
    const char *path;
    const hr_file_identity *identity;
    int64_t offset, size;
} hr_file_range;

/* It reorders the ranges, and passes over those of local files. Release the hold even if this fails. */
HR_MUST_CHECK hr_status hr_hold_ranges(hr_file_range *ranges, size_t count, hr_hold *out, hr_error *err);
void hr_hold_release(hr_hold *hold);

/* A failure is HR_UNSUPPORTED, since another reader may know better how to reach the file. */
HR_MUST_CHECK hr_status hr_remote_identify(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err);

/* What nobody holds is fetched now. */
HR_MUST_CHECK hr_status hr_remote_read(hr_file_range range, void *to, hr_error *err);
