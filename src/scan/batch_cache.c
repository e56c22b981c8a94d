/* To the cache, each column of a file is a file of its own. */
#include "scan/batch_cache.h"

#include "scan/cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NAME = PATH_MAX + 256 };

typedef struct {
    hr_file_summary summary;
    hr_cached_spans spans;
} column_file;

hr_batch_cache hr_batch_cache_open(const hr_run *run, const char *const *keys, size_t column_count) {
    if (!run->pool || !run->cache || !run->scan_cache || !column_count) return (hr_batch_cache){0};
    return (hr_batch_cache){run, keys, column_count, hr_scan_cache_share_of(run->pool)};
}

/* With a reference, or NULL. No real file has such a name. */
static column_file *file_of(const hr_batch_cache *cache, size_t column, hr_file_range part, bool adds) {
    char name[LONGEST_NAME];
    int size = snprintf(name, sizeof name, "/dev/null/%s/%s", cache->keys[column], part.path);
    if (size >= LONGEST_NAME) return NULL;
    column_file *file = hr_scan_cache_find_file(cache->run->scan_cache, name, part.identity);
    if (file || !adds || !(file = hr_file_summary_new(sizeof *file, part.identity))) return file;
    file->summary.held_bytes = (int64_t)sizeof *file + size;
    return hr_scan_cache_keep_file(cache->run->scan_cache, name, &file->summary);
}

static void release_files(hr_stored_rows *stored, size_t count) {
    for (size_t i = 0; stored && i < count; i++) hr_file_summary_release(stored[i].file);
    free(stored);
}

static hr_stored_rows *files_of(const hr_batch_cache *cache, size_t column, const hr_placed_range *parts, size_t count,
                                bool adds) {
    hr_stored_rows *stored = calloc(count, sizeof *stored);
    for (size_t i = 0; stored && i < count; i++) {
        column_file *file = file_of(cache, column, parts[i].range, adds);
        if (!file) {
            release_files(stored, i);
            return NULL;
        }
        stored[i] = (hr_stored_rows){&file->summary, &file->spans, parts[i].range.offset, parts[i].range.size, true};
    }
    return stored;
}

static bool find_column(const hr_batch_cache *cache, size_t column, const hr_placed_range *parts, size_t count,
                        hr_decoded_column *out) {
    hr_stored_rows *stored = files_of(cache, column, parts, count, false);
    if (!stored) return false;
    hr_scan_cache_lock(cache->run->scan_cache);
    hr_cache_lookup first = hr_scan_cache_look_up(*stored);
    bool is_found = first.holder;
    for (size_t i = 0; is_found && i < count; i++) {
        hr_cache_lookup own = hr_scan_cache_look_up(stored[i]);
        is_found = own.holder == first.holder && own.offset == parts[i].position && own.rows == stored[i].rows;
    }
    is_found = is_found && hr_scan_cache_share(&first, out);
    hr_scan_cache_unlock(cache->run->scan_cache);
    release_files(stored, count);
    return is_found && out->batch_extent == hr_end_of_parts(parts, count);
}

static bool may_hold(const hr_batch_cache *cache, const hr_placed_range *parts, size_t count) {
    bool may = cache->keys && count;
    for (size_t i = 0; may && i < count; i++)
        may = !parts[i].bytes && parts[i].range.identity->writers != HR_HAS_WRITER;
    return may;
}

hr_chunk *hr_batch_cache_find(const hr_batch_cache *cache, const hr_placed_range *parts, size_t count) {
    hr_chunk *batch = may_hold(cache, parts, count) ? hr_chunk_new(cache->column_count, 0) : NULL;
    for (size_t i = 0; batch && i < cache->column_count; i++) {
        hr_decoded_column found = {0};
        bool is_found = find_column(cache, i, parts, count, &found);
        batch->columns[i] = found.column;
        batch->rows = found.batch_rows;
        if (is_found) continue;
        hr_chunk_free(batch);
        return NULL;
    }
    return batch;
}

bool hr_batch_cache_wants(const hr_batch_cache *cache, const hr_placed_range *parts, size_t count) {
    return cache->room > 0 && may_hold(cache, parts, count);
}

void hr_batch_cache_keep(hr_batch_cache *cache, const hr_placed_range *parts, size_t count, const hr_chunk *batch) {
    cache->room -= hr_chunk_bytes(batch);
    for (size_t i = 0; i < cache->column_count; i++) {
        hr_stored_rows *stored = files_of(cache, i, parts, count, true);
        hr_decoded_column own = {batch->columns[i], .batch_rows = batch->rows, hr_end_of_parts(parts, count)};
        if (stored) hr_scan_cache_keep_column(cache->run->scan_cache, stored, count, &own);
        release_files(stored, count);
    }
}
