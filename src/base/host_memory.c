#include "base/host_memory.h"

#include "base/control_groups.h"
#include "base/numbers.h"

#include <unistd.h>

typedef struct {
    const char *limits[2], *usage, *cached[2];
} hierarchy;

static const hierarchy BY_VERSION[] = {
    [1] = {{"memory.limit_in_bytes"}, "memory.usage_in_bytes", {"\ntotal_active_file", "\ntotal_inactive_file"}},
    [2] = {{"memory.max", "memory.high"}, "memory.current", {"\nactive_file", "\ninactive_file"}},
};

static void apply_group(const char *folder, int version, void *data) {
    const hierarchy *kind = &BY_VERSION[version];
    hr_host_memory *memory = data;
    int64_t limit = INT64_MAX;
    for (size_t i = 0; i < HR_COUNT_OF(kind->limits) && kind->limits[i]; i++)
        limit = hr_min(limit, hr_read_system_number(folder, kind->limits[i], "", limit));
    if (limit >= INT64_MAX / 2) return;
    int64_t used = hr_read_system_number(folder, kind->usage, "", 0);
    for (size_t i = 0; i < HR_COUNT_OF(kind->cached); i++)
        used -= hr_read_system_number(folder, "memory.stat", kind->cached[i], 0);
    memory->total = hr_min(memory->total, limit);
    memory->available = hr_clamp(limit - hr_max(used, 0), 0, memory->available);
}

hr_host_memory hr_host_memory_under(const char *root) {
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / HR_KIB;
    int64_t total = hr_read_system_number(root, "proc/meminfo", "MemTotal:", installed);
    hr_host_memory memory = {total * HR_KIB,
                             hr_read_system_number(root, "proc/meminfo", "MemAvailable:", total) * HR_KIB};
    hr_visit_control_groups(root, "memory", apply_group, &memory);
    return memory;
}

hr_host_memory hr_host_memory_now(void) {
    return hr_host_memory_under("");
}
