#include "formats/parquet/batch.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "formats/parquet/generate.h"
#include "formats/parquet/nesting.h"
#include "scan/remote.h"

#include <math.h>
#include <stdlib.h>

/* Batches for the cache end at multiples of this, so that columns cached by different queries line up. */
enum { CACHE_GRID_ROWS = 1 << 24, MAX_BATCH_ROWS = 1 << 30, MIN_CACHED_SLICE_ROWS = 1 << 16 };

enum { BATCHES_IN_LIMIT = 16, CHUNKS_IN_BATCH = 4, MIN_ROW_BYTES = 8, USUAL_PAGE_BYTES = 1 << 20, SLOT_BYTES = 8 };

/* Decompressing zstd on the device takes up to this many times its output. */
static const double ZSTD_SCRATCH = 3;

typedef struct {
    double decoded, stored, scratch;
} footprint;

/* Small batches shorten the wait after the last read; large ones spread the fixed costs. */
static double stored_bytes_for(const hr_loader *loader) {
    const char *setting = hr_setting("HEADRACE_SCAN_BATCH_MIB");
    long chosen = setting ? strtol(setting, NULL, 10) : 0;
    if (chosen > 0) return (double)chosen * HR_MIB;
    return fmin(fmax(hr_survey_stored_bytes(loader->survey) / 6, 16 * HR_MIB), 64 * HR_MIB);
}

void hr_batcher_open(hr_batcher *batcher, hr_loader *loader) {
    const hr_survey *survey = loader->survey;
    const hr_run *run = survey->run;
    int64_t limit = hr_pool_limit(run->pool), share = limit / BATCHES_IN_LIMIT;
    bool is_sliced = survey->scan->offset != 0 || survey->scan->length != HR_ALL_ROWS;
    bool caches = run->cache && run->scan_cache && !(is_sliced && survey->rows < MIN_CACHED_SLICE_ROWS);
    *batcher = (hr_batcher){loader, .stored_bytes = stored_bytes_for(loader)};
    batcher->decoded_bytes = (double)hr_min(share, hr_max(CHUNKS_IN_BATCH * run->chunk_bytes, 16 * HR_MIB));
    batcher->working_bytes = (double)hr_min(share, 4 * HR_GIB);
    batcher->cache_room = caches ? hr_scan_cache_share_of(run->pool) : 0;
}

static bool is_done(const void *scan) {
    const hr_batcher *batcher = scan;
    return batcher->piece == batcher->loader->survey->pieces.count;
}

static hr_stored_rows stored_rows(const hr_survey *survey, const hr_piece *piece, size_t column) {
    return (hr_stored_rows){&piece->file->footer->summary, &hr_piece_chunk(piece, column)->cached, piece->first,
                            piece->rows, survey->facts[column].nullable};
}

double hr_cached_share(const hr_survey *survey) {
    enum { SAMPLED_PIECES = 8 };
    const hr_run *run = survey->run;
    if (!run->cache || !run->scan_cache) return 0;
    double cached = 0, all = 0;
    hr_scan_cache_lock(run->scan_cache);
    for (size_t i = 0; i < survey->pieces.count; i += survey->pieces.count / SAMPLED_PIECES + 1) {
        const hr_piece *piece = &survey->pieces.items[i];
        for (size_t column = 0; column < survey->scan->column_count; column++) {
            if (!piece->file->fields[column]) continue;
            double bytes = (double)hr_piece_chunk(piece, column)->size;
            all += bytes;
            if (hr_scan_cache_look_up(stored_rows(survey, piece, column)).holder) cached += bytes;
        }
    }
    hr_scan_cache_unlock(run->scan_cache);
    return all > 0 ? cached / all : 1;
}

static void add_footprint(footprint *sum, footprint added, double times) {
    sum->decoded += added.decoded * times;
    sum->stored += added.stored * times;
    sum->scratch += added.scratch * times;
}

static footprint footprint_of(const hr_loader *loader, const hr_piece *piece, size_t column) {
    const hr_field *field = piece->file->fields[column];
    const hr_column_chunk *chunk = hr_piece_chunk(piece, column);
    double share = hr_piece_share(piece), stored = (double)chunk->size, unpacked = (double)chunk->unpacked_size;
    double scratch = stored + unpacked;
    if (chunk->codec == HR_CODEC_ZSTD && loader->routes.by_codec[chunk->codec] != HR_ON_HOST)
        scratch += ZSTD_SCRATCH * unpacked;
    /* Part of a row group still takes whole pages, and the dictionary. */
    double page_share = fmin(share + 2 * USUAL_PAGE_BYTES / (unpacked + 1), 1);
    double values = (field->conversion.width + (field->definition > 0)) * hr_piece_entries(piece, column);
    double ranges = (double)((field->parent ? field->repetition + 1 : 0) * sizeof(hr_range)) * (double)piece->rows;
    double slots = field->parent ? values + SLOT_BYTES * hr_piece_entries(piece, column) : 0;
    return (footprint){values + ranges + (hr_type_is_text(field->type) ? unpacked * share : 0), stored * share,
                       scratch * page_share + slots};
}

