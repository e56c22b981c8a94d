/* The library's kernels as they were compiled when it was built (cmake/ship_kernels.c). */
#pragma once

#include <stddef.h>

/* Besides these, an architecture is a compute capability times ten. */
enum { HR_NOT_SHIPPED = -1, HR_SHIPPED_FOR_CPU = 0, HR_SHIPPED_AS_PTX = 1 };

typedef struct {
    const char *entry;
    int architecture;
    const char *bytes;
    size_t size;
} hr_shipped_kernel;

/* Ends with a NULL entry. An architecture has every kernel or none. */
extern const hr_shipped_kernel hr_shipped_kernels[];

/* Of the NVRTC that compiled them, or zero. A driver must support its major release. */
extern const int hr_shipped_cuda_version;

/* NULL if it is not there. A NULL entry finds any. */
const hr_shipped_kernel *hr_find_shipped(int architecture, const char *entry);

/* The shipped architecture that suits a card and its driver, or HR_NOT_SHIPPED. */
int hr_shipped_for_card(int architecture, int driver_version);
