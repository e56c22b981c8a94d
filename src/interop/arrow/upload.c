/* A chunk is cut into strips of one array each, which threads convert side by side. Text is measured first, so that
 * the chunk can be cut to size and every strip knows where in the heap it starts. */
#include "interop/arrow/upload.h"

#include "base/numbers.h"
#include "base/trace.h"
#include "interop/arrow/convert.h"

enum {
    STRIPS_PER_THREAD = 4,
    MIN_STRIP_BYTES = 128 << 10,  /* a strip is a call to the driver, which threads make one at a time */
    BYTES_PER_THREAD = 256 << 10, /* less is converted sooner than a thread wakes */
    MIN_ROW_BYTES = 8,            /* later operators add columns, even to rows that have none */
    ARRAY_ALIGNMENT = 16
};

typedef struct {
    int64_t heap_bytes, first_child;
    u8 *values, *valid, *heap;
} column_arrays;

typedef struct {
    hr_arrow_strip rows;
    column_arrays *arrays;
    bool is_validity;
    int64_t heap_start, heap_bytes;
} strip;

typedef struct {
    const hr_run *run;
    const hr_arrow_column *columns;
    size_t column_count;
    int64_t first, rows, bytes;
    hr_arena arena;
    column_arrays *arrays;
    HR_LIST(strip) strips;
    atomic_size_t next_strip;
} upload;

static strip *take_strip(upload *load) {
    size_t index = load->next_strip++;
    return index < load->strips.count ? &load->strips.items[index] : NULL;
}

/* Runs `task` on as many threads as so many bytes are worth. Each takes strips until none is left. */
static hr_status share_strips(upload *load, int64_t bytes, hr_task task, hr_error *err) {
    int64_t most = hr_min(hr_workers_count(load->run->workers), (int64_t)load->strips.count);
    load->next_strip = 0;
    return hr_parallel_for(load->run->workers, (size_t)hr_clamp(bytes / BYTES_PER_THREAD, 1, most), task, load, err);
}

/* False when memory runs out, as below. */
static bool cut_array(upload *load, size_t column, bool is_validity, int64_t strip_rows) {
    strip next = {.rows.column = &load->columns[column], .arrays = &load->arrays[column], .is_validity = is_validity};
    for (int64_t row = 0; row < load->rows; row += strip_rows) {
        next.rows.first = load->first + row;
        next.rows.end = load->first + hr_min(row + strip_rows, load->rows);
        if (!HR_PUSH(&load->arena, load->strips, next)) return false;
    }
    return true;
}

static hr_arrow_strip all_rows(const upload *load, size_t column) {
    return (hr_arrow_strip){&load->columns[column], load->first, load->first + load->rows};
}

static int64_t guess_bytes(const upload *load, size_t column) {
    return load->rows * hr_type_width(load->columns[column].type) +
           (load->columns[column].children ? 0 : hr_arrow_guess_indirect_bytes(all_rows(load, column)));
}

static bool cut_strips(upload *load) {
    int64_t bytes = 0;
    for (size_t i = 0; i < load->column_count; i++) bytes += guess_bytes(load, i);
    int64_t share = bytes / hr_workers_count(load->run->workers);
    int64_t strip_bytes = hr_clamp(share / STRIPS_PER_THREAD, MIN_STRIP_BYTES, HR_STAGE_BYTES);
    load->strips.count = 0;
    load->arrays = HR_NEW(&load->arena, column_arrays, load->column_count);
    for (size_t i = 0; load->arrays && i < load->column_count; i++) {
        const hr_arrow_column *column = &load->columns[i];
        if (column->children) load->arrays[i].first_child = hr_arrow_children_before(column, load->first);
        int64_t strip_rows = hr_max(strip_bytes * load->rows / guess_bytes(load, i), 1);
        if (!cut_array(load, i, false, strip_rows) || (column->nullable && !cut_array(load, i, true, strip_bytes)))
            return false;
    }
    return load->arrays;
}

static hr_status measure_strips(void *shared, size_t thread, hr_error *err) {
    (void)thread, (void)err;
    for (strip *next; (next = take_strip(shared));)
        if (hr_type_is_text(next->rows.column->type) && !next->is_validity)
            next->heap_bytes = hr_arrow_long_bytes(next->rows);
    return HR_OK;
}

