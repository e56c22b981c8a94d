/* What a scan will read, as far as the footers tell. */
#pragma once

#include "formats/parquet/footer.h"
#include "memory/source.h"
#include "plan/plan.h"

typedef struct {
    hr_shared_file shared;
    size_t index; /* among the scan's paths */
    hr_footer *footer;
    const hr_field **fields; /* by scan column; NULL for one that is not in the file */
} hr_scan_file;

/* Some rows of one row group. */
typedef struct {
    hr_scan_file *file;
    size_t group;
    int64_t first, rows;
    int64_t position; /* of the group's first row, among the rows of all files */
} hr_piece;

/* A leaf of a nested column that the query uses. */
typedef struct {
    size_t column;      /* of the survey's own scan */
    const size_t *path; /* the child that it is under, at each depth */
} hr_leaf;

typedef HR_LIST(hr_leaf) hr_leaves;

typedef struct {
    const hr_run *run;
    const hr_parquet_scan *asked;
    const hr_parquet_scan *scan; /* with each nested column's first leaf in its place, and the others at the end */
    hr_leaves *leaves;           /* by column that was asked for; none for a flat one */
    hr_arena arena;
    hr_scan_file *files;
    size_t file_count;
    HR_LIST(hr_piece) pieces; /* in order, and none empty */
    hr_column_facts *facts;
    int64_t rows;
    double stored_bytes[HR_CODEC_COUNT];
} hr_survey;

/* Close it even if this fails. */
HR_MUST_CHECK hr_status hr_survey_open(hr_survey *survey, const hr_run *run, const hr_parquet_scan *scan,
                                       const bool *const *used_parts, const hr_expr *predicate, hr_error *err);
void hr_survey_close(hr_survey *survey);

static inline double hr_survey_stored_bytes(const hr_survey *survey) {
    double total = 0;
    for (hr_codec codec = 0; codec < HR_CODEC_COUNT; codec++) total += survey->stored_bytes[codec];
    return total;
}

static inline hr_column_chunk *hr_piece_chunk(const hr_piece *piece, size_t column) {
    return &piece->file->fields[column]->chunks[piece->group];
}

static inline int64_t hr_piece_group_rows(const hr_piece *piece) {
    return piece->file->footer->group_rows[piece->group];
}

static inline double hr_piece_share(const hr_piece *piece) {
    return (double)piece->rows / (double)hr_piece_group_rows(piece);
}

/* About how many entries the column's pages have for the piece. Only lists make that differ from its rows. */
static inline double hr_piece_entries(const hr_piece *piece, size_t column) {
    if (!piece->file->fields[column]->repetition) return (double)piece->rows;
    return (double)hr_piece_chunk(piece, column)->value_count * hr_piece_share(piece);
}
