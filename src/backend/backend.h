/* A backend moves bytes and runs kernels; it knows nothing of tables.
 *
 * Each host thread has its own queue. A thread's calls take effect in order, and different threads' overlap. So a
 * thread waits before it hands device memory to another, or lets go of memory that another might then free. A fault
 * inside a kernel may surface only at a wait. */
#pragma once

#include "base/workers.h"

typedef struct hr_backend hr_backend;
typedef struct hr_kernel hr_kernel;

typedef enum {
    HR_TARGET_CUDA,
    HR_TARGET_CPU,
    HR_TARGET_WARPS /* the CPU, running kernels in the GPU's shape to find missing barriers and divergent shuffles */
} hr_target;

HR_MUST_CHECK hr_status hr_backend_open(hr_target target, int ordinal, hr_backend **out, hr_error *err);
void hr_backend_close(hr_backend *backend);

/* HR_DEVICE in a forked child of the process that opened the backend, as every other call then gives. */
HR_MUST_CHECK hr_status hr_backend_check_process(const hr_backend *backend, hr_error *err);

typedef struct {
    hr_target target;
    char name[16]; /* "cpu" or "cuda:N" */
    int ordinal;
    int block_threads;   /* HR_BLOCK */
    int resident_blocks; /* how many blocks fill the device */
    int64_t total_bytes; /* of device memory */
    int64_t free_bytes;  /* when the backend opened */
    bool is_integrated;  /* a GPU whose memory is also the host's */
} hr_device_facts;

const hr_device_facts *hr_backend_facts(const hr_backend *backend);

/* Only the pool calls these two. Allocating is queued work too: another thread may use fresh memory only after the
 * allocating thread waits, or behind its fence. Freed memory is reused after the calling thread's queued work ends. */
