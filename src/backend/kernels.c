#include "backend/kernels.h"

#include "backend/compile/names.h"
#include "backend/cuda/nvrtc.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/trace.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

typedef enum { PROPOSED, WORKING, QUEUED, LOADED, FAILED } kernel_state;

enum { CORES_PER_OPTIONAL_BUILD = 8 };
enum { BUCKETS = 1024, UNLOADED_AT_ONCE = HR_KEPT_KERNELS / 8 };

static const double GPU_OPERATIONS_PER_SECOND = 4e11, CPU_OPERATIONS_PER_SECOND = 2e8;
static const double LONG_SECONDS = 0.25, REPEATED_SECONDS = 0.0002;

/* Whichever thread moves a kernel to WORKING has it alone until it leaves that state. */
struct hr_kernel {
    LIST_ENTRY(hr_kernel) in_bucket;
    TAILQ_ENTRY(hr_kernel) by_use;
    hr_kernel *next_queued;
    hr_backend *backend;
    int64_t requests;
    int64_t proposals, work; /* while it is only proposed */
    bool is_inexact;
    const char *source; /* NULL for a kernel of the library */
    _Atomic kernel_state state;
    hr_program program;
    void *module;
    hr_status status;
    hr_error err;
    char texts[]; /* the entry, and then the source */
};

typedef TAILQ_HEAD(, hr_kernel) kernel_list;

typedef struct hr_kernels {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, hr_kernel) buckets[BUCKETS]; /* by source, or by entry if there is none */
    kernel_list by_use;                      /* the least recent first */
    int count;
    hr_kernel *queue;
    hr_disk_cache cache;
    pthread_mutex_t opening;
    hr_compiler *compiler; /* opened when it is first needed, since most processes do without */
    hr_compiler *checker;  /* a second compiler that must accept every kernel too */
    int threads;
    atomic_bool is_closing;
} hr_kernels;

/* At exit, compilers are ended, and no thread may still be loading a kernel when the driver shuts down. */
static atomic_int background_builds;
static atomic_bool exiting;

static void finish_background_builds(void) {
    exiting = true;
    while (background_builds) hr_sleep(1000000);
}

static void forget_background_builds(void) {
    background_builds = 0;
}

static void watch_for_exit(void) {
    (void)pthread_atfork(NULL, NULL, forget_background_builds);
    (void)atexit(finish_background_builds);
}

static bool is_abandoned(const void *kernels) {
    return exiting || ((const hr_kernels *)kernels)->is_closing;
}

static hr_status open_compiler(hr_backend *backend, hr_error *err) {
    hr_kernels *kernels = backend->kernels;
    pthread_mutex_lock(&kernels->opening);
    hr_status status = kernels->compiler ? HR_OK : backend->ops->open_compiler(backend, &kernels->compiler, err);
    pthread_mutex_unlock(&kernels->opening);
    return status;
}

bool hr_compiler_rounds_as_shipped(hr_backend *backend) {
    if (backend->facts.target != HR_TARGET_CUDA || backend->shipped == HR_NOT_SHIPPED) return true;
    return open_compiler(backend, NULL) != HR_OK || backend->kernels->compiler->cuda_version == hr_shipped_cuda_version;
}

hr_status hr_kernels_open(hr_backend *backend, hr_error *err) {
    hr_kernels *kernels = backend->kernels = calloc(1, sizeof *kernels);
    if (!kernels) return hr_no_memory(err);
    pthread_mutex_init(&kernels->lock, NULL);
    pthread_mutex_init(&kernels->opening, NULL);
    pthread_cond_init(&kernels->changed, NULL);
    TAILQ_INIT(&kernels->by_use);
    hr_disk_cache_open(&kernels->cache);
    if (backend->facts.target != HR_TARGET_CUDA && hr_setting_is_on("HEADRACE_CHECK_NVRTC"))
        HR_CHECK(hr_nvrtc_open(0, HR_USUAL_ARCHITECTURE, &kernels->checker, err));
    return backend->shipped == HR_NOT_SHIPPED || kernels->checker ? open_compiler(backend, err) : HR_OK;
}

static void free_kernels(hr_backend *backend, const kernel_list *list) {
    for (hr_kernel *kernel = TAILQ_FIRST(list), *next; kernel; kernel = next) {
        next = TAILQ_NEXT(kernel, by_use);
        if (kernel->module) backend->ops->unload(backend, kernel->module);
        hr_program_free(&kernel->program);
        free(kernel);
    }
}

