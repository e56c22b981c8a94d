/* The CPU target: every call takes effect at once, on the calling thread. */
#include "backend/cpu/c_compiler.h"
#include "backend/cpu/module.h"
#include "base/host_memory.h"
#include "base/trace.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, RESIDENT_BLOCKS = 2, MIN_MAPPED_BYTES = 1 << 20 };

static hr_status open_cpu(hr_backend *backend, int ordinal, hr_error *err) {
    (void)ordinal;
    (void)err;
    hr_device_facts *facts = &backend->facts;
    (void)snprintf(facts->name, sizeof facts->name, "cpu");
    facts->block_threads = 1;
    facts->resident_blocks = RESIDENT_BLOCKS;
    hr_host_memory memory = hr_host_memory_now();
    facts->total_bytes = memory.total;
    facts->free_bytes = memory.available / 2; /* the rest is left to play the host */
    /* Linking each kernel to the maths library would slow its compiling. */
    (void)dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    bool is_shipped = facts->target == HR_TARGET_CPU && hr_find_shipped(HR_SHIPPED_FOR_CPU, NULL);
    backend->shipped = is_shipped ? HR_SHIPPED_FOR_CPU : HR_NOT_SHIPPED;
    return HR_OK;
}

static void close_cpu(hr_backend *backend) {
    (void)backend;
}

static hr_status allocate(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    if (bytes > backend->facts.total_bytes || posix_memalign(out, ALIGNMENT, (size_t)bytes) != 0)
        return hr_no_memory(err);
    memset(*out, HR_POISON, (size_t)bytes);
    return HR_OK;
}

static void release(hr_backend *backend, void *memory, int64_t bytes) {
    (void)backend, (void)bytes;
    free(memory);
}

/* Large blocks that malloc has had back still count as the process's, which would carry it past its limits. A sanitizer
 * can guard only malloc's. */
static bool is_mapped(int64_t bytes) {
    return bytes >= MIN_MAPPED_BYTES && !HR_SANITIZED;
}

static hr_status allocate_device(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    if (!is_mapped(bytes)) return allocate(backend, bytes, out, err);
    void *block = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return hr_no_memory(err);
    (void)madvise(block, (size_t)bytes, MADV_HUGEPAGE); /* only a hint */
    *out = memset(block, HR_POISON, (size_t)bytes);
    return HR_OK;
}

static void release_device(hr_backend *backend, void *memory, int64_t bytes) {
    if (is_mapped(bytes))
        (void)munmap(memory, (size_t)bytes);
    else
        release(backend, memory, bytes);
}

static hr_status fill(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err) {
    (void)backend, (void)err;
    memset(device, byte, (size_t)bytes);
    return HR_OK;
}

static hr_status copy_now(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_error *err) {
    (void)backend;
    uintptr_t target = (uintptr_t)to, source = (uintptr_t)from;
    if ((target > source ? target - source : source - target) < (uintptr_t)bytes)
        return hr_fail(err, HR_DEVICE, "a copy of %lld bytes overlaps itself", (long long)bytes);
    memcpy(to, from, (size_t)bytes);
    return HR_OK;
}

static hr_status copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_direction direction,
                      hr_error *err) {
    (void)direction;
    return copy_now(backend, to, from, bytes, err);
}

static hr_status place_fence(hr_backend *backend, hr_fence **out, hr_error *err) {
    (void)backend, (void)err;
    *out = NULL;
    return HR_OK;
}

static hr_status launch(hr_backend *backend, const hr_kernel_call *call, hr_error *err) {
    (void)backend, (void)err;
    int64_t start = hr_trace_begin();
    _Alignas(ALIGNMENT) unsigned char args[HR_MAX_ARGS_BYTES];
    memset(args, HR_POISON, sizeof args);
    if (call->size) memcpy(args, call->args, call->size);
    hr_host_launch state = {.args = args, .blocks = (u32)call->blocks};
    ((const hr_host_module *)call->module)->run(&state);
    HR_TRACE_END(start, "kernel %s, %lld blocks", call->entry, (long long)call->blocks);
    return HR_OK;
}

static hr_status wait_for_nothing(hr_backend *backend, hr_error *err) {
    (void)backend, (void)err;
    return HR_OK;
}

/* Every fence is NULL, so the slots that take one are never called. */
const hr_target_ops hr_cpu_ops = {
    .open = open_cpu,
    .close = close_cpu,
    .alloc = allocate_device,
    .free = release_device,
    .fill = fill,
    .copy = copy,
    .upload_small = copy_now,
    .download_small = copy_now,
    .place_fence = place_fence,
    .open_compiler = hr_open_host_compiler,
    .load = hr_host_module_load,
    .unload = hr_host_module_unload,
    .launch = launch,
    .wait = wait_for_nothing,
    .wait_all = wait_for_nothing,
};
