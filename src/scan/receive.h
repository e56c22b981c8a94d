/* From device memory into a file: every core fetches a piece through the pinned ring, and writes it. */
#pragma once

#include "memory/scope.h"

/* The descriptor must not be in append mode. It is faster if it may read too. */
void hr_receive_into_file(hr_scope *scope, const uint8_t *device, int64_t size, int file, int64_t position);

/* HR_IO, for the reason in errno. */
hr_status hr_cannot_write(hr_error *err);
