/* The device lays columns out exactly as Arrow wants them, in one zeroed image, and the host only copies that image. So
 * a small result takes one download however many columns and chunks it has, and no padding is left unwritten. */
#include "base/numbers.h"
#include "base/trace.h"
#include "exec/table.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/format.h"
#include "interop/arrow/stream.h"
#include "interop/device/loan.h"
#include "primitives/children.h"
#include "primitives/primitives.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAY_ALIGNMENT = 64, MIN_DOWNLOAD_PIECE = 256 << 10, MAX_IMAGE_BYTES = 256 << 20 };
enum { MOST_JOINED_CHUNKS = 64, IMAGES_IN_PLENTY = 16 };

typedef struct {
    const hr_run *run;
    hr_watch *watch;
    int64_t image_budget; /* what an image may take, unless it has only one column of one chunk */
    struct ArrowArrayStream *stream;
    bool has_plenty;    /* of memory */
    hr_context *lender; /* if the images stay on its device */
} exporter;

typedef struct {
    hr_backend *backend;
    const hr_pages *host;
    const u8 *device;
    int64_t bytes, piece_bytes;
} download;

static hr_status download_piece(void *shared, size_t index, hr_error *err) {
    const download *copy = shared;
    int64_t start = (int64_t)index * copy->piece_bytes, bytes = hr_min(copy->piece_bytes, copy->bytes - start);
    hr_pages_prepare(copy->host, start, bytes);
    return hr_backend_download(copy->backend, copy->host->bytes + start, copy->device + start, bytes, err);
}

static bool download_image(hr_scope *scope, const hr_pages *host, const u8 *device, int64_t bytes) {
    if (bytes < 2 * (int64_t)MIN_DOWNLOAD_PIECE) return hr_scope_download(scope, host->bytes, device, bytes);
    if (!hr_scope_wait(scope)) return false;
    const hr_run *run = scope->run;
    int64_t share = hr_next_power_of_two(bytes / hr_workers_count(run->workers));
    download copy = {run->backend, host, device, bytes, hr_clamp(share, MIN_DOWNLOAD_PIECE, HR_STAGE_BYTES)};
    size_t pieces = (size_t)hr_divide_up(bytes, copy.piece_bytes);
    if (!hr_scope_note(scope, hr_parallel_for(run->workers, pieces, download_piece, &copy, scope->err))) return false;
    run->counters->bytes_to_host += bytes;
    return true;
}

/* Where a column's parts lie in an image. */
typedef struct {
    hr_arrow_layout layout;
    int64_t tally, validity, values, heap, segment_sizes, end;
    int64_t nulls;
    hr_host_batch *children;
} placement;

static int64_t aligned(int64_t offset) {
    return hr_round_up(offset, ARRAY_ALIGNMENT);
}

static placement place_column(hr_type type, const hr_column_needs *needs, int64_t rows, int64_t start) {
    placement at = {.layout = hr_arrow_format_of(type).layout, .tally = start};
    int64_t bitmap_bytes = hr_divide_up(rows, 8), value_bytes = rows * hr_type_width(type);
    if (at.layout == HR_ARROW_BITS) value_bytes = bitmap_bytes;
    if (at.layout == HR_ARROW_WIDE) value_bytes *= 2;
    if (hr_type_is_nested(type)) value_bytes = type.id == HR_LIST_TYPE ? (rows + 1) * (int64_t)sizeof(u64) : 0;
    at.validity = aligned(at.tally + (needs->nullable || needs->heap_bytes ? (int64_t)sizeof(hr_move_tally) : 0));
    at.values = aligned(at.validity + (needs->nullable ? bitmap_bytes : 0));
    at.heap = aligned(at.values + value_bytes);
    at.segment_sizes = aligned(at.heap + needs->heap_bytes);
    at.end = aligned(at.segment_sizes + hr_heap_segments(needs->heap_bytes, NULL) * (int64_t)sizeof(int64_t));
    return at;
}

