/* Tables into Parquet files. Rows wait until they make a batch, which may span files, and so small tables and small
 * files cost no launches of their own. Where memory is plentiful, a batch is written while the caller makes the next.
 */
#include "base/numbers.h"
#include "exec/table.h"
#include "formats/parquet/write/file.h"
#include "primitives/primitives.h"
#include "scan/receive.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_GROUP_ROWS = 1 << 18, USUAL_PAGE_BYTES = 1 << 20, MOST_GROUP_BYTES = 128 << 20 };
enum { MOST_OPEN_FILES = 128, MOST_BATCH_ROWS = 8 << 20, MOST_BATCH_GROUPS = 4096, SHARE_OF_CHUNK = 2 };
enum { BATCHES_IN_PLENTY = 32 };

typedef struct {
    hr_parquet_file file;
    int64_t waiting_rows;
} open_file;

struct hr_parquet_writer {
    hr_table *waiting; /* it has the rows of each open file in turn, and the counters */
    int64_t waiting_bytes, rows_in_group;
    bool syncs;
    hr_file_layout layout;
    open_file files[MOST_OPEN_FILES]; /* only the last takes more rows */
    size_t file_count;

    hr_job *job; /* while there is one, all of the writer is its own */
    bool may_wait;
    hr_status job_status;
    hr_error job_error;
};

/* The groups of a batch, and their files. */
typedef struct {
    int64_t rows[MOST_BATCH_GROUPS], total;
    open_file *files[MOST_BATCH_GROUPS];
    size_t count;
} batch;

hr_status hr_parquet_writer_open(hr_context *context, const hr_plan *plan, size_t column_count,
                                 const hr_parquet_options *options, hr_parquet_writer **out, hr_error *err) {
    static const hr_codec codecs[] = {
        [HR_UNCOMPRESSED] = HR_CODEC_NONE, [HR_SNAPPY] = HR_CODEC_SNAPPY, [HR_ZSTD] = HR_CODEC_ZSTD};
    hr_status status;
    *out = NULL;
    if (!context || !plan || !options || column_count > plan->column_count ||
        (size_t)options->compression >= HR_COUNT_OF(codecs) || options->rows_in_group < 0 || options->page_bytes < 0)
        return hr_fail(err, HR_INVALID, "a Parquet writer lacks a context or a plan, or has an option out of range");
    hr_parquet_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return hr_no_memory(err);
    writer->rows_in_group = options->rows_in_group;
    writer->syncs = options->syncs;
    writer->layout = (hr_file_layout){.codec = codecs[options->compression],
                                      options->page_bytes ? options->page_bytes : USUAL_PAGE_BYTES,
                                      options->has_statistics};
    HR_TRY(hr_table_new(context, plan, &writer->waiting, err));
    writer->waiting->column_count = column_count;
    HR_TRY(hr_lay_out_file(&writer->layout, (hr_bytes){options->empty_file, options->empty_file_size}, plan->types,
                           column_count, err));
    *out = writer;
    writer = NULL;
done:
    hr_parquet_writer_close(writer);
    return status;
}

static void close_file(hr_parquet_file *file) {
    close(file->descriptor);
    hr_writer_free(&file->groups);
}

static hr_status join_job(hr_parquet_writer *writer, hr_error *err) {
    hr_job_join(writer->job);
    writer->job = NULL;
    return writer->job_status == HR_OK ? HR_OK : hr_fail(err, writer->job_status, "%s", writer->job_error.message);
}

void hr_parquet_writer_close(hr_parquet_writer *writer) {
    if (!writer) return;
    hr_job_join(writer->job);
    for (size_t i = 0; i < writer->file_count; i++) close_file(&writer->files[i].file);
    hr_table_free(writer->waiting);
    hr_arena_free(&writer->layout.arena);
    free(writer);
}

/* Groups of the size that was asked for, of which the last file's last may wait for more rows; or else equal ones. */
static void plan_batch(hr_parquet_writer *writer, int64_t most_rows, int64_t row_bytes, bool may_wait, batch *out) {
    out->count = 0;
    out->total = 0;
    for (size_t i = 0; i < writer->file_count; i++) {
        int64_t left = writer->files[i].waiting_rows, size = hr_min(writer->rows_in_group, most_rows);
        if (!size && left) {
            int64_t usual = hr_clamp(MOST_GROUP_BYTES / row_bytes, 1, hr_min(USUAL_GROUP_ROWS, most_rows));
            size = hr_divide_up(left, hr_divide_up(left, usual));
        }
        for (int64_t rows; left; left -= rows) {
            rows = hr_min(left, size);
            bool waits = may_wait && i + 1 == writer->file_count && writer->rows_in_group && rows < size;
            if (waits || out->count == MOST_BATCH_GROUPS || out->total + rows > most_rows) return;
            out->total += out->rows[out->count] = rows;
            out->files[out->count++] = &writer->files[i];
        }
    }
}

