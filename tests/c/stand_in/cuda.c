/* A CUDA driver made of host memory. It runs no kernel, and puts a stream's work off until something waits for it. */
#include "steering.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define DECLARE(name, symbol, ...) EXPORTED hr_cu_result symbol(__VA_ARGS__);
HR_CUDA_FUNCTIONS(DECLARE)

EXPORTED stand_in_driver stand_in = {.version = 13000,
                                     .devices = 2,
                                     .architecture = 90,
                                     .has_pools = true,
                                     .has_managed_access = true,
                                     .capacity = 1 << 30};

enum { HEADER_BYTES = 256, INVALID_CONTEXT = 201, NOT_FOUND = 500, POLLS_BEFORE_PROGRESS = 4 };

struct CUctx_st {
    int device;
};

struct CUevent_st {
    hr_cu_stream stream;
    int64_t position;
    int polls;
};

typedef struct work {
    struct work *next;
    void *to, *owned, *freed;
    const void *from; /* NULL for a fill */
    size_t bytes;
    int byte;
    struct CUevent_st after;
} work;

struct CUstream_st {
    work *first, *last;
    int64_t queued, done;
    struct CUstream_st *older;
};

static struct CUstream_st *streams;

/* Before each block of device or pinned memory. */
typedef struct header {
    struct header *next;
    size_t bytes;
    bool is_pinned, is_managed;
    const void *start; /* after this, unless it is the caller's memory */
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st contexts[2];
static _Thread_local hr_cu_context current;
static header *blocks;
static hr_cu_address latest_prefetch;

static void misuse(const char *what) {
    if (!stand_in.misuse) stand_in.misuse = what;
}

typedef enum { FREE_STANDING, IN_CONTEXT, FALLIBLE } call_kind;

static hr_cu_result begin(stand_in_call call, call_kind kind) {
    pthread_mutex_lock(&lock);
    stand_in.calls[call]++;
    if (kind != FREE_STANDING && !current) {
        misuse("no context is current");
        return INVALID_CONTEXT;
    }
    if (stand_in.fatal && kind != FREE_STANDING) return stand_in.fatal;
    bool counts = stand_in.failing == call || (stand_in.failing == CALL_COUNT && kind == FALLIBLE);
    return counts && stand_in.countdown && --stand_in.countdown == 0 ? stand_in.failure : HR_CUDA_SUCCESS;
}

/* The whole body of a function: the statements run under the lock, unless the call is to fail. */
#define CALL(name, kind, ...)                                                                                          \
    hr_cu_result result = begin(CALL_##name, kind);                                                                    \
    if (result == HR_CUDA_SUCCESS) {                                                                                   \
        __VA_ARGS__;                                                                                                   \
    }                                                                                                                  \
    pthread_mutex_unlock(&lock);                                                                                       \
    return result

static void *new_object(size_t bytes) {
    stand_in.live_objects++;
    return calloc(1, bytes);
}

static void free_object(void *object) {
    stand_in.live_objects--;
    free(object);
}

static void *new_block(size_t bytes, bool is_pinned, bool is_managed) {
    header *block = new_object(HEADER_BYTES + bytes);
    *block = (header){blocks, bytes, is_pinned, is_managed, (char *)block + HEADER_BYTES};
    blocks = block;
    if (!is_pinned) *(is_managed ? &stand_in.managed_bytes : &stand_in.device_bytes) += (int64_t)bytes;
    return (char *)block + HEADER_BYTES;
}

static hr_cu_result new_device_block(hr_cu_address *out, size_t bytes) {
    if (stand_in.device_bytes + (int64_t)bytes > stand_in.capacity) return HR_CUDA_ERROR_OUT_OF_MEMORY;
    *out = (hr_cu_address)new_block(bytes, false, false);
    return HR_CUDA_SUCCESS;
}

static void free_block(void *memory) {
    header **link = &blocks;
    while ((*link)->start != memory) link = &(*link)->next;
    header *block = *link;
    *link = block->next;
    if (!block->is_pinned)
        *(block->is_managed ? &stand_in.managed_bytes : &stand_in.device_bytes) -= (int64_t)block->bytes;
    free_object(block);
}

static bool lies_in_block(const void *memory, size_t bytes, bool is_pinned) {
    for (const header *block = blocks; block; block = block->next) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)block->start;
        if (block->is_pinned == is_pinned && offset <= block->bytes && bytes <= block->bytes - offset) return true;
    }
    return false;
}

static void *on_device(hr_cu_address address, size_t bytes) {
    if (!lies_in_block((void *)address, bytes, false)) misuse("an address is not of device memory");
    return (void *)address;
}

