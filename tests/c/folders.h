/* A temporary folder for a test. */
#pragma once

#include "base/environment.h"
#include "harness.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX];
} test_path;

static inline test_path path_in(const char *folder, const char *name) {
    test_path path;
    assert_true(snprintf(path.text, sizeof path.text, "%s/%s", folder, name) < PATH_MAX);
    return path;
}

static inline test_path folder_new(void) {
    test_path path = path_in(hr_temporary_folder(), "headrace-test-XXXXXX");
    assert_non_null(mkdtemp(path.text));
    return path;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static inline void folder_remove(const char *path) {
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static inline int folder_entries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return -1;
    int count = 0;
    for (const struct dirent *item; (item = readdir(folder));) count += item->d_name[0] != '.';
    (void)closedir(folder);
    return count;
}