typedef struct {
    const hr_parquet_writer *writer;
    const batch *planned;
    hr_row_groups groups;
} encoded_batch;

/* The first group of each file appends them all. */
static hr_status append_groups(void *data, size_t first, hr_error *err) {
    const encoded_batch *self = data;
    open_file *const *files = self->planned->files;
    if (first && files[first - 1] == files[first]) return HR_OK;
    size_t end = first;
    for (; end < self->planned->count && files[end] == files[first]; end++)
        files[first]->waiting_rows -= self->planned->rows[end];
    return hr_parquet_file_append(&files[first]->file, &self->writer->waiting->run, &self->writer->layout,
                                  &self->groups, first, end - first, err);
}

/* `is_encoded` is false if it failed before any file was touched. */
static hr_status write_batch(const hr_parquet_writer *writer, const hr_chunk *rows, const batch *planned, bool at_once,
                             bool *is_encoded, hr_error *err) {
    const hr_run *run = &writer->waiting->run;
    encoded_batch self = {writer, planned, {.count = planned->count, planned->rows}};
    hr_chunk *part = hr_chunk_slice(rows, 0, planned->total);
    hr_status status =
        part ? hr_encode_row_groups(run, &writer->layout, part, at_once, &self.groups, err) : hr_no_memory(err);
    *is_encoded = status == HR_OK;
    if (*is_encoded) status = hr_parallel_for(run->workers, planned->count, append_groups, &self, err);
    hr_row_groups_free(&self.groups);
    hr_chunk_free(part);
    return status;
}

/* Short of memory, it encodes one leaf at a time, and then fewer rows. It drops the rows that it has written. */
static hr_status write_batches(hr_parquet_writer *writer, hr_chunk *rows, bool may_wait, hr_error *err) {
    batch *planned = malloc(sizeof *planned);
    hr_status status = planned ? HR_OK : hr_no_memory(err);
    int64_t most_rows = hr_max(MOST_BATCH_ROWS, writer->rows_in_group),
            row_bytes = hr_chunk_bytes(rows) / rows->rows + 1;
    for (bool at_once = true, is_encoded; status == HR_OK && rows->rows;) {
        plan_batch(writer, most_rows, row_bytes, may_wait, planned);
        if (!planned->count) break;
        status = write_batch(writer, rows, planned, at_once, &is_encoded, err);
        if (status == HR_NO_MEMORY && !is_encoded && (at_once || planned->total > 1)) {
            if (!at_once) most_rows = hr_divide_up(planned->total, 2);
            at_once = false;
            status = HR_OK;
            continue;
        }
        for (size_t i = 0; i < rows->column_count; i++) hr_column_skip(&rows->columns[i], planned->total);
        rows->rows -= planned->total;
    }
    free(planned);
    return status;
}

static hr_status write_waiting_rows(hr_parquet_writer *writer, bool may_wait, hr_error *err) {
    hr_chunk_list *list = &writer->waiting->chunks;
    if (!list->rows) return HR_OK;
    hr_scope scope = hr_scope_open(&writer->waiting->run, err);
    hr_chunk *rows = hr_chunk_concat(&scope, list->chunks, list->count), *left = NULL;
    list->count = 0;
    list->rows = writer->waiting_bytes = 0;
    HR_CHECK(hr_scope_close(&scope));
    scope = hr_scope_open(&writer->waiting->run, err);
    if (hr_scope_note(&scope, write_batches(writer, rows, may_wait, err)) && rows->rows)
        left = hr_chunk_gather(&scope, rows, NULL, rows->rows); /* so that the batch's memory can go */
    if (left) writer->waiting_bytes = hr_chunk_bytes(left);
    hr_scope_wait(&scope);
    if (left) hr_scope_note(&scope, hr_chunk_list_add(list, left, err));
    hr_chunk_free(rows);
    return hr_scope_close(&scope);
}

