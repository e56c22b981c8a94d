/* Tables into Parquet files. Rows wait until they make a batch, which may span files, and so small tables and small
 * files cost no launches of their own. Where memory is plentiful, a few batches are under way at once, each on a
 * thread of its own, and take turns at the file. */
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
enum { FLUSHES_AT_ONCE = 3, BATCHES_IN_PLENTY = 48, LEAF_BYTES_IN_BATCH = 2 << 20 };

/* Rows that have stopped waiting: so many for each open file in turn. */
typedef struct {
    hr_parquet_writer *writer;
    hr_chunk *rows;
    int64_t file_rows[MOST_OPEN_FILES];
    size_t file_count, turn;
    hr_job *job;
    hr_status status;
    hr_error err;
} flush;

struct hr_parquet_writer {
    hr_table *waiting; /* it has the rows of each open file in turn, and the counters */
    int64_t waiting_bytes, rows_in_group;
    bool syncs;
    hr_file_layout layout;
    hr_parquet_file files[MOST_OPEN_FILES]; /* only the last takes more rows */
    int64_t waiting_rows[MOST_OPEN_FILES];
    size_t file_count;

    flush flushes[FLUSHES_AT_ONCE];
    size_t started;
    pthread_mutex_t lock; /* over `ended` */
    pthread_cond_t has_ended;
    size_t ended;
};

/* The groups of a batch, and their files. */
typedef struct {
    int64_t rows[MOST_BATCH_GROUPS], total;
    size_t files[MOST_BATCH_GROUPS];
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
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->has_ended, NULL);
    writer->rows_in_group = options->rows_in_group;
    writer->syncs = options->syncs;
    writer->layout = (hr_file_layout){.codec = codecs[options->compression],
                                      options->page_bytes ? options->page_bytes : USUAL_PAGE_BYTES,
                                      options->has_statistics};
    HR_TRY(hr_table_new(context, plan, &writer->waiting, err));
    writer->waiting->column_count = column_count;
    HR_TRY(hr_lay_out_file(&writer->layout, (hr_bytes){options->empty_file, options->empty_file_size}, plan->types,
                           column_count, err));
    for (size_t i = 0; i < options->coded_leaf_count; i++) {
        size_t leaf = (size_t)options->coded_leaves[i];
        if (leaf >= writer->layout.leaves.count || writer->layout.leaves.items[leaf].stored_as != HR_AS_TEXT)
            HR_TRY(hr_fail(err, HR_INVALID, "coded leaf %zu is not one of text", leaf));
        writer->layout.leaves.items[leaf].is_always_coded = true;
    }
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

static hr_status join_flush(flush *self, hr_error *err) {
    hr_job_join(self->job);
    self->job = NULL;
    return self->status == HR_OK ? HR_OK : hr_fail(err, self->status, "%s", self->err.message);
}

void hr_parquet_writer_close(hr_parquet_writer *writer) {
    if (!writer) return;
    for (size_t i = 0; i < FLUSHES_AT_ONCE; i++) hr_job_join(writer->flushes[i].job);
    for (size_t i = 0; i < writer->file_count; i++) close_file(&writer->files[i]);
    hr_table_free(writer->waiting);
    hr_arena_free(&writer->layout.arena);
    free(writer);
}

/* Groups of the size that was asked for, or else equal ones. */
static void plan_batch(const flush *self, int64_t most_rows, int64_t row_bytes, batch *out) {
    out->count = 0;
    out->total = 0;
    for (size_t i = 0; i < self->file_count; i++) {
        int64_t left = self->file_rows[i], size = hr_min(self->writer->rows_in_group, most_rows);
        if (!size && left) {
            int64_t usual = hr_clamp(MOST_GROUP_BYTES / row_bytes, 1, hr_min(USUAL_GROUP_ROWS, most_rows));
            size = hr_divide_up(left, hr_divide_up(left, usual));
        }
        for (int64_t rows; left; left -= rows) {
            rows = hr_min(left, size);
            if (out->count == MOST_BATCH_GROUPS || out->total + rows > most_rows) return;
            out->total += out->rows[out->count] = rows;
            out->files[out->count++] = i;
        }
    }
}

typedef struct {
    flush *owner;
    const batch *planned;
    hr_row_groups groups;
} encoded_batch;

