/* The structs of DLPack 1, whose layout its specification fixes. */
#pragma once

#include "base/types.h"

enum { HR_DL_CPU = 1, HR_DL_CUDA = 2, HR_DL_CUDA_HOST = 3, HR_DL_CUDA_MANAGED = 13 }; /* Arrow numbers devices alike */
enum { HR_DL_SIGNED, HR_DL_UNSIGNED, HR_DL_FLOAT, HR_DL_BOOLEAN = 6 };
enum { HR_DL_MAJOR_VERSION = 1, HR_DL_IS_COPIED = 1 << 1 };

typedef struct {
    int32_t kind, ordinal;
} hr_dl_device;

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} hr_dl_type;

typedef struct {
    void *data;
    hr_dl_device device;
    int32_t dimensions;
    hr_dl_type type;
    int64_t *shape, *strides; /* in cells; with no strides, rows lie end to end */
    uint64_t byte_offset;
} hr_dl_tensor;

typedef struct hr_dl_unversioned {
    hr_dl_tensor tensor;
    void *owner;
    void (*free)(struct hr_dl_unversioned *self);
} hr_dl_unversioned;

typedef struct hr_dl_versioned {
    uint32_t major, minor;
    void *owner;
    void (*free)(struct hr_dl_versioned *self);
    uint64_t flags;
    hr_dl_tensor tensor;
} hr_dl_versioned;

/* It has no lanes unless the type is a Boolean, an integer or a float. */
static inline hr_dl_type hr_dl_type_of(hr_type type) {
    uint8_t code = type.id == HR_BOOLEAN       ? HR_DL_BOOLEAN
                   : hr_type_is_float(type)    ? HR_DL_FLOAT
                   : hr_type_is_unsigned(type) ? HR_DL_UNSIGNED
                                               : HR_DL_SIGNED;
    return (hr_dl_type){code, (uint8_t)(8 * hr_type_width(type)),
                        type.id == HR_BOOLEAN || hr_type_is_integer(type) || hr_type_is_float(type)};
}
