#include "scan/send.h"

#include "base/numbers.h"
#include "base/trace.h"

#include <stdlib.h>

enum { ALIGNMENT = 256, LEAST_BYTES = 256 << 10, STRETCHES_PER_CORE = 2 };

typedef struct {
    hr_backend *backend;
    uint8_t *device;
    hr_stretch_to_send *stretches;
    hr_stretch_writer *write;
    const void *data;
} sending;

int64_t hr_stretch_bytes(const hr_run *run, double bytes) {
    double share = bytes / (STRETCHES_PER_CORE * hr_workers_count(run->workers));
    return share < HR_STAGE_BYTES ? hr_round_up(hr_max((int64_t)share, LEAST_BYTES), ALIGNMENT) : HR_STAGE_BYTES;
}

static hr_status send_through_slot(const sending *self, size_t index, hr_error *err) {
    const hr_stretch_to_send *own = &self->stretches[index];
    hr_stage *stage;
    HR_CHECK(hr_stage_take(self->backend, &stage, err));
    hr_status status = self->write(self->data, index, stage->bytes, err);
    if (status == HR_OK) return hr_stage_send(self->backend, stage, self->device + own->position, own->size, err);
    hr_stage_return(self->backend, stage);
    return status;
}

static hr_status send_large(const sending *self, size_t index, hr_error *err) {
    const hr_stretch_to_send *own = &self->stretches[index];
    uint8_t *bytes = malloc((size_t)own->size);
    hr_status status = bytes ? self->write(self->data, index, bytes, err) : hr_no_memory(err);
    if (status == HR_OK) status = hr_backend_upload(self->backend, self->device + own->position, bytes, own->size, err);
    free(bytes);
    return status;
}

static hr_status send_one(void *data, size_t index, hr_error *err) {
    const sending *self = data;
    hr_stretch_to_send *own = &self->stretches[index];
    int64_t start = hr_trace_begin();
    hr_status status = (own->size <= HR_STAGE_BYTES ? send_through_slot : send_large)(self, index, err);
    if (status == HR_OK) status = hr_fence_place(self->backend, &own->sent, err);
    if (status != HR_OK) (void)!hr_backend_wait(self->backend, NULL); /* the buffer is about to be freed */
    HR_TRACE_IF_SLOW(start, 3000, "slow slot of %lld bytes", (long long)own->size);
    return status;
}

void hr_send_stretches(hr_scope *scope, uint8_t *device, hr_stretch_to_send *stretches, size_t count,
                       hr_stretch_writer *write, const void *data) {
    if (!hr_scope_wait(scope)) return; /* other threads write to it */
    sending self = {scope->run->backend, device, stretches, write, data};
    hr_scope_note(scope, hr_parallel_for(scope->run->workers, count, send_one, &self, scope->err));
    for (size_t i = 0; i < count; i++) {
        hr_error *err = scope->status == HR_OK ? scope->err : NULL;
        hr_scope_note(scope, hr_fence_follow(self.backend, stretches[i].sent, err));
    }
}