/* Ends every file but the last `kept`. */
static hr_status flush(hr_parquet_writer *writer, size_t kept, bool may_wait, hr_error *err) {
    HR_CHECK(write_waiting_rows(writer, may_wait, err));
    size_t ended = writer->file_count - kept;
    for (size_t i = 0; i < ended; i++) {
        HR_CHECK(hr_parquet_file_finish(&writer->files[i].file, &writer->layout, err));
        if (writer->syncs && fsync(writer->files[i].file.descriptor) != 0) return hr_cannot_write(err);
    }
    for (size_t i = 0; i < ended; i++) close_file(&writer->files[i].file);
    if (kept) writer->files[0] = writer->files[ended];
    writer->file_count = kept;
    return HR_OK;
}

static void flush_behind(void *data) {
    hr_parquet_writer *writer = data;
    writer->job_status = flush(writer, 1, writer->may_wait, &writer->job_error);
}

static hr_status start_flush(hr_parquet_writer *writer, bool may_wait, hr_error *err) {
    const hr_run *run = &writer->waiting->run;
    if (hr_pool_room(run->pool) / BATCHES_IN_PLENTY < writer->waiting_bytes) return flush(writer, 1, may_wait, err);
    HR_CHECK(hr_backend_wait(run->backend, err)); /* the job has another queue */
    writer->may_wait = may_wait;
    return hr_job_start(run->workers, flush_behind, writer, &writer->job, err);
}

hr_status hr_parquet_writer_next_file(hr_parquet_writer *writer, int file, hr_error *err) {
    HR_CHECK(join_job(writer, err));
    if (writer->file_count == MOST_OPEN_FILES) HR_CHECK(flush(writer, 0, false, err));
    int own = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (own < 0) return hr_cannot_write(err);
    writer->files[writer->file_count++] = (open_file){{own}};
    return HR_OK;
}

static bool has_columns_of(const hr_table *table, const hr_table *other) {
    bool has = table->context == other->context && table->column_count >= other->column_count;
    for (size_t i = 0; has && i < other->column_count; i++) has = hr_type_equal(table->types[i], other->types[i]);
    return has;
}

/* A group of the size that was asked for may take as much as two chunks. */
static hr_status add_rows(hr_parquet_writer *writer, const hr_chunk *chunk, int64_t first, int64_t rows,
                          hr_error *err) {
    HR_CHECK(join_job(writer, err));
    hr_table *waiting = writer->waiting;
    open_file *last = &writer->files[writer->file_count - 1];
    hr_chunk *part = hr_chunk_part(chunk, 0, waiting->column_count, waiting->column_count, first, rows);
    HR_CHECK(part ? hr_chunk_list_add(&waiting->chunks, part, err) : hr_no_memory(err));
    last->waiting_rows += rows;
    writer->waiting_bytes += (int64_t)((double)hr_chunk_bytes(chunk) * (double)rows / (double)chunk->rows);
    bool is_short = last->waiting_rows < writer->rows_in_group;
    int64_t enough = is_short ? 2 * waiting->run.chunk_bytes : waiting->run.chunk_bytes / SHARE_OF_CHUNK;
    return writer->waiting_bytes < enough && waiting->chunks.rows < HR_MAX_CHUNK_ROWS / 2
               ? HR_OK
               : start_flush(writer, !is_short, err);
}

hr_status hr_parquet_writer_add(hr_parquet_writer *writer, const hr_table *table, int64_t first, int64_t rows,
                                hr_error *err) {
    HR_CHECK(join_job(writer, err));
    if (!writer->file_count || !has_columns_of(table, writer->waiting) || first < 0 || rows < 0 ||
        rows > table->chunks.rows - first)
        return hr_fail(err, HR_INVALID, "a Parquet writer has no file, or the table lacks those columns or rows");
    for (hr_chunk *const *chunk = table->chunks.chunks; rows > 0; chunk++) {
        int64_t taken = hr_clamp((*chunk)->rows - first, 0, rows);
        if (taken) HR_CHECK(add_rows(writer, *chunk, first, taken, err));
        first = hr_max(first - (*chunk)->rows, 0);
        rows -= taken;
    }
    return HR_OK;
}

hr_status hr_parquet_writer_finish(hr_parquet_writer *writer, hr_statistics *out, hr_error *err) {
    HR_CHECK(join_job(writer, err));
    HR_CHECK(flush(writer, 0, false, err));
    hr_table_statistics(writer->waiting, out);
    return HR_OK;
}