/* A batch in the making. */
typedef struct {
    hr_batcher *batcher;
    const hr_parquet_scan *scan;
    hr_batch *batch;
    hr_cache_lookup *firsts; /* by scan column: what the cache has of the batch's first row */
    bool uses_cache;
    double generated_row_bytes, cached_row_bytes;
    footprint taken;
} draft;

static double bytes_per_row(const hr_decoded_column *decoded) {
    const hr_column *column = &decoded->column;
    double validity = column->valid.buffer != NULL;
    if (column->encoding != HR_PLAIN) return validity + column->code_width;
    return validity + hr_type_width(column->type) + decoded->text_bytes_per_row;
}

static hr_status take_cached_columns(draft *state, const hr_piece *piece, hr_error *err) {
    hr_batch *batch = state->batch;
    for (size_t i = 0; i < state->scan->column_count; i++) {
        const hr_scan_column *wanted = &state->scan->columns[i];
        batch->columns[i].column.type = wanted->type;
        if (wanted->kind != HR_FROM_FILE) {
            state->generated_row_bytes += hr_type_width(wanted->type);
            continue;
        }
        hr_cache_lookup *first = &state->firsts[i];
        while (state->uses_cache &&
               (*first = hr_scan_cache_look_up(stored_rows(state->batcher->loader->survey, piece, i))).holder)
            if (hr_scan_cache_share(first, &batch->columns[i])) break;
        if (first->holder)
            state->cached_row_bytes += bytes_per_row(&batch->columns[i]);
        else if (!HR_PUSH(&batch->arena, batch->missing, i))
            return hr_no_memory(err);
    }
    batch->is_for_cache = batch->missing.count && state->batcher->cache_room > 0;
    return HR_OK;
}

/* How many of the piece's rows the cache holds, or lacks, as it does the batch's so far. */
static int64_t rows_that_continue(const draft *state, const hr_piece *piece) {
    int64_t rows = hr_min(piece->rows, MAX_BATCH_ROWS - state->batch->head.rows);
    for (size_t i = 0; state->uses_cache && i < state->scan->column_count; i++) {
        if (!piece->file->fields[i]) continue;
        const hr_cache_lookup *first = &state->firsts[i];
        hr_cache_lookup next = hr_scan_cache_look_up(stored_rows(state->batcher->loader->survey, piece, i));
        if (next.holder != first->holder || (next.holder && next.offset != first->offset + state->batch->head.rows))
            return 0;
        rows = hr_min(rows, next.rows);
    }
    return rows;
}

static footprint footprint_of_piece(const draft *state, const hr_piece *piece) {
    footprint sum = {state->generated_row_bytes * (double)piece->rows};
    for (size_t i = 0; i < state->batch->missing.count; i++)
        add_footprint(&sum, footprint_of(state->batcher->loader, piece, state->batch->missing.items[i]), 1);
    return sum;
}

/* As a multiple of what a batch may take. */
static double fullness(const draft *state, footprint size, double stored_slack) {
    const hr_batcher *batcher = state->batcher;
    double by_stored = state->batch->is_for_cache ? 0 : size.stored / (stored_slack * batcher->stored_bytes);
    return fmax(size.decoded / batcher->decoded_bytes, by_stored);
}

static int64_t grid_cell(const hr_piece *piece) {
    return (piece->position + piece->first) / CACHE_GRID_ROWS;
}

/* Then it is cut only to fit memory. For lists the host must unpack pages to find the rows, and each part of a remote
 * group fetches all of it. */
static bool resists_cutting(const hr_batch *batch, const hr_piece *piece) {
    bool does = hr_is_remote(piece->file->shared.path);
    for (size_t i = 0; i < batch->missing.count; i++)
        does |= piece->file->fields[batch->missing.items[i]]->repetition > 0;
    return does;
}

/* Shortens the piece to the rows that the batch takes of it, which may be none. Only a first piece is cut for size. */
static void fit_piece(draft *state, hr_piece *piece) {
    enum { SLACK_BEFORE_CUTTING = 2 };
    const hr_batch *batch = state->batch;
    piece->rows = rows_that_continue(state, piece);
    if (piece->rows == 0) return;
    footprint size = state->taken;
    add_footprint(&size, footprint_of_piece(state, piece), 1);
    if (batch->head.rows == 0) {
        double parts = ceil(fullness(state, size, resists_cutting(batch, piece) ? INFINITY : SLACK_BEFORE_CUTTING));
        if (parts > 1) piece->rows = (int64_t)ceil((double)piece->rows / parts);
        state->taken = footprint_of_piece(state, piece);
    } else if (fullness(state, size, 1) > 1 ||
               (batch->is_for_cache && grid_cell(piece) != grid_cell(batch->pieces.items))) {
        piece->rows = 0;
    } else {
        state->taken = size;
    }
}

