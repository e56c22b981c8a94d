#include "cluster/lane/stream.h"

#include "base/numbers.h"
#include "cluster/lane/parcels.h"
#include "primitives/primitives.h"

#include <string.h>

void hr_send(hr_outflow *flow, const void *bytes, int64_t size) {
    if (flow->freight)
        hr_freight_put(flow->freight, bytes, size, false);
    else
        hr_parcel_put(&flow->scope, flow->parcel, flow->position - flow->first, bytes, size);
    flow->position += size;
}

static void put_span_in_freight(hr_outflow *flow, hr_span span, int64_t size) {
    hr_scope pin = hr_inner_scope_open(&flow->scope);
    const char *device = hr_scope_pin(&pin, span.buffer);
    if (device) hr_freight_put(flow->freight, device + span.offset, size, true);
    hr_inner_scope_close(&flow->scope, &pin);
}

void hr_send_span(hr_outflow *flow, hr_span span, int64_t size) {
    if (size == 0) return;
    if (flow->freight)
        put_span_in_freight(flow, span, size);
    else
        hr_parcel_put_span(&flow->scope, flow->parcel, flow->position - flow->first, span, size);
    flow->position += size;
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
    while (size > 0 && flow->scope.status == HR_OK) {
        if (!flow->freight && flow->parcel.size == 0) {
            ask_for_more(flow);
            continue;
        }
        int64_t count = size;
        if (flow->freight)
            hr_freight_take(flow->freight, to, size, to_device);
        else
            count = hr_parcel_take(&flow->scope, &flow->parcel, to, size, to_device);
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
