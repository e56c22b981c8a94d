#include "formats/parquet/scan.h"

#include "base/numbers.h"
#include "base/trace.h"
#include "formats/parquet/batch.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNKS_IN_LIMIT = 16, SLICE_ALIGNMENT = 256 };

typedef struct {
    hr_source source;
    hr_survey survey;
    hr_loader loader;
    hr_batcher batcher;
    hr_read_ahead *ahead;
    hr_chunk *whole; /* the latest batch, while it is handed out in slices */
    int64_t handed_rows, slice_rows;
} parquet_source;

static bool prepare(parquet_source *self) {
    if (self->ahead) return true;
    hr_batcher_open(&self->batcher, &self->loader);
    self->ahead = hr_read_ahead_new(self->survey.run, &hr_parquet_batches, &self->batcher);
    return self->ahead != NULL;
}

static void start_reading(hr_source *source) {
    parquet_source *self = (parquet_source *)source;
    if (prepare(self)) hr_read_ahead_start(self->ahead);
}

/* A chunk may pass the size that is aimed at, where the budget allows, to save another. */
static int64_t rows_per_slice(const hr_run *run, int64_t rows, double plain_bytes) {
    int64_t most = hr_clamp(hr_pool_limit(run->pool) / CHUNKS_IN_LIMIT, run->chunk_bytes, run->chunk_bytes * 2);
    int64_t slice = (int64_t)ceil((double)rows / ceil(plain_bytes / (double)most));
    return slice > SLICE_ALIGNMENT ? hr_round_up(slice, SLICE_ALIGNMENT) : hr_max(slice, 1);
}

static hr_status fetch_batch(parquet_source *self, hr_error *err) {
    hr_batch batch;
    double plain_bytes = 0;
    if (!prepare(self)) return hr_no_memory(err);
    hr_status status = hr_read_ahead_take(self->ahead, &batch.head, err);
    if (status == HR_OK && batch.head.rows > 0)
        status = hr_batch_finish(&self->batcher, &batch, &self->whole, &plain_bytes, err);
    self->handed_rows = 0;
    if (self->whole) self->slice_rows = rows_per_slice(self->survey.run, batch.head.rows, plain_bytes);
    hr_parquet_batches.free(&self->batcher, &batch.head);
    return status;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    parquet_source *self = (parquet_source *)source;
    *out = NULL;
    if (!self->whole) HR_CHECK(fetch_batch(self, err));
    if (!self->whole) return HR_OK;
    int64_t rows = hr_min(self->slice_rows, self->whole->rows - self->handed_rows);
    *out = hr_chunk_slice(self->whole, self->handed_rows, rows);
    if (!*out) return hr_no_memory(err);
    self->handed_rows += rows;
    if (self->handed_rows == self->whole->rows) {
        hr_chunk_free(self->whole);
        self->whole = NULL;
    }
    return HR_OK;
}

static void close_source(hr_source *source) {
    parquet_source *self = (parquet_source *)source;
    hr_read_ahead_free(self->ahead);
    hr_chunk_free(self->whole);
    hr_survey_close(&self->survey);
    pthread_mutex_destroy(&self->loader.lock);
    free(self);
}

static double resident_share(const hr_source *source) {
    return hr_cached_share(&((const parquet_source *)source)->survey);
}

static hr_source_origin origin_of(const hr_survey *survey) {
    const double *bytes = survey->stored_bytes;
    return (hr_source_origin){HR_IS_PARQUET, hr_survey_stored_bytes(survey), survey->file_count,
                              bytes[HR_CODEC_ZSTD] + bytes[HR_CODEC_GZIP] + bytes[HR_CODEC_BROTLI]};
}

hr_status hr_parquet_open(const hr_run *run, const hr_parquet_scan *scan, const bool *const *used_parts,
                          const hr_expr *predicate, hr_source **out, hr_error *err) {
    hr_status status;
    int64_t start = hr_trace_begin();
    *out = NULL;
    if (run->backend) HR_CHECK(hr_backend_check_process(run->backend, err));
    parquet_source *self = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    hr_survey *survey = &self->survey;
    self->loader.survey = survey;
    pthread_mutex_init(&self->loader.lock, NULL);
    HR_TRY(hr_survey_open(survey, run, scan, used_parts, predicate, err));
    HR_TRY(hr_choose_routes(survey, &self->loader.routes, err));
    self->loader.bookmarks = HR_NEW(&survey->arena, hr_bookmark, survey->scan->column_count);
    HR_TRY(self->loader.bookmarks ? HR_OK : hr_no_memory(err));
    self->source = (hr_source){start_reading, next_chunk,        close_source,  survey->rows,
                               survey->facts, origin_of(survey), resident_share};
    *out = &self->source;
    HR_TRACE_END(start, "parquet open %zu files, %zu row groups", survey->file_count, survey->pieces.count);
done:
    if (status != HR_OK) close_source(&self->source);
    return status;
}
