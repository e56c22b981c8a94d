/* A table as an Arrow stream. */
#include "exec/table.h"
#include "interop/arrow/arrow.h"

static hr_status export(hr_table *table, const char *const *names, bool drains, const hr_watcher *watcher,
                        struct ArrowArrayStream *out, hr_error *err) {
    if (!table || !out) return hr_fail(err, HR_INVALID, "there is no table to export, or no stream to put it in");
    for (size_t i = 0; i < table->column_count; i++)
        if (!names || !names[i]) return hr_fail(err, HR_INVALID, "column %zu has no name", i);
    bool spends = drains && table->references == 1;
    hr_watch watch = table->watch;
    watch.watcher = watcher ? *watcher : (hr_watcher){0};
    hr_status status = hr_arrow_export(&table->run, &watch, table->chunks.chunks, table->chunks.count, table->types,
                                       names, table->column_count, spends, out, err);
    if (spends) hr_chunk_list_free(&table->chunks);
    return status;
}

hr_status hr_table_export(hr_table *table, const char *const *names, struct ArrowArrayStream *out, hr_error *err) {
    return export(table, names, false, NULL, out, err);
}

hr_status hr_table_drain(hr_table *table, const char *const *names, const hr_watcher *watcher,
                         struct ArrowArrayStream *out, hr_error *err) {
    return export(table, names, true, watcher, out, err);
}