void hr_kernels_close(hr_backend *backend) {
    hr_kernels *kernels = backend->kernels;
    if (!kernels) return;
    pthread_mutex_lock(&kernels->lock);
    kernels->queue = NULL;
    kernels->is_closing = true;
    while (kernels->threads) pthread_cond_wait(&kernels->changed, &kernels->lock);
    pthread_mutex_unlock(&kernels->lock);
    free_kernels(backend, &kernels->by_use);
    hr_compiler_close(kernels->compiler);
    hr_compiler_close(kernels->checker);
    pthread_mutex_destroy(&kernels->opening);
    pthread_cond_destroy(&kernels->changed);
    pthread_mutex_destroy(&kernels->lock);
    free(kernels);
}

static void publish(hr_kernels *kernels, hr_kernel *kernel, hr_status status) {
    hr_program_free(&kernel->program);
    kernel->status = status;
    pthread_mutex_lock(&kernels->lock);
    kernel->state = status == HR_OK ? LOADED : FAILED;
    pthread_cond_broadcast(&kernels->changed);
    pthread_mutex_unlock(&kernels->lock);
}

static hr_status check_kernel(const hr_kernels *kernels, hr_kernel *kernel) {
    hr_program program = {.entry = kernel->program.entry};
    hr_status status = hr_program_prepare(&program, kernel->source, kernels->checker, &kernels->cache, &kernel->err);
    if (status == HR_OK) status = hr_program_compile(&program, kernels->checker, &kernels->cache, &kernel->err);
    hr_program_free(&program);
    return status;
}

static void dump_source(const hr_kernel *kernel) {
    const char *folder = hr_setting("HEADRACE_DUMP_KERNELS");
    char path[PATH_MAX];
    if (!folder || !kernel->source || !hr_make_folders(folder)) return;
    if (snprintf(path, sizeof path, "%s/%s.c", folder, kernel->program.label) < PATH_MAX)
        (void)hr_save_file(path, kernel->source, strlen(kernel->source));
}

/* Takes its binary from those that were shipped or cached, or else links it for the compiler. */
static hr_status prepare(hr_backend *backend, hr_kernel *kernel) {
    hr_kernels *kernels = backend->kernels;
    hr_program *program = &kernel->program;
    const hr_shipped_kernel *shipped = kernel->source ? NULL : hr_find_shipped(backend->shipped, program->entry);
    if (shipped) {
        (void)snprintf(program->label, sizeof program->label, "%s", program->entry);
        hr_write_bytes(&program->binary, shipped->bytes, shipped->size);
        return program->binary.failed ? hr_no_memory(&kernel->err) : HR_OK;
    }
    HR_CHECK(open_compiler(backend, &kernel->err));
    HR_CHECK(hr_program_prepare(program, kernel->source, kernels->compiler, &kernels->cache, &kernel->err));
    dump_source(kernel);
    return HR_OK;
}

/* Nothing waits for it. */
static bool is_optional(const hr_kernel *kernel) {
    return kernel->program.background.owner != NULL;
}

static void build(hr_backend *backend, hr_kernel *kernel) {
    hr_status status;
    hr_kernels *kernels = backend->kernels;
    if (is_optional(kernel) && kernel->is_inexact && !hr_compiler_rounds_as_shipped(backend))
        HR_TRY(hr_fail(&kernel->err, HR_UNSUPPORTED, "its results would differ from the interpreter's"));
    if (is_optional(kernel)) HR_TRY(prepare(backend, kernel));
    /* Another thread may be opening the compiler, unless this kernel needs it. */
    if (!kernel->program.binary.size)
        HR_TRY(hr_program_compile(&kernel->program, kernels->compiler, &kernels->cache, &kernel->err));
    if (kernels->checker) HR_TRY(check_kernel(kernels, kernel));
    int64_t start = hr_trace_begin();
    status = backend->ops->load(backend, &kernel->program, &kernel->module, &kernel->err);
    HR_TRACE_END(start, "load %s", kernel->program.label);
done:
    publish(kernels, kernel, status);
}

/* Holds the lock, except while it builds. */
static void build_queued(hr_backend *backend, hr_kernel *kernel) {
    hr_kernels *kernels = backend->kernels;
    hr_kernel **link = &kernels->queue;
    while (*link != kernel) link = &(*link)->next_queued;
    *link = kernel->next_queued;
    kernel->state = WORKING;
    pthread_mutex_unlock(&kernels->lock);
    build(backend, kernel);
    pthread_mutex_lock(&kernels->lock);
}

/* The first that something waits for, or else the one that has been interpreted most. */
static hr_kernel *most_urgent(hr_kernel *queue) {
    hr_kernel *best = queue;
    for (hr_kernel *kernel = queue; kernel && is_optional(best); kernel = kernel->next_queued)
        if (!is_optional(kernel) || kernel->work > best->work) best = kernel;
    return best;
}

