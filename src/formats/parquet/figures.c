#include "formats/parquet/figures.h"

#include "base/numbers.h"
#include "formats/parquet/page_headers.h"

#include <math.h>

static const int64_t MAX_COUNT = (int64_t)1 << 48; /* of rows or bytes, so that sums cannot overflow */

enum { USUAL_RATIO = 4, MOST_BYTES_BESIDE_VALUE = 16 };

int64_t hr_most_unpacked_bytes(const hr_field *field, hr_codec codec, int64_t stored_bytes, int64_t values) {
    static const double best_ratios[HR_CODEC_COUNT] = {
        [HR_CODEC_NONE] = 1,         [HR_CODEC_SNAPPY] = 22,     [HR_CODEC_GZIP] = 1032,  [HR_CODEC_LZ4] = 255,
        [HR_CODEC_HADOOP_LZ4] = 255, [HR_CODEC_BROTLI] = 0x1p22, [HR_CODEC_ZSTD] = 0x1p16};
    double most = fmin((double)stored_bytes * best_ratios[codec], (double)MAX_COUNT);
    if (field->physical == HR_PHYSICAL_BYTES) return (int64_t)most;
    double value_bytes = (double)field->conversion.stored_width + MOST_BYTES_BESIDE_VALUE;
    return (int64_t)fmin(most, (double)values * value_bytes + HR_MIB);
}

/* NULL if every column that gives a count agrees with its group. */
static const hr_column_chunk *dissenting_chunk(const hr_footer *footer, size_t group) {
    for (size_t i = 0; i < footer->leaf_count; i++) {
        const hr_field *field = footer->leaves[i];
        const hr_column_chunk *chunk = field && !field->repetition ? &field->chunks[group] : NULL;
        if (chunk && chunk->is_sound && chunk->value_count >= 0 && chunk->value_count != footer->group_rows[group])
            return chunk;
    }
    return NULL;
}

static hr_status settle_rows(hr_footer *footer, size_t group, hr_shared_file *file, hr_error *err) {
    const hr_column_chunk *chunk = dissenting_chunk(footer, group);
    if (!chunk) return HR_OK;
    int64_t held = 0, enough = hr_max(chunk->value_count, footer->group_rows[group]);
    HR_CHECK(hr_shared_file_enter(file, err));
    HR_CHECK(hr_shared_file_leave(file, hr_count_page_rows(file, chunk, enough, &held, err), err));
    if (held == chunk->value_count) footer->group_rows[group] = held;
    return HR_OK;
}

static void settle_chunk(const hr_field *field, hr_column_chunk *chunk, int64_t rows) {
    if (field->repetition) rows = chunk->value_count = hr_clamp(chunk->value_count, rows, MAX_COUNT);
    bool has_values = chunk->null_count < rows;
    if (chunk->null_count > (field->is_optional ? rows : 0) || (chunk->is_bounded && !has_values)) {
        chunk->null_count = -1;
        chunk->is_bounded = false;
    }
    if (!chunk->is_sound) return;
    /* The dictionary may hold each value again. */
    int64_t most = hr_most_unpacked_bytes(field, chunk->codec, chunk->size, 2 * rows);
    if (chunk->unpacked_size < chunk->size / 2 || chunk->unpacked_size > most)
        chunk->unpacked_size = hr_min(USUAL_RATIO * hr_min(chunk->size, MAX_COUNT), most);
    if ((double)chunk->text_bytes > fmin((double)chunk->unpacked_size * (double)rows, (double)MAX_COUNT))
        chunk->text_bytes = -1;
}

/* The footer's own total is not used: writers leave it at zero, or forget it when they append. */
hr_status hr_reconcile_figures(hr_footer *footer, hr_shared_file *file, hr_error *err) {
    for (size_t group = 0; group < footer->group_count; group++) {
        HR_CHECK(settle_rows(footer, group, file, err));
        int64_t rows = footer->group_rows[group];
        if (rows < 0 || rows > MAX_COUNT - footer->rows)
            return hr_fail(err, HR_CORRUPT, "%s has a malformed Parquet footer", file->path);
        footer->rows += rows;
        for (size_t i = 0; i < footer->leaf_count; i++)
            for (hr_field *field = footer->leaves[i]; field; field = field->as_stored)
                settle_chunk(field, &field->chunks[group], rows);
    }
    return HR_OK;
}
