/* The disk tier: one private file with no name, so that it goes when the process does. Any thread may use it. */
#pragma once

#include "backend/backend.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    char *folder;
    int file; /* -1 until the first write */
    int64_t end, extents;
} hr_spill_file;

/* `folder` is copied; NULL means the system's temporary folder. The caller closes the file, also after a failure. */
HR_MUST_CHECK hr_status hr_spill_file_open(hr_spill_file *spill, const char *folder, hr_error *err);
void hr_spill_file_close(hr_spill_file *spill);

/* Saves device bytes in a new extent, which starts at *offset. */
HR_MUST_CHECK hr_status hr_spill_file_save(hr_spill_file *spill, hr_backend *backend, const void *device, int64_t bytes,
                                           int64_t *offset, hr_error *err);

/* Queues an extent's copy to the device. */
HR_MUST_CHECK hr_status hr_spill_file_load(hr_spill_file *spill, hr_backend *backend, void *device, int64_t bytes,
                                           int64_t offset, hr_error *err);
void hr_spill_file_discard(hr_spill_file *spill, int64_t offset, int64_t bytes);