static void *serve_queue(void *data) {
    hr_backend *backend = data;
    hr_kernels *kernels = backend->kernels;
    background_builds++;
    pthread_mutex_lock(&kernels->lock);
    while (kernels->queue && !exiting) build_queued(backend, most_urgent(kernels->queue));
    hr_environment_use(NULL); /* nobody joins this thread, so it must hold nothing once its context can close */
    kernels->threads--;
    pthread_cond_broadcast(&kernels->changed);
    pthread_mutex_unlock(&kernels->lock);
    background_builds--;
    return NULL;
}

/* If no thread can start, the kernel's first launch builds it. */
static void enqueue(hr_backend *backend, hr_kernel *kernel) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_exit);
    hr_kernels *kernels = backend->kernels;
    pthread_mutex_lock(&kernels->lock);
    hr_kernel **last = &kernels->queue;
    while (*last) last = &(*last)->next_queued;
    *last = kernel;
    kernel->next_queued = NULL;
    kernel->state = QUEUED;
    pthread_t thread;
    int64_t most = hr_divide_up(hr_core_count(), is_optional(kernel) ? CORES_PER_OPTIONAL_BUILD : 1);
    if (kernels->threads < most && hr_thread_start(&thread, serve_queue, backend, NULL) == HR_OK) {
        pthread_detach(thread);
        kernels->threads++;
    }
    pthread_cond_broadcast(&kernels->changed);
    pthread_mutex_unlock(&kernels->lock);
}

/* True if a compiler has to run. */
static bool start_building(hr_backend *backend, hr_kernel *kernel) {
    hr_kernels *kernels = backend->kernels;
    kernel->program.background = (hr_background){0};
    hr_status status = prepare(backend, kernel);
    bool must_compile = status == HR_OK && kernel->program.binary.size == 0;
    if (status != HR_OK)
        publish(kernels, kernel, status);
    else if (must_compile || kernels->checker)
        enqueue(backend, kernel);
    else
        build(backend, kernel);
    return must_compile;
}

static hr_kernel *new_kernel(hr_backend *backend, const char *entry, const char *source) {
    size_t entry_size = strlen(entry) + 1, source_size = source ? strlen(source) + 1 : 0;
    hr_kernel *kernel = calloc(1, sizeof *kernel + entry_size + source_size);
    if (!kernel) return NULL;
    kernel->backend = backend;
    kernel->state = PROPOSED;
    kernel->program.entry = memcpy(kernel->texts, entry, entry_size);
    kernel->source = source ? memcpy(kernel->texts + entry_size, source, source_size) : NULL;
    return kernel;
}

static bool is_same(const hr_kernel *kernel, const char *entry, const char *source) {
    if (strcmp(kernel->program.entry, entry) != 0) return false;
    return source && kernel->source ? strcmp(kernel->source, source) == 0 : source == kernel->source;
}

/* NULL when memory runs out. */
static hr_kernel *find_or_add(hr_backend *backend, const char *entry, const char *source) {
    hr_kernels *kernels = backend->kernels;
    size_t bucket = hr_name_hash(hr_name_of(source ? source : entry)) % BUCKETS;
    hr_kernel *kernel = LIST_FIRST(&kernels->buckets[bucket]);
    while (kernel && !is_same(kernel, entry, source)) kernel = LIST_NEXT(kernel, in_bucket);
    if (kernel) {
        TAILQ_REMOVE(&kernels->by_use, kernel, by_use);
    } else {
        if (!(kernel = new_kernel(backend, entry, source))) return NULL;
        LIST_INSERT_HEAD(&kernels->buckets[bucket], kernel, in_bucket);
        kernels->count++;
    }
    TAILQ_INSERT_TAIL(&kernels->by_use, kernel, by_use);
    kernel->requests++;
    return kernel;
}

/* Several go at once, since their queued launches have to be waited for. */
static void unload_oldest(hr_backend *backend) {
    hr_kernels *kernels = backend->kernels;
    kernel_list unused = TAILQ_HEAD_INITIALIZER(unused);
    pthread_mutex_lock(&kernels->lock);
    int most = kernels->count > HR_KEPT_KERNELS ? HR_KEPT_KERNELS - UNLOADED_AT_ONCE : HR_KEPT_KERNELS;
    for (hr_kernel *kernel = TAILQ_FIRST(&kernels->by_use), *next; kernel && kernels->count > most; kernel = next) {
        next = TAILQ_NEXT(kernel, by_use);
        if (kernel->requests || kernel->state == QUEUED || kernel->state == WORKING) continue;
        LIST_REMOVE(kernel, in_bucket);
        TAILQ_REMOVE(&kernels->by_use, kernel, by_use);
        TAILQ_INSERT_TAIL(&unused, kernel, by_use);
        kernels->count--;
    }
    pthread_mutex_unlock(&kernels->lock);
    if (!TAILQ_EMPTY(&unused)) (void)backend->ops->wait_all(backend, NULL);
    free_kernels(backend, &unused);
}