static void copy_kept_heap(hr_scope *scope, const hr_column_needs *needs, u8 *to) {
    hr_scope source = hr_inner_scope_open(scope);
    const u8 *heap = hr_scope_pin(&source, needs->kept_heap.buffer);
    if (heap) hr_scope_copy(&source, to, heap + needs->kept_heap.offset, needs->heap_bytes);
    hr_inner_scope_close(scope, &source);
}

static void draw_column(hr_mover *mover, size_t column, const hr_column_needs *needs, placement at, u8 *image) {
    hr_move to = {.kind = HR_MOVE_VALUES,
                  .to_values = image + at.values,
                  .to_valid = needs->nullable ? image + at.validity : NULL,
                  .to_heap = image + at.heap,
                  .tally = (hr_move_tally *)(image + at.tally),
                  .valid_as_bits = true};
    if (at.layout == HR_ARROW_BITS) to.kind = HR_MOVE_BITS;
    if (at.layout == HR_ARROW_WIDE) to.kind = HR_MOVE_WIDENED;
    if (at.layout == HR_ARROW_OFFSETS_64 || at.layout == HR_ARROW_STRIDED)
        to.kind = HR_MOVE_MEASURE; /* for the validity */
    if (to.kind == HR_MOVE_MEASURE && !to.to_valid) return;
    if (needs->kept_heap.buffer)
        copy_kept_heap(mover->scope, needs, to.to_heap);
    else if (needs->heap_bytes)
        to.kind = HR_MOVE_TEXT;
    hr_mover_add(mover, column, to);
}

static hr_host_column host_column(const hr_column_needs *needs, placement at, hr_pages *pages, bool is_lent) {
    const u8 *image = pages->bytes;
    hr_move_tally tally = {.nulls = (u64)at.nulls};
    if (needs->nullable && !is_lent) memcpy(&tally, image + at.tally, sizeof tally);
    return (hr_host_column){.pages = pages,
                            .nulls = (int64_t)tally.nulls,
                            .validity = image + at.validity,
                            .values = image + at.values,
                            .heap = image + at.heap,
                            .heap_bytes = needs->heap_bytes,
                            .segment_sizes = is_lent ? image + at.segment_sizes : NULL,
                            .is_text = at.layout == HR_ARROW_VIEWS,
                            .is_struct = at.layout == HR_ARROW_STRIDED,
                            .children = at.children};
}

typedef struct {
    const exporter *export;
    const hr_row_parts *set;
    hr_column_needs *needs;
    placement *places;
    hr_host_batch *host;
} batch_export;

/* Places as many columns from `first` on as fit one image, and gives the next one's index. */
static size_t place_image(batch_export *batch, size_t first) {
    size_t i = first;
    for (int64_t start = 0; i < batch->set->parts[0]->column_count; start = batch->places[i++].end) {
        batch->places[i] =
            place_column(batch->set->parts[0]->columns[i].type, &batch->needs[i], batch->set->rows, start);
        if (i > first && batch->places[i].end > batch->export->image_budget) break;
    }
    return i;
}

static hr_status export_rows(const exporter *export, const hr_row_parts *set, bool has_nulls, hr_host_batch **out,
                             hr_error *err);

/* Stands in for children that no row has, or for the rows of an empty `table`. Its one row is never read. */
static hr_chunk *blank_children(hr_scope *scope, hr_type type, const hr_table *table) {
    hr_chunk *blank = hr_chunk_new(table ? table->column_count : hr_type_child_count(type), 1);
    if (!blank) hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t i = 0; blank && i < blank->column_count; i++) {
        hr_type child = table ? table->types[i] : hr_type_child(type, i);
        hr_scope_fill(scope, hr_scope_new_column(scope, child, 1, false, &blank->columns[i]).values, 0,
                      hr_type_width(child));
    }
    return blank;
}

