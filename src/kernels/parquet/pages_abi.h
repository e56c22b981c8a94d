/* Parquet pages, as the host describes them to the kernels that decompress and decode them. */
#pragma once

#include "kernels/types.h"

/* What a kernel found wrong with a page. A failure word holds the greatest (fault << 32 | extent) so far, so causes
 * come after their effects here. */
typedef enum {
    HR_PAGE_SOUND,
    HR_PAGE_BAD_TEXT,
    HR_PAGE_BAD_DECIMAL,
    HR_PAGE_BAD_INDEX,
    HR_PAGE_BAD_VALUES,
    HR_PAGE_UNEXPECTED_NULL,
    HR_PAGE_BAD_LEVELS,
    HR_PAGE_BAD_COMPRESSION,
    HR_PAGE_BAD_CHECKSUM
} hr_page_fault;

/* The numbers are the format's. */
typedef enum {
    HR_PAGE_PLAIN = 0,
    HR_PAGE_PLAIN_DICTIONARY = 2,
    HR_PAGE_RLE = 3,
    HR_PAGE_BIT_PACKED = 4,
    HR_PAGE_DELTA_NUMBERS = 5,
    HR_PAGE_DELTA_LENGTHS = 6,
    HR_PAGE_DELTA_PREFIXES = 7,
    HR_PAGE_DICTIONARY = 8,
    HR_PAGE_STREAM_SPLIT = 9
} hr_page_encoding;

typedef enum {
    HR_LEVELS_NONE,
    HR_LEVELS_LEADING, /* version 1: in front of the values, after their size */
    HR_LEVELS_APART,   /* version 2 */
    HR_LEVELS_KNOWN    /* a nested column's: `levels` is an hr_known_levels, and the validity has been written */
} hr_page_levels;

typedef struct {
    u32 size;       /* in front of the values */
    u32 skip, take; /* as for the page, but in values */
    u32 is_malformed;
} hr_known_levels;

typedef struct {
    const u8 *data;
    str repetition_levels, definition_levels; /* if they are apart */
    u8 *repetitions, *definitions, *valid;    /* where those of the first entry that is taken go */
    u64 *failure;
    u32 size, skip, take, most_repetition, most_definition, level_layout, extent, starts_chunk;
} hr_level_page;

typedef struct {
    const hr_level_page *pages;
    hr_known_levels *known; /* by page */
    u32 *rows_by_extent;    /* zeroed */
    u32 count;
} hr_level_args;

typedef enum {
    HR_CONVERT_BOOLEAN,
    HR_CONVERT_NUMBER, /* little-endian, of four or eight bytes; floats pass as their bits */
    HR_CONVERT_INT96,
    HR_CONVERT_DECIMAL, /* big-endian */
    HR_CONVERT_BINARY,
    HR_CONVERT_STRING
} hr_conversion_kind;

/* From a value in the file to a value in a column. */
typedef struct {
    u32 kind;
    u32 stored_width; /* zero for booleans and for byte arrays that carry their lengths */
    u32 width;
    u32 divisor, factor; /* between time units, applied in this order */
    u32 is_time;         /* a value outside the day becomes null */
} hr_conversion;

typedef struct {
    const u8 *data, *levels;
    void *values;           /* where the first row that is taken goes */
    u8 *valid;              /* likewise; NULL if the column has no validity */
    const void *dictionary; /* already converted; if NULL, codes are stored, counted from `first_code` */
    u8 *expanded;           /* room for values that the encoding does not store in one piece */
    u32 *lengths;           /* room for two numbers per row, for delta-coded byte arrays */
    u64 *failure;
    u64 heap_offset; /* of `expanded` if the encoding uses it, and otherwise of `data` */
    u32 size, level_size, dictionary_count, first_code;
    u32 count, skip, take; /* rows in the page; of those, the ones before the ones wanted; the ones wanted */
    u32 encoding, level_layout, extent;
    hr_conversion conversion;
} hr_device_page;

typedef struct {
    const hr_device_page *pages;
    u32 count;
    u64 *expanded_sizes; /* if set, pages are only measured: each gets the bytes that it needs in `expanded` */
} hr_decode_args;

/* Bytes to copy, decompress or verify. */
typedef struct {
    const u8 *input;
    u8 *output;
    u32 input_size, output_size, extent, checksum;
} hr_page_transfer;

typedef struct {
    const hr_page_transfer *transfers;
    u32 count;
    u64 *failure;
} hr_transfer_args;

/* A value of any width. Views pass through it unchanged. */
typedef struct __attribute__((aligned(16))) {
    u64 low, high;
} hr_cell;

/* Rows that hold `first`, with `step` added for each row. */
typedef struct {
    u64 first;
    void *values;
    u8 *valid;
    u32 count, width, step, is_valid;
} hr_generated_run;

typedef struct {
    const hr_generated_run *runs;
    u32 count;
} hr_generate_args;
