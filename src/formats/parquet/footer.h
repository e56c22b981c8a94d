/* What a Parquet file says of itself. */
#pragma once

#include "base/arena.h"
#include "base/types.h"
#include "formats/parquet/thrift.h"
#include "kernels/parquet/pages_abi.h"
#include "scan/cache.h"

/* The numbers in these two are the format's. */
typedef enum {
    HR_PHYSICAL_BOOLEAN,
    HR_PHYSICAL_INT32,
    HR_PHYSICAL_INT64,
    HR_PHYSICAL_INT96,
    HR_PHYSICAL_FLOAT,
    HR_PHYSICAL_DOUBLE,
    HR_PHYSICAL_BYTES,
    HR_PHYSICAL_FIXED_BYTES
} hr_physical_type;

typedef enum {
    HR_CODEC_NONE,
    HR_CODEC_SNAPPY,
    HR_CODEC_GZIP,
    HR_CODEC_LZO,
    HR_CODEC_BROTLI,
    HR_CODEC_HADOOP_LZ4,
    HR_CODEC_ZSTD,
    HR_CODEC_LZ4,
    HR_CODEC_UNKNOWN,
    HR_CODEC_COUNT
} hr_codec;

/* A value as its column's type holds it. */
typedef union {
    __int128 whole;
    double real;
    hr_bytes text;
} hr_bound;

/* One column of one row group. Writers get its figures wrong, so those that contradict the others are dropped, and only
 * `start` and `size` decide what is decoded. Counts that are not known are negative. */
typedef struct {
    hr_bound low, high; /* no value should lie outside them, NaN aside; neither need occur */
    int64_t start, size, value_count, null_count, text_bytes;
    int64_t unpacked_size; /* a guess, if the footer's cannot be true */
    hr_cached_spans cached;
    hr_codec codec;
    bool is_sound; /* it lies inside the file, and agrees with the schema and its row group */
    bool is_bounded;
} hr_column_chunk;

/* A column, or a part of one. A list or a struct has only what comes before `is_readable`. */
typedef struct hr_field {
    hr_bytes name;
    bool is_optional, is_list;
    struct hr_field *children;
    size_t child_count;
    const struct hr_field *parent;
    uint32_t definition, repetition; /* the levels: from which it is not null, and of the lists that it is in */

    bool is_readable;   /* a leaf, of a type that Headrace has */
    bool is_dictionary; /* by the Arrow schema; as text, it is then categorical */
    hr_physical_type physical;
    hr_type type; /* as Polars reads it */
    hr_bytes time_zone;
    hr_conversion conversion;
    hr_column_chunk *chunks; /* by row group */

    /* Where the writer had to change a column's type, Polars 1 restores it and Polars 2 reads it as this. */
    struct hr_field *as_stored;
} hr_field;

typedef struct {
    hr_file_summary summary;
    hr_bytes stored, stored_schema, arrow_schema; /* as in the file; the first holds the others */
    int64_t rows;
    size_t field_count, group_count;
    hr_field *fields;
    const hr_field **by_name; /* the same fields, sorted */
    hr_field **leaves;        /* those of all fields, with NULL for one that is not readable */
    size_t leaf_count;
    int64_t *group_rows;
} hr_footer;

/* Adds what it reads to *bytes_read. */
HR_MUST_CHECK hr_status hr_footer_read(hr_shared_file *file, _Atomic int64_t *bytes_read, hr_footer **out,
                                       hr_error *err);

/* From a copy of `stored`, which was read elsewhere from the same file. */
HR_MUST_CHECK hr_status hr_footer_parse(hr_shared_file *file, hr_bytes stored, hr_footer **out, hr_error *err);

/* The fields from the top one down to `field`, and their count. */
size_t hr_path_to(const hr_field *field, const hr_field *path[HR_MOST_NESTING + 1]);

/* NULL unless exactly one field has the name. */
const hr_field *hr_footer_find(const hr_footer *footer, hr_bytes name);
bool hr_footers_have_same_names(const hr_footer *a, const hr_footer *b);
