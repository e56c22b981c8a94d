#include "exec/sort/bounds.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* About one range in a hundred then has half as many rows again as its share. */
enum { SAMPLES_PER_RANGE = 32 };

typedef struct {
    const hr_pile *pile;
    const hr_sort_request *request;
    int64_t count;
    u32 *rows; /* room for `count`, on the host */
} sampler;

/* One row from each equal stretch, at a scattered place so that periodic data cannot bias the sample. */
static int64_t position_of(const sampler *sample, int64_t index) {
    int64_t rows = sample->pile->list.rows, first = index * rows / sample->count;
    u64 scatter = (u64)(index + 1) * 0x9E3779B97F4A7C15ULL;
    scatter = (scatter ^ scatter >> 29) * 0xBF58476D1CE4E5B9ULL >> 16;
    return first + (int64_t)(scatter % (u64)((index + 1) * rows / sample->count - first));
}

/* The first `count` of the sampler's rows. */
static hr_chunk *gather_rows(hr_scope *scope, const sampler *sample, const hr_chunk *chunk, int64_t count) {
    hr_scope work = hr_inner_scope_open(scope);
    const u32 *rows = hr_scope_put(&work, sample->rows, count * (int64_t)sizeof(u32));
    hr_chunk *gathered = hr_chunk_gather(&work, chunk, rows, count);
    hr_inner_scope_close(scope, &work);
    return gathered;
}

/* Only the keys are read, so only they come back from a spill. */
static hr_chunk *gather_keys(hr_scope *scope, const sampler *sample, const hr_chunk *chunk, int64_t count) {
    hr_chunk *keys = hr_chunk_new(sample->request->key_count, chunk->rows);
    if (!keys) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return NULL;
    }
    for (size_t i = 0; i < keys->column_count; i++)
        keys->columns[i] = hr_column_share(&chunk->columns[sample->request->keys[i].column]);
    hr_chunk *gathered = gather_rows(scope, sample, keys, count);
    hr_chunk_free(keys);
    return gathered;
}

static hr_chunk *draw_sample(hr_scope *scope, const sampler *sample) {
    hr_pile drawn = {0};
    const hr_chunk_list *list = &sample->pile->list;
    int64_t first = 0, next = 0;
    for (size_t i = 0; i < list->count && scope->status == HR_OK; first += list->chunks[i++]->rows) {
        int64_t count = 0;
        while (next < sample->count && position_of(sample, next) < first + list->chunks[i]->rows)
            sample->rows[count++] = (u32)(position_of(sample, next++) - first);
        if (count) hr_pile_add(scope, &drawn, gather_keys(scope, sample, list->chunks[i], count));
    }
    return hr_pile_take(scope, &drawn);
}

static void pick_bounds(hr_scope *scope, const sampler *sample, int64_t ranges, hr_bounds *out) {
    hr_chunk *drawn = draw_sample(scope, sample);
    if (!drawn) return;
    const u32 *order = hr_sort_rows(scope, drawn, out->keys, drawn->column_count);
    if (hr_scope_download(scope, sample->rows, order, sample->count * (int64_t)sizeof(u32))) {
        for (int64_t i = 0; i < ranges - 1; i++) {
            sample->rows[i] = sample->rows[(i + 1) * sample->count / ranges];
            out->positions[i] = position_of(sample, sample->rows[i]);
        }
        out->rows = gather_rows(scope, sample, drawn, ranges - 1);
    }
    hr_chunk_free(drawn);
}

void hr_choose_bounds(hr_scope *scope, const hr_pile *pile, const hr_sort_request *request, int64_t ranges,
                      int64_t sample_bytes, hr_bounds *out) {
    int64_t affordable = sample_bytes / (pile->bytes / pile->list.rows + (int64_t)sizeof(u64));
    sampler sample = {pile, request, hr_clamp(hr_min(ranges * SAMPLES_PER_RANGE, affordable), 2, pile->list.rows)};
    sample.rows = calloc((size_t)sample.count, sizeof *sample.rows);
    *out = (hr_bounds){.keys = calloc(request->key_count + 1, sizeof *out->keys)};
    hr_scope work = hr_inner_scope_open(scope);
    if (sample.rows && out->keys) {
        for (size_t i = 0; i < request->key_count; i++)
            out->keys[i] = (hr_sort_column){i, request->keys[i].descending, request->keys[i].nulls_last};
        pick_bounds(&work, &sample, hr_min(ranges, sample.count), out);
    } else {
        hr_scope_note(&work, hr_no_memory(scope->err));
    }
    hr_inner_scope_close(scope, &work);
    free(sample.rows);
}

void hr_bounds_free(hr_bounds *bounds) {
    hr_chunk_free(bounds->rows);
    free(bounds->keys);
}
