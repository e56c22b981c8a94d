/* Loading some columns of a run of pieces: from the files, through the link, to decoded columns on the device. */
#pragma once

#include "formats/parquet/pages.h"
#include "formats/parquet/routes.h"
#include "formats/parquet/survey.h"

/* What the loads of one scan share. */
typedef struct {
    const hr_survey *survey;
    hr_routes routes;
    pthread_mutex_t lock;
    hr_bookmark *bookmarks; /* by scan column, under the lock */
} hr_loader;

typedef struct {
    const hr_piece *pieces;
    size_t piece_count;
    int64_t rows;
    const size_t *columns; /* of the scan */
    size_t column_count;
    bool narrow; /* spend time on making the columns small */
} hr_load_request;

/* Writes out[column] for each column asked for, and waits, so any thread may use them. On failure they are empty. */
HR_MUST_CHECK hr_status hr_load_columns(hr_loader *loader, const hr_load_request *request, hr_decoded_column *out,
                                        hr_error *err);

/* ---- The stages of a load. Each does nothing once the scope has failed. ---- */

typedef struct {
    hr_loader *loader;
    const hr_parquet_scan *scan;
    const hr_load_request *request;
    hr_routes routes;
    hr_scope scope;
    hr_arena arena;
    hr_extent *extents; /* piece by piece, each with every column */
    size_t extent_count;
    hr_decoded_column *out;
    u64 *failure; /* on the device; see hr_page_fault */
} hr_load;

/* Sets every page's `stored`, and queues the copies that put it there. */
void hr_read_pages(hr_load *load);

/* Sets every page's `data`, and allocates the heaps of text columns. */
void hr_place_pages(hr_load *load);

/* Queues the work that fills `data`. */
void hr_unpack_pages(hr_load *load);

/* Places, unpacks and decodes the pages. */
void hr_decode_columns(hr_load *load);

/* Waits, and fails the scope if a kernel found a page malformed. True if the scope has not failed. */
bool hr_load_check(hr_load *load);

/* From the load's arena; NULL if the scope has failed. */
void *hr_load_alloc(hr_load *load, size_t count, size_t size);

static inline hr_extent *hr_load_extent(const hr_load *load, size_t piece, size_t column) {
    return &load->extents[piece * load->request->column_count + column];
}

static inline hr_decoded_column *hr_load_output(const hr_load *load, size_t column) {
    return &load->out[load->request->columns[column]];
}

#define HR_EACH_PAGE(extent, page)                                                                                     \
    for (hr_page * (page) = (extent)->pages; (page) < (extent)->pages + (extent)->page_count; (page)++)
