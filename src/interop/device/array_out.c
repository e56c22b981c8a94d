/* Columns as a dense array, and that as a DLPack tensor. */
#include "base/numbers.h"
#include "exec/table.h"
#include "interop/device/loan.h"
#include "kernels/arrays/dense_abi.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* As a part of the limit: what the sources of one launch may keep pinned. */
enum { LAUNCHES_IN_LIMIT = 4 };

struct hr_array {
    hr_context *context; /* the loan keeps it open */
    hr_pages *loan;
    hr_type type;
    int32_t dimensions;
    int64_t shape[2];
};

static hr_status check_request(const hr_table *table, const hr_array_request *request, hr_error *err) {
    if (!hr_dl_type_of(request->type).lanes || (!request->is_matrix && request->column_count != 1))
        return hr_fail(err, HR_INVALID, "an array is one column, or a matrix, of Booleans, integers or floats");
    for (size_t i = 0; i < request->column_count; i++) {
        if (request->columns[i] >= table->column_count) return hr_fail(err, HR_INVALID, "the table has no such column");
        hr_type type = table->types[request->columns[i]];
        if (!hr_type_equal(type, request->type) && !(hr_type_is_float(request->type) && hr_dl_type_of(type).lanes))
            return hr_fail(err, HR_INVALID, "an array of %s cannot take %s", hr_type_name(request->type).text,
                           hr_type_name(type).text);
    }
    return HR_OK;
}

/* Writes as many columns from `first` on as one launch takes, and gives how many that is. */
static size_t write_columns(hr_scope *outer, const hr_array_request *request, const hr_chunk *chunk, size_t first,
                            hr_dense_write_args args) {
    hr_scope scope = hr_inner_scope_open(outer);
    int64_t room = hr_pool_limit(scope.run->pool) / LAUNCHES_IN_LIMIT;
    for (; args.count < HR_DENSE_COLUMNS && first + args.count < request->column_count && room >= 0; args.count++) {
        const hr_column *column = &chunk->columns[request->columns[first + args.count]];
        hr_device_column pinned = hr_scope_pin_column(&scope, column);
        hr_family family = hr_type_is_float(column->type)      ? HR_HELD_FLOAT
                           : hr_type_is_unsigned(column->type) ? HR_HELD_UNSIGNED
                                                               : HR_HELD_SIGNED;
        args.sources[args.count] =
            (hr_dense_source){pinned.values, pinned.valid, family, (u32)hr_type_width(column->type)};
        room -= hr_buffer_size(column->values.buffer);
    }
    while (args.count << (args.tile_shift + 1) <= HR_DENSE_TILE_CELLS) args.tile_shift++;
    args.cells += first * args.width;
    if (args.has_null) args.has_null += first;
    HR_LAUNCH(&scope, hr_dense_write,
              hr_divide_up(args.rows, (int64_t)1 << args.tile_shift) *
                  hr_backend_facts(scope.run->backend)->block_threads,
              args);
    hr_inner_scope_close(outer, &scope);
    return args.count;
}

static void fill_array(hr_scope *scope, const hr_table *table, const hr_array_request *request, u8 *cells,
                       size_t *with_nulls) {
    size_t count = request->column_count;
    int64_t flag_bytes = (int64_t)(count * sizeof(u32));
    bool makes_floats = hr_type_is_float(request->type);
    hr_dense_write_args args = {
        .cells = cells,
        .row_cells = (i64)count,
        .width = (u32)hr_type_width(request->type),
        makes_floats,
        .has_null = (makes_floats && request->is_matrix) || !count ? NULL : hr_scope_zeros(scope, flag_bytes)};
    for (size_t i = 0; i < table->chunks.count && scope->status == HR_OK; i++) {
        args.rows = table->chunks.chunks[i]->rows;
        for (size_t first = 0; first < count;)
            first += write_columns(scope, request, table->chunks.chunks[i], first, args);
        args.cells += args.rows * args.row_cells * args.width;
    }
    if (!hr_scope_wait(scope) || !args.has_null) return;
    u32 *has_null = malloc((size_t)flag_bytes);
    if (!has_null) hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t i = 0; has_null && scope->status == HR_OK && i < count; i++) {
        if (i == 0 && !hr_scope_download(scope, has_null, args.has_null, flag_bytes)) break;
        if (has_null[i])
            hr_scope_note(scope, hr_fail(scope->err, HR_CONVERSION, "column %zu has nulls", *with_nulls = i));
    }
    free(has_null);
}

