/* Makes the library's steps fail, and counts what it holds. A copy of the library is linked with this file and with
 * `--wrap` for each function that is wrapped here, so the library itself has no hooks. tests/fault_sweep.py drives it.
 */
#include "backend/target.h"
#include "base/arena.h"
#include "base/numbers.h"
#include "base/process.h"

#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_FRAMES = 16, OWN_FRAMES = 2, SEEN_SLOTS = 1 << 20 };

/* A step is known by the innermost `depth` calls that led to it, or with no depth by its place in the order of steps.
 * Once armed, the first step that has never failed does. */
static struct {
    pthread_mutex_t lock;
    atomic_bool is_armed;
    int depth;
    uint64_t steps, seen[SEEN_SLOTS];
    char failed[1024];
} faults = {PTHREAD_MUTEX_INITIALIZER};

typedef struct {
    _Atomic int64_t host_blocks, device_bytes, kernels;
} holdings;

HR_API holdings hr_held;

HR_API void hr_faults_arm(int depth) {
    pthread_mutex_lock(&faults.lock);
    faults.depth = (int)hr_min(depth, MAX_FRAMES - OWN_FRAMES);
    faults.steps = 0;
    faults.failed[0] = '\0';
    faults.is_armed = true;
    pthread_mutex_unlock(&faults.lock);
}

/* Gives the kind of step that failed and the addresses of its callers, or empty text. */
HR_API const char *hr_faults_disarm(void) {
    pthread_mutex_lock(&faults.lock);
    faults.is_armed = false;
    pthread_mutex_unlock(&faults.lock);
    return faults.failed;
}

HR_API void hr_faults_forget(void) {
    memset(faults.seen, 0, sizeof faults.seen);
}

static bool is_new(uint64_t step) {
    size_t slot = step % SEEN_SLOTS;
    while (faults.seen[slot] && faults.seen[slot] != step) slot = (slot + 1) % SEEN_SLOTS;
    if (faults.seen[slot]) return false;
    faults.seen[slot] = step;
    return true;
}

static void note_failure(const char *kind) {
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES), size = snprintf(faults.failed, sizeof faults.failed, "%s", kind);
    for (int i = OWN_FRAMES; i < count; i++)
        size += snprintf(faults.failed + size, sizeof faults.failed - (size_t)size, " %p", frames[i]);
    faults.is_armed = false;
}

__attribute__((noinline)) static bool fails(const char *kind, int cause) {
    if (!faults.is_armed) return false;
    void *frames[MAX_FRAMES] = {0};
    pthread_mutex_lock(&faults.lock);
    uint64_t step = faults.depth ? 1 : ++faults.steps;
    if (faults.depth) backtrace(frames, OWN_FRAMES + faults.depth);
    for (int i = 0; i < faults.depth; i++) step = step * 0x9E3779B97F4A7C15U + (uintptr_t)frames[OWN_FRAMES + i];
    bool is_chosen = faults.is_armed && is_new(step);
    if (is_chosen) note_failure(kind);
    pthread_mutex_unlock(&faults.lock);
    if (is_chosen) errno = cause;
    return is_chosen;
}

/* ---- Calls by name ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(type, name, parameters)                                                                                   \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters

#define WRAP_FAILING(kind, cause, failure, type, name, parameters, arguments)                                          \
    WRAP(type, name, parameters) {                                                                                     \
        return fails(kind, cause) ? (failure) : __real_##name arguments;                                               \
    }

#define WRAP_ALLOCATOR(name, parameters, arguments)                                                                    \
    WRAP(void *, name, parameters) {                                                                                   \
        void *block = fails("host", ENOMEM) ? NULL : __real_##name arguments;                                          \
        hr_held.host_blocks += block != NULL;                                                                          \
        return block;                                                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WRAP_ALLOCATOR(malloc, (size_t size), (size))
WRAP_ALLOCATOR(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP_ALLOCATOR(strdup, (const char *text), (text))
WRAP_ALLOCATOR(strndup, (const char *text, size_t size), (text, size))

/* An arena seldom needs a new block, but any of its calls might. */
WRAP_FAILING("host", ENOMEM, NULL, void *, hr_arena_alloc, (hr_arena *arena, size_t count, size_t size),
             (arena, count, size))
WRAP_FAILING("host", ENOMEM, NULL, void *, hr_arena_copy, (hr_arena *arena, const void *items, size_t count, size_t size),
             (arena, items, count, size))
WRAP_FAILING("host", ENOMEM, NULL, char *, hr_arena_string, (hr_arena *arena, const char *text), (arena, text))
WRAP_FAILING("host", ENOMEM, MAP_FAILED, void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
             (at, size, access, flags, file, offset))
WRAP_FAILING("thread", EAGAIN, EAGAIN, int, pthread_create,
             (pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *data),
             (thread, attributes, work, data))
