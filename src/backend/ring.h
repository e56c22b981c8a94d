/* The ring of pinned slots behind hr_stage. */
#pragma once

#include "backend/target.h"

typedef struct hr_ring hr_ring;

/* NULL when host memory runs out. Slots are pinned when they are first needed. */
hr_ring *hr_ring_new(void);

/* The device must be idle. */
void hr_ring_free(hr_backend *backend);

/* True if a slot was taken in the last few milliseconds, which means that the host's cores have work. */
bool hr_ring_is_busy(const hr_ring *ring);
