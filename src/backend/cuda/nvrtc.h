/* NVRTC, which turns a kernel into a cubin. It needs neither a driver nor a device. */
#pragma once

#include "backend/compile/compiler.h"

/* What kernels are compiled for when there is no device to ask. */
enum { HR_USUAL_ARCHITECTURE = 90 };

/* Finds an NVRTC whose output a driver of that version (zero for any) runs on that architecture: of the release that
 * compiled the shipped kernels, or else the newest. HEADRACE_NVRTC_OPTIONS adds options, such as -lineinfo for a
 * profiler. */
HR_MUST_CHECK hr_status hr_nvrtc_open(int driver_version, int architecture, hr_compiler **out, hr_error *err);

/* Makes it give PTX, which a driver compiles for a later card. */
void hr_nvrtc_stop_at_ptx(hr_compiler *base);
