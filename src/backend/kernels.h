/* A backend's kernels: finding those seen before, and compiling the others in the background. */
#pragma once

#include "backend/target.h"

HR_MUST_CHECK hr_status hr_kernels_open(hr_backend *backend, hr_error *err);

/* Waits for the compilers that are running, and starts no more. */
void hr_kernels_close(hr_backend *backend);

/* Waits until the kernel is loaded, and sets the call's `entry` and `module`. */
HR_MUST_CHECK hr_status hr_kernel_await(hr_backend *backend, hr_kernel *kernel, hr_kernel_call *call, hr_error *err);
