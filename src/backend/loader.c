#include "backend/loader.h"

#include "base/environment.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The list only grows, so it needs no lock. */
typedef struct added_folder {
    struct added_folder *_Atomic next;
    char path[];
} added_folder;

static added_folder *_Atomic added_folders;

hr_status hr_add_library_folder(const char *folder) {
    if (!folder || !*folder) return HR_INVALID;
    size_t size = strlen(folder) + 1;
    added_folder *added = calloc(1, sizeof *added + size);
    if (!added) return HR_NO_MEMORY;
    memcpy(added->path, folder, size);
    for (added_folder *_Atomic *link = &added_folders;;) {
        added_folder *found = NULL;
        if (atomic_compare_exchange_strong(link, &found, added)) return HR_OK;
        if (strcmp(found->path, folder) == 0) break;
        link = &found->next;
    }
    free(added);
    return HR_OK;
}

void hr_list_library_folders(const char **folders, size_t room) {
    for (added_folder *added = added_folders; added && --room; added = added->next) *folders++ = added->path;
    *folders = NULL;
}

typedef struct {
    const char *file_name;
    void *library;
    hr_error reason; /* why a file that exists did not load */
} search;

static void try_folder(search *wanted, const char *folder, size_t size, const char *subfolder) {
    char path[PATH_MAX];
    if (wanted->library || size == 0 || size >= sizeof path) return;
    if (snprintf(path, sizeof path, "%.*s%s/%s", (int)size, folder, subfolder, wanted->file_name) >= PATH_MAX) return;
    if (access(path, F_OK) != 0) return;
    wanted->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!wanted->library) hr_error_set(&wanted->reason, "%s", dlerror());
}

static void try_toolkit(search *wanted, const char *home) {
    if (!home) return;
    try_folder(wanted, home, strlen(home), "/lib64");
    try_folder(wanted, home, strlen(home), "/lib");
}

void *hr_load_library(const char *file_name, hr_error *err) {
    search wanted = {.file_name = file_name};
    for (const char *folders = hr_setting("HEADRACE_LIBRARY_PATH"); folders && *folders;) {
        size_t size = strcspn(folders, ":");
        try_folder(&wanted, folders, size, "");
        folders += size + (folders[size] == ':');
    }
    for (added_folder *added = added_folders; added; added = added->next)
        try_folder(&wanted, added->path, strlen(added->path), "");
    if (!wanted.library) wanted.library = dlopen(file_name, RTLD_NOW | RTLD_LOCAL);
    if (!wanted.library && !wanted.reason.message[0]) hr_error_set(&wanted.reason, "%s", dlerror());
    try_toolkit(&wanted, hr_setting("CUDA_HOME"));
    try_toolkit(&wanted, "/usr/local/cuda");
    if (!wanted.library) hr_error_set(err, "%s", wanted.reason.message);
    return wanted.library;
}

bool hr_load_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

const char *hr_library_path(void *library) {
    struct link_map *loaded;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) == 0 ? loaded->l_name : "";
}