hr_status hr_kernel_request(hr_backend *backend, const char *entry, const char *source, hr_kernel **out, bool *compiled,
                            hr_error *err) {
    *out = NULL;
    if (compiled) *compiled = false;
    HR_CHECK(hr_backend_check_process(backend, err));
    hr_kernels *kernels = backend->kernels;
    pthread_mutex_lock(&kernels->lock);
    hr_kernel *kernel = *out = find_or_add(backend, entry, source);
    /* A failure may have been a passing one, such as a full disk, so asking again tries again. */
    bool is_new = kernel && (kernel->state == PROPOSED || kernel->state == FAILED);
    if (is_new) kernel->state = WORKING;
    pthread_mutex_unlock(&kernels->lock);
    if (!kernel) return hr_no_memory(err);
    if (!is_new) return HR_OK;
    if (start_building(backend, kernel) && compiled) *compiled = true;
    unload_oldest(backend);
    return HR_OK;
}

hr_status hr_kernel_propose(hr_backend *backend, const char *entry, const char *source, bool is_inexact,
                            hr_kernel **out, hr_error *err) {
    *out = NULL;
    HR_CHECK(hr_backend_check_process(backend, err));
    pthread_mutex_lock(&backend->kernels->lock);
    hr_kernel *kernel = *out = find_or_add(backend, entry, source);
    if (kernel && kernel->proposals++ == 0) kernel->is_inexact = is_inexact;
    pthread_mutex_unlock(&backend->kernels->lock);
    if (!kernel) return hr_no_memory(err);
    unload_oldest(backend);
    return HR_OK;
}

/* A compiler takes a good part of a second on one core. That pays for a long query, or for one that is repeated. */
static bool will_pay(const hr_kernel *kernel) {
    const hr_device_facts *device = &kernel->backend->facts;
    double per_second = device->target == HR_TARGET_CUDA ? GPU_OPERATIONS_PER_SECOND : CPU_OPERATIONS_PER_SECOND;
    double seconds = (double)kernel->work / per_second;
    return seconds > (kernel->proposals > 1 ? REPEATED_SECONDS : LONG_SECONDS);
}

bool hr_kernel_note_work(hr_kernel *kernel, int64_t operations) {
    hr_backend *backend = kernel->backend;
    pthread_mutex_lock(&backend->kernels->lock);
    kernel->work += operations;
    bool starts = kernel->state == PROPOSED && will_pay(kernel);
    if (starts) kernel->state = WORKING;
    pthread_mutex_unlock(&backend->kernels->lock);
    if (!starts) return false;
    kernel->program.background = (hr_background){is_abandoned, backend->kernels};
    enqueue(backend, kernel);
    return true;
}

bool hr_kernel_is_ready(const hr_kernel *kernel) {
    return kernel->state == LOADED;
}

void hr_kernel_release(hr_kernel *kernel) {
    if (!kernel || hr_backend_check_process(kernel->backend, NULL) != HR_OK) return;
    hr_kernels *kernels = kernel->backend->kernels;
    pthread_mutex_lock(&kernels->lock);
    kernel->requests--;
    pthread_mutex_unlock(&kernels->lock);
}

hr_status hr_kernel_await(hr_backend *backend, hr_kernel *kernel, hr_kernel_call *call, hr_error *err) {
    hr_status status = HR_OK;
    if (kernel->state != LOADED) {
        hr_kernels *kernels = backend->kernels;
        int64_t start = hr_trace_begin();
        pthread_mutex_lock(&kernels->lock);
        while (kernel->state == QUEUED || kernel->state == WORKING) {
            if (kernel->state == QUEUED)
                build_queued(backend, kernel);
            else
                pthread_cond_wait(&kernels->changed, &kernels->lock);
        }
        if (kernel->state == FAILED) status = hr_fail(err, kernel->status, "%s", kernel->err.message);
        pthread_mutex_unlock(&kernels->lock);
        HR_TRACE_END(start, "wait for the compiler: %s", kernel->program.entry);
    }
    if (status != HR_OK) return status;
    call->entry = kernel->program.label;
    call->module = kernel->module;
    return HR_OK;
}
