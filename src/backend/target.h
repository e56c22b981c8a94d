/* What each target supplies. The rest of the backend is the same for all. */
#pragma once

#include "backend/backend.h"
#include "backend/compile/compiler.h"
#include "backend/shipped.h"

enum {
    HR_MAX_ARGS_BYTES = 4000,
    HR_SMALL_COPY_BYTES = 32 * 1024 /* copies up to this size do not go through the ring */
};

typedef enum { HR_TO_DEVICE, HR_TO_HOST, HR_WITHIN_DEVICE } hr_direction;

typedef struct {
    const char *entry; /* its label, of HR_LABEL_BYTES */
    void *module;      /* from `load` */
    int64_t blocks;
    const void *args;
    size_t size;
} hr_kernel_call;

/* Calls mean what backend.h says of their namesakes, and never have zero bytes or blocks. */
typedef struct {
    /* Sets the backend's `state`, `facts` and `shipped`. `close` follows even if it fails. */
    hr_status (*open)(hr_backend *backend, int ordinal, hr_error *err);
    void (*close)(hr_backend *backend);
    hr_status (*open_compiler)(hr_backend *backend, hr_compiler **out, hr_error *err);

    hr_status (*alloc)(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
    void (*free)(hr_backend *backend, void *device, int64_t bytes);

    hr_status (*fill)(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err);
    /* Its host side is pinned, and is in use until the copy ends. */
    hr_status (*copy)(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_direction direction,
                      hr_error *err);
    hr_status (*upload_small)(hr_backend *backend, void *device, const void *host, int64_t bytes, hr_error *err);
    hr_status (*download_small)(hr_backend *backend, void *host, const void *device, int64_t bytes, hr_error *err);

    /* A NULL fence is one that has been passed already; the other three never get it. */
    hr_status (*place_fence)(hr_backend *backend, hr_fence **out, hr_error *err);
    hr_status (*follow_fence)(hr_backend *backend, hr_fence *fence, hr_error *err);
    bool (*has_passed)(hr_backend *backend, hr_fence *fence); /* also true if the device has failed */
    void (*free_fence)(hr_backend *backend, hr_fence *fence);

    hr_status (*load)(hr_backend *backend, const hr_program *program, void **module, hr_error *err);
    void (*unload)(hr_backend *backend, void *module);
    hr_status (*launch)(hr_backend *backend, const hr_kernel_call *call, hr_error *err);

    hr_status (*wait)(hr_backend *backend, hr_error *err);
    hr_status (*wait_all)(hr_backend *backend, hr_error *err);
    /* Only these are optional: a target whose memory is the host's has none of them. */
    hr_status (*capacity)(hr_backend *backend, int64_t held, int64_t *out, hr_error *err);
    hr_status (*alloc_mappable)(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
    void (*free_mappable)(hr_backend *backend, void *device);
    void *(*select)(hr_backend *backend);
    void (*deselect)(void *displaced);
    hr_status (*pin)(hr_backend *backend, void *host, int64_t bytes, hr_error *err);
    void (*unpin)(hr_backend *backend, void *host);
    hr_status (*wait_for_others)(hr_backend *backend, hr_error *err);
    hr_status (*trim)(hr_backend *backend, hr_error *err);
    hr_status (*use_managed_memory)(hr_backend *backend, hr_error *err);
    void (*prefetch)(hr_backend *backend, const void *device, int64_t bytes);
} hr_target_ops;

struct hr_backend {
    const hr_target_ops *ops;
    void *state; /* the target's own */
    hr_device_facts facts;
    int shipped; /* the architecture of the shipped kernels that it runs */
    struct hr_ring *ring;
    struct hr_kernels *kernels;
    unsigned fork_count;
};

extern const hr_target_ops hr_cpu_ops, hr_warp_ops, hr_cuda_ops;