HR_MUST_CHECK hr_status hr_backend_alloc(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
void hr_backend_free(hr_backend *backend, void *device, int64_t bytes);

/* Likewise for memory that another process can map. These wait, and are slow. */
HR_MUST_CHECK hr_status hr_backend_alloc_mappable(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
void hr_backend_free_mappable(hr_backend *backend, void *device, int64_t bytes);

/* Between these two, the device is the calling thread's current one, as other libraries that use its memory expect. */
void *hr_backend_select(hr_backend *backend);
void hr_backend_deselect(hr_backend *backend, void *displaced);

/* The most that the backend could hold now, counting the `held` bytes that it has been asked for. */
HR_MUST_CHECK hr_status hr_backend_capacity(hr_backend *backend, int64_t held, int64_t *out, hr_error *err);

/* Waits for every queue, and gives the system the memory that was kept for reuse. */
HR_MUST_CHECK hr_status hr_backend_trim(hr_backend *backend, hr_error *err);

/* Before the first allocation: take CUDA's managed memory, which may exceed the card. On the CPU it changes nothing. */
HR_MUST_CHECK hr_status hr_backend_use_managed_memory(hr_backend *backend, hr_error *err);

/* With managed memory, queues these bytes' move to the device. It is only a hint, so it cannot fail. */
void hr_backend_prefetch(hr_backend *backend, const void *device, int64_t bytes);

HR_MUST_CHECK hr_status hr_backend_fill(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err);
HR_MUST_CHECK hr_status hr_backend_copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_error *err);

/* Pinned host memory from the backend's ring: the only kind that crosses the link at full speed. */
typedef struct {
    void *bytes;
    int64_t capacity; /* HR_STAGE_BYTES */
} hr_stage;

enum { HR_STAGE_BYTES = 2 << 20 };

/* A hint that so many bytes are about to be staged. Pinning a slot while copies are under way stalls every thread for
 * milliseconds, so the slots that they can use are pinned now, in one call. */
void hr_stage_expect(hr_backend *backend, hr_workers *workers, int64_t bytes);

/* Waits for a free slot. A thread holds at most one, and ends its hold with hr_stage_send or hr_stage_return. */
HR_MUST_CHECK hr_status hr_stage_take(hr_backend *backend, hr_stage **out, hr_error *err);

/* Queues a copy of the slot's first bytes. The slot goes back to the ring when the copy ends, or at once on failure. */
HR_MUST_CHECK hr_status hr_stage_send(hr_backend *backend, hr_stage *stage, void *device, int64_t bytes, hr_error *err);

/* Fills the slot from the device, and waits. */
HR_MUST_CHECK hr_status hr_stage_receive(hr_backend *backend, hr_stage *stage, const void *device, int64_t bytes,
                                         hr_error *err);
void hr_stage_return(hr_backend *backend, hr_stage *stage);

/* Each only queues a copy of part of the slot: to the device; from it. The caller waits before it returns the slot. */
HR_MUST_CHECK hr_status hr_stage_post(hr_backend *backend, hr_stage *stage, int64_t offset, void *device, int64_t bytes,
                                      hr_error *err);
HR_MUST_CHECK hr_status hr_stage_fetch(hr_backend *backend, hr_stage *stage, int64_t offset, const void *device,
                                       int64_t bytes, hr_error *err);

/* Copies of any size between ordinary host memory and the device, on the calling thread. An upload has read `host` when
 * it returns, and is queued; a download waits. */
HR_MUST_CHECK hr_status hr_backend_upload(hr_backend *backend, void *device, const void *host, int64_t bytes,
                                          hr_error *err);
HR_MUST_CHECK hr_status hr_backend_download(hr_backend *backend, void *host, const void *device, int64_t bytes,
                                            hr_error *err);

/* A point in one thread's queue that another thread's queue can be made to follow, with neither thread waiting. */
typedef struct hr_fence hr_fence;
HR_MUST_CHECK hr_status hr_fence_place(hr_backend *backend, hr_fence **out, hr_error *err);

/* The calling thread's later work starts after the fence. Ends the fence, even on failure; accepts NULL. */
HR_MUST_CHECK hr_status hr_fence_follow(hr_backend *backend, hr_fence *fence, hr_error *err);

/* Starts getting a kernel, and returns at once. `source` is dialect text that defines `entry`, or NULL for a kernel of
 * the library; the library definitions that it names are added. Kernels are cached in memory and on disk, and compile
 * in parallel. `compiled` is set if this call had to start a compiler. */
HR_MUST_CHECK hr_status hr_kernel_request(hr_backend *backend, const char *entry, const char *source, hr_kernel **out,
                                          bool *compiled, hr_error *err);

/* Functions such as sin come from the compiler, and their last bits differ between releases of NVRTC. */
bool hr_compiler_rounds_as_shipped(hr_backend *backend);

/* Like hr_kernel_request, for a kernel that the caller can do without. Nothing is compiled until its work shows that
 * this will pay, nor if it `is_inexact` and would round differently. */
HR_MUST_CHECK hr_status hr_kernel_propose(hr_backend *backend, const char *entry, const char *source, bool is_inexact,
                                          hr_kernel **out, hr_error *err);

/* Notes that so many operations were interpreted for want of it. True if that starts its build. */
bool hr_kernel_note_work(hr_kernel *kernel, int64_t operations);

/* Whether a launch would not wait. */
bool hr_kernel_is_ready(const hr_kernel *kernel);

/* A kernel stays loaded until each request for it has been released, or the backend closes. After that it is kept, as
 * long as it is one of the HR_KEPT_KERNELS latest. The library's are few, and need no release. Accepts NULL. */
void hr_kernel_release(hr_kernel *kernel);

enum { HR_KEPT_KERNELS = 1024 };

/* Waits for the kernel to compile, then queues it. `args` is copied. */
HR_MUST_CHECK hr_status hr_backend_launch(hr_backend *backend, hr_kernel *kernel, int64_t blocks, const void *args,
                                          size_t size, hr_error *err);

/* Waits for the calling thread's queue; for every thread's. */
HR_MUST_CHECK hr_status hr_backend_wait(hr_backend *backend, hr_error *err);
HR_MUST_CHECK hr_status hr_backend_wait_all(hr_backend *backend, hr_error *err);

/* Also for what other libraries in the process have queued on the device. */
HR_MUST_CHECK hr_status hr_backend_wait_for_others(hr_backend *backend, hr_error *err);
