/* The disk tier: one private file with no name, so that it goes when the process does. Any thread may use it. */
#pragma once

#include "base/error.h"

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

/* Sets aside an extent, which starts at *offset. It takes room on the disk as it is written. */
HR_MUST_CHECK hr_status hr_spill_file_extend(hr_spill_file *spill, int64_t bytes, int64_t *offset, hr_error *err);
void hr_spill_file_discard(hr_spill_file *spill, int64_t offset, int64_t bytes);

HR_MUST_CHECK hr_status hr_spill_file_write(const hr_spill_file *spill, int64_t offset, void *from, int64_t bytes,
                                            hr_error *err);
HR_MUST_CHECK hr_status hr_spill_file_read(const hr_spill_file *spill, int64_t offset, void *to, int64_t bytes,
                                           hr_error *err);
