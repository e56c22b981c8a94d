/* A chunk is cut into strips of one column each, which threads convert side by side. Text is measured first, so that
 * the chunk can be cut to size and every strip knows where in the heap it starts. */
#include "exec/arrow/upload.h"

#include "base/numbers.h"
#include "exec/arrow/convert.h"

#include <stdlib.h>

enum {
    STRIP_BYTES = 1 << 20,
    BYTES_PER_THREAD = 256 << 10, /* less is converted sooner than a thread wakes */
    MIN_ROW_BYTES = 8,            /* later operators add columns, even to rows that have none */
    ARRAY_ALIGNMENT = 16
};

typedef struct {
    u8 *values, *valid, *heap;
} column_arrays;

typedef struct {
    const hr_run *run;
    const hr_arrow_column *columns;
    size_t column_count, strips_per_column;
    int64_t first, rows, strip_rows, bytes;
    int64_t *heap_ends; /* for each strip of each column */
    column_arrays *arrays;
    atomic_size_t next_strip;
} upload;

static size_t strip_count(const upload *load) {
    return load->column_count * load->strips_per_column;
}

static hr_arrow_strip strip_at(const upload *load, size_t index) {
    int64_t first = load->first + (int64_t)(index % load->strips_per_column) * load->strip_rows;
    return (hr_arrow_strip){&load->columns[index / load->strips_per_column], first,
                            hr_min(first + load->strip_rows, load->first + load->rows)};
}

static int64_t heap_bytes(const upload *load, size_t column) {
    return load->heap_ends[(column + 1) * load->strips_per_column - 1];
}

static size_t threads_for(const upload *load, int64_t bytes) {
    int64_t most = hr_min(hr_workers_count(load->run->workers), (int64_t)strip_count(load));
    return (size_t)hr_clamp(bytes / BYTES_PER_THREAD, 1, most);
}

static hr_status measure_strips(void *shared, size_t thread, hr_error *err) {
    (void)thread, (void)err;
    upload *load = shared;
    for (size_t i; (i = load->next_strip++) < strip_count(load);) {
        hr_arrow_strip strip = strip_at(load, i);
        if (hr_type_is_text(strip.column->type)) load->heap_ends[i] = hr_arrow_long_bytes(strip);
    }
    return HR_OK;
}

/* Sizes the heaps of `load->rows` rows, and corrects the cursor's guesses. */
static hr_status measure(upload *load, hr_arrow_cursor *cursor, hr_error *err) {
    load->strip_rows = hr_max((int64_t)(STRIP_BYTES / cursor->widest_column_bytes), 1);
    load->strips_per_column = (size_t)hr_divide_up(load->rows, load->strip_rows);
    free(load->heap_ends);
    load->heap_ends = calloc(strip_count(load) + 1, sizeof *load->heap_ends);
    if (!load->heap_ends) return hr_no_memory(err);

    int64_t view_bytes = 0, widest = load->rows;
    for (size_t i = 0; i < load->column_count; i++)
        if (hr_type_is_text(load->columns[i].type)) view_bytes += load->rows * (int64_t)sizeof(hr_view);
    load->next_strip = 0;
    HR_CHECK(hr_parallel_for(load->run->workers, threads_for(load, view_bytes), measure_strips, load, err));

    for (size_t i = 0; i < strip_count(load); i++)
        if (i % load->strips_per_column) load->heap_ends[i] += load->heap_ends[i - 1];
    load->bytes = 0;
    for (size_t i = 0; i < load->column_count; i++) {
        int64_t bytes = load->rows * hr_arrow_fixed_bytes(&load->columns[i]) + heap_bytes(load, i);
        load->bytes += bytes;
        widest = hr_max(widest, bytes);
    }
    cursor->row_bytes = (double)load->bytes / (double)load->rows;
    cursor->widest_column_bytes = (double)widest / (double)load->rows;
    return HR_OK;
}

static hr_status choose_rows(upload *load, int64_t rows_left, hr_arrow_cursor *cursor, hr_error *err) {
    int64_t target = load->run->chunk_bytes;
    do {
        double row_bytes = cursor->row_bytes > MIN_ROW_BYTES ? cursor->row_bytes : MIN_ROW_BYTES;
        load->rows = hr_clamp((int64_t)((double)target / row_bytes), 1, hr_min(rows_left, HR_MAX_CHUNK_ROWS));
        HR_CHECK(measure(load, cursor, err));
    } while (load->bytes - target > target / 4 && load->rows > 1);
    return HR_OK;
}

static int64_t padded(int64_t bytes) {
    return hr_round_up(bytes, ARRAY_ALIGNMENT);
}

