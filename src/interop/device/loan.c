#include "interop/device/loan.h"

#include <stdlib.h>

typedef struct {
    hr_pages pages;
    hr_context *context;
    hr_buffer *buffer;
} loan;

/* A library lets go of an array while its own kernels are still queued to read it. */
static void end_loan(hr_pages *pages) {
    loan *self = (loan *)pages;
    hr_status failure = hr_backend_wait_for_others(self->context->run.backend, NULL);
    (void)failure; /* then the device runs nothing more */
    hr_buffer_set_lent(self->buffer, false);
    hr_buffer_release(self->buffer);
    hr_context_close(self->context);
    free(self);
}

hr_pages *hr_loan_new(hr_scope *scope, hr_context *context, int64_t bytes) {
    if (scope->status != HR_OK) return NULL;
    loan *self = calloc(1, sizeof *self);
    void *device = NULL;
    if (!hr_scope_note(scope, self ? hr_buffer_new(scope->run->pool, scope->run->counters, bytes, &self->buffer,
                                                   &device, scope->err)
                                   : hr_no_memory(scope->err)) ||
        !self) {
        free(self);
        return NULL;
    }
    hr_buffer_set_lent(self->buffer, true);
    self->pages = (hr_pages){device, bytes, .references = 1, .free = end_loan};
    self->context = hr_context_retain(context);
    return &self->pages;
}

hr_dl_device hr_device_of(const hr_context *context) {
    const hr_device_facts *facts = hr_backend_facts(context->run.backend);
    return facts->target == HR_TARGET_CUDA ? (hr_dl_device){HR_DL_CUDA, facts->ordinal} : (hr_dl_device){HR_DL_CPU};
}
