#include "scan/cache.h"

#include "base/numbers.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 4096, MAX_SUMMARY_BYTES = 512 << 20 };

typedef struct hr_cached_span {
    LIST_ENTRY(hr_cached_span) in_part, in_file;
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
    hr_file_summary *summary;
    char path[];
} known_file;

struct hr_scan_cache {
    pthread_mutex_t lock;
    unsigned fork_count;
    int64_t summary_bytes;
    TAILQ_HEAD(, known_file) by_use; /* the least recent first */
    LIST_HEAD(, known_file) buckets[BUCKETS];
};

void *hr_file_summary_new(size_t size, const hr_file_identity *identity) {
    hr_file_summary *summary = calloc(1, size);
    if (summary) *summary = (hr_file_summary){1, .identity = *identity};
    return summary;
}

void hr_file_summary_release(void *summary) {
    hr_file_summary *head = summary;
    if (!head || --head->references > 0) return;
    hr_arena_free(&head->arena);
    free(head);
}

hr_scan_cache *hr_scan_cache_new(void) {
    hr_scan_cache *cache = calloc(1, sizeof *cache);
    if (!cache) return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    cache->fork_count = hr_fork_count();
    TAILQ_INIT(&cache->by_use);
    return cache;
}

int64_t hr_scan_cache_share_of(const hr_pool *pool) {
    return hr_pool_limit(pool) / 4 * 3;
}

void hr_scan_cache_lock(hr_scan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
}

void hr_scan_cache_unlock(hr_scan_cache *cache) {
    pthread_mutex_unlock(&cache->lock);
}

static bool set_droppable(hr_buffer *buffer, void *is_droppable) {
    hr_buffer_set_droppable(buffer, *(bool *)is_droppable);
    return true;
}

static bool try_retain(hr_buffer *buffer, void *is_whole) {
    return *(bool *)is_whole = hr_buffer_try_retain(buffer);
}

static bool release_counted(hr_buffer *buffer, void *left) {
    if ((*(size_t *)left)-- == 0) return false;
    hr_buffer_release(buffer);
    return true;
}

static void forget_column(hr_cached_column *holder) {
    for (size_t i = 0; i < holder->span_count; i++) {
        LIST_REMOVE(&holder->spans[i], in_part);
        LIST_REMOVE(&holder->spans[i], in_file);
    }
    hr_column_each_buffer(&holder->decoded.column, set_droppable, &(bool){false});
    hr_column_release(&holder->decoded.column);
    free(holder);
}

static void forget_file(hr_scan_cache *cache, known_file *file) {
    hr_file_summary *summary = file->summary;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a column takes its spans off the list */
    while (!LIST_EMPTY(&summary->spans)) forget_column(LIST_FIRST(&summary->spans)->holder);
    LIST_REMOVE(file, in_bucket);
    TAILQ_REMOVE(&cache->by_use, file, by_use);
    cache->summary_bytes -= summary->held_bytes;
    summary->is_cached = false;
    hr_file_summary_release(summary);
    free(file);
}

void hr_scan_cache_clear(hr_scan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    for (known_file *file = TAILQ_FIRST(&cache->by_use), *next; file; file = next) {
        next = TAILQ_NEXT(file, by_use);
        forget_file(cache, file);
    }
    pthread_mutex_unlock(&cache->lock);
}