static void allocate_heaps(hr_scope *scope, upload *load, hr_chunk *chunk) {
    for (size_t i = 0; i < load->column_count; i++)
        if (heap_bytes(load, i))
            load->arrays[i].heap = hr_scope_alloc(scope, heap_bytes(load, i), &chunk->columns[i].heap.buffer);
}

static int64_t heap_start(const upload *load, size_t strip) {
    return strip % load->strips_per_column ? load->heap_ends[strip - 1] : 0;
}

static void send_strip_heap(hr_sender *sender, const upload *load, size_t index) {
    if (load->heap_ends[index] == heap_start(load, index)) return;
    hr_sender_seek(sender, load->arrays[index / load->strips_per_column].heap + heap_start(load, index));
    hr_arrow_send_heap(sender, strip_at(load, index));
}

static hr_status send_strips(void *shared, size_t thread, hr_error *err) {
    (void)thread;
    upload *load = shared;
    hr_scope scope = hr_scope_open(load->run, err);
    hr_sender sender = {.scope = &scope};
    for (size_t i; scope.status == HR_OK && (i = load->next_strip++) < strip_count(load);) {
        hr_arrow_strip strip = strip_at(load, i);
        const column_arrays *arrays = &load->arrays[i / load->strips_per_column];
        int64_t row = strip.first - load->first;
        hr_sender_seek(&sender, arrays->values + row * hr_type_width(strip.column->type));
        hr_arrow_send_values(&sender, strip, heap_start(load, i));
        send_strip_heap(&sender, load, i);
        if (!arrays->valid) continue;
        hr_sender_seek(&sender, arrays->valid + row);
        hr_arrow_send_validity(&sender, strip);
    }
    hr_sender_flush(&sender);
    hr_arrow_hand_over(&scope);
    return hr_scope_close(&scope);
}

static void send_in_parallel(hr_scope *scope, upload *load, hr_chunk *chunk) {
    for (size_t i = 0; i < load->column_count; i++) {
        const hr_arrow_column *column = &load->columns[i];
        hr_column_writer writer =
            hr_scope_new_column(scope, column->type, load->rows, column->nullable, &chunk->columns[i]);
        load->arrays[i] = (column_arrays){.values = writer.values, .valid = writer.valid};
    }
    allocate_heaps(scope, load, chunk);
    load->next_strip = 0;
    if (!hr_scope_wait(scope))
        return; /* the memory may still be in use on this queue, which the others do not follow */
    hr_scope_note(scope,
                  hr_parallel_for(load->run->workers, threads_for(load, load->bytes), send_strips, load, scope->err));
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
        hr_arrow_strip strip = {&load->columns[i], load->first, load->first + load->rows};
        hr_column *column = &chunk->columns[i];
        column->type = strip.column->type;
        hr_arrow_send_values(&sender, strip, 0);
        column->values = end_packed_array(&sender, buffer, load->rows * hr_type_width(column->type), &offset);
        if (!strip.column->nullable) continue;
        hr_arrow_send_validity(&sender, strip);
        column->valid = end_packed_array(&sender, buffer, load->rows, &offset);
    }
    for (size_t i = 0; i < strip_count(load) && scope->status == HR_OK; i++) send_strip_heap(&sender, load, i);
    hr_sender_flush(&sender);
    hr_buffer_release(buffer);
}

hr_chunk *hr_arrow_upload(hr_scope *scope, const struct hr_arrow_columns *table, hr_arrow_cursor *cursor) {
    upload load = {
        .run = scope->run, .columns = table->columns.items, .column_count = table->columns.count, .first = cursor->row};
    hr_chunk *chunk = NULL;
    if (hr_scope_note(scope, choose_rows(&load, table->rows - cursor->row, cursor, scope->err))) {
        chunk = hr_chunk_new(load.column_count, load.rows);
        load.arrays = calloc(load.column_count + 1, sizeof *load.arrays);
        if (!chunk || !load.arrays)
            hr_scope_note(scope, hr_no_memory(scope->err));
        else if (load.bytes >= 2 * (int64_t)BYTES_PER_THREAD)
            send_in_parallel(scope, &load, chunk);
        else if (load.column_count)
            send_packed(scope, &load, chunk);
    }
    free(load.arrays);
    free(load.heap_ends);
    if (scope->status == HR_OK) {
        cursor->row += load.rows;
        return chunk;
    }
    hr_chunk_free(chunk);
    return NULL;
}

void hr_arrow_hand_over(hr_scope *scope) {
    hr_error later_failure;
    hr_scope_note(scope, hr_backend_wait(scope->run->backend, scope->status == HR_OK ? scope->err : &later_failure));
}