/* Also writes a list's offsets. Arrow wants the items end to end, and a row of fields even for a null struct. */
static hr_host_batch *export_children(hr_scope *scope, const batch_export *batch, size_t index, u64 *offsets) {
    const hr_row_parts *set = batch->set;
    const hr_column *column = &set->parts[0]->columns[index];
    bool is_list = column->type.id == HR_LIST_TYPE;
    hr_scope work = hr_inner_scope_open(scope);
    int64_t total = is_list ? hr_count_children(&work, column, set->picks, set->rows, offsets) : set->rows;
    const u32 *picks = hr_list_children(&work, column, set->picks, set->rows, is_list ? offsets : NULL, total);
    hr_chunk *blank = column->children ? NULL : blank_children(&work, column->type, NULL);
    const hr_chunk *children = blank ? blank : column->children;
    hr_host_batch *host = NULL;
    if (work.status == HR_OK)
        hr_scope_note(&work, export_rows(batch->export, &(hr_row_parts){&children, 1, total, picks},
                                         !is_list && batch->needs[index].nullable, &host, work.err));
    hr_inner_scope_close(scope, &work);
    hr_chunk_free(blank);
    return host;
}

/* The structs need the count of nulls, and the image the sizes of its heap's segments. */
static void finish_lent_column(hr_scope *scope, const hr_column_needs *needs, placement *at, u8 *image) {
    hr_move_tally tally = {0};
    if (needs->nullable) hr_scope_download(scope, &tally, image + at->tally, sizeof tally);
    at->nulls = (int64_t)tally.nulls;
    if (!needs->heap_bytes) return;
    int64_t *sizes = calloc((size_t)hr_heap_segments(needs->heap_bytes, NULL), sizeof *sizes);
    if (!sizes) hr_scope_note(scope, hr_no_memory(scope->err));
    hr_scope_upload(scope, image + at->segment_sizes, sizes,
                    hr_heap_segments(needs->heap_bytes, sizes) * (int64_t)sizeof *sizes);
    free(sizes);
}

static hr_status export_image(const batch_export *batch, size_t first, size_t end, hr_error *err) {
    int64_t start = hr_trace_begin(), bytes = batch->places[end - 1].end;
    hr_context *lender = batch->export->lender;
    hr_scope scope = hr_scope_open_watched(batch->export->run, batch->export->watch, err);
    hr_pages *pages = lender ? hr_loan_new(&scope, lender, bytes) : hr_pages_new(bytes);
    if (!pages) return lender ? hr_scope_close(&scope) : hr_no_memory(err);
    u8 *image = lender ? pages->bytes : hr_scope_scratch(&scope, bytes);
    if (bytes) hr_scope_fill(&scope, image, 0, bytes);
    hr_mover mover;
    hr_mover_open(&mover, &scope, batch->set);
    for (size_t i = first; image && i < end; i++) draw_column(&mover, i, &batch->needs[i], batch->places[i], image);
    hr_mover_flush(&mover);
    for (size_t i = first; image && i < end; i++)
        if (hr_type_is_nested(batch->set->parts[0]->columns[i].type))
            batch->places[i].children = export_children(&scope, batch, i, (u64 *)(image + batch->places[i].values));
    for (size_t i = first; lender && i < end; i++)
        finish_lent_column(&scope, &batch->needs[i], &batch->places[i], image);
    if (lender)
        hr_scope_wait(&scope);
    else
        download_image(&scope, pages, image, bytes);
    hr_status status = hr_scope_close(&scope);
    for (size_t i = first; i < end; i++) {
        if (status != HR_OK) {
            hr_host_batch_release(batch->places[i].children);
            continue;
        }
        hr_host_column column = host_column(&batch->needs[i], batch->places[i], pages, lender);
        status = hr_host_batch_set(batch->host, i, &column, err);
    }
    hr_pages_release(pages);
    HR_TRACE_END(start, "export %lld bytes", (long long)bytes);
    return status;
}

