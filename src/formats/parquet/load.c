#include "formats/parquet/load.h"

#include "base/trace.h"
#include "formats/parquet/narrow.h"
#include "formats/parquet/zstd.h"

#include <stdlib.h>

void *hr_load_alloc(hr_load *load, size_t count, size_t size) {
    if (load->scope.status != HR_OK) return NULL;
    void *items = hr_arena_alloc(&load->arena, count, size);
    if (!items) hr_scope_note(&load->scope, hr_no_memory(load->scope.err));
    return items;
}

bool hr_load_check(hr_load *load) {
    static const char *const problems[] = {
        [HR_PAGE_BAD_TEXT] = "holds text that is not UTF-8",
        [HR_PAGE_BAD_DECIMAL] = "holds a decimal that is too large for its type",
        [HR_PAGE_BAD_INDEX] = "refers to a value that its dictionary lacks",
        [HR_PAGE_BAD_VALUES] = "has a page whose values are malformed",
        [HR_PAGE_UNEXPECTED_NULL] = "holds a null, though the footer says that it has none",
        [HR_PAGE_BAD_LEVELS] = "has a page whose levels are malformed",
        [HR_PAGE_BAD_COMPRESSION] = "has a page that cannot be decompressed",
        [HR_PAGE_BAD_CHECKSUM] = "has a page that does not match its checksum",
    };
    u64 failure = 0;
    if (!hr_scope_download(&load->scope, &failure, load->failure, sizeof failure)) return false;
    if (failure == 0) return true;
    const hr_extent *extent = &load->extents[(u32)failure];
    return hr_scope_note(&load->scope, hr_extent_fail(extent, HR_CORRUPT, problems[failure >> 32], load->scope.err));
}

static void list_extents(hr_load *load) {
    const hr_load_request *request = load->request;
    load->extents = hr_load_alloc(load, request->piece_count * request->column_count, sizeof *load->extents);
    for (size_t i = 0; load->extents && i < request->piece_count; i++) {
        const hr_piece *piece = &request->pieces[i];
        for (size_t k = 0; k < request->column_count; k++) {
            size_t column = request->columns[k];
            load->extents[load->extent_count++] =
                (hr_extent){piece, piece->file->fields[column], hr_piece_chunk(piece, column), .rows = piece->rows};
        }
    }
}

static hr_status load_by_routes(hr_loader *loader, const hr_load_request *request, hr_routes routes,
                                hr_decoded_column *out, hr_error *err) {
    const hr_run *run = loader->survey->run;
    hr_load load = {loader, loader->survey->scan, request, routes, hr_scope_open(run, err), .out = out};
    load.failure = hr_scope_zeros(&load.scope, sizeof *load.failure);
    for (size_t i = 0; i < request->column_count; i++)
        hr_load_output(&load, i)->column.type = load.scan->columns[request->columns[i]].type;
    list_extents(&load);
    hr_read_pages(&load);
    int64_t start = hr_trace_begin();
    hr_decode_columns(&load);
    HR_TRACE_END(start, "parquet queue the decoding of %zu column chunks", load.extent_count);
    start = hr_trace_begin();
    hr_load_check(&load);
    HR_TRACE_END(start, "parquet await %lld rows of %zu columns", (long long)request->rows, request->column_count);
    for (size_t i = 0; i < load.extent_count; i++) free(load.extents[i].pages);
    hr_arena_free(&load.arena);
    return hr_scope_close(&load.scope);
}

static void release_columns(const hr_load_request *request, hr_decoded_column *out) {
    for (size_t i = 0; i < request->column_count; i++) hr_column_release(&out[request->columns[i]].column);
}

hr_status hr_load_columns(hr_loader *loader, const hr_load_request *request, hr_decoded_column *out, hr_error *err) {
    hr_routes routes = loader->routes;
    hr_status status = load_by_routes(loader, request, routes, out, err);

    if (status != HR_OK && hr_routes_fall_back(&routes)) {
        int64_t start = hr_trace_begin();
        HR_TRACE_END(start, "parquet retry on the host: %s", err->message);
        release_columns(request, out);
        status = load_by_routes(loader, request, routes, out, err);
    }
    if (status == HR_OK && request->narrow)
        status =
            hr_narrow_columns(loader->survey->run, out, request->columns, request->column_count, request->rows, err);
    if (status != HR_OK) release_columns(request, out);
    return status;
}
