/* Warp mode: the CPU, behaving as awkwardly as a GPU may.
 *
 * Kernels run under the scheduler. Queued work is put off until something waits for it, so a thread that uses another's
 * results with no wait or fence finds poison. As on the GPU, a fault surfaces at a wait, and every later wait fails. */
#include "backend/warps/scheduler.h"
#include "base/trace.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, GUARD_BYTES = 256, RESIDENT_BLOCKS = 3, POLLS_BEFORE_PROGRESS = 8 };

typedef struct queue queue;

struct hr_fence {
    queue *queue;
    int64_t position;
    int polls;
};

typedef struct work {
    struct work *next;
    enum { FILL, COPY, FREE, LAUNCH, FOLLOW } kind;
    void *to;
    const void *from;
    int64_t bytes;
    int byte;
    hr_kernel_call call;
    hr_fence fence;
    _Alignas(16) unsigned char carried[]; /* a small upload, or a launch's arguments */
} work;

struct queue {
    work *first, *last;
    int64_t queued, done;
};

/* The lock guards all of it, and is held while work runs. */
typedef struct {
    pthread_mutex_t lock;
    hr_scheduler *scheduler;
    hr_status status;
    hr_error err;
    queue queues[HR_MAX_THREADS + 1]; /* threads with no number share the first */
} device;

static queue *own_queue(device *self) {
    return &self->queues[hr_thread_number() + 1];
}

static hr_status check_guard(const unsigned char *block, int64_t bytes, hr_error *err) {
    for (int i = 0; i < GUARD_BYTES; i++)
        if (block[bytes + i] != HR_POISON)
            return hr_fail(err, HR_DEVICE, "something wrote past the end of %lld bytes of device memory",
                           (long long)bytes);
    return HR_OK;
}

static hr_status perform(hr_backend *backend, const work *item, hr_error *err) {
    device *self = backend->state;
    int64_t start = hr_trace_begin();
    switch (item->kind) {
    case FILL: return hr_cpu_ops.fill(backend, item->to, item->byte, item->bytes, err);
    case COPY: return hr_cpu_ops.copy(backend, item->to, item->from, item->bytes, HR_WITHIN_DEVICE, err);
    case FREE:
        HR_CHECK(check_guard(item->to, item->bytes, err));
        return hr_cpu_ops.fill(backend, item->to, HR_POISON, item->bytes, err);
    case LAUNCH:
        HR_CHECK(hr_scheduler_run(self->scheduler, &item->call, err));
        HR_TRACE_END(start, "kernel %s, %lld blocks", item->call.entry, (long long)item->call.blocks);
        break;
    case FOLLOW: break;
    }
    return HR_OK;
}

static void run_until(hr_backend *backend, queue *behind, int64_t position) {
    device *self = backend->state;
    for (; behind->done < position; behind->done++) {
        work *item = behind->first;
        behind->first = item->next;
        if (item->kind == FOLLOW) run_until(backend, item->fence.queue, item->fence.position);
        if (self->status == HR_OK) self->status = perform(backend, item, &self->err);
        if (item->kind == FREE) free(item->to);
        free(item);
    }
}

static hr_status wait_for(hr_backend *backend, queue *queues, size_t count, hr_error *err) {
    device *self = backend->state;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < count; i++) run_until(backend, &queues[i], queues[i].queued);
    hr_status status = self->status == HR_OK ? HR_OK : hr_fail(err, self->status, "%s", self->err.message);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static hr_status wait_for_thread(hr_backend *backend, hr_error *err) {
    return wait_for(backend, own_queue(backend->state), 1, err);
}

static hr_status wait_for_all(hr_backend *backend, hr_error *err) {
    return wait_for(backend, ((device *)backend->state)->queues, HR_MAX_THREADS + 1, err);
}

/* `size` bytes at `carried` travel with the work, and become what it reads. */
static hr_status enqueue_with(hr_backend *backend, const work *wanted, const void *carried, size_t size,
                              hr_error *err) {
    device *self = backend->state;
    work *item = malloc(sizeof *item + size);
    if (!item) return hr_no_memory(err);
    *item = *wanted;
    if (size) item->from = item->call.args = memcpy(item->carried, carried, size);
    pthread_mutex_lock(&self->lock);
    queue *own = own_queue(self);
    *(own->first ? &own->last->next : &own->first) = item;
    own->last = item;
    own->queued++;
    pthread_mutex_unlock(&self->lock);
    return HR_OK;
}

