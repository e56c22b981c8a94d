/* Zstandard (RFC 8878) on the device, safe on any input, in three steps:
 *
 * 1. A thread lists the blocks of each page (list.h).
 * 2. A warp decodes the literals of each block (literals.h), and another its sequences (sequences.h). No block waits
 *    for another: one that reuses a table builds it again, and offsets that it inherits stay symbolic.
 * 3. A block of threads writes out each page (write.h).
 *
 * The kernels refuse a few things that are valid but that Parquet's writers do not make: several frames in a page,
 * windows above 128 MiB, and a great many tiny blocks. */
#pragma once

#include "kernels/parquet/pages_abi.h"

enum { HR_ZSTD_MAX_BLOCK = 128 << 10, HR_ZSTD_MIN_MATCH = 3 };

/* The numbers in these three are the format's, or its order. */
enum { HR_ZSTD_RAW, HR_ZSTD_REPEATED, HR_ZSTD_CODED, HR_ZSTD_CODED_AS_BEFORE };
enum { HR_ZSTD_DEFAULT_TABLE, HR_ZSTD_ONE_SYMBOL, HR_ZSTD_DESCRIBED_TABLE, HR_ZSTD_EARLIER_TABLE };
enum { HR_ZSTD_LITERAL_LENGTHS, HR_ZSTD_OFFSETS, HR_ZSTD_MATCH_LENGTHS, HR_ZSTD_TABLES };

typedef struct {
    const u8 *bytes;
    u32 size;
} hr_zstd_span;

/* The offsets that were used most recently. */
typedef struct {
    u32 latest, second, third;
} hr_zstd_history;

/* A raw or repeated block is listed as one with only literals. */
typedef struct {
    hr_zstd_span stored_literals, tree;    /* the tree may be an earlier block's */
    hr_zstd_span section;                  /* the sequences, from their byte of modes */
    hr_zstd_span sections[HR_ZSTD_TABLES]; /* that define each table */
    u8 *literals;                          /* once decoded */
    u64 *sequences;
    u32 literal_kind, literal_count, stream_count, sequence_count, size_limit, extent;
    u32 is_sound;            /* its sequences were decoded, and fit its literals and its limit */
    hr_zstd_history history; /* after it, in terms of that before */
} hr_zstd_block;

typedef struct {
    u64 blocks, sequences, literals;
} hr_zstd_counts;

typedef struct {
    hr_zstd_counts first;
    u32 block_count; /* zero if it was refused */
    u32 has_checksum;
} hr_zstd_page;

typedef struct {
    hr_transfer_args work;
    hr_zstd_page *pages;
    hr_zstd_counts *totals;
    hr_zstd_block *blocks; /* NULL while the pages are only measured */
    u64 *sequences;
    u8 *literals;
} hr_zstd_args;
