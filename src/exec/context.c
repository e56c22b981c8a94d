#include "exec/context.h"

#include "base/numbers.h"
#include "parquet/cache.h"

#include <stdlib.h>
#include <unistd.h>

/* The rest of the device is left to the driver, to the allocator's slack, and to the process's other users of it. */
static const double DEFAULT_DEVICE_SHARE = 0.85;

/* Several chunks are in flight at once, beside the operators' state. */
enum { CHUNKS_IN_LIMIT = 16, GPU_CHUNK_BYTES = 512 << 20, CPU_CHUNK_BYTES = 32 << 20, MIN_CHUNK_BYTES = 1024 };

const char *hr_version(void) {
    return HR_VERSION;
}

hr_run hr_run_for(const hr_options *options, int64_t limit) {
    int64_t usual = options->target == HR_TARGET_CUDA ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES;
    int64_t chunk_bytes = hr_min(hr_amount_bytes(options->chunk_bytes, limit, usual), limit / CHUNKS_IN_LIMIT);
    return (hr_run){.chunk_bytes = hr_clamp(chunk_bytes, MIN_CHUNK_BYTES, 2 * HR_GIB - 1),
                    .cache = options->cache,
                    .host_decompress = options->host_decompress};
}

static hr_limits limits_for(const hr_options *options, const hr_device_facts *device) {
    int64_t host = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t usual = (int64_t)(DEFAULT_DEVICE_SHARE * (double)device->free_bytes);
    return (hr_limits){.device_bytes = hr_amount_bytes(options->device_limit, device->total_bytes, usual),
                       .host_bytes = hr_amount_bytes(options->host_limit, host, host / 2),
                       .spill_dir = options->spill_dir};
}

hr_status hr_context_open(const hr_option *options, size_t count, hr_context **out, hr_error *err) {
    hr_status status = HR_OK;
    hr_options parsed;
    hr_backend *backend;
    *out = NULL;
    HR_CHECK(hr_options_parse(options, count, &parsed, err));
    hr_context *context = calloc(1, sizeof *context);
    if (!context) return hr_no_memory(err);
    context->references = 1;
    HR_TRY(hr_backend_open(parsed.target, parsed.ordinal, &backend, err));
    hr_limits limits = limits_for(&parsed, hr_backend_facts(backend));
    context->run = hr_run_for(&parsed, limits.device_bytes);
    context->run.backend = backend;
    context->joins = parsed.joins;
    HR_TRY(hr_pool_new(backend, &limits, &context->run.pool, err));
    HR_TRY(hr_workers_new(&context->run.workers, err));
    context->run.scan_cache = hr_scan_cache_new();
    HR_TRY(context->run.scan_cache ? HR_OK : hr_no_memory(err));
    *out = context;
    context = NULL;
done:
    hr_context_close(context);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): that was the only reference */
}

hr_context *hr_context_retain(hr_context *context) {
    context->references++;
    return context;
}

void hr_context_close(hr_context *context) {
    if (!context || --context->references > 0) return;
    if (context->run.workers) hr_workers_free(context->run.workers);
    hr_scan_cache_free(context->run.scan_cache);
    if (context->run.pool) hr_pool_free(context->run.pool);
    if (context->run.backend) hr_backend_close(context->run.backend);
    free(context);
}

const char *hr_context_device(const hr_context *context) {
    return hr_backend_facts(context->run.backend)->name;
}