hr_status hr_table_to_array(hr_table *table, const hr_array_request *request, hr_array **out, size_t *with_nulls,
                            hr_error *err) {
    *out = NULL;
    HR_CHECK(check_request(table, request, err));
    hr_array *array = malloc(sizeof *array);
    if (!array) return hr_no_memory(err);
    int64_t rows = table->chunks.rows, columns = (int64_t)request->column_count;
    hr_scope scope = hr_scope_open(&table->run, err);
    hr_pool_refresh_limit(table->run.pool);
    *array = (hr_array){table->context,
                        hr_loan_new(&scope, table->context, rows * columns * hr_type_width(request->type)),
                        request->type,
                        1 + request->is_matrix,
                        {rows, columns}};
    if (array->loan) fill_array(&scope, table, request, array->loan->bytes, with_nulls);
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK)
        *out = array;
    else
        hr_array_free(array);
    return status;
}

void hr_array_free(hr_array *array) {
    if (array) hr_pages_release(array->loan);
    free(array);
}

typedef struct {
    union {
        hr_dl_versioned versioned;
        hr_dl_unversioned unversioned;
    };
    hr_pages *pages;
    int64_t shape[2], strides[2];
} lent_tensor;

static void free_versioned(hr_dl_versioned *tensor) {
    hr_pages_release(((lent_tensor *)tensor)->pages);
    free(tensor);
}

static void free_unversioned(hr_dl_unversioned *tensor) {
    free_versioned((hr_dl_versioned *)tensor);
}

static hr_pages *pages_for(hr_scope *scope, const hr_array *array, hr_sharing sharing) {
    if (sharing == HR_SHARE_ARRAY) return hr_pages_retain(array->loan);
    int64_t bytes = array->loan->size;
    hr_pages *pages = sharing == HR_COPY_ARRAY ? hr_loan_new(scope, array->context, bytes) : hr_pages_new(bytes);
    hr_scope_note(scope,
                  pages ? hr_backend_wait_for_others(scope->run->backend, scope->err) /* they may be writing to it */
                  : sharing == HR_COPY_ARRAY ? scope->status
                                             : hr_no_memory(scope->err));
    if (pages && bytes && sharing == HR_COPY_ARRAY) hr_scope_copy(scope, pages->bytes, array->loan->bytes, bytes);
    if (pages && bytes && sharing != HR_COPY_ARRAY) hr_scope_download(scope, pages->bytes, array->loan->bytes, bytes);
    hr_scope_wait(scope);
    return pages;
}

hr_status hr_array_to_dlpack(const hr_array *array, hr_sharing sharing, bool is_versioned, void **out, hr_error *err) {
    *out = NULL;
    lent_tensor *lent = malloc(sizeof *lent);
    if (!lent) return hr_no_memory(err);
    hr_counters counters = {0};
    hr_run run = array->context->run;
    run.counters = &counters;
    hr_scope scope = hr_scope_open(&run, err);
    *lent = (lent_tensor){
        .pages = pages_for(&scope, array, sharing), {array->shape[0], array->shape[1]}, {array->shape[1], 1}};
    hr_status status = hr_scope_close(&scope);
    if (status != HR_OK || !lent->pages) {
        free_versioned(&lent->versioned);
        return status;
    }
    hr_dl_tensor tensor = {
        lent->pages->bytes, sharing == HR_DOWNLOAD_ARRAY ? (hr_dl_device){HR_DL_CPU} : hr_device_of(array->context),
        array->dimensions,  hr_dl_type_of(array->type),
        lent->shape,        lent->strides};
    if (is_versioned)
        lent->versioned = (hr_dl_versioned){
            HR_DL_MAJOR_VERSION, 0, lent, free_versioned, sharing == HR_SHARE_ARRAY ? 0 : HR_DL_IS_COPIED, tensor};
    else
        lent->unversioned = (hr_dl_unversioned){tensor, lent, free_unversioned};
    *out = lent;
    return HR_OK;
}
