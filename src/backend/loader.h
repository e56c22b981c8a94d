/* Shared libraries that are loaded at run time, so that Headrace itself loads anywhere. */
#pragma once

#include "base/error.h"

/* Looks for a file such as "libzstd.so.1" in the folders of HEADRACE_LIBRARY_PATH, those given to
 * hr_add_library_folder, the system's, then under CUDA_HOME and /usr/local/cuda. The library is never unloaded. NULL
 * if none loads, with the reason in `err`, which may be NULL. */
void *hr_load_library(const char *file_name, hr_error *err);

/* The folders given to hr_add_library_folder, and then NULL, in at most `room` places. */
void hr_list_library_folders(const char **folders, size_t room);

/* Stores a function's address in the pointer at `function`. False if the library lacks it. */
bool hr_load_function(void *library, const char *name, void *function);

/* Where the library was found. */
const char *hr_library_path(void *library);