static hr_piece rest_of_piece(const hr_batcher *batcher) {
    hr_piece piece = batcher->loader->survey->pieces.items[batcher->piece];
    piece.first += batcher->row;
    piece.rows -= batcher->row;
    return piece;
}

static hr_status take_pieces(draft *state, hr_error *err) {
    hr_batcher *batcher = state->batcher;
    hr_batch *batch = state->batch;
    hr_piece piece = rest_of_piece(batcher);
    HR_CHECK(take_cached_columns(state, &piece, err));
    while (batcher->row == 0 || batch->head.rows == 0) {
        int64_t offered = piece.rows;
        fit_piece(state, &piece);
        if (piece.rows == 0) break;
        if (!HR_PUSH(&batch->arena, batch->pieces, piece)) return hr_no_memory(err);
        batch->head.rows += piece.rows;
        batcher->row = piece.rows == offered ? 0 : batcher->row + piece.rows;
        batcher->piece += piece.rows == offered;
        if (is_done(batcher)) break;
        piece = rest_of_piece(batcher);
    }
    return HR_OK;
}

static int64_t as_bytes(double estimate) {
    return (int64_t)fmin(estimate, (double)(INT64_MAX >> 16));
}

static hr_status plan_batch(void *scan, hr_batch_head *head, hr_error *err) {
    hr_batcher *batcher = scan;
    hr_batch *out = (hr_batch *)head;
    const hr_survey *survey = batcher->loader->survey;
    const hr_run *run = survey->run;
    draft state = {batcher, survey->scan, out, .uses_cache = run->cache && run->scan_cache};
    out->columns = HR_NEW(&out->arena, hr_decoded_column, survey->scan->column_count);
    state.firsts = HR_NEW(&out->arena, hr_cache_lookup, survey->scan->column_count);
    if (!out->columns || !state.firsts) return hr_no_memory(err);
    if (state.uses_cache) hr_scan_cache_lock(run->scan_cache);
    hr_status status = take_pieces(&state, err);
    if (state.uses_cache) hr_scan_cache_unlock(run->scan_cache);
    int64_t cached_bytes = as_bytes(state.cached_row_bytes * (double)out->head.rows);
    batcher->cache_room -= cached_bytes;
    out->head.loaded_bytes = cached_bytes + as_bytes(state.taken.decoded);
    out->head.working_bytes = out->head.loaded_bytes + as_bytes(state.taken.scratch);
    head->needs_loading = out->missing.count > 0;
    head->path = out->pieces.count ? out->pieces.items->file->shared.path : "";
    return status;
}

/* How many of the missing columns one load takes. Those for the cache are long, so a few at a time keep the link busy
 * while others are decoded. */
static size_t columns_for_one_load(const hr_batcher *batcher, const hr_batch *batch) {
    enum { BATCHES_PER_CACHE_LOAD = 2 };
    footprint sum = {0};
    for (size_t count = 0; count < batch->missing.count; count++) {
        for (size_t i = 0; i < batch->pieces.count; i++)
            add_footprint(&sum, footprint_of(batcher->loader, &batch->pieces.items[i], batch->missing.items[count]), 1);
        bool reads_much = batch->is_for_cache && sum.stored > BATCHES_PER_CACHE_LOAD * batcher->stored_bytes;
        if (count > 0 && (reads_much || sum.scratch > batcher->working_bytes)) return count;
    }
    return batch->missing.count;
}

/* With no memory to list the rows in, the column is just not cached. */
static void keep_column(hr_batcher *batcher, hr_batch *batch, size_t column) {
    const hr_survey *survey = batcher->loader->survey;
    hr_stored_rows *stored = HR_NEW(&batch->arena, hr_stored_rows, batch->pieces.count);
    if (!stored) return;
    for (size_t i = 0; i < batch->pieces.count; i++) stored[i] = stored_rows(survey, &batch->pieces.items[i], column);
    batcher->cache_room -= as_bytes(bytes_per_row(&batch->columns[column]) * (double)batch->head.rows);
    hr_scan_cache_keep_column(survey->run->scan_cache, stored, batch->pieces.count, &batch->columns[column]);
}

