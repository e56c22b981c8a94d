#include "formats/parquet/narrow.h"

#include "base/numbers.h"
#include "base/trace.h"
#include "kernels/parquet/narrow_abi.h"

#include <stdlib.h>

/* Numbers are worth a dictionary only while it stays in the fastest cache. */
enum { MAX_DISTINCT_TEXT = 1 << 16, MAX_DISTINCT_NUMBERS = 1 << 8, MIN_REPEATS = 4, SLOTS_PER_VALUE = 4 };

typedef struct {
    hr_column *column;
    hr_column narrowed;
    hr_narrow_args args;
    bool changes;
} narrowing;

static int code_width_for(u64 greatest) {
    return greatest == 0 ? 0 : greatest <= UINT8_MAX ? 1 : greatest <= UINT16_MAX ? 2 : greatest <= UINT32_MAX ? 4 : 8;
}

static void study(hr_scope *scope, narrowing *work, hr_column_tally *tally, int64_t rows) {
    const hr_column *column = work->column;
    hr_narrow_args *args = &work->args;
    hr_type type = column->type;
    *args = (hr_narrow_args){hr_scope_pin_column(scope, column),
                             tally,
                             .rows = (u32)rows,
                             .value_count = (u32)rows,
                             .width = (u32)hr_type_width(type),
                             .is_signed = !hr_type_is_unsigned(type),
                             .is_text = hr_type_is_text(type)};
    if (!hr_type_is_whole(type)) {
        bool is_coded = column->encoding == HR_DICTIONARY;
        if (is_coded) args->value_count = (u32)(hr_buffer_size(column->values.buffer) / args->width);
        args->most_distinct = (u32)hr_clamp(is_coded ? args->value_count : rows / MIN_REPEATS, 1,
                                            args->is_text ? MAX_DISTINCT_TEXT : MAX_DISTINCT_NUMBERS);
        args->slot_count = (u32)hr_next_power_of_two(SLOTS_PER_VALUE * args->most_distinct);
        args->slots = hr_scope_zeros(scope, args->slot_count * (int64_t)sizeof *args->slots);
    }
    HR_LAUNCH(scope, hr_study_column, rows, *args);
}

static bool choose_dictionary(hr_scope *scope, narrowing *work, const hr_column_tally *tally) {
    hr_narrow_args *args = &work->args;
    hr_column *narrowed = &work->narrowed;
    if (tally->distinct > args->most_distinct) return false;
    narrowed->encoding = HR_DICTIONARY;
    narrowed->code_width = code_width_for(tally->distinct - 1);
    args->dictionary = hr_scope_alloc(scope, (int64_t)tally->distinct * args->width, &narrowed->values.buffer);
    if (tally->text_bytes) args->heap = hr_scope_alloc(scope, (int64_t)tally->text_bytes, &narrowed->heap.buffer);
    return true;
}

static bool choose_offsets(narrowing *work, const hr_column_tally *tally) {
    hr_column *narrowed = &work->narrowed;
    bool has_values = tally->nulls < work->args.rows;
    u64 least = ~tally->inverted_least;
    narrowed->encoding = HR_OFFSET;
    narrowed->code_width = has_values ? code_width_for(tally->greatest - least) : 0;
    narrowed->base = work->args.base = has_values ? (i64)(work->args.is_signed ? least ^ HR_SIGN_OF_KEY : least) : 0;
    return work->args.width > 1 && (u32)narrowed->code_width < work->args.width;
}

static void rewrite(hr_scope *scope, narrowing *work, const hr_column_tally *tally) {
    hr_narrow_args *args = &work->args;
    hr_column *narrowed = &work->narrowed;
    work->changes = args->slots ? choose_dictionary(scope, work, tally) : choose_offsets(work, tally);
    if (!work->changes) return;
    args->code_width = (u32)narrowed->code_width;
    if (args->code_width)
        args->codes = hr_scope_alloc(scope, (int64_t)args->rows * args->code_width, &narrowed->codes.buffer);
    HR_LAUNCH(scope, hr_narrow_column, hr_max(args->rows, args->slot_count), *args);
}

static void adopt(narrowing *work, const hr_column_tally *tally) {
    hr_column *column = work->column;
    if (tally->nulls == 0) {
        hr_buffer_release(column->valid.buffer);
        column->valid.buffer = NULL;
    }
    if (!work->changes) return;
    work->narrowed.type = column->type;
    work->narrowed.valid.buffer = hr_buffer_retain(column->valid.buffer);
    hr_column_release(column);
    *column = hr_column_share(&work->narrowed);
}

static hr_status narrow_all(const hr_run *run, narrowing *works, hr_column_tally *tallies, size_t count, int64_t rows,
                            hr_error *err) {
    if (count == 0) return HR_OK;
    hr_scope scope = hr_scope_open(run, err);
    int64_t tally_bytes = (int64_t)(count * sizeof *tallies);
    hr_column_tally *device = hr_scope_zeros(&scope, tally_bytes);
    for (size_t i = 0; device && i < count; i++) study(&scope, &works[i], device + i, rows);
    if (hr_scope_download(&scope, tallies, device, tally_bytes))
        for (size_t i = 0; i < count; i++) rewrite(&scope, &works[i], &tallies[i]);
    if (scope.status == HR_NO_MEMORY) {
        scope.status = hr_backend_wait(run->backend, err);
    } else if (hr_scope_wait(&scope)) {
        for (size_t i = 0; i < count; i++) adopt(&works[i], &tallies[i]);
    }
    for (size_t i = 0; i < count; i++) hr_column_release(&works[i].narrowed);
    return hr_scope_close(&scope);
}

hr_status hr_narrow_columns(const hr_run *run, hr_decoded_column *columns, const size_t *chosen, size_t count,
                            int64_t rows, hr_error *err) {
    int64_t start = hr_trace_begin();
    narrowing *works = calloc(count, sizeof *works);
    hr_column_tally *tallies = calloc(count, sizeof *tallies);
    size_t flat = 0;
    for (size_t i = 0; works && i < count; i++)
        if (hr_type_is_flat(columns[chosen[i]].column.type)) works[flat++].column = &columns[chosen[i]].column;
    hr_status status = works && tallies ? narrow_all(run, works, tallies, flat, rows, err) : hr_no_memory(err);
    free(works);
    free(tallies);
    HR_TRACE_END(start, "parquet narrow %zu columns", count);
    return status;
}