/* The first group of each file appends them all. */
static hr_status append_groups(void *data, size_t first, hr_error *err) {
    const encoded_batch *self = data;
    hr_parquet_writer *writer = self->owner->writer;
    const size_t *files = self->planned->files;
    if (first && files[first - 1] == files[first]) return HR_OK;
    size_t end = first;
    for (; end < self->planned->count && files[end] == files[first]; end++)
        self->owner->file_rows[files[first]] -= self->planned->rows[end];
    return hr_parquet_file_append(&writer->files[files[first]], &writer->waiting->run, &writer->layout, &self->groups,
                                  first, end - first, err);
}

static void await_turn(const flush *self) {
    hr_parquet_writer *writer = self->writer;
    pthread_mutex_lock(&writer->lock);
    while (writer->ended < self->turn) pthread_cond_wait(&writer->has_ended, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
}

/* `is_encoded` is false if it failed before any file was touched. */
static hr_status write_batch(flush *owner, const batch *planned, bool at_once, bool *is_encoded, hr_error *err) {
    const hr_parquet_writer *writer = owner->writer;
    const hr_run *run = &writer->waiting->run;
    encoded_batch self = {owner, planned, {.count = planned->count, planned->rows}};
    hr_chunk *part = hr_chunk_slice(owner->rows, 0, planned->total);
    hr_status status =
        part ? hr_encode_row_groups(run, &writer->layout, part, at_once, &self.groups, err) : hr_no_memory(err);
    *is_encoded = status == HR_OK;
    await_turn(owner);
    if (*is_encoded) status = hr_parallel_for(run->workers, planned->count, append_groups, &self, err);
    hr_row_groups_free(&self.groups);
    hr_chunk_free(part);
    return status;
}

/* Short of memory, it encodes one leaf at a time, and then fewer rows. */
static hr_status write_batches(flush *self, hr_error *err) {
    hr_chunk *rows = self->rows;
    batch *planned = malloc(sizeof *planned);
    hr_status status = planned ? HR_OK : hr_no_memory(err);
    int64_t most_rows = hr_max(MOST_BATCH_ROWS, self->writer->rows_in_group),
            row_bytes = hr_chunk_bytes(rows) / rows->rows + 1;
    for (bool at_once = true, is_encoded; status == HR_OK;) {
        plan_batch(self, most_rows, row_bytes, planned);
        if (!planned->count) break;
        status = write_batch(self, planned, at_once, &is_encoded, err);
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

static void run_flush(void *data) {
    flush *self = data;
    hr_parquet_writer *writer = self->writer;
    self->status = write_batches(self, &self->err);
    hr_chunk_free(self->rows);
    await_turn(self);
    pthread_mutex_lock(&writer->lock);
    writer->ended++;
    pthread_cond_broadcast(&writer->has_ended);
    pthread_mutex_unlock(&writer->lock);
}

static hr_status join_flushes(hr_parquet_writer *writer, hr_error *err) {
    for (size_t i = 0; i < FLUSHES_AT_ONCE; i++)
        HR_CHECK(join_flush(&writer->flushes[(writer->started + i) % FLUSHES_AT_ONCE], err));
    return HR_OK;
}

static bool has_plenty(const hr_parquet_writer *writer, int64_t bytes) {
    return hr_pool_room(writer->waiting->run.pool) / BATCHES_IN_PLENTY >= bytes;
}

/* All of the waiting rows in one chunk. A copy of the last so many goes on waiting, so that the rest's memory can go.
 */
static hr_chunk *take_waiting_rows(hr_scope *scope, hr_parquet_writer *writer, int64_t kept) {
    hr_chunk_list *list = &writer->waiting->chunks;
    hr_chunk *rows = hr_chunk_concat(scope, list->chunks, list->count);
    list->count = 0;
    list->rows = writer->waiting_bytes = 0;
    hr_chunk *last = rows && kept ? hr_chunk_slice(rows, rows->rows - kept, kept) : NULL;
    if (rows && kept && !last) hr_scope_note(scope, hr_no_memory(scope->err));
    hr_chunk *copy = last ? hr_chunk_gather(scope, last, NULL, kept) : NULL;
    hr_scope_wait(scope);
    hr_chunk_free(last);
    if (copy) writer->waiting_bytes = hr_chunk_bytes(copy);
    if (copy) hr_scope_note(scope, hr_chunk_list_add(list, copy, scope->err));
    return rows;
}

/* The last file keeps so many of its rows waiting. */
static hr_status start_flush(hr_parquet_writer *writer, int64_t kept, hr_error *err) {
    if (writer->waiting->chunks.rows == kept) return HR_OK;
    flush *self = &writer->flushes[writer->started % FLUSHES_AT_ONCE];
    bool is_alone = !has_plenty(writer, writer->waiting_bytes);
    HR_CHECK(is_alone ? join_flushes(writer, err) : join_flush(self, err));
    hr_scope scope = hr_scope_open(&writer->waiting->run, err);
    *self = (flush){writer, take_waiting_rows(&scope, writer, kept), .file_count = writer->file_count, writer->started};
    for (size_t i = 0; i < writer->file_count; i++) {
        int64_t stays = i + 1 == writer->file_count ? kept : 0;
        self->file_rows[i] = writer->waiting_rows[i] - stays;
        writer->waiting_rows[i] = stays;
    }
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK && !is_alone)
        status = hr_job_start(writer->waiting->run.workers, run_flush, self, &self->job, err);
    if (status != HR_OK || !self->rows) {
        hr_chunk_free(self->rows);
        return status;
    }
    writer->started++;
    if (is_alone) run_flush(self);
    return is_alone ? join_flush(self, err) : HR_OK;
}

/* Ends every file but the last `kept`. */
static hr_status end_files(hr_parquet_writer *writer, size_t kept, hr_error *err) {
    size_t ended = writer->file_count - kept;
    if (!ended) return HR_OK;
    HR_CHECK(join_flushes(writer, err));
    for (size_t i = 0; i < ended; i++) {
        HR_CHECK(hr_parquet_file_finish(&writer->files[i], &writer->layout, err));
        if (writer->syncs && fsync(writer->files[i].descriptor) != 0) return hr_cannot_write(err);
    }
    for (size_t i = 0; i < ended; i++) close_file(&writer->files[i]);
    if (kept) writer->files[0] = writer->files[ended], writer->waiting_rows[0] = writer->waiting_rows[ended];
    writer->file_count = kept;
    return HR_OK;
}

static hr_status write_all(hr_parquet_writer *writer, hr_error *err) {
    HR_CHECK(start_flush(writer, 0, err));
    return end_files(writer, 0, err);
}

hr_status hr_parquet_writer_next_file(hr_parquet_writer *writer, int file, hr_error *err) {
    if (writer->file_count == MOST_OPEN_FILES) HR_CHECK(write_all(writer, err));
    int own = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (own < 0) return hr_cannot_write(err);
    writer->waiting_rows[writer->file_count] = 0;
    writer->files[writer->file_count++] = (hr_parquet_file){own};
    return HR_OK;
}

static bool has_columns_of(const hr_table *table, const hr_table *other) {
    bool has = table->context == other->context && table->column_count >= other->column_count;
    for (size_t i = 0; has && i < other->column_count; i++) has = hr_type_equal(table->types[i], other->types[i]);
    return has;
}

/* Each leaf of a batch costs some launches, however few its rows. */
static int64_t usual_batch_bytes(const hr_parquet_writer *writer) {
    int64_t usual = writer->waiting->run.chunk_bytes / SHARE_OF_CHUNK;
    int64_t wide = hr_min((int64_t)writer->layout.leaves.count * LEAF_BYTES_IN_BATCH, 16 * usual);
    while (wide > usual && !has_plenty(writer, wide)) wide /= 2;
    return hr_max(wide, usual);
}

/* A group of the size that was asked for may take as much as two chunks. */
static hr_status add_rows(hr_parquet_writer *writer, const hr_chunk *chunk, int64_t first, int64_t rows,
                          hr_error *err) {
    hr_table *waiting = writer->waiting;
    int64_t in_last = writer->waiting_rows[writer->file_count - 1] += rows;
    hr_chunk *part = hr_chunk_part(chunk, 0, waiting->column_count, waiting->column_count, first, rows);
    HR_CHECK(part ? hr_chunk_list_add(&waiting->chunks, part, err) : hr_no_memory(err));
    writer->waiting_bytes += (int64_t)((double)hr_chunk_bytes(chunk) * (double)rows / (double)chunk->rows);
    bool is_short = in_last < writer->rows_in_group;
    int64_t enough = hr_max(is_short ? 2 * waiting->run.chunk_bytes : 0, usual_batch_bytes(writer));
    if (writer->waiting_bytes < enough && waiting->chunks.rows < HR_MAX_CHUNK_ROWS / 2) return HR_OK;
    HR_CHECK(start_flush(writer, writer->rows_in_group && !is_short ? in_last % writer->rows_in_group : 0, err));
    return end_files(writer, 1, err);
}

hr_status hr_parquet_writer_add(hr_parquet_writer *writer, const hr_table *table, int64_t first, int64_t rows,
                                hr_error *err) {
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
    HR_CHECK(write_all(writer, err));
    hr_table_statistics(writer->waiting, out);
    return HR_OK;
}
