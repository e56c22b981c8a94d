/* The CUDA target: a thread's queue is a stream in the device's primary context. */
#include "backend/cuda/memory.h"
#include "backend/cuda/nvrtc.h"
#include "backend/cuda/timeline.h"
#include "base/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_THREADS = 256 }; /* the prelude's HR_BLOCK */

static hr_status set_up_device(hr_backend *backend, const hr_cuda_card *card, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    size_t free_bytes = 0, total_bytes = 0;
    hr_status status = hr_cuda_check(hr_cu.get_memory(&free_bytes, &total_bytes), "measure free memory", err);
    if (status == HR_OK) status = hr_cuda_open_pool(backend->state, card, err);
    hr_cuda_start_clock(backend->state, queue);
    hr_cuda_leave(queue, HR_CUDA_SUCCESS, "", NULL);
    backend->facts.block_threads = BLOCK_THREADS;
    backend->facts.resident_blocks = card->multiprocessors * (card->threads_per_multiprocessor / BLOCK_THREADS);
    backend->facts.is_integrated = card->is_integrated;
    backend->facts.total_bytes = (int64_t)total_bytes;
    backend->facts.free_bytes = (int64_t)free_bytes;
    return status;
}

/* The context is never released: starting it again for the next engine would take hundreds of milliseconds. */
static hr_status open_cuda(hr_backend *backend, int ordinal, hr_error *err) {
    int version;
    hr_cuda_card card;
    hr_cu_context context;
    (void)snprintf(backend->facts.name, sizeof backend->facts.name, "cuda:%d", ordinal);
    backend->facts.ordinal = ordinal;
    HR_CHECK(hr_cuda_start(&version, err));
    HR_CHECK(hr_cuda_find_card(ordinal, &card, err));
    backend->shipped = hr_shipped_for_card(card.architecture, version);
    if (hr_cuda_check(hr_cu.retain_context(&context, card.handle), "open the GPU", err) != HR_OK) return HR_DEVICE;
    hr_cuda_device *device = backend->state = calloc(1, sizeof *device);
    if (!device) return hr_no_memory(err);
    device->context = context;
    device->card = card;
    device->driver_version = version;
    pthread_mutex_init(&device->fence_lock, NULL);
    return set_up_device(backend, &card, err);
}

static hr_status open_nvrtc(hr_backend *backend, hr_compiler **out, hr_error *err) {
    const hr_cuda_device *device = backend->state;
    return hr_nvrtc_open(device->driver_version, device->card.architecture, out, err);
}

static void close_cuda(hr_backend *backend) {
    hr_cuda_device *device = backend->state;
    if (!device) return;
    hr_cu_context displaced;
    (void)hr_cuda_select(device, &displaced);
    hr_cuda_free_queues(device);
    while (device->idle_fences) {
        hr_fence *fence = device->idle_fences;
        device->idle_fences = fence->next_idle;
        (void)hr_cu.destroy_event(fence->event);
        free(fence);
    }
    if (device->origin) (void)hr_cu.destroy_event(device->origin);
    if (device->pool) (void)hr_cu.destroy_pool(device->pool);
    hr_cuda_restore(displaced);
    pthread_mutex_destroy(&device->fence_lock);
    free(device);
}

static hr_status fill(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_result result = hr_cu.fill(hr_cuda_address(device), (unsigned char)byte, (size_t)bytes, queue->stream);
    return hr_cuda_leave(queue, result, "fill memory", err);
}

static hr_cu_result queue_copy(hr_cu_stream stream, void *to, const void *from, size_t bytes, hr_direction direction) {
    if (direction == HR_TO_DEVICE) return hr_cu.upload(hr_cuda_address(to), from, bytes, stream);
    if (direction == HR_TO_HOST) return hr_cu.download(to, hr_cuda_address(from), bytes, stream);
    return hr_cu.copy(hr_cuda_address(to), hr_cuda_address(from), bytes, stream);
}

static hr_status copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_direction direction,
                      hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, queue_copy(queue->stream, to, from, (size_t)bytes, direction), "copy memory", err);
}

