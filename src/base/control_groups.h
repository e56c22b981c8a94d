/* What the system says of this process's limits. `root` is the folder that holds /proc and /sys; "" but in tests. */
#pragma once

#include <stdint.h>

/* The number that follows `label` in a file; `otherwise` if there is none, as where a limit is "max". */
int64_t hr_read_system_number(const char *folder, const char *name, const char *label, int64_t otherwise);

/* Calls `visit` with the folder of the process's group for that controller, and of each group above it. `version` is
 * that of the hierarchy: 1 or 2. */
void hr_visit_control_groups(const char *root, const char *controller,
                             void (*visit)(const char *folder, int version, void *data), void *data);

/* The cores that the tightest CPU quota amounts to, rounded up; INT32_MAX if there is none. */
int64_t hr_cores_by_quota(const char *root);
