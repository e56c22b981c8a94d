#include "base/numbers.h"
#include "primitives/children.h"
#include "primitives/primitives.h"

#include <stdlib.h>

void hr_adopt_text(hr_scope *scope, const hr_loose_text *columns, size_t count, int64_t rows) {
    if (rows == 0 || count == 0) return;
    u32 tiles = (u32)hr_divide_up(rows, HR_MOVE_TILE);
    hr_move_args args = {.count = (u32)count};
    hr_move_tally *tallies = hr_scope_zeros(scope, (int64_t)(count * sizeof *tallies));
    for (u32 i = 0; i < count && scope->status == HR_OK; i++) {
        hr_span *heap = &columns[i].column->heap;
        heap->offset = 0;
        args.moves[i] = (hr_move){.kind = HR_MOVE_LOOSE_TEXT,
                                  .values = columns[i].views,
                                  .to_values = columns[i].views,
                                  .to_heap = hr_scope_alloc(scope, columns[i].long_bytes, &heap->buffer),
                                  .tally = tallies + i,
                                  .count = (u32)rows,
                                  .tile_end = (i + 1) * tiles};
    }
    HR_LAUNCH(scope, hr_move_rows, (int64_t)(count * tiles) * hr_backend_facts(scope->run->backend)->block_threads,
              args);
}

static int64_t column_bytes(hr_type type, const hr_column_needs *needs, int64_t rows) {
    return rows * (hr_type_width(type) + needs->nullable) + needs->heap_bytes + needs->child_bytes;
}

/* Allocates `column` in `scope`, and gives the move that fills it. */
static hr_move new_column(hr_scope *scope, hr_type type, const hr_column_needs *needs, int64_t rows,
                          hr_column *column) {
    hr_column_writer writer = hr_scope_new_column(scope, type, rows, needs->nullable, column);
    hr_move to = {.kind = HR_MOVE_VALUES, .to_values = writer.values, .to_valid = writer.valid};
    if (needs->kept_heap.buffer) {
        column->heap = (hr_span){hr_buffer_retain(needs->kept_heap.buffer), needs->kept_heap.offset};
    } else if (needs->heap_bytes) {
        to.kind = HR_MOVE_TEXT;
        to.to_heap = hr_scope_alloc(scope, needs->heap_bytes, &column->heap.buffer);
        to.tally = hr_scope_zeros(scope, sizeof(hr_move_tally));
    }
    return to;
}

/* Fills the columns of `result` from `first` on, as many as may be pinned together, and gives the next one's index. */
static size_t fill_columns(hr_scope *scope, const hr_row_parts *set, const hr_column_needs *needs, size_t first,
                           hr_chunk *result) {
    hr_scope work = hr_inner_scope_open(scope);
    hr_mover mover;
    hr_mover_open(&mover, &work, set);
    size_t i = first;
    for (int64_t bytes = 0; i < result->column_count && work.status == HR_OK; i++) {
        hr_type type = set->parts[0]->columns[i].type;
        bytes += column_bytes(type, &needs[i], set->rows);
        if (i > first && bytes > mover.pin_budget) break;
        result->columns[i].type = type;
        if (set->parts[0]->rows && !set->parts[0]->columns[i].values.buffer) continue; /* a field that is not read */
        hr_mover_add(&mover, i, new_column(&work, type, &needs[i], set->rows, &result->columns[i]));
    }
    hr_mover_flush(&mover);
    /* Settling rewrites the ranges. Once unpinned they might be saved, and that copy would come back in their place. */
    hr_scope ranges = hr_inner_scope_open(&work);
    for (size_t made = first; made < i; made++)
        if (hr_type_is_nested(result->columns[made].type)) hr_scope_pin(&ranges, result->columns[made].values.buffer);
    hr_inner_scope_close(scope, &work);
    for (size_t made = first; made < i && ranges.status == HR_OK; made++)
        if (hr_type_is_nested(result->columns[made].type))
            hr_settle_children(&ranges, set, made, &result->columns[made]);
    hr_inner_scope_close(scope, &ranges);
    return i;
}

/* A chunk of the set's rows. It frees `needs`. If the parts are `spent`, their columns go as soon as they are read. */
static hr_chunk *assemble(hr_scope *scope, const hr_row_parts *set, hr_column_needs *needs, hr_chunk *const *spent) {
    if (!needs) return NULL;
    hr_chunk *result = hr_chunk_new(set->parts[0]->column_count, set->rows);
    if (!result) hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t column = 0; result && column < result->column_count && scope->status == HR_OK;) {
        size_t end = fill_columns(scope, set, needs, column, result);
        for (; column < end; column++)
            for (size_t part = 0; spent && part < set->part_count; part++)
                hr_column_release(&spent[part]->columns[column]);
    }
    free(needs);
    if (scope->status == HR_OK) return result;
    hr_chunk_free(result);
    return NULL;
}

hr_chunk *hr_chunk_gather_within(hr_scope *scope, const hr_chunk *chunk, const u32 *rows, int64_t count,
                                 int64_t max_bytes) {
    hr_row_parts set = {.parts = &chunk, .part_count = 1, .rows = count, .picks = rows};
    for (;;) {
        hr_column_needs *needs = hr_measure_columns(scope, &set);
        int64_t bytes = 0;
        for (size_t i = 0; needs && i < chunk->column_count; i++)
            bytes += column_bytes(chunk->columns[i].type, &needs[i], set.rows);
        if (bytes <= max_bytes || set.rows <= 1) return assemble(scope, &set, needs, NULL);
        free(needs);
        set.rows = hr_max(set.rows / hr_divide_up(bytes, hr_max(max_bytes, 1)), 1);
    }
}

hr_chunk *hr_chunk_gather(hr_scope *scope, const hr_chunk *chunk, const u32 *rows, int64_t count) {
    return hr_chunk_gather_within(scope, chunk, rows, count, HR_ANY_SIZE);
}

hr_chunk *hr_chunk_concat(hr_scope *scope, hr_chunk **chunks, size_t count) {
    if (count == 1 && scope->status == HR_OK) return chunks[0];
    hr_row_parts set = {.parts = (const hr_chunk *const *)chunks, .part_count = count};
    for (size_t i = 0; i < count && scope->status == HR_OK; i++) set.rows += chunks[i]->rows;
    if (set.rows > HR_MAX_CHUNK_ROWS)
        hr_scope_note(scope, hr_fail(scope->err, HR_UNSUPPORTED, "an operator would hold %lld rows; the most is %lld",
                                     (long long)set.rows, (long long)HR_MAX_CHUNK_ROWS));
    hr_chunk *result = assemble(scope, &set, hr_measure_columns(scope, &set), chunks);
    for (size_t i = 0; i < count; i++) hr_chunk_free(chunks[i]);
    return result;
}
