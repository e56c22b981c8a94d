#include "backend/cuda/nvrtc.h"

#include "backend/loader.h"
#include "backend/shipped.h"
#include "base/environment.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, OLDEST_ARCHITECTURE = 70 };
enum { MOST_FOLDERS = 64, OPTIONS_BYTES = 1024 };

typedef struct {
    hr_compiler base;
    char path[PATH_MAX];
    char options[OPTIONS_BYTES]; /* words between spaces */
} nvrtc;

static char helper[PATH_MAX]; /* programs/nvrtc.c, which is installed beside this library */

/* At load time, since the library's own path may be relative to a folder that the process then leaves. */
__attribute__((constructor)) static void find_helper(void) {
    Dl_info own;
    char path[PATH_MAX];
    if (!dladdr(helper, &own) || !realpath(own.dli_fname, path)) return;
    (void)snprintf(helper, sizeof helper, "%.*s/headrace-nvrtc", (int)(strrchr(path, '/') - path), path);
}

static hr_status compile(const hr_compiler *base, hr_program *program, hr_writer *log) {
    const nvrtc *compiler = (const nvrtc *)base;
    hr_command command = {.first = (const char *const[]){helper, "compile", compiler->path, NULL},
                          .spaced = compiler->options,
                          .input = &program->text,
                          .output = &program->binary,
                          .background = program->background};
    return hr_run_command(&command, log) && program->binary.size ? HR_OK : HR_DEVICE;
}

/* Warnings are off so that an error starts the log. NVRTC's own cache would repeat ours, and would start the driver. */
static void describe(nvrtc *compiler, char *found) {
    static const char *const prelude[] = {"types.h", "prelude/cuda.h", NULL};
    long major = strtol(found, &found, 10), minor = strtol(found, &found, 10), architecture = strtol(found, &found, 10);
    const char *extra = hr_setting("HEADRACE_NVRTC_OPTIONS"), *path = found + strspn(found, " ");
    compiler->base =
        (hr_compiler){.prelude = prelude, .cuda_version = (int)(1000 * major + 10 * minor), .compile = compile};
    (void)snprintf(compiler->path, sizeof compiler->path, "%s", path);
    (void)snprintf(compiler->options, sizeof compiler->options,
                   "--gpu-architecture=sm_%ld --std=c++17 --fmad=false --device-int128 --disable-warnings %s %s %s",
                   architecture, major > 12 || minor >= 4 ? "--minimal" : "", major > 12 ? "--no-cache" : "",
                   extra ? extra : "");
    (void)snprintf(compiler->base.version, sizeof compiler->base.version, "NVRTC %ld.%ld (%s)", major, minor, path);
    char identity[OPTIONS_BYTES + 64];
    (void)snprintf(identity, sizeof identity, "NVRTC %ld.%ld %s", major, minor, compiler->options);
    compiler->base.identity = hr_digest_of(identity, strlen(identity));
}

static hr_status find(nvrtc *compiler, int major, int architecture, hr_error *err) {
    const char *folders[MOST_FOLDERS];
    hr_list_library_folders(folders, MOST_FOLDERS);
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "find libnvrtc.so.%d %d", major, architecture);
    hr_writer found = {0}, log = {0};
    hr_command command = {(const char *const[]){helper, NULL}, folders, wanted, .output = &found};
    hr_status status = HR_OK;
    if (hr_run_command(&command, &log) && found.size)
        describe(compiler, found.text);
    else
        status = hr_fail(err, HR_DEVICE, "%s", hr_writer_text(&log));
    hr_writer_free(&found);
    hr_writer_free(&log);
    return status;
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
    int preferred = hr_shipped_cuda_version / 1000 == OLDEST_MAJOR ? OLDEST_MAJOR : newest;
    int majors[] = {preferred, preferred == newest ? OLDEST_MAJOR : newest};
    for (size_t i = 0; i < HR_COUNT_OF(majors) && newest >= OLDEST_MAJOR; i++) {
        if (find(compiler, majors[i], architecture, i ? NULL : &reason) != HR_OK) continue;
        *out = &compiler->base;
        return HR_OK;
    }
    free(compiler);
    return hr_fail(err, HR_DEVICE, "no usable NVRTC was found (%s): pip install 'headrace[cuda]'", reason.message);
}

void hr_nvrtc_stop_at_ptx(hr_compiler *base) {
    nvrtc *compiler = (nvrtc *)base;
    char rest[OPTIONS_BYTES];
    (void)snprintf(rest, sizeof rest, "%s", strchr(compiler->options, '_'));
    (void)snprintf(compiler->options, sizeof compiler->options, "--gpu-architecture=compute%.900s", rest);
    base->identity = hr_digest_of(&base->identity, sizeof base->identity);
}
