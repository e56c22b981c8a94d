/* Whole reads and writes. Each gives false on failure, with the reason in errno. */
#pragma once

#include "base/writer.h"

bool hr_write_all(int file, const void *bytes, size_t size);
bool hr_write_all_at(int file, const void *bytes, int64_t size, int64_t offset);
bool hr_read_all_at(int file, void *bytes, int64_t size, int64_t offset);

/* Appends what is left of `file` to `out`. */
bool hr_read_all(int file, hr_writer *out);

/* Creates or replaces a file that only this user can read. */
bool hr_save_file(const char *path, const void *bytes, size_t size);
bool hr_load_file(const char *path, hr_writer *out);

/* Creates a folder and its missing parents, for this user alone. */
bool hr_make_folders(const char *path);
