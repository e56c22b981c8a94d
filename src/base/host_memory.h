/* The host's memory, as this process may use it. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t total;
    int64_t available; /* what could be taken now without swapping; the page cache counts as free */
} hr_host_memory;

/* Within the limits of the process's control group and of those above it, in either version. It reads several files. */
hr_host_memory hr_host_memory_now(void);

/* Likewise, with /proc and /sys looked for in the folder `root`. */
hr_host_memory hr_host_memory_under(const char *root);
