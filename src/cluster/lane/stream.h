/* An answer from one lane to another is a stream of bytes. It goes as freight if it can, and otherwise in parcels. */
#pragma once

#include "cluster/lane/freight.h"

/* A list of bytes follows: a footer's path, or the address that goes with the offer. */
typedef struct {
    bool is_for_footer;
    hr_part_name name;
    int64_t offset; /* in the stream */
    hr_offer offer;
} hr_request;

typedef struct {
    hr_scope scope; /* it only keeps the first failure */
    hr_parcel *parcel;
    int64_t first, position; /* of the parcel, and of the next byte, in the stream */
    hr_freight *freight;
} hr_outflow;

void hr_send(hr_outflow *flow, const void *bytes, int64_t size);
void hr_send_span(hr_outflow *flow, hr_span span, int64_t size);

/* Whether there is room for more. */
static inline bool hr_outflow_is_open(const hr_outflow *flow) {
    return flow->scope.status == HR_OK && (flow->freight || flow->position <= flow->first + flow->parcel->size);
}

/* After this, no queued work reads the spans. True if the whole answer has gone. */
bool hr_outflow_end(hr_outflow *flow);

typedef struct {
    hr_lane *lane;
    hr_scope scope; /* it only keeps the first failure */
    hr_request request;
    const char *path;
    hr_parcel parcel; /* what is left of the latest */
    hr_freight *freight;
} hr_inflow;

/* After a failure these give zeros. */
void hr_receive(hr_inflow *flow, void *bytes, int64_t size);
hr_span hr_receive_span(hr_inflow *flow, int64_t size);
HR_MUST_CHECK hr_status hr_inflow_close(hr_inflow *flow);

/* The two kinds of answer. */
void hr_send_parts(hr_lane *lane, hr_part_name name, hr_outflow *flow);
void hr_send_footer(hr_lane *lane, const char *path, hr_outflow *flow);
