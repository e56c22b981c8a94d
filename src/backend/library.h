/* The embedded kernel library. */
#pragma once

typedef struct {
    const char *name; /* the path under src/kernels */
    const char *text;
} hr_kernel_file;

/* Ends with a NULL name. */
extern const hr_kernel_file hr_kernel_files[];
