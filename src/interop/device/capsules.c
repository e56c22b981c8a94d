#include "interop/device/capsules.h"

#include "interop/device/dlpack.h"

#include <stdlib.h>
#include <string.h>

/* The interpreter defines these. */
extern const char *PyCapsule_GetName(void *capsule) __attribute__((weak));
extern void *PyCapsule_GetPointer(void *capsule, const char *name) __attribute__((weak));

typedef union {
    struct ArrowSchema schema;
    struct ArrowDeviceArray array;
    struct ArrowDeviceArrayStream stream;
} arrow_struct;

void *hr_private_capsule_room(void) {
    return calloc(1, sizeof(arrow_struct));
}

/* A consumer renames a DLPack capsule that it takes, and clears the `release` of an Arrow struct. */
void hr_private_capsule_free(void *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    void *held = PyCapsule_GetPointer(capsule, name);
    arrow_struct *arrow = held;
    if (!name) return;
    if (strcmp(name, "dltensor_versioned") == 0)
        ((hr_dl_versioned *)held)->free(held);
    else if (strcmp(name, "dltensor") == 0)
        ((hr_dl_unversioned *)held)->free(held);
    if (strncmp(name, "arrow_", strlen("arrow_")) != 0) return;
    if (strcmp(name, "arrow_schema") == 0 && arrow->schema.release) arrow->schema.release(held);
    if (strcmp(name, "arrow_device_array") == 0 && arrow->array.array.release) arrow->array.array.release(held);
    if (strcmp(name, "arrow_device_array_stream") == 0 && arrow->stream.release) arrow->stream.release(held);
    free(held);
}
