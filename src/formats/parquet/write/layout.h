/* How a table's columns go into a Parquet file. A file with no rows gives the schema, so its writer's annotations and
 * metadata carry over whole, whoever that was. */
#pragma once

#include "formats/parquet/footer.h"
#include "kernels/parquet/encode/encode_abi.h"

/* A column, or the child of the step before. */
typedef struct {
    size_t index;
    bool is_optional, is_list;
} hr_leaf_step;

typedef struct {
    hr_leaf_step *steps;
    hr_bytes *names; /* of the schema's elements on the way */
    size_t step_count, name_count;
    u32 most_definition, most_repetition;
    hr_physical_type physical;
    hr_stored_as stored_as;
    bool is_always_coded;
    u32 stored_width; /* of a value, or of the size before a text */
} hr_written_leaf;

typedef struct {
    hr_arena arena;
    hr_bytes footer; /* the empty file's */
    HR_LIST(hr_written_leaf) leaves;
    hr_codec codec;
    int64_t page_bytes;
    bool has_statistics;
} hr_file_layout;

/* Fills the footer and the leaves. HR_UNSUPPORTED if the columns cannot be stored as the schema says. */
HR_MUST_CHECK hr_status hr_lay_out_file(hr_file_layout *layout, hr_bytes empty_file, const hr_type *types, size_t count,
                                        hr_error *err);
