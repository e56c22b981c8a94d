#include "exec/context.h"

#include "base/host_memory.h"
#include "base/numbers.h"
#include "scan/cache.h"

#include <stdlib.h>

/* Several chunks are in flight at once, beside the operators' state. */
enum { CHUNKS_IN_LIMIT = 16, GPU_CHUNK_BYTES = 512 << 20, CPU_CHUNK_BYTES = 32 << 20, MIN_CHUNK_BYTES = 1024 };

const char *hr_version(void) {
    return HR_VERSION;
}

int64_t hr_chunk_bytes_within(int64_t wanted, int64_t limit) {
    return hr_clamp(hr_min(wanted, limit / CHUNKS_IN_LIMIT), MIN_CHUNK_BYTES, 2 * HR_GIB - 1);
}

hr_run hr_run_for(const hr_options *options, int64_t limit) {
    int64_t usual = options->target == HR_TARGET_CUDA ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES;
    return (hr_run){.chunk_bytes = hr_chunk_bytes_within(hr_amount_bytes(options->chunk_bytes, limit, usual), limit),
                    .cache = options->cache,
                    .tier = options->tier,
                    .host_decompress = options->host_decompress};
}

static hr_limits limits_for(const hr_options *options, const hr_device_facts *device) {
    int64_t host = options->host_limit.share > 0 ? hr_host_memory_now().total : 0;
    return (hr_limits){.device_bytes = hr_amount_bytes(options->device_limit, device->total_bytes, HR_AUTOMATIC_LIMIT),
                       .host_bytes = hr_amount_bytes(options->host_limit, host, HR_AUTOMATIC_LIMIT),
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
    context->run = hr_run_for(&parsed, limits.device_bytes == HR_AUTOMATIC_LIMIT ? INT64_MAX : limits.device_bytes);
    context->run.backend = backend;
    context->joins = parsed.joins;
    if (parsed.managed) HR_TRY(hr_backend_use_managed_memory(backend, err));
    HR_TRY(hr_pool_new(backend, &limits, &context->run.pool, err));
    HR_TRY(hr_workers_new(&context->run.workers, err));
    hr_workers_keep_to(context->run.workers, &parsed.cores);
    context->run.scan_cache = hr_scan_cache_new();
    HR_TRY(context->run.scan_cache ? HR_OK : hr_no_memory(err));
    *out = context;
    context = NULL;
done:
    hr_context_close(context);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): that was the only reference */
}

hr_status hr_context_clear_cache(hr_context *context, hr_error *err) {
    HR_CHECK(hr_backend_check_process(context->run.backend, err));
    hr_scan_cache_clear(context->run.scan_cache);
    return hr_backend_trim(context->run.backend, err);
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

hr_status hr_context_check(hr_context *context, hr_error *err) {
    return hr_backend_wait(context->run.backend, err); /* a fatal error fails every later call to the driver */
}
