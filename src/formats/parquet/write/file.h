/* A Parquet file in the making: its row groups go to the disk, and what its footer will say of them stays here. */
#pragma once

#include "formats/parquet/write/groups.h"

typedef struct {
    int descriptor; /* of an empty file */
    int64_t size, rows;
    size_t group_count;
    hr_writer groups; /* as the footer lists them */
} hr_parquet_file;

/* Appends so many of the groups. */
HR_MUST_CHECK hr_status hr_parquet_file_append(hr_parquet_file *file, const hr_run *run, const hr_file_layout *layout,
                                               const hr_row_groups *groups, size_t first, size_t count, hr_error *err);
HR_MUST_CHECK hr_status hr_parquet_file_finish(const hr_parquet_file *file, const hr_file_layout *layout,
                                               hr_error *err);