/* The driver has read pageable memory when it returns, and takes up to 64 KiB without waiting for the stream. It would
 * read pinned memory later, and the caller's may be pinned, so the bytes pass through the stack. */
static hr_status upload_small(hr_backend *backend, void *device, const void *host, int64_t bytes, hr_error *err) {
    unsigned char pageable[HR_SMALL_COPY_BYTES];
    memcpy(pageable, host, (size_t)bytes);
    return copy(backend, device, pageable, bytes, HR_TO_DEVICE, err);
}

static hr_status download_small(hr_backend *backend, void *host, const void *device, int64_t bytes, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_result result =
        queue->landing ? HR_CUDA_SUCCESS : hr_cu.alloc_pinned(&queue->landing, HR_SMALL_COPY_BYTES, 0);
    if (result == HR_CUDA_SUCCESS)
        result = queue_copy(queue->stream, queue->landing, device, (size_t)bytes, HR_TO_HOST);
    if (result == HR_CUDA_SUCCESS) result = hr_cuda_await(backend, queue);
    if (result == HR_CUDA_SUCCESS) memcpy(host, queue->landing, (size_t)bytes);
    return hr_cuda_leave(queue, result, "fetch a result", err);
}

/* An event may be recorded again at once: a stream follows the recording that was latest when it was told to. */
static void free_fence(hr_backend *backend, hr_fence *fence) {
    hr_cuda_device *device = backend->state;
    pthread_mutex_lock(&device->fence_lock);
    fence->next_idle = device->idle_fences;
    device->idle_fences = fence;
    pthread_mutex_unlock(&device->fence_lock);
}

static hr_cu_result take_fence(hr_cuda_device *device, hr_fence **out) {
    pthread_mutex_lock(&device->fence_lock);
    *out = device->idle_fences;
    if (*out) device->idle_fences = (*out)->next_idle;
    pthread_mutex_unlock(&device->fence_lock);
    if (*out) return HR_CUDA_SUCCESS;
    hr_fence *fence = malloc(sizeof *fence);
    hr_cu_result result =
        fence ? hr_cu.create_event(&fence->event, HR_CU_EVENT_DISABLE_TIMING) : HR_CUDA_ERROR_OUT_OF_MEMORY;
    if (result == HR_CUDA_SUCCESS)
        *out = fence;
    else
        free(fence);
    return result;
}

static hr_status place_fence(hr_backend *backend, hr_fence **out, hr_error *err) {
    hr_cuda_queue *queue;
    hr_fence *fence;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_result result = take_fence(backend->state, &fence);
    if (result == HR_CUDA_SUCCESS) result = hr_cu.record_event(fence->event, queue->stream);
    if (result == HR_CUDA_SUCCESS)
        *out = fence;
    else if (fence)
        free_fence(backend, fence);
    return hr_cuda_leave(queue, result, "record an event", err);
}

static hr_status follow_fence(hr_backend *backend, hr_fence *fence, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, hr_cu.follow_event(queue->stream, fence->event, 0), "order two streams", err);
}

/* It does not enter, since that can fail while the device still works. */
static bool has_passed(hr_backend *backend, hr_fence *fence) {
    hr_cu_context displaced;
    bool is_pending = hr_cuda_select(backend->state, &displaced) == HR_CUDA_SUCCESS &&
                      hr_cu.query_event(fence->event) == HR_CUDA_ERROR_NOT_READY;
    hr_cuda_restore(displaced);
    return !is_pending;
}

typedef struct {
    hr_cu_module module;
    hr_cu_function function;
} loaded_kernel;

