#include "parquet/cache.h"

#include "base/numbers.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { BUCKETS = 4096, MAX_FOOTER_BYTES = 512 << 20, COLUMN_BUFFERS = 4 };

/* Some rows of one column chunk, in that chunk's list. */
typedef struct hr_cached_span {
    struct hr_cached_span *next;
    hr_column_chunk *chunk;
    hr_cached_column *holder;
    int64_t first, rows, offset;
} span;

struct hr_cached_column {
    hr_decoded_column decoded;
    size_t span_count;
    span spans[];
};

typedef struct known_file {
    LIST_ENTRY(known_file) in_bucket;
    TAILQ_ENTRY(known_file) by_use;
    hr_footer *footer;
    char path[];
} known_file;

struct hr_scan_cache {
    pthread_mutex_t lock;
    unsigned fork_count;
    int64_t footer_bytes;
    TAILQ_HEAD(, known_file) by_use; /* the least recent first */
    LIST_HEAD(, known_file) buckets[BUCKETS];
};

hr_scan_cache *hr_scan_cache_new(void) {
    hr_scan_cache *cache = calloc(1, sizeof *cache);
    if (!cache) return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    cache->fork_count = hr_fork_count();
    TAILQ_INIT(&cache->by_use);
    return cache;
}

void hr_scan_cache_lock(hr_scan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
}

void hr_scan_cache_unlock(hr_scan_cache *cache) {
    pthread_mutex_unlock(&cache->lock);
}

static void list_buffers(const hr_column *column, hr_buffer *buffers[COLUMN_BUFFERS]) {
    buffers[0] = column->values.buffer;
    buffers[1] = column->valid.buffer;
    buffers[2] = column->heap.buffer;
    buffers[3] = column->codes.buffer;
}

static void forget_column(hr_cached_column *holder) {
    for (size_t i = 0; i < holder->span_count; i++) {
        span **link = &holder->spans[i].chunk->cached;
        while (*link != &holder->spans[i]) link = &(*link)->next;
        *link = holder->spans[i].next;
    }
    hr_buffer *buffers[COLUMN_BUFFERS];
    list_buffers(&holder->decoded.column, buffers);
    for (size_t i = 0; i < COLUMN_BUFFERS; i++) hr_buffer_set_droppable(buffers[i], false);
    hr_column_release(&holder->decoded.column);
    free(holder);
}

static void forget_file(hr_scan_cache *cache, known_file *file) {
    hr_footer *footer = file->footer;
    for (size_t i = 0; i < footer->field_count; i++)
        for (const hr_field *field = &footer->fields[i]; field && field->is_readable; field = field->as_stored)
            for (size_t group = 0; group < footer->group_count; group++)
                while (field->chunks[group].cached) forget_column(field->chunks[group].cached->holder);
    LIST_REMOVE(file, in_bucket);
    TAILQ_REMOVE(&cache->by_use, file, by_use);
    cache->footer_bytes -= footer->held_bytes;
    footer->is_cached = false;
    hr_footer_release(footer);
    free(file);
}

