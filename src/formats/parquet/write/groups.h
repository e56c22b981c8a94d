/* A batch of rows as row groups, ready to go into files. */
#pragma once

#include "formats/parquet/write/leaf.h"

typedef struct {
    hr_arena arena;
    size_t count;
    const int64_t *rows;   /* of each */
    int64_t *starts;       /* of each in `bytes`, and then their end */
    hr_made_chunk *chunks; /* by leaf and then by group */
    hr_buffer *bytes;
} hr_row_groups;

/* `out` has its count and rows, and is zeroed otherwise. Free it even if this fails. It waits for the bytes. Leaves
 * that are encoded `at_once` take more memory. */
HR_MUST_CHECK hr_status hr_encode_row_groups(const hr_run *run, const hr_file_layout *layout, const hr_chunk *rows,
                                             bool at_once, hr_row_groups *out, hr_error *err);
void hr_row_groups_free(hr_row_groups *groups);
