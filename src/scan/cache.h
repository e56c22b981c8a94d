/* What scans leave for later queries: what they learnt of a file, and its decoded columns on the device.
 *
 * 1. A file is found only by its identity, and columns only through their file.
 * 2. A cached column may span parts and files. It is forgotten as soon as any of those files is.
 * 3. Its buffers are droppable, so the pool takes them back at will; the cache learns of that when it next looks. */
#pragma once

#include "base/arena.h"
#include "memory/chunk.h"
#include "scan/file.h"

#include <sys/queue.h>

typedef struct hr_scan_cache hr_scan_cache;
typedef struct hr_cached_column hr_cached_column;

/* A format keeps one of these, zeroed, for each column of each part of a file, such as a row group. */
typedef LIST_HEAD(, hr_cached_span) hr_cached_spans;

/* The first member of what a format knows of a file, which is one block from malloc and this arena. It is immutable
 * once read, and shared by counting references. */
typedef struct {
    _Atomic size_t references;
    hr_arena arena;
    hr_file_identity identity;
    int64_t held_bytes;
    bool is_cached; /* these two are the cache's own, under its lock */
    hr_cached_spans spans;
} hr_file_summary;

/* Of `size` bytes in all, with one reference. NULL when memory runs out. */
void *hr_file_summary_new(size_t size, const hr_file_identity *identity);

/* Accepts NULL. */
void hr_file_summary_release(void *summary);

/* NULL when memory runs out. The pool outlives the cache. */
hr_scan_cache *hr_scan_cache_new(void);
void hr_scan_cache_clear(hr_scan_cache *cache);
void hr_scan_cache_free(hr_scan_cache *cache);

/* How much of one scan may stay. Caching more than fits would only push its own start out. */
int64_t hr_scan_cache_share_of(const hr_pool *pool);

/* A new reference to a summary, or NULL. The cache may be NULL. */
void *hr_scan_cache_find_file(hr_scan_cache *cache, const char *path, const hr_file_identity *identity);

/* Takes a reference and gives one: to another thread's summary of that file, if it was first. */
void *hr_scan_cache_keep_file(hr_scan_cache *cache, const char *path, hr_file_summary *summary);

/* A decoded column, and about how much text, or how many bytes of children, its rows stand for. */
typedef struct {
    hr_column column;
    double text_bytes_per_row;
    int64_t nested_rows;              /* of a nested column, as it was decoded */
    int64_t batch_rows, batch_extent; /* see batch_cache.h */
} hr_decoded_column;

/* Some rows of one column of one part of a file. */
typedef struct {
    hr_file_summary *file;
    hr_cached_spans *part;
    int64_t first, rows;
    bool may_have_nulls; /* otherwise a column that has some is not found, even if they are in other rows */
} hr_stored_rows;

/* Keeps a column that holds those rows end to end, unless some of them are cached already. */
void hr_scan_cache_keep_column(hr_scan_cache *cache, const hr_stored_rows *stored, size_t count,
                               const hr_decoded_column *decoded);

/* The two calls below need the lock, and a lookup holds only while it is held. */
void hr_scan_cache_lock(hr_scan_cache *cache);
void hr_scan_cache_unlock(hr_scan_cache *cache);

typedef struct {
    hr_cached_column *holder; /* of the first row; NULL if it is not cached */
    int64_t offset;           /* of that row in the holder */
    int64_t rows;             /* how many of the rows go on in the same way */
} hr_cache_lookup;

hr_cache_lookup hr_scan_cache_look_up(hr_stored_rows stored);

/* Shares the holder's rows from the offset on. False if the pool has dropped them; the holder is then forgotten. */
bool hr_scan_cache_share(const hr_cache_lookup *lookup, hr_decoded_column *out);