static void enqueue(hr_cu_stream stream, work wanted) {
    work *item = malloc(sizeof *item);
    *item = wanted;
    *(stream->first ? &stream->last->next : &stream->first) = item;
    stream->last = item;
    stream->queued++;
}

static void run_until(hr_cu_stream stream, int64_t position) {
    for (; stream->done < position; stream->done++) {
        work *item = stream->first;
        stream->first = item->next;
        if (item->after.stream) run_until(item->after.stream, item->after.position);
        if (item->from) memcpy(item->to, item->from, item->bytes);
        if (item->to && !item->from) memset(item->to, item->byte, item->bytes);
        if (item->freed) free_block(item->freed);
        free(item->owned);
        free(item);
    }
}

static void queue_upload(hr_cu_stream stream, void *to, const void *from, size_t bytes) {
    void *owned = lies_in_block(from, bytes, true) ? NULL : memcpy(malloc(bytes), from, bytes);
    if (owned && bytes > 64 * 1024) misuse("a large upload is from pageable memory");
    enqueue(stream, (work){.to = to, .from = owned ? owned : from, .owned = owned, .bytes = bytes});
}

static int attribute_value(unsigned attribute) {
    switch (attribute) {
    case HR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return stand_in.architecture / 10;
    case HR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return stand_in.architecture % 10;
    case HR_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 10;
    case HR_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case HR_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: return stand_in.has_managed_access;
    case HR_CU_DEVICE_ATTRIBUTE_INTEGRATED: return stand_in.is_integrated;
    case HR_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return 0x3b;
    case HR_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case HR_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: return 0;
    default: return stand_in.has_pools;
    }
}

hr_cu_result cuInit(unsigned flags) {
    CALL(init, FREE_STANDING, if (flags || !stand_in.devices) result = HR_CUDA_ERROR_NO_DEVICE);
}

hr_cu_result cuDriverGetVersion(int *version) {
    CALL(get_version, FREE_STANDING, *version = stand_in.version);
}

hr_cu_result cuGetErrorName(hr_cu_result error, const char **name) {
    CALL(get_error_name, FREE_STANDING, *name = error ? "CUDA_ERROR_STAND_IN" : "CUDA_SUCCESS");
}

hr_cu_result cuGetErrorString(hr_cu_result error, const char **text) {
    CALL(get_error_text, FREE_STANDING, *text = error ? "an injected failure" : "no error");
}

hr_cu_result cuDeviceGetCount(int *count) {
    CALL(count_devices, FREE_STANDING, *count = stand_in.devices);
}

hr_cu_result cuDeviceGet(int *device, int ordinal) {
    CALL(get_device, FREE_STANDING, *device = ordinal);
}

hr_cu_result cuDeviceGetName(char *name, int size, int device) {
    CALL(get_device_name, FREE_STANDING, strncpy(name, device ? "Second Stand-in" : "First Stand-in", (size_t)size));
}

hr_cu_result cuDeviceGetUuid_v2(struct CUuuid_st *uuid, int device) {
    CALL(get_device_uuid, FREE_STANDING, memset(uuid, 0xA0 + device, sizeof(hr_cu_uuid)));
}

hr_cu_result cuDeviceTotalMem_v2(size_t *bytes, int device) {
    CALL(get_device_bytes, FREE_STANDING, (void)device, *bytes = (size_t)stand_in.capacity);
}

hr_cu_result cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    CALL(get_device_attribute, FREE_STANDING, (void)device, *value = attribute_value(attribute));
}

hr_cu_result cuDevicePrimaryCtxRetain(hr_cu_context *context, int device) {
    CALL(retain_context, FREE_STANDING, contexts[device].device = device, *context = &contexts[device]);
}

hr_cu_result cuCtxGetCurrent(hr_cu_context *context) {
    CALL(get_context, FREE_STANDING, *context = current);
}

hr_cu_result cuCtxSetCurrent(hr_cu_context context) {
    CALL(set_context, FREE_STANDING, current = context);
}

hr_cu_result cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
    CALL(get_memory, FALLIBLE, *total = (size_t)stand_in.capacity,
         *free_bytes = stand_in.capacity > stand_in.device_bytes ? *total - (size_t)stand_in.device_bytes : 0);
}

hr_cu_result cuMemAlloc_v2(hr_cu_address *out, size_t bytes) {
    CALL(alloc, FALLIBLE, result = new_device_block(out, bytes));
}