WRAP_FAILING("read", EIO, -1, ssize_t, pread, (int file, void *to, size_t size, off_t offset), (file, to, size, offset))
WRAP_FAILING("read", EIO, -1, ssize_t, read, (int file, void *to, size_t size), (file, to, size))
WRAP_FAILING("spill", ENOSPC, -1, ssize_t, pwrite, (int file, const void *from, size_t size, off_t offset),
             (file, from, size, offset))
WRAP_FAILING("write", ENOSPC, -1, ssize_t, write, (int file, const void *from, size_t size), (file, from, size))
WRAP_FAILING("open", EMFILE, -1, int, open, (const char *path, int flags, mode_t mode), (path, flags, mode))
WRAP_FAILING("open", EMFILE, -1, int, mkostemp, (char *path, int flags), (path, flags))
WRAP_FAILING("compile", 0, hr_fail(err, HR_DEVICE, "an injected fault"), hr_status, hr_program_compile,
             (hr_program *program, const hr_compiler *compiler, const hr_disk_cache *cache, hr_error *err),
             (program, compiler, cache, err))
/* clang-format on */

WRAP(bool, hr_arena_make_room, (hr_arena * arena, void *items, size_t count, size_t *capacity, size_t size)) {
    if (count >= *capacity && fails("host", ENOMEM)) return false;
    return __real_hr_arena_make_room(arena, items, count, capacity, size);
}

WRAP(void *, realloc, (void *old, size_t size)) {
    void *block = fails("host", ENOMEM) ? NULL : __real_realloc(old, size);
    hr_held.host_blocks += block && !old;
    return block;
}

WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size)) {
    int failure = fails("host", ENOMEM) ? ENOMEM : __real_posix_memalign(out, alignment, size);
    hr_held.host_blocks += !failure;
    return failure;
}

WRAP(void, free, (void *block)) {
    hr_held.host_blocks -= block != NULL;
    __real_free(block);
}

/* ---- Calls to the target ---- */

static const hr_target_ops *real_ops(const hr_backend *backend) {
    hr_target target = backend->facts.target;
    return target == HR_TARGET_CUDA ? &hr_cuda_ops : target == HR_TARGET_WARPS ? &hr_warp_ops : &hr_cpu_ops;
}

#define UNLESS_FAILING(kind, status, slot, ...)                                                                        \
    (fails(kind, 0) ? hr_fail(err, status, "an injected fault") : real_ops(backend)->slot(backend, __VA_ARGS__, err))

static hr_status allocate(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    HR_CHECK(UNLESS_FAILING("device", HR_NO_MEMORY, alloc, bytes, out));
    hr_held.device_bytes += bytes;
    return HR_OK;
}

static void release(hr_backend *backend, void *device, int64_t bytes) {
    hr_held.device_bytes -= bytes;
    real_ops(backend)->free(backend, device, bytes);
}

static hr_status load(hr_backend *backend, const hr_program *program, void **module, hr_error *err) {
    HR_CHECK(UNLESS_FAILING("compile", HR_DEVICE, load, program, module));
    hr_held.kernels++;
    return HR_OK;
}

static void unload(hr_backend *backend, void *module) {
    hr_held.kernels--;
    real_ops(backend)->unload(backend, module);
}

static hr_status fill(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err) {
    return UNLESS_FAILING("copy", HR_DEVICE, fill, device, byte, bytes);
}

static hr_status copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_direction way, hr_error *err) {
    return UNLESS_FAILING("copy", HR_DEVICE, copy, to, from, bytes, way);
}

static hr_status upload_small(hr_backend *backend, void *device, const void *host, int64_t bytes, hr_error *err) {
    return UNLESS_FAILING("copy", HR_DEVICE, upload_small, device, host, bytes);
}

static hr_status download_small(hr_backend *backend, void *host, const void *device, int64_t bytes, hr_error *err) {
    return UNLESS_FAILING("copy", HR_DEVICE, download_small, host, device, bytes);
}

static hr_status place_fence(hr_backend *backend, hr_fence **out, hr_error *err) {
    return UNLESS_FAILING("fence", HR_DEVICE, place_fence, out);
}

static hr_status launch(hr_backend *backend, const hr_kernel_call *call, hr_error *err) {
    return UNLESS_FAILING("launch", HR_DEVICE, launch, call);
}

/* The last step of opening a backend. */
WRAP(hr_status, hr_kernels_open, (hr_backend * backend, hr_error *err)) {
    static hr_target_ops by_target[HR_TARGET_WARPS + 1];
    hr_target_ops *ops = &by_target[backend->facts.target];
    pthread_mutex_lock(&faults.lock);
    if (!ops->open) {
        *ops = *backend->ops;
        ops->alloc = allocate;
        ops->free = release;
        ops->load = load;
        ops->unload = unload;
        ops->fill = fill;
        ops->copy = copy;
        ops->upload_small = upload_small;
        ops->download_small = download_small;
        ops->place_fence = place_fence;
        ops->launch = launch;
    }
    pthread_mutex_unlock(&faults.lock);
    backend->ops = ops;
    return __real_hr_kernels_open(backend, err);
}
