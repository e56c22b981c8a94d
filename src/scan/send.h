/* Filling device memory from files: every core writes slots of the pinned ring, and sends them. */
#pragma once

#include "memory/scope.h"

/* One that is larger than HR_STAGE_BYTES goes through ordinary memory. */
typedef struct {
    int64_t position, size;
    hr_fence *sent;
} hr_stretch_to_send;

/* Writes the bytes of the stretch with that index, on any thread. */
typedef hr_status hr_stretch_writer(const void *data, size_t index, uint8_t *to, hr_error *err);

/* Afterwards the scope's queue waits for the bytes. */
void hr_send_stretches(hr_scope *scope, uint8_t *device, hr_stretch_to_send *stretches, size_t count,
                       hr_stretch_writer *write, const void *data);

/* A size that gives every core some of `bytes`. */
int64_t hr_stretch_bytes(const hr_run *run, double bytes);
