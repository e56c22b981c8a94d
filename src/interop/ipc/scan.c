/* The source of a scan of IPC files. */
#include "exec/lower.h"
#include "formats/ipc/batches.h"
#include "interop/arrow/arrow.h"

typedef struct {
    const hr_ipc_files *files;
    const char *const *cache_keys;
} ipc_scan;

typedef struct {
    hr_source source;
    hr_ipc_batcher batcher;
    hr_read_ahead *ahead;
} ipc_source;

static bool prepare(ipc_source *self) {
    if (!self->ahead) self->ahead = hr_read_ahead_new(self->batcher.run, &hr_ipc_batches, &self->batcher);
    return self->ahead != NULL;
}

static void start_reading(hr_source *source) {
    ipc_source *self = (ipc_source *)source;
    if (prepare(self)) hr_read_ahead_start(self->ahead);
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    ipc_source *self = (ipc_source *)source;
    hr_batch_cache *cache = &self->batcher.cache;
    hr_ipc_batch batch;
    *out = NULL;
    if (!prepare(self)) return hr_no_memory(err);
    hr_status status = hr_read_ahead_take(self->ahead, &batch.head, err);
    if (status == HR_OK) {
        if (batch.head.needs_loading && hr_batch_cache_wants(cache, batch.parts.items, batch.parts.count))
            hr_batch_cache_keep(cache, batch.parts.items, batch.parts.count, batch.chunk);
        *out = batch.chunk;
        batch.chunk = NULL;
    }
    hr_ipc_batches.free(&self->batcher, &batch.head);
    return status;
}

static void close_source(hr_source *source) {
    ipc_source *self = (ipc_source *)source;
    hr_read_ahead_free(self->ahead);
    self->ahead = NULL;
}

static int64_t find_facts(const hr_ipc_files *files, hr_column_facts *facts) {
    int64_t rows = 0;
    for (size_t i = 0; i < files->column_count; i++) {
        facts[i] = hr_guessed_facts(files->columns[i].type);
        facts[i].nullable = false;
    }
    for (const hr_ipc_file *file = files->items; file < files->items + files->count; file++) {
        for (size_t k = 0; k < file->batches.count; k++) {
            rows += file->batches.items[k].rows;
            for (size_t i = 0; i < files->column_count; i++)
                facts[i].nullable |= file->batches.items[k].arrays[i].valid.size > 0;
        }
    }
    return rows;
}

static hr_source *open_scan(hr_query *query, const void *data) {
    const ipc_scan *scan = data;
    size_t count = scan->files->column_count;
    ipc_source *self = HR_GRAPH_NEW(&query->graph, ipc_source, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, count);
    if (!self || !facts) return NULL;
    *self = (ipc_source){{start_reading, next_chunk, close_source, find_facts(scan->files, facts), facts},
                         {query->run, scan->files, hr_batch_cache_open(query->run, scan->cache_keys, count)}};
    self->source.origin = (hr_source_origin){HR_IS_IPC, .files = scan->files->count};
    for (size_t i = 0; i < count; i++) self->source.origin.bytes += facts[i].row_bytes * (double)self->source.rows;
    return &self->source;
}

static const struct hr_source_kind ipc_kind = {open_scan, .is_rereadable = true};

const hr_plan *hr_plan_ipc_scan(hr_builder *builder, const hr_file_list *files, const char *const *names,
                                const hr_type *types, size_t count) {
    if (!hr_builder_accepts(builder, files) || !hr_builder_accepts(builder, names) ||
        !hr_builder_accepts(builder, types))
        return NULL;
    bool are_flat = count > 0;
    for (size_t i = 0; i < count; i++) are_flat &= hr_type_is_valid(types[i]) && hr_type_is_flat(types[i]);
    if (!are_flat)
        return hr_builder_fail(builder, HR_UNSUPPORTED, "a scan of IPC files with no columns, or nested ones");
    const char **keys = (const char **)hr_builder_alloc(builder, count, sizeof *keys);
    ipc_scan scan = {hr_survey_ipc_files(builder, files, names, types, count), keys};
    if (!keys || !scan.files) return NULL;
    for (size_t i = 0; i < count; i++) keys[i] = hr_builder_format(builder, "ipc %zu %s", strlen(names[i]), names[i]);
    hr_plan_source source = {&ipc_kind, hr_builder_copy(builder, &scan, 1, sizeof scan),
                             hr_builder_format(builder, "read %zu IPC files", files->count)};
    return hr_plan_of_source(builder, source, hr_builder_copy(builder, types, count, sizeof *types), count);
}
