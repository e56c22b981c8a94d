#include "backend/shipped.h"

#include <stdbool.h>
#include <string.h>

const hr_shipped_kernel *hr_find_shipped(int architecture, const char *entry) {
    for (const hr_shipped_kernel *kernel = hr_shipped_kernels; kernel->entry; kernel++)
        if (kernel->architecture == architecture && (!entry || strcmp(kernel->entry, entry) == 0)) return kernel;
    return NULL;
}

/* A cubin also runs on the later architectures of its decade. PTX is for the last architecture that was shipped, and
 * serves all later ones. */
int hr_shipped_for_card(int architecture, int driver_version) {
    if (driver_version / 1000 < hr_shipped_cuda_version / 1000) return HR_NOT_SHIPPED;
    int best = HR_NOT_SHIPPED, last = 0;
    for (const hr_shipped_kernel *kernel = hr_shipped_kernels; kernel->entry; kernel++) {
        int shipped = kernel->architecture;
        if (shipped / 10 == architecture / 10 && shipped <= architecture && shipped > best) best = shipped;
        if (shipped > last) last = shipped;
    }
    bool takes_ptx = best == HR_NOT_SHIPPED && architecture > last && hr_find_shipped(HR_SHIPPED_AS_PTX, NULL);
    return takes_ptx ? HR_SHIPPED_AS_PTX : best;
}