static hr_status enqueue(hr_backend *backend, const work *wanted, hr_error *err) {
    return enqueue_with(backend, wanted, NULL, 0, err);
}

static hr_status open_warps(hr_backend *backend, int ordinal, hr_error *err) {
    HR_CHECK(hr_cpu_ops.open(backend, ordinal, err));
    backend->facts.block_threads = HR_WARP_MODE_BLOCK;
    backend->facts.resident_blocks = RESIDENT_BLOCKS;
    device *self = backend->state = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    pthread_mutex_init(&self->lock, NULL);
    return hr_scheduler_new(&self->scheduler, err);
}

static void close_warps(hr_backend *backend) {
    device *self = backend->state;
    if (!self) return;
    hr_scheduler_free(self->scheduler);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static hr_status fill(hr_backend *backend, void *memory, int byte, int64_t bytes, hr_error *err) {
    return enqueue(backend, &(work){.kind = FILL, .to = memory, .byte = byte, .bytes = bytes}, err);
}

/* The queued poison also spoils whatever another thread writes before the allocation has taken effect. */
static hr_status allocate(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    void *block;
    if (bytes > backend->facts.total_bytes || posix_memalign(&block, ALIGNMENT, (size_t)bytes + GUARD_BYTES) != 0)
        return hr_no_memory(err);
    hr_status status = fill(backend, block, HR_POISON, bytes + GUARD_BYTES, err);
    if (status == HR_OK)
        *out = block;
    else
        free(block);
    return status;
}

static void release(hr_backend *backend, void *memory, int64_t bytes) {
    if (enqueue(backend, &(work){.kind = FREE, .to = memory, .bytes = bytes}, NULL) == HR_OK) return;
    (void)wait_for_thread(backend, NULL);
    free(memory);
}

static hr_status copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_direction direction,
                      hr_error *err) {
    (void)direction;
    return enqueue(backend, &(work){.kind = COPY, .to = to, .from = from, .bytes = bytes}, err);
}

static hr_status upload_small(hr_backend *backend, void *memory, const void *host, int64_t bytes, hr_error *err) {
    return enqueue_with(backend, &(work){.kind = COPY, .to = memory, .bytes = bytes}, host, (size_t)bytes, err);
}

static hr_status download_small(hr_backend *backend, void *host, const void *memory, int64_t bytes, hr_error *err) {
    HR_CHECK(copy(backend, host, memory, bytes, HR_TO_HOST, err));
    return wait_for_thread(backend, err);
}

static hr_status place_fence(hr_backend *backend, hr_fence **out, hr_error *err) {
    device *self = backend->state;
    hr_fence *fence = *out = malloc(sizeof *fence);
    if (!fence) return hr_no_memory(err);
    pthread_mutex_lock(&self->lock);
    *fence = (hr_fence){own_queue(self), own_queue(self)->queued};
    pthread_mutex_unlock(&self->lock);
    return HR_OK;
}

static hr_status follow_fence(hr_backend *backend, hr_fence *fence, hr_error *err) {
    return enqueue(backend, &(work){.kind = FOLLOW, .fence = *fence}, err);
}

static bool has_passed(hr_backend *backend, hr_fence *fence) {
    device *self = backend->state;
    pthread_mutex_lock(&self->lock);
    if (++fence->polls > POLLS_BEFORE_PROGRESS) run_until(backend, fence->queue, fence->position);
    bool passed = fence->queue->done >= fence->position;
    pthread_mutex_unlock(&self->lock);
    return passed;
}

static void free_fence(hr_backend *backend, hr_fence *fence) {
    (void)backend;
    free(fence);
}

static hr_status launch(hr_backend *backend, const hr_kernel_call *call, hr_error *err) {
    unsigned char args[HR_MAX_ARGS_BYTES];
    memset(args, HR_POISON, sizeof args);
    if (call->size) memcpy(args, call->args, call->size);
    return enqueue_with(backend, &(work){.kind = LAUNCH, .call = *call}, args, sizeof args, err);
}

const hr_target_ops hr_warp_ops = {
    .open = open_warps,
    .close = close_warps,
    .alloc = allocate,
    .free = release,
    .fill = fill,
    .copy = copy,
    .upload_small = upload_small,
    .download_small = download_small,
    .place_fence = place_fence,
    .follow_fence = follow_fence,
    .has_passed = has_passed,
    .free_fence = free_fence,
    .open_compiler = hr_open_host_compiler,
    .load = hr_host_module_load,
    .unload = hr_host_module_unload,
    .launch = launch,
    .wait = wait_for_thread,
    .wait_all = wait_for_all,
};
