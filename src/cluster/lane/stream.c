#include "cluster/lane/stream.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

#include <string.h>

typedef struct {
    const hr_run *run;
    char *to;
    const char *from;
    int64_t size;
    bool to_device, from_device; /* never both */
} copying;

static hr_status copy_range(const copying *copy, int64_t first, int64_t size, hr_error *err) {
    hr_backend *backend = copy->run->backend;
    char *to = copy->to + first;
    const char *from = copy->from + first;
    if (!copy->to_device) return hr_backend_download(backend, to, from, size, err);
    HR_CHECK(hr_backend_upload(backend, to, from, size, err));
    return hr_backend_wait(backend, err);
}

static hr_status copy_slot(void *data, size_t index, hr_error *err) {
    const copying *copy = data;
    int64_t first = (int64_t)index * HR_STAGE_BYTES;
    return copy_range(copy, first, hr_min(copy->size - first, HR_STAGE_BYTES), err);
}

/* It waits. One thread cannot stage bytes as fast as the link carries them. */
static void copy_bytes(hr_scope *scope, copying copy) {
    copy.run = scope->run;
    if (scope->status != HR_OK || copy.size <= 0) return;
    if (!copy.to_device && !copy.from_device)
        memcpy(copy.to, copy.from, (size_t)copy.size);
    else if (copy.size <= HR_STAGE_BYTES)
        hr_scope_note(scope, copy_range(&copy, 0, copy.size, scope->err));
    else if (hr_scope_wait(scope))
        hr_scope_note(scope, hr_parallel_for(scope->run->workers, (size_t)hr_divide_up(copy.size, HR_STAGE_BYTES),
                                             copy_slot, &copy, scope->err));
}

/* Moves past `size` bytes, and gives the copy of those that fall into the parcel. *skipped come before them. */
static copying overlap(hr_outflow *flow, int64_t size, int64_t *skipped) {
    int64_t start = hr_max(flow->position, flow->first);
    *skipped = start - flow->position;
    flow->position += size;
    int64_t count = hr_min(flow->position, flow->first + flow->parcel->size) - start;
    if (count <= 0) return (copying){0};
    return (copying){.to = (char *)flow->parcel->bytes + (start - flow->first), .size = count};
}

void hr_send(hr_outflow *flow, const void *bytes, int64_t size) {
    int64_t skipped;
    copying copy = overlap(flow, size, &skipped);
    if (copy.size == 0) return;
    copy.from = (const char *)bytes + skipped;
    copy_bytes(&flow->scope, copy);
}

void hr_send_span(hr_outflow *flow, hr_span span, int64_t size) {
    int64_t skipped;
    copying copy = overlap(flow, size, &skipped);
    if (copy.size == 0) return;
    hr_scope pin = hr_inner_scope_open(&flow->scope);
    const char *device = hr_scope_pin(&pin, span.buffer);
    if (device) {
        copy.from = device + span.offset + skipped;
        copy.from_device = true;
        copy_bytes(&pin, copy);
    }
    pin.run->counters->bytes_to_host += copy.size;
    hr_inner_scope_close(&flow->scope, &pin);
}

static hr_status ask_for_more(hr_inflow *flow, hr_error *err) {
    const hr_courier *courier = flow->lane->courier;
    size_t peer = flow->request.name.lane;
    hr_writer request = {0};
    HR_PUT(&request, flow->request);
    if (flow->path) hr_put_text(&request, flow->path);
    if (request.failed) return hr_no_memory(err);
    bool answered = courier->ask(courier->data, peer, request.text, request.size, &flow->parcel);
    hr_writer_free(&request);
    if (!answered || flow->parcel.size <= 0) return hr_fail(err, HR_IO, "worker %zu did not answer", peer);
    flow->request.offset += flow->parcel.size;
    return HR_OK;
}

static void take(hr_inflow *flow, char *to, int64_t size, bool to_device) {
    hr_parcel *parcel = &flow->parcel;
    while (size > 0 && flow->scope.status == HR_OK) {
        if (parcel->size == 0 && !hr_scope_note(&flow->scope, ask_for_more(flow, flow->scope.err))) return;
        int64_t count = hr_min(size, parcel->size);
        copy_bytes(&flow->scope, (copying){NULL, to, parcel->bytes, count, to_device});
        if (to_device) flow->scope.run->counters->bytes_to_device += count;
        *parcel = (hr_parcel){(char *)parcel->bytes + count, parcel->size - count};
        to += count;
        size -= count;
    }
}

void hr_receive(hr_inflow *flow, void *bytes, int64_t size) {
    take(flow, bytes, size, false);
    if (flow->scope.status != HR_OK) memset(bytes, 0, (size_t)size);
}

hr_span hr_receive_span(hr_inflow *flow, int64_t size) {
    hr_span span = {0};
    if (size == 0) return span;
    hr_scope pin = hr_inner_scope_open(&flow->scope);
    char *device = hr_scope_alloc(&pin, size, &span.buffer);
    if (device) take(flow, device, size, true);
    hr_inner_scope_close(&flow->scope, &pin);
    return span;
}

hr_status hr_lane_serve(hr_lane *lane, const void *request, size_t size, hr_parcel *answer, hr_error *err) {
    hr_reader reader = {request, size};
    hr_arena arena = {0};
    hr_request head;
    HR_GET(&reader, head);
    const char *path = head.is_for_footer ? hr_get_text(&reader, &arena) : NULL;
    hr_outflow flow = {hr_scope_open(&lane->run, err), answer, head.offset};
    if (hr_scope_note(&flow.scope, hr_reader_status(&reader, err))) {
        if (path)
            hr_send_footer(lane, path, &flow);
        else
            hr_send_parts(lane, head.name, &flow);
    }
    hr_arena_free(&arena);
    answer->size = hr_clamp(flow.position - flow.first, 0, answer->size);
    return hr_scope_close(&flow.scope);
}