static void trace_resources(int64_t start, const char *label, hr_cu_function function) {
    int registers = 0, local_bytes = 0, shared_bytes = 0;
    (void)hr_cu.get_function_attribute(&registers, HR_CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    (void)hr_cu.get_function_attribute(&local_bytes, HR_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function);
    (void)hr_cu.get_function_attribute(&shared_bytes, HR_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    HR_TRACE_END(start, "%s has %d registers, %d local bytes, %d shared bytes", label, registers, local_bytes,
                 shared_bytes);
}

static hr_cu_result load_kernel(const hr_program *program, loaded_kernel *kernel) {
    int64_t start = hr_trace_begin();
    hr_cu_result result = hr_cu.load_module(&kernel->module, program->binary.text);
    if (result != HR_CUDA_SUCCESS) return result;
    result = hr_cu.get_function(&kernel->function, kernel->module, program->entry);
    if (result != HR_CUDA_SUCCESS)
        (void)hr_cu.unload_module(kernel->module);
    else if (start)
        trace_resources(start, program->label, kernel->function);
    return result;
}

static hr_status load(hr_backend *backend, const hr_program *program, void **module, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    char action[sizeof program->label + 8];
    (void)snprintf(action, sizeof action, "load %s", program->label);
    loaded_kernel *kernel = malloc(sizeof *kernel);
    hr_cu_result result = kernel ? load_kernel(program, kernel) : HR_CUDA_ERROR_OUT_OF_MEMORY;
    if (result == HR_CUDA_SUCCESS)
        *module = kernel;
    else
        free(kernel);
    return hr_cuda_leave(queue, result, action, err);
}

static void unload(hr_backend *backend, void *module) {
    loaded_kernel *kernel = module;
    hr_cuda_queue *queue;
    if (hr_cuda_enter(backend, &queue, NULL) == HR_OK)
        hr_cuda_leave(queue, hr_cu.unload_module(kernel->module), "", NULL);
    free(kernel);
}

static hr_status launch(hr_backend *backend, const hr_kernel_call *call, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    /* The driver reads the whole of the kernel's struct, and the caller may have given only its start. */
    _Alignas(16) unsigned char args[HR_MAX_ARGS_BYTES];
    if (call->size) memcpy(args, call->args, call->size);
    void *parameters[] = {args};
    const loaded_kernel *kernel = call->module;
    memcpy(queue->last_kernel, call->entry, HR_LABEL_BYTES);
    bool is_timed = hr_cuda_start_timer(backend->state, queue);
    hr_cu_result result = hr_cu.launch(kernel->function, (unsigned)call->blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                                       queue->stream, parameters, NULL);
    if (is_timed) hr_cuda_stop_timer(queue, call);
    char action[128];
    action[0] = '\0';
    if (result != HR_CUDA_SUCCESS) (void)snprintf(action, sizeof action, "launch %s", call->entry);
    return hr_cuda_leave(queue, result, action, err);
}

static hr_status wait_for_thread(hr_backend *backend, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, hr_cuda_await(backend, queue), "finish its work", err);
}

static hr_status wait_for_all(hr_backend *backend, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, hr_cuda_await_all(backend->state), "finish its work", err);
}

static hr_status wait_for_others(hr_backend *backend, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, hr_cu.await_context(), "finish its work", err);
}

/* A failure is left for the next call to meet. */
static void *select_device(hr_backend *backend) {
    hr_cu_context displaced;
    (void)hr_cuda_select(backend->state, &displaced);
    return displaced;
}

static void deselect_device(void *displaced) {
    hr_cuda_restore(displaced);
}

const hr_target_ops hr_cuda_ops = {
    .open = open_cuda,
    .close = close_cuda,
    .alloc = hr_cuda_alloc,
    .free = hr_cuda_free,
    .alloc_mappable = hr_cuda_alloc_mappable,
    .free_mappable = hr_cuda_free_mappable,
    .select = select_device,
    .deselect = deselect_device,
    .pin = hr_cuda_pin,
    .unpin = hr_cuda_unpin,
    .fill = fill,
    .copy = copy,
    .upload_small = upload_small,
    .download_small = download_small,
    .place_fence = place_fence,
    .follow_fence = follow_fence,
    .has_passed = has_passed,
    .free_fence = free_fence,
    .open_compiler = open_nvrtc,
    .load = load,
    .unload = unload,
    .launch = launch,
    .wait = wait_for_thread,
    .wait_all = wait_for_all,
    .capacity = hr_cuda_capacity,
    .wait_for_others = wait_for_others,
    .trim = hr_cuda_trim,
    .use_managed_memory = hr_cuda_use_managed_memory,
    .prefetch = hr_cuda_prefetch,
};
