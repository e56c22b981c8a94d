#include "primitives/mover.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* Past this size a column's launch costs nothing beside its bytes, so there is no gain in pinning more. */
static const int64_t MAX_PIN_BUDGET = 64 * HR_MIB;
static const int64_t MAX_UNMEASURED_HEAP = 128 * HR_KIB;

void hr_mover_open(hr_mover *mover, hr_scope *scope, const hr_row_parts *set) {
    *mover = (hr_mover){.scope = scope,
                        .set = set,
                        .sources = hr_inner_scope_open(scope),
                        .pin_budget = hr_min(hr_pool_room(scope->run->pool) / 16, MAX_PIN_BUDGET),
                        .args.rows = set->picks};
}

static u32 queued_tiles(const hr_move_args *args) {
    return args->count ? args->moves[args->count - 1].tile_end : 0;
}

void hr_mover_flush(hr_mover *mover) {
    hr_scope *scope = mover->scope;
    if (mover->args.count) {
        int64_t threads = (int64_t)queued_tiles(&mover->args) * hr_backend_facts(scope->run->backend)->block_threads;
        HR_LAUNCH(scope, hr_move_rows, threads, mover->args);
    }
    hr_inner_scope_close(scope, &mover->sources);
    mover->sources = hr_inner_scope_open(scope);
    mover->args.count = 0;
    mover->pinned_bytes = 0;
}

static void queue_move(hr_mover *mover, hr_column from, hr_move move) {
    if (move.kind != HR_MOVE_TEXT) from.heap.buffer = NULL;
    int64_t bytes =
        hr_buffer_size(from.values.buffer) + hr_buffer_size(from.valid.buffer) + hr_buffer_size(from.heap.buffer);
    if (mover->args.count == HR_MOVES_PER_LAUNCH || mover->pinned_bytes + bytes > mover->pin_budget)
        hr_mover_flush(mover);
    if (mover->scope->status != HR_OK) return;

    hr_device_column source = hr_scope_pin_column(&mover->sources, &from);
    if (!hr_scope_note(mover->scope, mover->sources.status)) return;
    mover->pinned_bytes += bytes;
    move.values = source.values;
    move.valid = source.valid;
    move.heap = source.heap;
    move.width = (u8)hr_type_width(from.type);
    move.tile_end = queued_tiles(&mover->args) + (u32)hr_divide_up(move.count, HR_MOVE_TILE);
    mover->args.moves[mover->args.count++] = move;
}

void hr_mover_add(hr_mover *mover, size_t column, hr_move to) {
    const hr_row_parts *set = mover->set;
    for (size_t i = 0, restored = 0; i < set->part_count && mover->scope->status == HR_OK; i++) {
        if (i == restored)
            restored += hr_restore_column(mover->scope->run, set->parts + i, set->part_count - i, column);
        const hr_column *from = &set->parts[i]->columns[column];
        to.count = (u32)(set->part_count == 1 ? set->rows : set->parts[i]->rows);
        bool has_work = to.kind != HR_MOVE_MEASURE || from->heap.buffer || hr_type_is_nested(from->type);
        if (to.count && has_work) queue_move(mover, *from, to);
        to.to_row += to.count;
    }
}

/* Fills in what the host already knows. True if some part has a heap. */
static bool inspect_parts(const hr_row_parts *set, size_t column, hr_column_needs *needs) {
    bool has_heap = false;
    for (size_t i = 0; i < set->part_count; i++) {
        const hr_column *part = &set->parts[i]->columns[column];
        needs->nullable |= part->valid.buffer != NULL;
        if (!part->heap.buffer) continue;
        if (!has_heap) needs->kept_heap = part->heap;
        if (part->heap.buffer != needs->kept_heap.buffer || part->heap.offset != needs->kept_heap.offset)
            needs->kept_heap = (hr_span){0};
        has_heap = true;
    }
    return has_heap;
}

/* Measuring costs a launch and a wait. When no row is left out, it could save at most this small heap. */
static bool keeps_heap_unmeasured(const hr_run *run, const hr_row_parts *set, const hr_column_needs *needs) {
    int64_t small = hr_min(run->chunk_bytes / 16, MAX_UNMEASURED_HEAP);
    return needs->kept_heap.buffer && hr_buffer_size(needs->kept_heap.buffer) <= small && set->part_count == 1 &&
           set->rows >= hr_max(set->parts[0]->rows, 1);
}

static void choose_heap(const hr_run *run, const hr_row_parts *set, hr_column_needs *needs, int64_t long_bytes) {
    int64_t kept_bytes = hr_buffer_size(needs->kept_heap.buffer) - needs->kept_heap.offset;
    if (!keeps_heap_unmeasured(run, set, needs) && (long_bytes == 0 || kept_bytes > long_bytes))
        needs->kept_heap = (hr_span){0};
    needs->heap_bytes = needs->kept_heap.buffer ? kept_bytes : long_bytes;
}

hr_column_needs *hr_measure_columns(hr_scope *scope, const hr_row_parts *set) {
    if (scope->status != HR_OK) return NULL;
    size_t count = set->parts[0]->column_count;
    int64_t tally_bytes = (int64_t)(count * sizeof(hr_move_tally));
    hr_column_needs *needs = calloc(count + 1, sizeof *needs);
    hr_move_tally *tallies = calloc(count + 1, sizeof *tallies), *device_tallies = NULL;
    hr_scope work = hr_inner_scope_open(scope);
    if (needs && tallies) {
        hr_mover mover;
        hr_mover_open(&mover, &work, set);
        for (size_t i = 0; i < count; i++) {
            bool has_heap = inspect_parts(set, i, &needs[i]);
            if (!(has_heap || (set->part_count == 1 && set->parts[0]->columns[i].children)) || set->rows == 0) continue;
            if (keeps_heap_unmeasured(scope->run, set, &needs[i])) continue;
            if (!device_tallies) device_tallies = hr_scope_zeros(&work, tally_bytes);
            if (device_tallies)
                hr_mover_add(&mover, i, (hr_move){.kind = HR_MOVE_MEASURE, .tally = device_tallies + i});
        }
        hr_mover_flush(&mover);
        if (device_tallies) hr_scope_download(&work, tallies, device_tallies, tally_bytes);
        for (size_t i = 0; i < count; i++) {
            const hr_chunk *children = set->parts[0]->columns[i].children;
            int64_t tallied = (int64_t)tallies[i].long_bytes;
            if (children)
                needs[i].child_bytes = hr_bytes_of_children(children, hr_min(tallied, children->rows));
            else
                choose_heap(scope->run, set, &needs[i], tallied);
        }
    } else {
        hr_scope_note(&work, hr_no_memory(scope->err));
    }
    free(tallies);
    if (hr_inner_scope_close(scope, &work)) return needs;
    free(needs);
    return NULL;
}
