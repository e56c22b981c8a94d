/* A query's hold on the device, and the way that operators use it. */
#pragma once

#include "base/watch.h"
#include "base/workers.h"
#include "memory/buffer.h"

/* How pipelines run. */
typedef enum { HR_FUSED_IF_IT_PAYS, HR_INTERPRETED, HR_FUSED } hr_tier;

/* What every part of one query shares. Any thread may use it. */
typedef struct {
    hr_backend *backend; /* NULL, as is the pool, when the plan is only being explained */
    hr_pool *pool;
    hr_workers *workers;
    hr_counters *counters;
    struct hr_scan_cache *scan_cache; /* optional: footers, and with `cache` columns, from earlier queries */
    int64_t chunk_bytes;              /* the decoded size that a source aims at for a chunk */
    hr_tier tier;
    bool cache;             /* sources may keep columns on the device between queries */
    bool host_decompress;   /* pages are decompressed on the host */
    bool trusts_statistics; /* kernels may rely on them, since the query can start again if one is false */
} hr_run;

enum { HR_SCOPE_INLINE_HOLDS = 16 };

/* One thread's stretch of device work. It holds pins and scratch memory until it closes, and remembers its first
 * failure: after one, every call does nothing and gives NULL. So check `status` only before using downloaded data. */
typedef struct {
    const hr_run *run;
    hr_error *err;
    hr_status status;
    hr_watch *watch; /* optional */
    size_t hold_count, more_capacity;
    hr_buffer *holds[HR_SCOPE_INLINE_HOLDS], **more_holds;
} hr_scope;

static inline hr_scope hr_scope_open(const hr_run *run, hr_error *err) {
    return (hr_scope){.run = run, .err = err};
}

/* For a step that takes in many chunks' rows at once, on the query's own thread: the watcher can stop any launch. */
static inline hr_scope hr_scope_open_watched(const hr_run *run, hr_watch *watch, hr_error *err) {
    return (hr_scope){.run = run, .err = err, .watch = watch};
}

/* Lets go of every hold, without waiting for queued work, and gives the first failure. Closing twice is harmless. */
hr_status hr_scope_close(hr_scope *scope);

/* Records `status` if it is the first failure. True if the scope has not failed. */
static inline bool hr_scope_note(hr_scope *scope, hr_status status) {
    if (scope->status == HR_OK) scope->status = status;
    return scope->status == HR_OK;
}

/* Each gives a device address that holds until the scope closes. A NULL buffer gives NULL. */
void *hr_scope_pin(hr_scope *scope, hr_buffer *buffer);
void *hr_scope_scratch(hr_scope *scope, int64_t bytes);
void *hr_scope_zeros(hr_scope *scope, int64_t bytes);
void *hr_scope_put(hr_scope *scope, const void *host, int64_t bytes);

/* Like scratch, but the caller also gets a reference in *out (NULL on failure), so the bytes outlive the scope. */
void *hr_scope_alloc(hr_scope *scope, int64_t bytes, hr_buffer **out);

void hr_scope_fill(hr_scope *scope, void *device, int byte, int64_t bytes);
void hr_scope_copy(hr_scope *scope, void *to, const void *from, int64_t bytes);
void hr_scope_upload(hr_scope *scope, void *device, const void *host, int64_t bytes);

/* These two wait for the thread's queue. True if the scope has not failed. */
bool hr_scope_download(hr_scope *scope, void *host, const void *device, int64_t bytes);
bool hr_scope_wait(hr_scope *scope);

/* See hr_kernel_request. Asking early for kernels that will be needed lets them compile side by side. */
hr_kernel *hr_scope_kernel(hr_scope *scope, const char *entry, const char *source);

/* Zero blocks launch nothing. */
void hr_scope_launch(hr_scope *scope, hr_kernel *kernel, int64_t blocks, const void *args, size_t size);

/* Blocks for a grid-stride loop over `items`: a thread each, up to what fills the device. */
int64_t hr_scope_blocks(const hr_scope *scope, int64_t items);

/* Launches the library's kernel `entry` with the struct `args`: on so many blocks, or over so many items. */
#define HR_LAUNCH_BLOCKS(scope, entry, blocks, args)                                                                   \
    hr_scope_launch(scope, hr_scope_kernel(scope, #entry, NULL), blocks, &(args), sizeof(args))
#define HR_LAUNCH(scope, entry, items, args) HR_LAUNCH_BLOCKS(scope, entry, hr_scope_blocks(scope, items), args)