static hr_status check_piece(const hr_batcher *batcher, const hr_piece *piece, size_t column, hr_arena *arena,
                             hr_error *err) {
    const hr_survey *survey = batcher->loader->survey;
    const hr_leaves *leaves = &survey->leaves[column];
    size_t *columns = HR_NEW(arena, size_t, leaves->count);
    hr_decoded_column *loaded = HR_NEW(arena, hr_decoded_column, survey->scan->column_count);
    if (!columns || !loaded) return hr_no_memory(err);
    for (size_t i = 0; i < leaves->count; i++) columns[i] = leaves->items[i].column;
    HR_CHECK(hr_load_columns(batcher->loader, &(hr_load_request){piece, 1, piece->rows, columns, leaves->count}, loaded,
                             err));
    hr_scope scope = hr_scope_open(survey->run, err);
    hr_column joined = {0};
    hr_join_leaves(&scope, survey, column, loaded, piece->rows, piece->file->shared.path, &joined);
    hr_column_release(&joined);
    for (size_t i = 0; i < leaves->count; i++) hr_column_release(&loaded[columns[i]].column);
    return hr_scope_close(&scope);
}

/* A batch's leaves are put together as a whole, so only loading its pieces apart shows which has the damage. */
static hr_status with_true_culprit(const hr_batcher *batcher, hr_batch *batch, hr_status status, hr_error *err) {
    const hr_survey *survey = batcher->loader->survey;
    for (size_t column = 0; status == HR_CORRUPT && column < survey->asked->column_count; column++)
        for (size_t i = 0; survey->leaves[column].count && i < batch->pieces.count; i++)
            HR_CHECK(check_piece(batcher, &batch->pieces.items[i], column, &batch->arena, err));
    return status;
}

static hr_status load_batch(void *scan, hr_batch_head *head, hr_error *err) {
    hr_batcher *batcher = scan;
    hr_batch *batch = (hr_batch *)head;
    while (batch->missing.count > 0) {
        hr_load_request request = {batch->pieces.items,
                                   batch->pieces.count,
                                   batch->head.rows,
                                   batch->missing.items,
                                   columns_for_one_load(batcher, batch),
                                   batch->is_for_cache};
        HR_CHECK(
            with_true_culprit(batcher, batch, hr_load_columns(batcher->loader, &request, batch->columns, err), err));
        for (size_t i = 0; batch->is_for_cache && i < request.column_count; i++)
            keep_column(batcher, batch, request.columns[i]);
        batch->missing.items += request.column_count;
        batch->missing.count -= request.column_count;
    }
    return HR_OK;
}

hr_status hr_batch_finish(const hr_batcher *batcher, hr_batch *batch, hr_chunk **out, double *plain_bytes,
                          hr_error *err) {
    const hr_survey *survey = batcher->loader->survey;
    hr_chunk *chunk = *out = hr_chunk_new(survey->asked->column_count, batch->head.rows);
    if (!chunk) return hr_no_memory(err);
    double row_bytes = 0;
    for (size_t i = 0; i < survey->scan->column_count; i++) {
        double text_bytes = batch->columns[i].text_bytes_per_row;
        row_bytes +=
            survey->scan->columns[i].kind != HR_FROM_FILE
                ? survey->facts[i].row_bytes
                : hr_type_width(batch->columns[i].column.type) + (text_bytes > sizeof(hr_view) ? text_bytes : 0);
    }
    *plain_bytes = fmax(row_bytes, MIN_ROW_BYTES) * (double)batch->head.rows;
    hr_scope scope = hr_scope_open(survey->run, err);
    for (size_t i = 0; i < chunk->column_count; i++) {
        if (survey->leaves[i].count)
            hr_join_leaves(&scope, survey, i, batch->columns, chunk->rows, batch->pieces.items->file->shared.path,
                           &chunk->columns[i]);
        else
            chunk->columns[i] = hr_column_share(&batch->columns[i].column);
    }
    hr_status status = with_true_culprit(batcher, batch, hr_scope_close(&scope), err);
    if (status == HR_OK)
        status = hr_generate_scan_columns(survey, batch->pieces.items, batch->pieces.count, chunk, err);
    if (status != HR_OK) {
        hr_chunk_free(chunk);
        *out = NULL;
    }
    return status;
}

static void free_batch(const void *scan, hr_batch_head *head) {
    const hr_survey *survey = ((const hr_batcher *)scan)->loader->survey;
    hr_batch *batch = (hr_batch *)head;
    for (size_t i = 0; batch->columns && i < survey->scan->column_count; i++)
        hr_column_release(&batch->columns[i].column);
    hr_arena_free(&batch->arena);
}

const hr_batch_format hr_parquet_batches = {sizeof(hr_batch), is_done,    plan_batch,
                                            load_batch,       free_batch, {"hr_decode_pages", "hr_decode_levels"}};