hr_cu_result cuMemAllocManaged(hr_cu_address *out, size_t bytes, unsigned flags) {
    CALL(alloc_managed, FALLIBLE, *out = (hr_cu_address)new_block(bytes, false, true);
         if (flags != HR_CU_MEM_ATTACH_GLOBAL) misuse("managed memory is not attached to every stream"));
}

hr_cu_result cuMemPrefetchAsync(hr_cu_address address, size_t bytes, int device, hr_cu_stream stream) {
    CALL(prefetch, IN_CONTEXT, enqueue(stream, (work){0}), latest_prefetch = address, stand_in.prefetched_to = device;
         if (!((header *)((char *)on_device(address, bytes) - HEADER_BYTES))->is_managed)
             misuse("a prefetch is not of managed memory"));
}

hr_cu_result cuMemFree_v2(hr_cu_address address) {
    CALL(free, IN_CONTEXT, free_block(on_device(address, 1)));
}

hr_cu_result cuMemHostAlloc(void **out, size_t bytes, unsigned flags) {
    CALL(alloc_pinned, FALLIBLE, (void)flags, *out = new_block(bytes, true, false));
}

hr_cu_result cuMemHostRegister_v2(void *host, size_t bytes, unsigned flags) {
    CALL(pin, FALLIBLE, (void)flags, new_block(0, true, false), blocks->start = host, blocks->bytes = bytes);
}

hr_cu_result cuMemHostUnregister(void *host) {
    CALL(unpin, IN_CONTEXT, free_block(host));
}

hr_cu_result cuMemFreeHost(void *host) {
    CALL(free_pinned, IN_CONTEXT, free_block(host));
}

hr_cu_result cuMemPoolCreate(hr_cu_pool *pool, const struct CUmemPoolProps_st *properties) {
    const hr_cu_pool_properties *wanted = (const hr_cu_pool_properties *)properties;
    CALL(create_pool, FALLIBLE, *pool = new_object(1);
         if (wanted->device != current->device || !stand_in.has_pools) misuse("a pool is on the wrong device"));
}

hr_cu_result cuMemPoolDestroy(hr_cu_pool pool) {
    CALL(destroy_pool, IN_CONTEXT, free_object(pool));
}

hr_cu_result cuMemPoolSetAttribute(hr_cu_pool pool, unsigned attribute, void *value) {
    CALL(set_pool_attribute, FALLIBLE,
         if (pool && attribute == HR_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) stand_in.release_threshold =
             *(uint64_t *)value);
}

hr_cu_result cuMemPoolGetAttribute(hr_cu_pool pool, unsigned attribute, void *value) {
    CALL(get_pool_attribute, IN_CONTEXT,
         if (pool && attribute == HR_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) * (int64_t *)value = stand_in.device_bytes);
}

hr_cu_result cuMemPoolTrimTo(hr_cu_pool pool, size_t bytes) {
    CALL(trim_pool, IN_CONTEXT, (void)pool, (void)bytes);
}

hr_cu_result cuMemAllocFromPoolAsync(hr_cu_address *out, size_t bytes, hr_cu_pool pool, hr_cu_stream stream) {
    CALL(queue_alloc, FALLIBLE, (void)pool, (void)stream, result = new_device_block(out, bytes));
}

hr_cu_result cuMemFreeAsync(hr_cu_address address, hr_cu_stream stream) {
    CALL(queue_free, IN_CONTEXT, enqueue(stream, (work){.freed = on_device(address, 1)}));
}

hr_cu_result cuMemsetD8Async(hr_cu_address to, unsigned char byte, size_t bytes, hr_cu_stream stream) {
    CALL(fill, FALLIBLE, enqueue(stream, (work){.to = on_device(to, bytes), .byte = byte, .bytes = bytes}));
}

hr_cu_result cuMemcpyHtoDAsync_v2(hr_cu_address to, const void *from, size_t bytes, hr_cu_stream stream) {
    CALL(upload, FALLIBLE, queue_upload(stream, on_device(to, bytes), from, bytes));
}

hr_cu_result cuMemcpyDtoHAsync_v2(void *to, hr_cu_address from, size_t bytes, hr_cu_stream stream) {
    CALL(download, FALLIBLE, enqueue(stream, (work){.to = to, .from = on_device(from, bytes), .bytes = bytes});
         if (!lies_in_block(to, bytes, true)) misuse("a download is to pageable memory"));
}

hr_cu_result cuMemcpyDtoDAsync_v2(hr_cu_address to, hr_cu_address from, size_t bytes, hr_cu_stream stream) {
    CALL(copy, FALLIBLE,
         enqueue(stream, (work){.to = on_device(to, bytes), .from = on_device(from, bytes), .bytes = bytes}));
}

