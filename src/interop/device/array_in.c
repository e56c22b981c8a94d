/* DLPack tensors as a table. They are copied, since their owners may write to them later. */
#include "base/numbers.h"
#include "exec/table.h"
#include "interop/arrow/arrow.h"
#include "interop/device/loan.h"
#include "kernels/arrays/dense_abi.h"
#include "primitives/primitives.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const u8 *cells;
    int64_t rows, stride; /* in cells */
    bool is_in_reach;     /* of kernels */
} strip;

static bool find_type(hr_dl_type wanted, hr_type *out) {
    for (hr_type_id id = HR_BOOLEAN; id <= HR_FLOAT64; id++) {
        hr_dl_type type = hr_dl_type_of(*out = HR_TYPE(id));
        if (type.code == wanted.code && type.bits == wanted.bits && wanted.lanes == 1) return true;
    }
    return false;
}

static hr_status find_strip(const hr_context *context, hr_dlpack given, strip *out, hr_type *type, hr_error *err) {
    if (!given.tensor) return hr_fail(err, HR_INVALID, "'%s' has no tensor", given.name);
    const hr_dl_versioned *versioned = given.is_versioned ? given.tensor : NULL;
    if (versioned && versioned->major != HR_DL_MAJOR_VERSION)
        return hr_fail(err, HR_INVALID, "'%s' is of DLPack %u, and Headrace reads version 1", given.name,
                       versioned->major);
    const hr_dl_tensor *tensor = versioned ? &versioned->tensor : &((const hr_dl_unversioned *)given.tensor)->tensor;
    if (tensor->dimensions != 1)
        return hr_fail(err, HR_INVALID, "'%s' has %d dimensions, and a column has one", given.name, tensor->dimensions);
    if (!find_type(tensor->type, type))
        return hr_fail(err, HR_INVALID, "'%s' is not of Booleans, integers, or floats of 32 or 64 bits", given.name);
    hr_dl_device own = hr_device_of(context), device = tensor->device;
    bool is_on_host = device.kind == HR_DL_CPU || device.kind == HR_DL_CUDA_HOST;
    bool is_here = own.kind == HR_DL_CPU ? is_on_host
                                         : (device.kind == HR_DL_CUDA || device.kind == HR_DL_CUDA_MANAGED) &&
                                               device.ordinal == own.ordinal;
    const u8 *cells = tensor->data ? (const u8 *)tensor->data + tensor->byte_offset : NULL;
    *out = (strip){cells, tensor->shape[0], tensor->strides ? tensor->strides[0] : 1,
                   is_here && (uintptr_t)cells % (uintptr_t)hr_type_width(*type) == 0};
    if (is_on_host || out->is_in_reach) return HR_OK;
    return hr_fail(err, HR_INVALID, "'%s' is %s", given.name,
                   is_here ? "not aligned" : "neither on the host nor on the engine's device");
}

static void upload_strip(hr_scope *scope, u8 *values, strip from, int64_t width) {
    u8 *packed = from.stride == 1 ? NULL : malloc((size_t)(from.rows * width));
    if (from.stride != 1 && !packed) hr_scope_note(scope, hr_no_memory(scope->err));
    for (int64_t row = 0; packed && row < from.rows; row++)
        memcpy(packed + row * width, from.cells + row * from.stride * width, (size_t)width);
    hr_scope_upload(scope, values, packed ? packed : from.cells, from.rows * width);
    free(packed);
}

static void copy_strip(hr_scope *outer, hr_type type, strip from, int64_t first, int64_t rows, hr_column *out) {
    hr_scope scope = hr_inner_scope_open(outer);
    int64_t width = hr_type_width(type);
    from = (strip){from.cells + first * from.stride * width, rows, from.stride, from.is_in_reach};
    hr_dense_read_args args = {from.cells, hr_scope_new_column(&scope, type, rows, false, out).values, rows,
                               from.stride, (u32)width};
    if (from.is_in_reach)
        HR_LAUNCH(&scope, hr_dense_read, rows, args);
    else
        upload_strip(&scope, args.values, from, width);
    hr_inner_scope_close(outer, &scope);
}

static hr_status fill_table(hr_table *table, const strip *strips, hr_error *err) {
    int64_t row_bytes = 0, total = strips[0].rows;
    for (size_t i = 0; i < table->column_count; i++) {
        table->facts[i] = hr_guessed_facts(table->types[i]);
        table->facts[i].nullable = false;
        row_bytes += hr_type_width(table->types[i]);
    }
    int64_t chunk_rows = hr_clamp(table->run.chunk_bytes / hr_max(row_bytes, 1), 1, HR_MAX_CHUNK_ROWS);
    hr_scope scope = hr_scope_open(&table->run, err);
    hr_scope_note(&scope, hr_backend_wait_for_others(table->run.backend, err));
    for (int64_t first = 0; first < total && scope.status == HR_OK; first += chunk_rows) {
        hr_chunk *chunk = hr_chunk_new(table->column_count, hr_min(chunk_rows, total - first));
        for (size_t i = 0; chunk && i < table->column_count; i++)
            copy_strip(&scope, table->types[i], strips[i], first, chunk->rows, &chunk->columns[i]);
        hr_scope_note(&scope, chunk ? hr_chunk_list_add(&table->chunks, chunk, err) : hr_no_memory(err));
    }
    hr_scope_note(&scope,
                  hr_backend_wait(table->run.backend, scope.status == HR_OK ? err : NULL)); /* it reads the tensors */
    return hr_scope_close(&scope);
}

hr_status hr_table_from_dlpack(hr_context *context, const hr_dlpack *columns, size_t count, hr_table **out,
                               hr_error *err) {
    *out = NULL;
    if (count == 0) return hr_fail(err, HR_INVALID, "there are no arrays");
    hr_status status = HR_OK;
    hr_table *table = NULL;
    strip *strips = calloc(count, sizeof *strips);
    hr_type *types = calloc(count, sizeof *types);
    if (!strips || !types) {
        status = hr_no_memory(err);
        goto done;
    }
    for (size_t i = 0; i < count; i++) {
        HR_TRY(find_strip(context, columns[i], &strips[i], &types[i], err));
        if (strips[i].rows != strips[0].rows)
            HR_TRY(hr_fail(err, HR_INVALID, "'%s' has %lld rows, but '%s' has %lld", columns[i].name,
                           (long long)strips[i].rows, columns[0].name, (long long)strips[0].rows));
    }
    HR_TRY(hr_table_new(context, &(hr_plan){.column_count = count, .types = types}, &table, err));
    HR_TRY(fill_table(table, strips, err));
    *out = table;
    table = NULL;
done:
    hr_table_free(table);
    free(types);
    free(strips);
    return status;
}
