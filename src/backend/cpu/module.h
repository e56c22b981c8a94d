/* A compiled kernel, loaded into this process. */
#pragma once

#include "backend/target.h"
#include "kernels/prelude/host_abi.h"

/* What fresh memory holds, so that reading it before writing it gives wrong answers here too. */
enum { HR_POISON = 0xA5 };

typedef struct {
    void *library;
    void (*run)(hr_host_launch *launch);
    char *path; /* while the file exists */

    /* Warp mode only. */
    const hr_host_shared *shared;
    char *text; /* for quoting the line of a fault */
} hr_host_module;

HR_MUST_CHECK hr_status hr_host_module_load(hr_backend *backend, const hr_program *program, void **out, hr_error *err);
void hr_host_module_unload(hr_backend *backend, void *loaded);
HR_MUST_CHECK hr_status hr_open_host_compiler(hr_backend *backend, hr_compiler **out, hr_error *err);