void hr_scan_cache_free(hr_scan_cache *cache) {
    if (!cache || cache->fork_count != hr_fork_count()) return;
    hr_scan_cache_clear(cache);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* Forgets what it knew of another file at that path. */
static hr_file_summary *find_file(hr_scan_cache *cache, const char *path, const hr_file_identity *identity) {
    known_file *file = LIST_FIRST(&cache->buckets[hr_hash_of_path(path) % BUCKETS]);
    while (file && strcmp(file->path, path) != 0) file = LIST_NEXT(file, in_bucket);
    if (!file) return NULL;
    if (!hr_same_identity(&file->summary->identity, identity)) {
        forget_file(cache, file);
        return NULL;
    }
    TAILQ_REMOVE(&cache->by_use, file, by_use);
    TAILQ_INSERT_TAIL(&cache->by_use, file, by_use);
    file->summary->references++;
    return file->summary;
}

void *hr_scan_cache_find_file(hr_scan_cache *cache, const char *path, const hr_file_identity *identity) {
    if (!cache) return NULL;
    hr_scan_cache_lock(cache);
    hr_file_summary *summary = find_file(cache, path, identity);
    hr_scan_cache_unlock(cache);
    return summary;
}

static void add_file(hr_scan_cache *cache, const char *path, hr_file_summary *summary) {
    size_t path_size = strlen(path) + 1;
    known_file *file = malloc(sizeof *file + path_size);
    if (!file) return;
    for (known_file *oldest = TAILQ_FIRST(&cache->by_use), *next;
         oldest && cache->summary_bytes + summary->held_bytes > MAX_SUMMARY_BYTES; oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        forget_file(cache, oldest);
    }
    memcpy(file->path, path, path_size);
    file->summary = summary;
    summary->references++;
    summary->is_cached = true;
    cache->summary_bytes += summary->held_bytes;
    LIST_INSERT_HEAD(&cache->buckets[hr_hash_of_path(path) % BUCKETS], file, in_bucket);
    TAILQ_INSERT_TAIL(&cache->by_use, file, by_use);
}

void *hr_scan_cache_keep_file(hr_scan_cache *cache, const char *path, hr_file_summary *summary) {
    hr_scan_cache_lock(cache);
    hr_file_summary *earlier = find_file(cache, path, &summary->identity);
    if (!earlier) add_file(cache, path, summary);
    hr_scan_cache_unlock(cache);
    if (!earlier) return summary;
    hr_file_summary_release(summary);
    return earlier;
}

hr_cache_lookup hr_scan_cache_look_up(hr_stored_rows stored) {
    int64_t missing = stored.rows;
    for (const span *held = LIST_FIRST(stored.part); held; held = LIST_NEXT(held, in_part)) {
        int64_t into = stored.first - held->first;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a column takes its spans off the list */
        if (into >= held->rows || (held->holder->decoded.column.valid.buffer && !stored.may_have_nulls)) continue;
        if (into >= 0)
            return (hr_cache_lookup){held->holder, held->offset + into, hr_min(stored.rows, held->rows - into)};
        missing = hr_min(missing, -into);
    }
    return (hr_cache_lookup){.rows = missing};
}

bool hr_scan_cache_share(const hr_cache_lookup *lookup, hr_decoded_column *out) {
    const hr_decoded_column *held = &lookup->holder->decoded;
    bool is_whole = true;
    size_t kept = hr_column_each_buffer(&held->column, try_retain, &is_whole);
    if (is_whole) {
        *out = *held;
        out->column = hr_column_share(&held->column);
        hr_column_skip(&out->column, lookup->offset);
    }
    hr_column_each_buffer(&held->column, release_counted, &kept);
    if (!is_whole) forget_column(lookup->holder);
    return is_whole;
}

/* True if none of the rows is cached, once those that the pool has dropped are forgotten. */
static bool is_vacant(hr_stored_rows stored) {
    while (stored.rows > 0) {
        hr_cache_lookup lookup = hr_scan_cache_look_up(stored);
        hr_decoded_column shared;
        if (!lookup.holder) {
            stored.first += lookup.rows;
            stored.rows -= lookup.rows;
        } else if (hr_scan_cache_share(&lookup, &shared)) {
            hr_column_release(&shared.column);
            return false;
        }
    }
    return true;
}

static void add_column(const hr_stored_rows *stored, size_t count, const hr_decoded_column *decoded) {
    for (size_t i = 0; i < count; i++)
        if (!stored[i].file->is_cached || !is_vacant(stored[i])) return;
    hr_cached_column *holder = count ? malloc(sizeof *holder + count * sizeof(span)) : NULL;
    if (!holder) return;
    *holder = (hr_cached_column){*decoded, .span_count = count};
    hr_column_share(&decoded->column);
    hr_column_each_buffer(&decoded->column, set_droppable, &(bool){true});
    int64_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        holder->spans[i] = (span){.holder = holder, stored[i].first, stored[i].rows, offset};
        LIST_INSERT_HEAD(stored[i].part, &holder->spans[i], in_part);
        LIST_INSERT_HEAD(&stored[i].file->spans, &holder->spans[i], in_file);
        offset += stored[i].rows;
    }
}

void hr_scan_cache_keep_column(hr_scan_cache *cache, const hr_stored_rows *stored, size_t count,
                               const hr_decoded_column *decoded) {
    hr_scan_cache_lock(cache);
    add_column(stored, count, decoded);
    hr_scan_cache_unlock(cache);
}
