/* One leaf of a batch of row groups, on its way from a column to the bytes of its column chunks. Each step works on all
 * of the groups at once, and leaves its failure in the scope. */
#pragma once

#include "formats/parquet/write/layout.h"
#include "kernels/parquet/compress/compress_abi.h"

/* Rows at which a page may start. The first of each group is one, and the last is the batch's end. */
typedef struct {
    const u64 *rows;
    const size_t *of_group; /* the first mark of each, and then the last */
    size_t count, group_count;
} hr_marks;

typedef struct {
    size_t group;
    int64_t entries, size;
    const u8 *bytes;
    bool is_dictionary, is_coded;
} hr_made_page;

/* A column chunk, as the footer tells of it. */
typedef struct {
    int64_t offset; /* in the leaf's buffer */
    int64_t size, unpacked_size, dictionary_size, entries, text_bytes;
    hr_group_study study;
} hr_made_chunk;

typedef struct {
    hr_scope scope;
    hr_arena arena;
    const hr_file_layout *layout;
    const hr_written_leaf *leaf;
    const hr_marks *marks;

    hr_entries entries; /* with no definitions, none is null */
    hr_plain_args plain;
    const u64 *entries_before, *values_before, *bytes_before; /* each mark; the last of plain text only */

    hr_made_chunk *chunks; /* the caller's, for each group */
    hr_plain_args dictionaries;
    const u32 *codes;

    HR_LIST(hr_made_page) pages;
    HR_LIST(hr_piece) pieces; /* of those */
    u32 *packed_sizes;        /* of each piece */
    hr_error err;             /* the scope's */
} hr_leaf_job;

/* Host memory that lasts as long as the job. NULL after any failure. */
void *hr_job_memory(hr_leaf_job *job, size_t count, size_t size);
#define HR_JOB_PUSH(job, list, ...)                                                                                    \
    hr_scope_note(&(job)->scope, HR_PUSH(&(job)->arena, list, __VA_ARGS__) ? HR_OK : hr_no_memory((job)->scope.err))

/* Gives `plain` the sums that it needs if it is text. */
void hr_measure_plain(hr_scope *scope, hr_plain_args *plain);

/* The steps, in order. The last three wait, so each may run on another thread. */
void hr_find_entries(hr_leaf_job *job, const hr_chunk *rows);
void hr_study_groups(hr_leaf_job *job);
void hr_encode_pages(hr_leaf_job *job);
void hr_cut_pieces(hr_leaf_job *job);

/* One launch for several leaves. Launches of their own would be long and narrow, and would hold up one another. */
void hr_compress_pieces(hr_scope *scope, hr_leaf_job *jobs, size_t count);

/* Gives the caller a buffer that holds the chunks. */
void hr_pack_pages(hr_leaf_job *job, hr_buffer **out);
