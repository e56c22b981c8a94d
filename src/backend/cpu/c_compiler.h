/* The system's C compiler, which turns a kernel into a shared object. */
#pragma once

#include "backend/compile/compiler.h"

#if defined(__SANITIZE_ADDRESS__)
#define HR_SANITIZED 1
#elif defined(__has_feature)
#define HR_SANITIZED __has_feature(address_sanitizer)
#else
#define HR_SANITIZED 0
#endif

/* Uses HEADRACE_CC if it is set, and otherwise the first of CC, cc, gcc and clang that runs. */
HR_MUST_CHECK hr_status hr_c_compiler_open(bool for_warps, hr_compiler **out, hr_error *err);