void hr_scan_cache_free(hr_scan_cache *cache) {
    if (!cache || cache->fork_count != hr_fork_count()) return;
    for (known_file *file = TAILQ_FIRST(&cache->by_use), *next; file; file = next) {
        next = TAILQ_NEXT(file, by_use);
        forget_file(cache, file);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static size_t bucket_of(const char *path) {
    uint64_t hash = 0;
    while (*path) hash = (hash ^ (uint8_t)*path++) * 0x9E3779B97F4A7C15;
    return (hash >> 32) % BUCKETS;
}

/* Forgets what it knew of another file at that path. */
static hr_footer *find_footer(hr_scan_cache *cache, const char *path, const hr_file_identity *identity) {
    known_file *file = LIST_FIRST(&cache->buckets[bucket_of(path)]);
    while (file && strcmp(file->path, path) != 0) file = LIST_NEXT(file, in_bucket);
    if (!file) return NULL;
    if (!hr_same_identity(&file->footer->identity, identity)) {
        forget_file(cache, file);
        return NULL;
    }
    TAILQ_REMOVE(&cache->by_use, file, by_use);
    TAILQ_INSERT_TAIL(&cache->by_use, file, by_use);
    file->footer->references++;
    return file->footer;
}

hr_footer *hr_scan_cache_find_footer(hr_scan_cache *cache, const char *path, const hr_file_identity *identity) {
    if (!cache) return NULL;
    hr_scan_cache_lock(cache);
    hr_footer *footer = find_footer(cache, path, identity);
    hr_scan_cache_unlock(cache);
    return footer;
}

static void add_file(hr_scan_cache *cache, const char *path, hr_footer *footer) {
    size_t path_size = strlen(path) + 1;
    known_file *file = malloc(sizeof *file + path_size);
    if (!file) return;
    for (known_file *oldest = TAILQ_FIRST(&cache->by_use), *next;
         oldest && cache->footer_bytes + footer->held_bytes > MAX_FOOTER_BYTES; oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        forget_file(cache, oldest);
    }
    memcpy(file->path, path, path_size);
    file->footer = footer;
    footer->references++;
    footer->is_cached = true;
    cache->footer_bytes += footer->held_bytes;
    LIST_INSERT_HEAD(&cache->buckets[bucket_of(path)], file, in_bucket);
    TAILQ_INSERT_TAIL(&cache->by_use, file, by_use);
}

void hr_scan_cache_keep_footer(hr_scan_cache *cache, const char *path, hr_footer **footer) {
    hr_scan_cache_lock(cache);
    hr_footer *earlier = find_footer(cache, path, &(*footer)->identity);
    if (!earlier) add_file(cache, path, *footer);
    hr_scan_cache_unlock(cache);
    if (!earlier) return;
    hr_footer_release(*footer);
    *footer = earlier;
}

hr_cache_lookup hr_scan_cache_look_up(const hr_survey *survey, const hr_piece *piece, size_t column) {
    int64_t missing = piece->rows;
    for (const span *held = hr_piece_chunk(piece, column)->cached; held; held = held->next) {
        int64_t into = piece->first - held->first;
        if (into >= held->rows || (held->holder->decoded.column.valid.buffer && !survey->facts[column].nullable))
            continue;
        if (into >= 0)
            return (hr_cache_lookup){held->holder, held->offset + into, hr_min(piece->rows, held->rows - into)};
        missing = hr_min(missing, -into);
    }
    return (hr_cache_lookup){.rows = missing};
}

bool hr_scan_cache_share(const hr_cache_lookup *lookup, hr_decoded_column *out) {
    hr_buffer *buffers[COLUMN_BUFFERS];
    list_buffers(&lookup->holder->decoded.column, buffers);
    for (size_t kept = 0; kept < COLUMN_BUFFERS; kept++) {
        if (hr_buffer_try_retain(buffers[kept])) continue;
        while (kept > 0) hr_buffer_release(buffers[--kept]);
        forget_column(lookup->holder);
        return false;
    }
    *out = lookup->holder->decoded;
    hr_column *column = &out->column;
    if (column->valid.buffer) column->valid.offset += lookup->offset;
    if (column->encoding == HR_PLAIN)
        column->values.offset += lookup->offset * hr_type_width(column->type);
    else
        column->codes.offset += lookup->offset * column->code_width;
    return true;
}

/* True if none of the piece's rows is cached, once those that the pool has dropped are forgotten. */
static bool is_vacant(const hr_survey *survey, hr_piece piece, size_t column) {
    while (piece.rows > 0) {
        hr_cache_lookup lookup = hr_scan_cache_look_up(survey, &piece, column);
        hr_decoded_column shared;
        if (!lookup.holder) {
            piece.first += lookup.rows;
            piece.rows -= lookup.rows;
        } else if (hr_scan_cache_share(&lookup, &shared)) {
            hr_column_release(&shared.column);
            return false;
        }
    }
    return true;
}

static void add_column(const hr_survey *survey, const hr_piece *pieces, size_t count, size_t column,
                       const hr_decoded_column *decoded) {
    for (size_t i = 0; i < count; i++)
        if (!pieces[i].file->footer->is_cached || !is_vacant(survey, pieces[i], column)) return;
    hr_cached_column *holder = count ? malloc(sizeof *holder + count * sizeof(span)) : NULL;
    if (!holder) return;
    *holder = (hr_cached_column){{hr_column_share(&decoded->column), decoded->text_bytes_per_row}, .span_count = count};
    hr_buffer *buffers[COLUMN_BUFFERS];
    list_buffers(&decoded->column, buffers);
    for (size_t i = 0; i < COLUMN_BUFFERS; i++) hr_buffer_set_droppable(buffers[i], true);
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        hr_column_chunk *chunk = hr_piece_chunk(&pieces[i], column);
        holder->spans[i] = (span){chunk->cached, chunk, holder, pieces[i].first, pieces[i].rows, offset};
        chunk->cached = &holder->spans[i];
        offset += pieces[i].rows;
    }
}

void hr_scan_cache_keep_column(const hr_survey *survey, const hr_piece *pieces, size_t count, size_t column,
                               const hr_decoded_column *decoded) {
    hr_scan_cache *cache = survey->run->scan_cache;
    hr_scan_cache_lock(cache);
    add_column(survey, pieces, count, column, decoded);
    hr_scan_cache_unlock(cache);
}
