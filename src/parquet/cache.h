/* What scans leave for later queries: parsed footers, and decoded columns on the device.
 *
 * 1. A footer is found only by the identity of the file that it was read from, and columns only through their footer.
 * 2. A cached column may span row groups and files. It is forgotten as soon as any of their footers is.
 * 3. Its buffers are droppable, so the pool takes them back at will; the cache learns of that when it next looks. */
#pragma once

#include "parquet/survey.h"

typedef struct hr_scan_cache hr_scan_cache;
typedef struct hr_cached_column hr_cached_column;

/* NULL when memory runs out. The pool outlives the cache. */
hr_scan_cache *hr_scan_cache_new(void);
void hr_scan_cache_free(hr_scan_cache *cache);

/* A new reference, or NULL. The cache may be NULL. */
hr_footer *hr_scan_cache_find_footer(hr_scan_cache *cache, const char *path, const hr_file_identity *identity);

/* If another thread was first with the same footer, *footer is exchanged for that one. */
void hr_scan_cache_keep_footer(hr_scan_cache *cache, const char *path, hr_footer **footer);

/* A decoded column, and about how much text its rows stand for beyond their views. */
typedef struct {
    hr_column column;
    double text_bytes_per_row;
} hr_decoded_column;

/* Keeps a column that holds the pieces' rows end to end, unless some of them are cached already. */
void hr_scan_cache_keep_column(const hr_survey *survey, const hr_piece *pieces, size_t count, size_t column,
                               const hr_decoded_column *decoded);

/* The two calls below need the lock, and a lookup holds only while it is held. */
void hr_scan_cache_lock(hr_scan_cache *cache);
void hr_scan_cache_unlock(hr_scan_cache *cache);

typedef struct {
    hr_cached_column *holder; /* of the piece's first row; NULL if it is not cached */
    int64_t offset;           /* of that row in the holder */
    int64_t rows;             /* how many of the piece's rows go on in the same way */
} hr_cache_lookup;

/* A scan that expects no nulls does not find a column that has some, even in rows that it skips. */
hr_cache_lookup hr_scan_cache_look_up(const hr_survey *survey, const hr_piece *piece, size_t column);

/* Shares the holder's rows from the offset on. False if the pool has dropped them; the holder is then forgotten. */
bool hr_scan_cache_share(const hr_cache_lookup *lookup, hr_decoded_column *out);
