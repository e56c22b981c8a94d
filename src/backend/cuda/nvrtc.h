/* NVRTC, which turns a kernel into a cubin. It needs neither a driver nor a device. */
#pragma once

#include "backend/compile/compiler.h"

/* What kernels are compiled for when there is no device to ask. */
enum { HR_USUAL_ARCHITECTURE = 90 };

/* Finds the newest NVRTC whose output a driver of that version (zero for any) runs on that architecture.
 * HEADRACE_NVRTC_OPTIONS adds options, such as -lineinfo for a profiler. */
HR_MUST_CHECK hr_status hr_nvrtc_open(int driver_version, int architecture, hr_compiler **out, hr_error *err);
