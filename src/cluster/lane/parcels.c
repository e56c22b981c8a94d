#include "cluster/lane/parcels.h"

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

/* The copy of those that fall into the parcel. It leaves out the first -`at`, if that is positive. */
static copying overlap(const hr_parcel *parcel, int64_t at, int64_t size) {
    int64_t start = hr_max(at, 0), count = hr_min(at + size, parcel->size) - start;
    return count > 0 ? (copying){.to = (char *)parcel->bytes + start, .size = count} : (copying){0};
}

void hr_parcel_put(hr_scope *scope, const hr_parcel *parcel, int64_t at, const void *bytes, int64_t size) {
    copying copy = overlap(parcel, at, size);
    if (copy.size == 0) return;
    copy.from = (const char *)bytes + hr_max(-at, 0);
    copy_bytes(scope, copy);
}

void hr_parcel_put_span(hr_scope *scope, const hr_parcel *parcel, int64_t at, hr_span span, int64_t size) {
    copying copy = overlap(parcel, at, size);
    if (copy.size == 0) return;
    hr_scope pin = hr_inner_scope_open(scope);
    const char *device = hr_scope_pin(&pin, span.buffer);
    if (device) {
        copy.from = device + span.offset + hr_max(-at, 0);
        copy.from_device = true;
        copy_bytes(&pin, copy);
        pin.run->counters->bytes_to_host += copy.size;
    }
    hr_inner_scope_close(scope, &pin);
}

int64_t hr_parcel_take(hr_scope *scope, hr_parcel *parcel, void *bytes, int64_t size, bool is_on_device) {
    int64_t count = hr_min(size, parcel->size);
    copy_bytes(scope, (copying){NULL, bytes, parcel->bytes, count, is_on_device});
    if (is_on_device) scope->run->counters->bytes_to_device += count;
    *parcel = (hr_parcel){(char *)parcel->bytes + count, parcel->size - count};
    return count;
}