hr_cu_result cuStreamCreate(hr_cu_stream *stream, unsigned flags) {
    CALL(create_stream, FALLIBLE, *stream = new_object(sizeof **stream), (*stream)->older = streams, streams = *stream;
         if (flags != HR_CU_STREAM_NON_BLOCKING) misuse("a stream waits for the default one"));
}

static void forget_stream(hr_cu_stream stream) {
    hr_cu_stream *link = &streams;
    while (*link != stream) link = &(*link)->older;
    *link = stream->older;
    free_object(stream);
}

hr_cu_result cuStreamDestroy_v2(hr_cu_stream stream) {
    CALL(destroy_stream, IN_CONTEXT, run_until(stream, stream->queued), forget_stream(stream));
}

hr_cu_result cuCtxSynchronize(void) {
    CALL(await_context, IN_CONTEXT,
         for (hr_cu_stream each = streams; each; each = each->older) run_until(each, each->queued));
}

hr_cu_result cuStreamQuery(hr_cu_stream stream) {
    CALL(query_stream, IN_CONTEXT, if (stream->first) result = HR_CUDA_ERROR_NOT_READY,
         run_until(stream, stream->done + 1));
}

hr_cu_result cuStreamSynchronize(hr_cu_stream stream) {
    CALL(await_stream, IN_CONTEXT, run_until(stream, stream->queued));
}

hr_cu_result cuStreamWaitEvent(hr_cu_stream stream, hr_cu_event event, unsigned flags) {
    CALL(follow_event, FALLIBLE, (void)flags, enqueue(stream, (work){.after = *event}));
}

hr_cu_result cuEventCreate(hr_cu_event *event, unsigned flags) {
    CALL(create_event, FALLIBLE, (void)flags, *event = new_object(sizeof **event));
}

hr_cu_result cuEventDestroy_v2(hr_cu_event event) {
    CALL(destroy_event, IN_CONTEXT, free_object(event));
}

hr_cu_result cuEventRecord(hr_cu_event event, hr_cu_stream stream) {
    CALL(record_event, FALLIBLE, *event = (struct CUevent_st){stream, stream->queued});
}

hr_cu_result cuEventQuery(hr_cu_event event) {
    CALL(query_event, IN_CONTEXT, if (++event->polls > POLLS_BEFORE_PROGRESS) run_until(event->stream, event->position);
         if (event->stream->done < event->position) result = HR_CUDA_ERROR_NOT_READY);
}

/* Each piece of work takes a millisecond. */
hr_cu_result cuEventElapsedTime(float *milliseconds, hr_cu_event start, hr_cu_event end) {
    CALL(time_events, IN_CONTEXT, *milliseconds = (float)(end->position - start->position);
         if (end->stream->done < end->position) result = HR_CUDA_ERROR_NOT_READY);
}

hr_cu_result cuModuleLoadData(hr_cu_module *module, const void *image) {
    CALL(load_module, FALLIBLE, *module = new_object(1);
         if (memcmp(image, "\177ELF", 4) != 0) misuse("a module is no cubin"));
}

hr_cu_result cuModuleUnload(hr_cu_module module) {
    CALL(unload_module, IN_CONTEXT, free_object(module));
}

hr_cu_result cuModuleGetFunction(hr_cu_function *function, hr_cu_module module, const char *name) {
    CALL(get_function, FALLIBLE, *function = (hr_cu_function)module; if (!*name) result = NOT_FOUND);
}

hr_cu_result cuFuncGetAttribute(int *value, unsigned attribute, hr_cu_function function) {
    CALL(get_function_attribute, IN_CONTEXT, (void)function,
         *value = attribute == HR_CU_FUNC_ATTRIBUTE_NUM_REGS ? 32 : 0);
}

hr_cu_result cuLaunchKernel(hr_cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                            hr_cu_stream stream, void **parameters, void **extra) {
    CALL(launch, FALLIBLE, enqueue(stream, (work){0});
         if (getenv("STAND_IN_KERNELS_FAULT")) stand_in.fatal = HR_CUDA_ERROR_ILLEGAL_ADDRESS;
         stand_in.blocks = grid_x * grid_y * grid_z; stand_in.threads = block_x * block_y * block_z;
         stand_in.prefetched = latest_prefetch; memcpy(&stand_in.first_argument, parameters[0], sizeof(uint64_t));
         if (!function || shared_bytes || extra) misuse("a launch is malformed"));
}
