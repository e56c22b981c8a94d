/* Makes a whole program of one kernel: a prelude, then the library definitions that it names, directly or not. */
#pragma once

#include "backend/compile/operations.h"
#include "backend/library.h"
#include "base/writer.h"

typedef struct {
    hr_arena arena;
    const hr_kernel_file *files;
    hr_definitions definitions;
    hr_operations operations;
    hr_names by_name;
    hr_names clashes; /* the second definition of each name that has several */
} hr_library;

/* Borrows `files`. The caller frees the library's arena, also after a failure. */
HR_MUST_CHECK hr_status hr_library_index(const hr_kernel_file *files, hr_library *out, hr_error *err);

/* The embedded library, which is indexed once. */
HR_MUST_CHECK hr_status hr_embedded_library(const hr_library **out, hr_error *err);

/* `prelude` lists files, and ends with NULL. `source` is as in hr_kernel_request; its own definitions hide the
 * library's, and a macro on its first line serves the library too. Naming something that the library defines twice is
 * an error. */
HR_MUST_CHECK hr_status hr_link(const hr_library *library, const char *const *prelude, const char *entry,
                                const char *source, hr_writer *out, hr_error *err);