/* Sizes the heaps of `load->rows` rows. */
static hr_status measure(upload *load, hr_error *err) {
    if (!cut_strips(load)) return hr_no_memory(err);
    int64_t view_bytes = 0;
    load->bytes = 0;
    for (size_t i = 0; i < load->column_count; i++) {
        load->bytes += load->rows * hr_arrow_fixed_bytes(&load->columns[i]);
        if (hr_type_is_text(load->columns[i].type)) view_bytes += load->rows * (int64_t)sizeof(hr_view);
    }
    if (view_bytes) HR_CHECK(share_strips(load, view_bytes, measure_strips, err));
    for (size_t i = 0; i < load->strips.count; i++) {
        strip *next = &load->strips.items[i];
        next->heap_start = next->arrays->heap_bytes + next->arrays->first_child;
        next->arrays->heap_bytes += next->heap_bytes;
        load->bytes += next->heap_bytes;
    }
    return HR_OK;
}

static hr_status choose_rows(upload *load, int64_t rows_left, hr_arrow_cursor *cursor, hr_error *err) {
    int64_t target = load->run->chunk_bytes, bytes;
    do {
        double row_bytes = cursor->row_bytes > MIN_ROW_BYTES ? cursor->row_bytes : MIN_ROW_BYTES;
        load->rows = hr_clamp((int64_t)((double)target / row_bytes), 1, hr_min(rows_left, HR_MAX_CHUNK_ROWS));
        HR_CHECK(measure(load, err));
        bytes = load->bytes;
        for (size_t i = 0; i < load->column_count; i++)
            bytes += load->columns[i].children ? hr_arrow_guess_indirect_bytes(all_rows(load, i)) : 0;
        cursor->row_bytes = (double)bytes / (double)load->rows;
    } while (bytes - target > target / 4 && load->rows > 1);
    return HR_OK;
}

static int64_t padded(int64_t bytes) {
    return hr_round_up(bytes, ARRAY_ALIGNMENT);
}

static void allocate_heaps(hr_scope *scope, upload *load, hr_chunk *chunk) {
    for (size_t i = 0; i < load->column_count; i++)
        if (load->arrays[i].heap_bytes)
            load->arrays[i].heap = hr_scope_alloc(scope, load->arrays[i].heap_bytes, &chunk->columns[i].heap.buffer);
}

static void send_strip_heap(hr_sender *sender, const strip *sent) {
    if (sent->heap_bytes == 0) return;
    hr_sender_seek(sender, sent->arrays->heap + sent->heap_start);
    hr_arrow_send_heap(sender, sent->rows);
}

static void send_strip(hr_sender *sender, const upload *load, const strip *sent) {
    int64_t row = sent->rows.first - load->first;
    if (sent->is_validity) {
        hr_sender_seek(sender, sent->arrays->valid + row);
        hr_arrow_send_validity(sender, sent->rows);
        return;
    }
    hr_sender_seek(sender, sent->arrays->values + row * hr_type_width(sent->rows.column->type));
    hr_arrow_send_values(sender, sent->rows, sent->heap_start);
    send_strip_heap(sender, sent);
}

static hr_status send_strips(void *shared, size_t thread, hr_error *err) {
    (void)thread;
    upload *load = shared;
    hr_scope scope = hr_scope_open(load->run, err);
    hr_sender sender = {.scope = &scope};
    for (const strip *next; scope.status == HR_OK && (next = take_strip(load));) send_strip(&sender, load, next);
    hr_sender_flush(&sender);
    hr_arrow_hand_over(&scope);
    return hr_scope_close(&scope);
}

static void send_in_parallel(hr_scope *scope, upload *load, hr_chunk *chunk) {
    for (size_t i = 0; i < load->column_count; i++) {
        const hr_arrow_column *column = &load->columns[i];
        hr_column_writer writer =
            hr_scope_new_column(scope, column->type, load->rows, column->nullable, &chunk->columns[i]);
        load->arrays[i].values = writer.values;
        load->arrays[i].valid = writer.valid;
    }
    allocate_heaps(scope, load, chunk);
    /* The memory may still be in use on this queue, which the others do not follow. */
    if (hr_scope_wait(scope)) hr_scope_note(scope, share_strips(load, load->bytes, send_strips, scope->err));
}

/* Pads the array that was just sent, and gives its place in the buffer. */
static hr_span end_packed_array(hr_sender *sender, hr_buffer *buffer, int64_t bytes, int64_t *offset) {
    hr_span span = {hr_buffer_retain(buffer), *offset};
    hr_sender_write(sender, NULL, padded(bytes) - bytes);
    *offset += padded(bytes);
    return span;
}

