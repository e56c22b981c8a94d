/* Bytes written straight into pinned slots, each of which leaves for the device as it fills. */
#pragma once

#include "memory/scope.h"

/* One thread's. Failures go to the scope. Start it with only `scope` set, and end it with a flush. */
typedef struct {
    hr_scope *scope;
    hr_stage *stage;
    uint8_t *device; /* where the slot's first byte goes */
    int64_t used;
} hr_sender;

void hr_sender_flush(hr_sender *sender);

/* The next bytes go to `device`. */
void hr_sender_seek(hr_sender *sender, void *device);

/* Room for at least one item, to be filled at once; *count is lowered to how many fit. NULL on failure. */
void *hr_sender_claim(hr_sender *sender, int64_t item_size, int64_t *count);

/* `bytes` may be NULL, for zeros. */
void hr_sender_write(hr_sender *sender, const void *bytes, int64_t size);
