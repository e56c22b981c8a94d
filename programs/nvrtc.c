/* NVRTC runs in this program, so that a process that uses Headrace can end in the middle of a compilation.
 *
 * headrace-nvrtc find FILE ARCHITECTURE FOLDER...  prints the major and minor version, the architecture and the path
 * headrace-nvrtc compile PATH OPTION...            compiles its input to its output */
#include "backend/cuda/abi.h"
#include "backend/loader.h"
#include "base/files.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ARCHITECTURES = 128 };

static hr_nvrtc_functions call;
static int major, minor;

#define FAIL(...) ((void)fprintf(stderr, __VA_ARGS__), _exit(1))

static void load_functions(void *library) {
#define LOAD(name, symbol, ...)                                                                                        \
    if (!hr_load_function(library, #symbol, (void *)&call.name)) FAIL("%s has no " #symbol, hr_library_path(library));
    HR_NVRTC_FUNCTIONS(LOAD)
    (void)call.get_version(&major, &minor);
}

/* A cubin also runs on the later architectures of its decade. Zero if none fits. */
static int choose_architecture(int wanted) {
    int count, known[MOST_ARCHITECTURES], best = 0;
    if (call.count_architectures(&count) != HR_NVRTC_SUCCESS || count > MOST_ARCHITECTURES) return 0;
    if (call.get_architectures(known) != HR_NVRTC_SUCCESS) return 0;
    for (int i = 0; i < count; i++)
        if (known[i] / 10 == wanted / 10 && known[i] <= wanted && known[i] > best) best = known[i];
    return best;
}

static void find(const char *file, int wanted, char **folders) {
    hr_error err = {""};
    for (; *folders; folders++)
        if (hr_add_library_folder(*folders) != HR_OK) FAIL("cannot search %s", *folders);
    void *library = hr_load_library(file, &err);
    if (!library) FAIL("%s", err.message);
    load_functions(library);
    int architecture = choose_architecture(wanted);
    if (!architecture)
        FAIL("NVRTC %d.%d cannot compile for compute capability %d.%d", major, minor, wanted / 10, wanted % 10);
    (void)dprintf(STDOUT_FILENO, "%d %d %d %s", major, minor, architecture, hr_library_path(library));
}

/* NVRTC asks the system for this library by name, which fails in a folder that the system does not search. */
static void load_builtins(const char *nvrtc_path) {
    const char *slash = strrchr(nvrtc_path, '/');
    if (!slash) return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc_path), nvrtc_path, major,
                   minor);
    (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void send(hr_nvrtc_program unit, hr_cu_result (*get_size)(hr_nvrtc_program, size_t *),
                 hr_cu_result (*get_bytes)(hr_nvrtc_program, char *), int file) {
    size_t size;
    char *bytes = get_size(unit, &size) == HR_NVRTC_SUCCESS ? malloc(size + 1) : NULL;
    if (!bytes || get_bytes(unit, bytes) != HR_NVRTC_SUCCESS || !hr_write_all(file, bytes, size))
        FAIL("cannot pass on what NVRTC made");
    free(bytes);
}

static void compile(const char *path, int count, const char *const *options) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) FAIL("%s", dlerror());
    load_functions(library);
    load_builtins(path);
    hr_writer source = {0};
    hr_nvrtc_program unit;
    if (!hr_read_all(STDIN_FILENO, &source) ||
        call.create(&unit, hr_writer_text(&source), "kernel.cu", 0, NULL, NULL) != HR_NVRTC_SUCCESS)
        FAIL("cannot read the source");
    hr_cu_result result = call.compile(unit, count, options);
    if (result != HR_NVRTC_SUCCESS) {
        (void)fprintf(stderr, "NVRTC error %u\n", result);
        send(unit, call.get_log_size, call.get_log, STDERR_FILENO);
        _exit(1);
    }
    if (strstr(options[0], "=compute_"))
        send(unit, call.get_ptx_size, call.get_ptx, STDOUT_FILENO);
    else
        send(unit, call.get_binary_size, call.get_binary, STDOUT_FILENO);
}

int main(int count, char **words) {
    if (count < 4) FAIL("This program is for Headrace's own use.\n");
    if (strcmp(words[1], "find") == 0)
        find(words[2], (int)strtol(words[3], NULL, 10), words + 4);
    else
        compile(words[2], count - 3, (const char *const *)words + 3);
    _exit(0); /* NVRTC is slow to tidy up */
}
