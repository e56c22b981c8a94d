/* A fuzzer's input as a Parquet file. */
#pragma once

#include "harness.h"

#include "base/files.h"
#include "formats/parquet/footer.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Gives the file's path, which is the same each time. */
static inline const char *save_input(const uint8_t *bytes, size_t size) {
    static char path[32];
    static int file;
    if (!path[0]) (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", MFD_CLOEXEC));
    assert_true(ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 && hr_write_all(file, bytes, size));
    return path;
}

/* NULL if it is refused. */
static inline hr_footer *read_footer(const char *path) {
    hr_error err;
    hr_footer *footer;
    hr_shared_file file;
    _Atomic int64_t bytes_read = 0;
    hr_shared_file_init(&file, path, false);
    ASSERT_OK(hr_identify_file(path, &file.identity, NULL, &err), &err);
    hr_status status = hr_footer_read(&file, &bytes_read, &footer, &err);
    hr_shared_file_close(&file);
    assert_true(status == HR_OK || status == HR_CORRUPT || status == HR_UNSUPPORTED);
    return footer;
}