/* If it `has_nulls`, the set may pick HR_NO_ROW. */
static hr_status export_rows(const exporter *export, const hr_row_parts *set, bool has_nulls, hr_host_batch **out,
                             hr_error *err) {
    hr_status status = HR_OK;
    size_t count = set->parts[0]->column_count;
    hr_scope scope = hr_scope_open(export->run, err);
    batch_export batch = {.export = export,
                          .set = set,
                          .needs = hr_measure_columns(&scope, set),
                          .places = calloc(count + 1, sizeof(placement)),
                          .host = hr_host_batch_new(count, set->rows)};
    HR_TRY(hr_scope_close(&scope));
    if (!batch.places || !batch.host) HR_TRY(hr_no_memory(err));
    for (size_t i = 0; i < count; i++) batch.needs[i].nullable |= has_nulls;
    for (size_t first = 0, end; first < count; first = end) {
        end = place_image(&batch, first);
        HR_TRY(export_image(&batch, first, end, err));
    }
    *out = batch.host;
    batch.host = NULL;
done:
    hr_host_batch_release(batch.host);
    free(batch.places);
    free(batch.needs);
    return status;
}

static hr_status export_batch(const exporter *export, const hr_row_parts *set, hr_error *err) {
    hr_host_batch *batch = NULL;
    HR_CHECK(export_rows(export, set, false, &batch, err));
    hr_host_stream_append(export->stream, batch);
    return HR_OK;
}

static bool has_nested_column(const hr_chunk *chunk) {
    bool has = false;
    for (size_t i = 0; i < chunk->column_count; i++) has |= hr_type_is_nested(chunk->columns[i].type);
    return has;
}

/* The bytes of a chunk's largest column, counting its heap whole and its values at their widest. */
static int64_t widest_column_bytes(const hr_chunk *chunk) {
    int64_t widest = 0;
    for (size_t i = 0; i < chunk->column_count; i++) {
        const hr_column *column = &chunk->columns[i];
        int64_t width = column->type.id == HR_DECIMAL ? (int64_t)sizeof(i128) : hr_type_width(column->type);
        widest = hr_max(widest, chunk->rows * width + hr_buffer_size(column->heap.buffer) +
                                    (column->children ? hr_chunk_bytes(column->children) : 0));
    }
    return widest;
}

/* So many rows at a time. Rows that share children can take far more than their chunk does, and are then halved. */
static hr_status export_in_slices(const exporter *export, const hr_chunk *chunk, int64_t rows, hr_error *err) {
    for (int64_t first = 0; first < chunk->rows;) {
        hr_chunk *slice = hr_chunk_slice(chunk, first, rows = hr_min(rows, chunk->rows - first));
        if (!slice) return hr_no_memory(err);
        const hr_chunk *part = slice;
        hr_status status = export_batch(export, &(hr_row_parts){&part, 1, rows}, err);
        hr_chunk_free(slice);
        if (status == HR_OK)
            first += rows;
        else if (status == HR_NO_MEMORY && rows > 1 && has_nested_column(chunk))
            rows /= 2;
        else
            return status;
    }
    return HR_OK;
}

/* The set has at least one part. */
static hr_chunk *joined(hr_scope *scope, const hr_row_parts *set) {
    hr_chunk **parts = (hr_chunk **)calloc(set->part_count + 1, sizeof *parts);
    size_t count = 0;
    while (parts && count < set->part_count &&
           (parts[count] = hr_chunk_slice(set->parts[count], 0, set->parts[count]->rows)))
        count++;
    if (count < set->part_count) hr_scope_note(scope, hr_no_memory(scope->err));
    hr_chunk *whole = count ? hr_chunk_concat(scope, parts, count) : NULL;
    free((void *)parts);
    return whole;
}

/* Chunks have children of their own, so they are joined first. That is cheaper than a download for each. */
static hr_status export_joined(const exporter *export, const hr_row_parts *set, hr_error *err) {
    hr_scope scope = hr_scope_open(export->run, err);
    hr_chunk *whole = joined(&scope, set);
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK && whole) {
        status = export_in_slices(export, whole, whole->rows, err);
    } else if (status == HR_NO_MEMORY || status == HR_UNSUPPORTED) { /* their rows share children, and are vast */
        status = HR_OK;
        for (size_t i = 0; i < set->part_count && status == HR_OK; i++)
            status = export_in_slices(export, set->parts[i], set->parts[i]->rows, err);
    }
    hr_chunk_free(whole);
    return status;
}

