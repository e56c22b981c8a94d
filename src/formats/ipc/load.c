/* A batch's buffers go to the device as they are, a column after another. Numbers and text are then only copied. */
#include "formats/ipc/load.h"

#include "base/numbers.h"
#include "kernels/ipc/arrays_abi.h"
#include "primitives/primitives.h"

enum { ALIGNMENT = sizeof(hr_view) };

typedef struct {
    hr_ipc_piece *pieces;
    HR_LIST(hr_ipc_text) texts;
    int64_t heap, heap_size; /* among the bytes that are read */
    bool has_nulls;
} column_layout;

typedef struct {
    hr_scope scope;
    hr_arena arena;
    const hr_ipc_batch *batch;
    HR_LIST(hr_placed_range) ranges;
    int64_t size;
} loading;

static bool note_memory(loading *self, bool is_there) {
    return hr_scope_note(&self->scope,
                         is_there || self->scope.status != HR_OK ? HR_OK : hr_no_memory(self->scope.err)) &&
           is_there;
}

static hr_file_range in_file(const loading *self, size_t part, int64_t offset, int64_t size) {
    const hr_file_range *own = &self->batch->parts.items[part].range;
    return (hr_file_range){own->path, own->identity, offset, size};
}

static int64_t place(loading *self, hr_file_range range, bool adjoins) {
    int64_t position = adjoins ? self->size : hr_round_up(self->size, ALIGNMENT);
    if (range.size) note_memory(self, HR_PUSH(&self->arena, self->ranges, (hr_placed_range){range, position}));
    self->size = position + range.size;
    return position;
}

static int64_t rows_skipped(const loading *self, size_t part) {
    return self->batch->parts.items[part].range.offset - self->batch->records.items[part]->origin;
}

/* The part's items in a buffer, and `extra` more. */
static hr_file_range items_of(const loading *self, size_t part, hr_ipc_buffer buffer, int64_t bits, int64_t extra) {
    int64_t rows = self->batch->parts.items[part].range.size;
    return in_file(self, part, buffer.offset + rows_skipped(self, part) * bits / 8,
                   hr_divide_up((rows + extra) * bits, 8));
}

/* Only what the part's offsets span. The device checks that the others lie between these two. */
static hr_ipc_text spanned_text(loading *self, size_t part, const hr_ipc_array *array, int bits) {
    int64_t ends[2] = {0}, size = array->texts->size;
    if (self->batch->parts.items[part].range.size == self->batch->records.items[part]->rows)
        return (hr_ipc_text){0, size};
    hr_file_range offsets = items_of(self, part, array->values, bits, 0);
    for (int i = 0; i < 2 && self->scope.status == HR_OK; i++)
        hr_scope_note(&self->scope, hr_read_range(in_file(self, part, offsets.offset + i * offsets.size, bits / 8),
                                                  &ends[i], self->scope.err));
    int64_t first = hr_clamp(ends[0], 0, size);
    return (hr_ipc_text){first, hr_clamp(ends[1], first, size) - first};
}

static void lay_out(loading *self, const hr_ipc_column *column, size_t index, column_layout *out) {
    const hr_ipc_batch *batch = self->batch;
    bool has_offsets = hr_ipc_has_offsets(column);
    out->pieces = HR_NEW(&self->arena, hr_ipc_piece, batch->parts.count);
    if (!note_memory(self, out->pieces != NULL)) return;
    for (size_t i = 0; i < batch->parts.count; i++) {
        hr_file_range values =
            items_of(self, i, batch->records.items[i]->arrays[index].values, column->value_bits, has_offsets);
        out->pieces[i] = (hr_ipc_piece){batch->parts.items[i].position, -1, place(self, values, i > 0)};
    }
    out->heap = self->size;
    for (size_t i = 0; i < batch->parts.count; i++) {
        const hr_ipc_array *array = &batch->records.items[i]->arrays[index];
        out->pieces[i].first_text = (i64)out->texts.count;
        out->pieces[i].text_count = (i64)array->text_count;
        for (size_t k = 0; k < array->text_count; k++) {
            hr_ipc_text text =
                has_offsets ? spanned_text(self, i, array, column->value_bits) : (hr_ipc_text){0, array->texts[k].size};
            text.position =
                place(self, in_file(self, i, array->texts[k].offset + text.first_offset, text.size), true) - out->heap;
            note_memory(self, HR_PUSH(&self->arena, out->texts, text));
        }
    }
    out->heap_size = self->size - out->heap;
    for (size_t i = 0; i < batch->parts.count; i++) {
        hr_ipc_buffer valid = batch->records.items[i]->arrays[index].valid;
        if (valid.size) out->pieces[i].valid = place(self, items_of(self, i, valid, 1, 0), true);
        out->has_nulls |= valid.size > 0;
    }
}

