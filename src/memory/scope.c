#include "memory/scope.h"

#include "base/numbers.h"

#include <stdlib.h>

/* A hold is a pin and a reference. */
static void let_go(hr_buffer *buffer) {
    hr_buffer_unpin(buffer);
    hr_buffer_release(buffer);
}

static hr_buffer **hold_at(hr_scope *scope, size_t index) {
    return index < HR_SCOPE_INLINE_HOLDS ? &scope->holds[index] : &scope->more_holds[index - HR_SCOPE_INLINE_HOLDS];
}

hr_status hr_scope_close(hr_scope *scope) {
    while (scope->hold_count) let_go(*hold_at(scope, --scope->hold_count));
    free((void *)scope->more_holds);
    scope->more_holds = NULL;
    scope->more_capacity = 0;
    return scope->status;
}

/* False if the scope has failed. */
static bool make_room_for_hold(hr_scope *scope) {
    if (scope->status != HR_OK) return false;
    if (scope->hold_count < HR_SCOPE_INLINE_HOLDS + scope->more_capacity) return true;
    size_t capacity = 2 * scope->hold_count;
    hr_buffer **holds = (hr_buffer **)realloc((void *)scope->more_holds, capacity * sizeof(hr_buffer *));
    if (!holds) return hr_scope_note(scope, hr_no_memory(scope->err));
    scope->more_holds = holds;
    scope->more_capacity = capacity;
    return true;
}

void *hr_scope_pin(hr_scope *scope, hr_buffer *buffer) {
    void *device = NULL;
    if (buffer && make_room_for_hold(scope) &&
        hr_scope_note(scope, hr_buffer_pin(buffer, scope->run->counters, &device, scope->err)))
        *hold_at(scope, scope->hold_count++) = hr_buffer_retain(buffer);
    return device;
}

static hr_buffer *hold_new(hr_scope *scope, int64_t bytes, void **device) {
    const hr_run *run = scope->run;
    hr_buffer *buffer = NULL;
    *device = NULL;
    if (make_room_for_hold(scope) &&
        hr_scope_note(scope, hr_buffer_new(run->pool, run->counters, bytes, &buffer, device, scope->err)))
        *hold_at(scope, scope->hold_count++) = buffer;
    return buffer;
}

void *hr_scope_scratch(hr_scope *scope, int64_t bytes) {
    void *device;
    (void)hold_new(scope, bytes, &device);
    return device;
}

void *hr_scope_alloc(hr_scope *scope, int64_t bytes, hr_buffer **out) {
    void *device;
    *out = hr_buffer_retain(hold_new(scope, bytes, &device));
    return device;
}

void *hr_scope_zeros(hr_scope *scope, int64_t bytes) {
    void *device = hr_scope_scratch(scope, bytes);
    hr_scope_fill(scope, device, 0, bytes);
    return scope->status == HR_OK ? device : NULL;
}

void *hr_scope_put(hr_scope *scope, const void *host, int64_t bytes) {
    void *device = hr_scope_scratch(scope, bytes);
    hr_scope_upload(scope, device, host, bytes);
    return scope->status == HR_OK ? device : NULL;
}

void hr_scope_fill(hr_scope *scope, void *device, int byte, int64_t bytes) {
    if (scope->status == HR_OK) scope->status = hr_backend_fill(scope->run->backend, device, byte, bytes, scope->err);
}

void hr_scope_copy(hr_scope *scope, void *to, const void *from, int64_t bytes) {
    if (scope->status == HR_OK) scope->status = hr_backend_copy(scope->run->backend, to, from, bytes, scope->err);
}

void hr_scope_upload(hr_scope *scope, void *device, const void *host, int64_t bytes) {
    if (scope->status == HR_OK) scope->status = hr_backend_upload(scope->run->backend, device, host, bytes, scope->err);
    if (scope->status == HR_OK) scope->run->counters->bytes_to_device += bytes;
}

bool hr_scope_download(hr_scope *scope, void *host, const void *device, int64_t bytes) {
    const hr_run *run = scope->run;
    if (scope->status == HR_OK) scope->status = hr_backend_download(run->backend, host, device, bytes, scope->err);
    if (scope->status == HR_OK) run->counters->bytes_to_host += bytes;
    return scope->status == HR_OK;
}

bool hr_scope_wait(hr_scope *scope) {
    return scope->status == HR_OK && hr_scope_note(scope, hr_backend_wait(scope->run->backend, scope->err));
}

hr_kernel *hr_scope_kernel(hr_scope *scope, const char *entry, const char *source) {
    if (scope->status != HR_OK) return NULL;
    hr_kernel *kernel;
    bool compiled;
    scope->status = hr_kernel_request(scope->run->backend, entry, source, &kernel, &compiled, scope->err);
    if (compiled) scope->run->counters->kernels_compiled++;
    return kernel;
}

void hr_scope_launch(hr_scope *scope, hr_kernel *kernel, int64_t blocks, const void *args, size_t size) {
    if (scope->status != HR_OK || blocks == 0) return;
    if (scope->watch && !hr_scope_note(scope, hr_watch_report(scope->watch, scope->err))) return;
    scope->status = hr_backend_launch(scope->run->backend, kernel, blocks, args, size, scope->err);
    if (scope->status == HR_OK) scope->run->counters->kernels_launched++;
}

int64_t hr_scope_blocks(const hr_scope *scope, int64_t items) {
    const hr_device_facts *facts = hr_backend_facts(scope->run->backend);
    return hr_clamp(hr_divide_up(items, facts->block_threads), 0, facts->resident_blocks);
}
