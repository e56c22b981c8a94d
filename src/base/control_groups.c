#include "base/control_groups.h"

#include "base/files.h"
#include "base/numbers.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Empty if it cannot be read. The caller frees it. */
static hr_writer load(const char *folder, const char *name) {
    char path[PATH_MAX];
    hr_writer text = {0};
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || !hr_load_file(path, &text))
        hr_writer_free(&text);
    return text;
}

int64_t hr_read_system_number(const char *folder, const char *name, const char *label, int64_t otherwise) {
    hr_writer text = load(folder, name);
    const char *number = strstr(hr_writer_text(&text), label);
    if (number) number += strlen(label) + strspn(number + strlen(label), " ");
    int64_t value = number && isdigit((unsigned char)*number) ? strtoll(number, NULL, 10) : otherwise;
    hr_writer_free(&text);
    return value;
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0) return true;
    return false;
}

/* A container may see its own group at the top of the mount, whatever the path says. Walking up finds that too. */
void hr_visit_control_groups(const char *root, const char *controller,
                             void (*visit)(const char *folder, int version, void *data), void *data) {
    hr_writer groups = load(root, "proc/self/cgroup");
    for (char *rest = groups.text, *path; (path = strsep(&rest, "\n"));) {
        (void)strsep(&path, ":");
        char *controllers = strsep(&path, ":"), folder[PATH_MAX];
        int version = controllers && *controllers ? 1 : 2;
        if (!path || (version == 1 && !lists(controllers, controller))) continue;
        int length =
            snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, version == 1 ? controller : "", path);
        if (length >= PATH_MAX) continue;
        for (char *below_mount = folder + length - strlen(path), *end = folder + length; end;
             end = strrchr(below_mount, '/')) {
            *end = '\0';
            visit(folder, version, data);
        }
    }
    hr_writer_free(&groups);
}

static void apply_quota(const char *folder, int version, void *data) {
    int64_t *cores = data, quota = hr_read_system_number(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0);
    int64_t period = version == 1 ? hr_read_system_number(folder, "cpu.cfs_period_us", "", 0)
                                  : hr_read_system_number(folder, "cpu.max", " ", 0);
    if (quota > 0 && period > 0) *cores = hr_min(*cores, hr_divide_up(quota, period));
}

int64_t hr_cores_by_quota(const char *root) {
    int64_t cores = INT32_MAX;
    hr_visit_control_groups(root, "cpu", apply_quota, &cores);
    return cores;
}