static void make_column(loading *self, const hr_ipc_column *column, const column_layout *layout, hr_ipc_args args,
                        hr_column *out) {
    hr_scope work = hr_inner_scope_open(&self->scope);
    hr_column_writer writer = hr_scope_new_column(&work, column->type, args.rows, layout->has_nulls, out);
    args.valid = writer.valid;
    args.value_bits = (u32)column->value_bits;
    if (hr_type_is_text(column->type)) {
        u8 *heap = layout->heap_size ? hr_scope_alloc(&work, layout->heap_size, &out->heap.buffer) : NULL;
        if (heap) hr_scope_copy(&work, heap, args.stored + layout->heap, layout->heap_size);
        if (layout->texts.count)
            args.texts = hr_scope_put(&work, layout->texts.items, (int64_t)(layout->texts.count * sizeof *args.texts));
        args.heap = heap ? heap : args.stored;
        args.views = writer.values;
        args.is_utf8 = column->type.id == HR_STRING;
    } else if (column->type.id == HR_BOOLEAN) {
        args.booleans = writer.values;
    } else if (column->value_bits > 8 * hr_type_width(column->type)) {
        args.short_decimals = writer.values;
    } else {
        hr_scope_copy(&work, writer.values, args.stored + layout->pieces->values,
                      args.rows * hr_type_width(column->type));
    }
    if (args.valid || args.views || args.booleans || args.short_decimals) {
        args.pieces = hr_scope_put(&work, layout->pieces, args.piece_count * (int64_t)sizeof *args.pieces);
        HR_LAUNCH(&work, hr_read_ipc_arrays, args.rows, args);
    }
    hr_inner_scope_close(&self->scope, &work);
}

hr_status hr_load_ipc_batch(const hr_run *run, const hr_ipc_files *files, hr_ipc_batch *batch, hr_error *err) {
    loading self = {hr_scope_open(run, err), .batch = batch};
    hr_chunk *chunk = hr_chunk_new(files->column_count, batch->head.rows);
    column_layout *layouts = HR_NEW(&self.arena, column_layout, files->column_count);
    for (size_t i = 0; note_memory(&self, chunk && layouts) && i < files->column_count; i++)
        lay_out(&self, &files->columns[i], i, &layouts[i]);
    u8 *stored = hr_scope_scratch(&self.scope, self.size);
    hr_ipc_args args = {stored, .piece_count = (i64)batch->parts.count, batch->head.rows,
                        .has_fault = hr_scope_zeros(&self.scope, sizeof(u32))};
    hr_send_ranges(&self.scope, stored, self.ranges.items, self.ranges.count);
    for (size_t i = 0; chunk && layouts && self.scope.status == HR_OK && i < files->column_count; i++)
        make_column(&self, &files->columns[i], &layouts[i], args, &chunk->columns[i]);
    u32 has_fault = 0;
    if (hr_scope_download(&self.scope, &has_fault, args.has_fault, sizeof has_fault) && has_fault)
        hr_scope_note(&self.scope,
                      hr_fail(err, HR_UNSUPPORTED, "%s, or a file after it, has malformed values", batch->head.path));
    hr_arena_free(&self.arena);
    hr_status status = hr_scope_close(&self.scope);
    if (status == HR_OK)
        batch->chunk = chunk;
    else
        hr_chunk_free(chunk);
    return status;
}
