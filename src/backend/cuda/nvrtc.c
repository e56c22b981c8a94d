#include "backend/cuda/nvrtc.h"

#include "backend/cuda/abi.h"
#include "backend/loader.h"
#include "base/numbers.h"
#include "base/process.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, OLDEST_ARCHITECTURE = 70 };
enum { MAX_ARCHITECTURES = 128, MAX_OPTIONS = 64, OPTIONS_BYTES = 1024 };

typedef struct {
    hr_compiler base;
    hr_nvrtc_functions call;
    char options[OPTIONS_BYTES]; /* words between spaces */
} nvrtc;

typedef hr_cu_result (*size_getter)(hr_nvrtc_program, size_t *);
typedef hr_cu_result (*bytes_getter)(hr_nvrtc_program, char *);

static hr_cu_result fetch(hr_nvrtc_program unit, size_getter get_size, bytes_getter get_bytes, hr_writer *out) {
    size_t size;
    hr_cu_result result = get_size(unit, &size);
    if (result != HR_NVRTC_SUCCESS) return result;
    char *bytes = malloc(size + 1);
    result = bytes ? get_bytes(unit, bytes) : HR_NVRTC_ERROR_OUT_OF_MEMORY;
    if (result == HR_NVRTC_SUCCESS) hr_write_bytes(out, bytes, size);
    free(bytes);
    return result;
}

static hr_status compile(const hr_compiler *base, hr_program *program, hr_writer *log) {
    const nvrtc *compiler = (const nvrtc *)base;
    const hr_nvrtc_functions *call = &compiler->call;
    char words[OPTIONS_BYTES], *rest;
    const char *options[MAX_OPTIONS];
    int count = 0;
    memcpy(words, compiler->options, sizeof words);
    for (char *word = strtok_r(words, " ", &rest); word && count < MAX_OPTIONS; word = strtok_r(NULL, " ", &rest))
        options[count++] = word;

    hr_nvrtc_program unit = NULL;
    hr_cu_result result = call->create(&unit, program->text.text, "kernel.cu", 0, NULL, NULL);
    if (result == HR_NVRTC_SUCCESS) result = call->compile(unit, count, options);
    if (result == HR_NVRTC_SUCCESS) result = fetch(unit, call->get_binary_size, call->get_binary, &program->binary);
    if (result != HR_NVRTC_SUCCESS) {
        hr_write(log, "NVRTC error %u\n", result);
        if (unit) (void)fetch(unit, call->get_log_size, call->get_log, log);
    }
    if (unit) (void)call->destroy(&unit);
    if (result == HR_NVRTC_SUCCESS) return HR_OK;
    return result == HR_NVRTC_ERROR_OUT_OF_MEMORY ? HR_NO_MEMORY : HR_DEVICE;
}

/* A cubin also runs on the later architectures of its decade. Zero if none fits. */
static int choose_architecture(const hr_nvrtc_functions *call, int wanted) {
    int count, known[MAX_ARCHITECTURES], best = 0;
    if (call->count_architectures(&count) != HR_NVRTC_SUCCESS || count > MAX_ARCHITECTURES) return 0;
    if (call->get_architectures(known) != HR_NVRTC_SUCCESS) return 0;
    for (int i = 0; i < count; i++)
        if (known[i] / 10 == wanted / 10 && known[i] <= wanted && known[i] > best) best = known[i];
    return best;
}

/* NVRTC asks the system for this library by name, which fails in a folder that the system does not search. */
static void load_builtins(const char *nvrtc_path, int major, int minor) {
    const char *slash = strrchr(nvrtc_path, '/');
    if (!slash) return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc_path), nvrtc_path, major,
                   minor);
    (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Warnings are off so that an error starts the log. NVRTC's own cache would repeat ours, and would start the driver. */
static void describe(nvrtc *compiler, const char *path, int major, int minor, int architecture) {
    static const char *const prelude[] = {"types.h", "prelude/cuda.h", NULL};
    const char *extra = hr_setting("HEADRACE_NVRTC_OPTIONS");
    compiler->base = (hr_compiler){.prelude = prelude, .compile = compile};
    (void)snprintf(compiler->options, sizeof compiler->options,
                   "--gpu-architecture=sm_%d --std=c++17 --fmad=false --device-int128 --disable-warnings %s %s %s",
                   architecture, major > 12 || minor >= 4 ? "--minimal" : "", major > 12 ? "--no-cache" : "",
                   extra ? extra : "");
    (void)snprintf(compiler->base.version, sizeof compiler->base.version, "NVRTC %d.%d (%s)", major, minor, path);
    char identity[OPTIONS_BYTES + 64];
    (void)snprintf(identity, sizeof identity, "NVRTC %d.%d %s", major, minor, compiler->options);
    compiler->base.identity = hr_digest_of(identity, strlen(identity));
}

static hr_status load(nvrtc *compiler, void *library, int wanted, hr_error *err) {
    const char *path = hr_library_path(library), *missing = NULL;
#define LOAD(name, symbol, ...)                                                                                        \
    missing = hr_load_function(library, #symbol, (void *)&compiler->call.name) ? missing : #symbol;
    HR_NVRTC_FUNCTIONS(LOAD)
    if (missing) return hr_fail(err, HR_DEVICE, "%s has no %s", path, missing);
    int major = 0, minor = 0, architecture = choose_architecture(&compiler->call, wanted);
    (void)compiler->call.get_version(&major, &minor);
    if (!architecture)
        return hr_fail(err, HR_DEVICE, "NVRTC %d.%d cannot compile for compute capability %d.%d", major, minor,
                       wanted / 10, wanted % 10);
    load_builtins(path, major, minor);
    describe(compiler, path, major, minor, architecture);
    return HR_OK;
}

hr_status hr_nvrtc_open(int driver_version, int architecture, hr_compiler **out, hr_error *err) {
    *out = NULL;
    if (architecture < OLDEST_ARCHITECTURE)
        return hr_fail(err, HR_DEVICE, "this GPU has compute capability %d.%d, and Headrace needs 7.0 or later",
                       architecture / 10, architecture % 10);
    nvrtc *compiler = malloc(sizeof *compiler);
    if (!compiler) return hr_no_memory(err);
    int newest = driver_version ? (int)hr_min(driver_version / 1000, NEWEST_MAJOR) : NEWEST_MAJOR;
    hr_error reason = {""};
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        char name[32];
        (void)snprintf(name, sizeof name, "libnvrtc.so.%d", major);
        void *library = hr_load_library(name, major == newest ? &reason : NULL);
        if (!library || load(compiler, library, architecture, &reason) != HR_OK) continue;
        *out = &compiler->base;
        return HR_OK;
    }
    free(compiler);
    bool needs_old = newest < NEWEST_MAJOR || architecture < 75;
    return hr_fail(err, HR_DEVICE, "no usable NVRTC was found (%s): pip install %s", reason.message,
                   needs_old ? "nvidia-cuda-nvrtc-cu12" : "'headrace[cuda]'");
}
