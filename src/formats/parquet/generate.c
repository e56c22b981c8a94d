#include "formats/parquet/generate.h"

#include "base/numbers.h"

#include <string.h>

enum { ROWS_PER_BLOCK = 1 << 15 };

typedef struct {
    hr_scope scope;
    hr_arena arena;
    const hr_piece *pieces;
    size_t piece_count;
    int64_t rows;
    HR_LIST(hr_generated_run) runs;
} generating;

static void note_no_memory(generating *state) {
    hr_scope_note(&state->scope, hr_no_memory(state->scope.err));
}

/* Moves `next` past the rows. */
static void add_rows(generating *state, hr_generated_run *next, int64_t rows) {
    for (; rows > 0 && state->scope.status == HR_OK; rows -= next->count) {
        next->count = (u32)hr_min(rows, ROWS_PER_BLOCK);
        if (!HR_PUSH(&state->arena, state->runs, *next)) note_no_memory(state);
        next->first += (u64)next->count * next->step;
        if (next->values) next->values = (u8 *)next->values + (size_t)next->count * next->width;
        if (next->valid) next->valid += next->count;
    }
}

static void add_row_numbers(generating *state, const hr_scan_column *wanted, hr_column *out) {
    hr_generated_run next = {.width = (u32)hr_type_width(wanted->type), .step = 1};
    next.values = hr_scope_new_column(&state->scope, wanted->type, state->rows, false, out).values;
    for (const hr_piece *piece = state->pieces; piece < state->pieces + state->piece_count; piece++) {
        next.first = (u64)wanted->first_row_number + (u64)(piece->position + piece->first);
        add_rows(state, &next, piece->rows);
    }
}

static hr_view view_of(const hr_expr *text, int64_t heap_offset) {
    hr_view view = {(u32)text->literal.size, 0, (u32)(heap_offset >> HR_SEGMENT_BITS),
                    (u32)heap_offset & ((1U << HR_SEGMENT_BITS) - 1)};
    bool is_inline = view.size <= HR_INLINE_BYTES;
    if (is_inline) view.segment = view.offset = 0;
    if (view.size)
        memcpy((u8 *)&view + sizeof view.size, text->literal.bytes, is_inline ? view.size : sizeof view.prefix);
    return view;
}

static void upload_dictionary(generating *state, const hr_expr *const *values, size_t count, hr_column *out) {
    size_t width = (size_t)hr_type_width(out->type);
    bool is_text = hr_type_is_text(out->type);
    int64_t heap_bytes = 0, used = 0;
    for (size_t i = 0; is_text && i < count; i++) heap_bytes += (int64_t)values[i]->literal.size;
    u8 *entries = hr_arena_alloc(&state->arena, count, width), *heap = HR_NEW(&state->arena, u8, (size_t)heap_bytes);
    if (!entries || !heap) {
        note_no_memory(state);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t size = values[i]->literal.size;
        if (is_text) ((hr_view *)entries)[i] = view_of(values[i], used);
        if (size) memcpy(is_text ? heap + used : entries + i * width, values[i]->literal.bytes, size);
        if (is_text) used += (int64_t)size;
    }
    hr_scope *scope = &state->scope;
    int64_t bytes = (int64_t)(count * width);
    hr_scope_upload(scope, hr_scope_alloc(scope, bytes, &out->values.buffer), entries, bytes);
    if (heap_bytes) hr_scope_upload(scope, hr_scope_alloc(scope, heap_bytes, &out->heap.buffer), heap, heap_bytes);
}

static void add_file_values(generating *state, const hr_scan_column *wanted, hr_column *out) {
    const hr_expr **values = HR_NEW(&state->arena, const hr_expr *, state->piece_count);
    u32 *codes = HR_NEW(&state->arena, u32, state->piece_count), count = 0;
    bool nullable = false;
    if (!values || !codes) {
        note_no_memory(state);
        return;
    }
    for (size_t i = 0; i < state->piece_count; i++) {
        const hr_expr *value = wanted->values[state->pieces[i].file->index];
        if (count == 0 || values[count - 1] != value) values[count++] = value;
        codes[i] = count - 1;
        nullable |= value->literal.is_null;
    }
    int code_width = count == 1 ? 0 : count <= 1 << 8 ? 1 : count <= 1 << 16 ? 2 : 4;
    *out = (hr_column){wanted->type, .encoding = HR_DICTIONARY, .code_width = code_width};
    upload_dictionary(state, values, count, out);
    hr_generated_run next = {.width = (u32)code_width};
    if (code_width) next.values = hr_scope_alloc(&state->scope, state->rows * code_width, &out->codes.buffer);
    if (nullable) next.valid = hr_scope_alloc(&state->scope, state->rows, &out->valid.buffer);
    for (size_t i = 0; (code_width || nullable) && i < state->piece_count; i++) {
        next.first = codes[i];
        next.is_valid = !values[codes[i]]->literal.is_null;
        add_rows(state, &next, state->pieces[i].rows);
    }
}

hr_status hr_generate_scan_columns(const hr_survey *survey, const hr_piece *pieces, size_t count, hr_chunk *chunk,
                                   hr_error *err) {
    generating state = {hr_scope_open(survey->run, err), .pieces = pieces, .piece_count = count, .rows = chunk->rows};
    for (size_t i = 0; i < chunk->column_count; i++) {
        const hr_scan_column *wanted = &survey->scan->columns[i];
        if (wanted->kind == HR_ROW_NUMBER) add_row_numbers(&state, wanted, &chunk->columns[i]);
        if (wanted->kind == HR_PER_FILE) add_file_values(&state, wanted, &chunk->columns[i]);
    }
    if (state.runs.count) {
        int64_t bytes = (int64_t)(state.runs.count * sizeof *state.runs.items);
        hr_generate_args args = {hr_scope_put(&state.scope, state.runs.items, bytes), (u32)state.runs.count};
        HR_LAUNCH_BLOCKS(&state.scope, hr_generate_columns, args.count, args);
    }
    hr_arena_free(&state.arena);
    return hr_scope_close(&state.scope);
}
