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

static void send_as_freight(hr_outflow *flow, const void *bytes, int64_t size, bool is_on_device) {
    hr_freight_put(flow->freight, bytes, size, is_on_device);
    flow->position += size;
}

void hr_send(hr_outflow *flow, const void *bytes, int64_t size) {
    if (flow->freight) {
        send_as_freight(flow, bytes, size, false);
        return;
    }
    int64_t skipped;
    copying copy = overlap(flow, size, &skipped);
    if (copy.size == 0) return;
    copy.from = (const char *)bytes + skipped;
    copy_bytes(&flow->scope, copy);
}

void hr_send_span(hr_outflow *flow, hr_span span, int64_t size) {
    int64_t skipped = 0;
    copying copy = flow->freight ? (copying){.size = size} : overlap(flow, size, &skipped);
    if (copy.size == 0) return;
    hr_scope pin = hr_inner_scope_open(&flow->scope);
    const char *device = hr_scope_pin(&pin, span.buffer);
    if (device && flow->freight) {
        send_as_freight(flow, device + span.offset, size, true);
    } else if (device) {
        copy.from = device + span.offset + skipped;
        copy.from_device = true;
        copy_bytes(&pin, copy);
        pin.run->counters->bytes_to_host += copy.size;
    }
    hr_inner_scope_close(&flow->scope, &pin);
}

bool hr_outflow_end(hr_outflow *flow) {
    if (flow->freight) *flow->parcel = (hr_parcel){NULL, flow->position};
    hr_freight_close(flow->freight);
    flow->freight = NULL;
    return hr_outflow_is_open(flow);
}

/* Only the first request for rows offers a channel. */
static void ask_for_more(hr_inflow *flow) {
    const hr_courier *courier = flow->lane->courier;
    hr_scope *scope = &flow->scope;
    hr_request head = flow->request;
    size_t peer = head.name.lane;
    hr_message rest = {flow->path, flow->path ? strlen(flow->path) + 1 : 0};
    if (!flow->path && head.offset == 0 && courier->may_use_ucx(courier->data, peer))
        flow->freight = hr_freight_offer(flow->lane, scope, &head.offer, &rest);
    hr_writer request = {0};
    HR_PUT(&request, head);
    hr_put_list(&request, rest.bytes, rest.size, 1);
    if (request.failed) hr_scope_note(scope, hr_no_memory(scope->err));
    const _Atomic bool *has_reply =
        scope->status == HR_OK ? courier->ask(courier->data, peer, request.text, request.size) : NULL;
    hr_writer_free(&request);
    if (has_reply && flow->freight && hr_freight_await(flow->freight, has_reply)) return;
    hr_freight_close(flow->freight);
    flow->freight = NULL;
    if (scope->status != HR_OK) return;
    if (!has_reply || !courier->take_reply(courier->data, NULL, &flow->parcel) || flow->parcel.size <= 0)
        hr_scope_note(scope, hr_fail(scope->err, HR_IO, "worker %zu did not answer", peer));
}

static void take(hr_inflow *flow, char *to, int64_t size, bool to_device) {
    hr_parcel *parcel = &flow->parcel;
    while (size > 0 && flow->scope.status == HR_OK) {
        int64_t count = flow->freight ? size : hr_min(size, parcel->size);
        if (flow->freight) {
            hr_freight_take(flow->freight, to, count, to_device);
        } else if (count == 0) {
            ask_for_more(flow);
        } else {
            copy_bytes(&flow->scope, (copying){NULL, to, parcel->bytes, count, to_device});
            if (to_device) flow->scope.run->counters->bytes_to_device += count;
            *parcel = (hr_parcel){(char *)parcel->bytes + count, parcel->size - count};
        }
        flow->request.offset += count;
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

hr_status hr_inflow_close(hr_inflow *flow) {
    hr_freight_close(flow->freight);
    return hr_scope_close(&flow->scope);
}

hr_status hr_lane_serve(hr_lane *lane, const void *request, size_t size, const hr_watcher *watcher, hr_parcel *reply,
                        hr_error *err) {
    hr_reader reader = {request, size};
    hr_arena arena = {0};
    hr_request head;
    HR_GET(&reader, head);
    hr_message rest = {0};
    rest.bytes = head.is_for_footer ? hr_get_text(&reader, &arena) : hr_get_list(&reader, &arena, &rest.size, 1);
    hr_outflow flow = {hr_scope_open(&lane->run, err), reply, head.offset};
    if (hr_scope_note(&flow.scope, hr_reader_status(&reader, err))) {
        if (rest.size) flow.freight = hr_freight_accept(lane, &flow.scope, head.offer, rest, watcher);
        if (head.is_for_footer)
            hr_send_footer(lane, rest.bytes, &flow);
        else
            hr_send_parts(lane, head.name, &flow);
    }
    hr_arena_free(&arena);
    reply->size = hr_clamp(flow.position - flow.first, 0, reply->size);
    return hr_scope_close(&flow.scope);
}
