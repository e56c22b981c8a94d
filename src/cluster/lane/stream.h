/* An answer from one lane to another is a stream of bytes, fetched a parcel at a time. The sender keeps nothing between
 * parcels: it goes through the whole answer again, and copies only what falls into this one. */
#pragma once

#include "cluster/lane/lane.h"

/* A path follows one for a footer. */
typedef struct {
    bool is_for_footer;
    hr_part_name name;
    int64_t offset; /* in the stream */
} hr_request;

typedef struct {
    hr_scope scope; /* it only keeps the first failure */
    hr_parcel *parcel;
    int64_t first, position; /* of the parcel, and of the next byte, in the stream */
} hr_outflow;

void hr_send(hr_outflow *flow, const void *bytes, int64_t size);
void hr_send_span(hr_outflow *flow, hr_span span, int64_t size);

/* Whether the parcel has room for more. */
static inline bool hr_outflow_is_open(const hr_outflow *flow) {
    return flow->scope.status == HR_OK && flow->position <= flow->first + flow->parcel->size;
}

typedef struct {
    hr_lane *lane;
    hr_scope scope; /* it only keeps the first failure */
    hr_request request;
    const char *path;
    hr_parcel parcel; /* what is left of the latest */
} hr_inflow;

/* After a failure these give zeros. */
void hr_receive(hr_inflow *flow, void *bytes, int64_t size);
hr_span hr_receive_span(hr_inflow *flow, int64_t size);

/* The two kinds of answer. */
void hr_send_parts(hr_lane *lane, hr_part_name name, hr_outflow *flow);
void hr_send_footer(hr_lane *lane, const char *path, hr_outflow *flow);
