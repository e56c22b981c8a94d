#include "base/host_memory.h"

#include "base/files.h"
#include "base/numbers.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *mount, *controllers; /* the latter as /proc/self/cgroup spells it */
    const char *limits[2], *usage, *cached[2];
} hierarchy;

static const hierarchy HIERARCHIES[] = {
    {"/sys/fs/cgroup", "::", {"memory.max", "memory.high"}, "memory.current", {"\nactive_file", "\ninactive_file"}},
    {"/sys/fs/cgroup/memory",
     ":memory:",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     {"\ntotal_active_file", "\ntotal_inactive_file"}},
};

/* Empty if it cannot be read. The caller frees it. */
static hr_writer load(const char *folder, const char *name) {
    char path[PATH_MAX];
    hr_writer text = {0};
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || !hr_load_file(path, &text))
        hr_writer_free(&text);
    return text;
}

/* The number that follows `label` in a file; `otherwise` if there is none, as where a limit is "max". */
static int64_t read_number(const char *folder, const char *name, const char *label, int64_t otherwise) {
    hr_writer text = load(folder, name);
    const char *number = strstr(hr_writer_text(&text), label);
    if (number) number += strlen(label) + strspn(number + strlen(label), " ");
    int64_t value = number && isdigit((unsigned char)*number) ? strtoll(number, NULL, 10) : otherwise;
    hr_writer_free(&text);
    return value;
}

static void apply_group(const hierarchy *kind, const char *folder, hr_host_memory *memory) {
    int64_t limit = INT64_MAX;
    for (size_t i = 0; i < HR_COUNT_OF(kind->limits) && kind->limits[i]; i++)
        limit = hr_min(limit, read_number(folder, kind->limits[i], "", limit));
    if (limit >= INT64_MAX / 2) return;
    int64_t used = read_number(folder, kind->usage, "", 0);
    for (size_t i = 0; i < HR_COUNT_OF(kind->cached); i++)
        used -= read_number(folder, "memory.stat", kind->cached[i], 0);
    memory->total = hr_min(memory->total, limit);
    memory->available = hr_clamp(limit - hr_max(used, 0), 0, memory->available);
}

/* A container may see its own group at the top of the mount, whatever the path says. Walking up finds that too. */
static void apply_hierarchy(const hierarchy *kind, const char *root, const char *groups, hr_host_memory *memory) {
    const char *path = strstr(groups, kind->controllers);
    if (!path) return;
    path += strlen(kind->controllers);
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%.*s", root, kind->mount, (int)strcspn(path, "\n"), path) >= PATH_MAX)
        return;
    for (char *below_mount = folder + strlen(root) + strlen(kind->mount);;) {
        apply_group(kind, folder, memory);
        char *slash = strrchr(below_mount, '/');
        if (!slash) return;
        *slash = '\0';
    }
}

hr_host_memory hr_host_memory_under(const char *root) {
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / HR_KIB;
    int64_t total = read_number(root, "proc/meminfo", "MemTotal:", installed);
    hr_host_memory memory = {total * HR_KIB, read_number(root, "proc/meminfo", "MemAvailable:", total) * HR_KIB};
    hr_writer groups = load(root, "proc/self/cgroup");
    for (size_t i = 0; i < HR_COUNT_OF(HIERARCHIES); i++)
        apply_hierarchy(&HIERARCHIES[i], root, hr_writer_text(&groups), &memory);
    hr_writer_free(&groups);
    return memory;
}

hr_host_memory hr_host_memory_now(void) {
    return hr_host_memory_under("");
}
