/* An answer that the courier fetches through host memory, a parcel at a time. The sender keeps nothing between
 * parcels: it goes through the whole answer again, and copies only what falls into this one. */
#pragma once

#include "cluster/lane/lane.h"

/* The bytes that go at `at`, counted from the parcel's start. Those outside it are left out. Each waits for its copy.
 */
void hr_parcel_put(hr_scope *scope, const hr_parcel *parcel, int64_t at, const void *bytes, int64_t size);
void hr_parcel_put_span(hr_scope *scope, const hr_parcel *parcel, int64_t at, hr_span span, int64_t size);

/* Takes up to `size` bytes off its start, and gives their number. */
int64_t hr_parcel_take(hr_scope *scope, hr_parcel *parcel, void *bytes, int64_t size, bool is_on_device);