/* A small chunk's arrays, heaps aside, share one buffer and one copy, and nothing waits. */
static void send_packed(hr_scope *scope, upload *load, hr_chunk *chunk) {
    int64_t bytes = 0, offset = 0;
    for (size_t i = 0; i < load->column_count; i++)
        bytes +=
            padded(load->rows * hr_type_width(load->columns[i].type)) + padded(load->rows * load->columns[i].nullable);
    hr_buffer *buffer = NULL;
    hr_sender sender = {.scope = scope, .device = hr_scope_alloc(scope, bytes, &buffer)};
    allocate_heaps(scope, load, chunk);
    for (size_t i = 0; i < load->column_count; i++) {
        hr_arrow_strip rows = all_rows(load, i);
        hr_column *column = &chunk->columns[i];
        column->type = rows.column->type;
        hr_arrow_send_values(&sender, rows, load->arrays[i].first_child);
        column->values = end_packed_array(&sender, buffer, load->rows * hr_type_width(column->type), &offset);
        if (!rows.column->nullable) continue;
        hr_arrow_send_validity(&sender, rows);
        column->valid = end_packed_array(&sender, buffer, load->rows, &offset);
    }
    for (size_t i = 0; i < load->strips.count && scope->status == HR_OK; i++)
        send_strip_heap(&sender, &load->strips.items[i]);
    hr_sender_flush(&sender);
    hr_buffer_release(buffer);
}

static hr_chunk *send_measured(hr_scope *scope, upload *load);

static hr_chunk *send_children(hr_scope *scope, hr_arrow_strip rows) {
    const struct hr_arrow_columns *children = rows.column->children;
    upload load = {scope->run, children->columns.items, children->columns.count,
                   hr_arrow_children_before(rows.column, rows.first)};
    load.rows = hr_arrow_children_before(rows.column, rows.end) - load.first;
    if (load.rows > HR_MAX_CHUNK_ROWS)
        hr_scope_note(scope, hr_fail(scope->err, HR_UNSUPPORTED, "a list of 2^31 items or more"));
    if (load.rows <= 0 || scope->status != HR_OK) return NULL;
    hr_scope_note(scope, measure(&load, scope->err));
    return send_measured(scope, &load);
}

/* What was sent as the column's values becomes its codes. */
static void send_dictionary(hr_scope *scope, const struct hr_arrow_columns *dictionary, hr_column *column) {
    upload load = {scope->run, dictionary->columns.items, 1, .rows = dictionary->rows};
    hr_scope_note(scope, measure(&load, scope->err));
    hr_chunk *entries = send_measured(scope, &load);
    if (!entries) return;
    hr_column codes = *column;
    *column = entries->columns[0];
    entries->columns[0] = (hr_column){0};
    hr_chunk_free(entries);
    column->encoding = HR_DICTIONARY;
    column->code_width = hr_type_width(codes.type);
    column->codes = codes.values;
    column->valid = codes.valid;
}

/* It frees the load. */
static hr_chunk *send_measured(hr_scope *scope, upload *load) {
    hr_chunk *chunk = scope->status == HR_OK ? hr_chunk_new(load->column_count, load->rows) : NULL;
    if (!chunk)
        hr_scope_note(scope, scope->status == HR_OK ? hr_no_memory(scope->err) : HR_OK);
    else if (load->bytes >= 2 * (int64_t)BYTES_PER_THREAD)
        send_in_parallel(scope, load, chunk);
    else if (load->column_count)
        send_packed(scope, load, chunk);
    hr_arena_free(&load->arena);
    for (size_t i = 0; chunk && i < load->column_count; i++) {
        if (load->columns[i].children) chunk->columns[i].children = send_children(scope, all_rows(load, i));
        if (load->columns[i].dictionary) send_dictionary(scope, load->columns[i].dictionary, &chunk->columns[i]);
    }
    if (scope->status == HR_OK) return chunk;
    hr_chunk_free(chunk);
    return NULL;
}

hr_chunk *hr_arrow_upload(hr_scope *scope, const struct hr_arrow_columns *table, hr_arrow_cursor *cursor) {
    upload load = {scope->run, table->columns.items, table->columns.count, cursor->row};
    int64_t start = hr_trace_begin();
    hr_scope_note(scope, choose_rows(&load, table->rows - cursor->row, cursor, scope->err));
    hr_chunk *chunk = send_measured(scope, &load);
    HR_TRACE_END(start, "upload %lld Arrow bytes", (long long)load.bytes);
    if (chunk) cursor->row += load.rows;
    return chunk;
}

void hr_arrow_hand_over(hr_scope *scope) {
    hr_error later_failure;
    hr_scope_note(scope, hr_backend_wait(scope->run->backend, scope->status == HR_OK ? scope->err : &later_failure));
}