/* The leading chunks that make one batch: at least one. */
static hr_row_parts take_batch(const exporter *export, hr_chunk *const *chunks, size_t count) {
    hr_row_parts set = {.parts = (const hr_chunk *const *)chunks};
    for (int64_t bytes = 0; set.part_count < count; set.part_count++) {
        const hr_chunk *chunk = chunks[set.part_count];
        bool is_nested = has_nested_column(chunk);
        bytes += is_nested ? hr_chunk_bytes(chunk) : widest_column_bytes(chunk);
        if (set.part_count && ((is_nested && (!export->has_plenty || set.part_count == MOST_JOINED_CHUNKS)) ||
                               bytes > export->image_budget || set.rows + chunk->rows > HR_MAX_CHUNK_ROWS))
            break;
        set.rows += chunk->rows;
    }
    return set;
}

hr_status hr_arrow_export(const hr_run *run, hr_watch *watch, hr_chunk *const *chunks, size_t chunk_count,
                          const hr_type *types, const char *const *names, size_t column_count, bool spends,
                          struct ArrowArrayStream *out, hr_error *err) {
    HR_CHECK(hr_host_stream_open(types, names, NULL, column_count, out, err));
    int64_t room = hr_pool_room(run->pool);
    exporter export = {run, watch, hr_clamp(room / 8, ARRAY_ALIGNMENT, MAX_IMAGE_BYTES), out,
                       room / IMAGES_IN_PLENTY > MAX_IMAGE_BYTES};
    hr_status status = HR_OK;
    for (size_t next = 0; next < chunk_count && status == HR_OK;) {
        hr_row_parts set = take_batch(&export, chunks + next, chunk_count - next);
        int64_t widest = widest_column_bytes(chunks[next]); /* past a third of the room, there is none for a copy */
        int64_t slices = widest > room / 3 ? widest / export.image_budget + 1 : 1;
        if (set.rows && set.part_count == 1)
            status = export_in_slices(&export, chunks[next], hr_divide_up(set.rows, slices), err);
        else if (set.rows)
            status = (has_nested_column(chunks[next]) ? export_joined : export_batch)(&export, &set, err);
        for (size_t end = next + set.part_count; next < end; next++)
            for (size_t i = 0; spends && i < chunks[next]->column_count; i++)
                hr_column_release(&chunks[next]->columns[i]);
    }
    if (status != HR_OK) out->release(out);
    return status;
}

hr_status hr_arrow_lend(hr_table *table, size_t first, size_t count, struct ArrowArrayStream *stream, hr_error *err) {
    exporter export = {&table->run, .image_budget = MAX_IMAGE_BYTES, stream, .lender = table->context};
    hr_row_parts set = {count ? (const hr_chunk *const *)table->chunks.chunks + first : NULL, count};
    for (size_t i = 0; i < count; i++) set.rows += set.parts[i]->rows;
    if (set.rows > HR_MAX_CHUNK_ROWS)
        return hr_fail(err, HR_UNSUPPORTED, "%lld rows are too many for one array; take them as a stream",
                       (long long)set.rows);
    if (count == 1 || (count && !has_nested_column(set.parts[0]))) return export_batch(&export, &set, err);
    hr_scope scope = hr_scope_open(export.run, err);
    hr_chunk *whole = count ? joined(&scope, &set) : blank_children(&scope, (hr_type){0}, table);
    hr_status status = hr_scope_close(&scope);
    const hr_chunk *part = whole;
    if (status == HR_OK && whole) status = export_batch(&export, &(hr_row_parts){&part, 1, set.rows}, err);
    hr_chunk_free(whole);
    return status;
}
