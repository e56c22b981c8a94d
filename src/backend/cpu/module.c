#include "backend/cpu/module.h"

#include "backend/cpu/c_compiler.h"
#include "backend/loader.h"
#include "base/environment.h"
#include "base/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void remove_file(hr_host_module *module) {
    if (module->path) (void)unlink(module->path);
    free(module->path);
    module->path = NULL;
}

/* A private copy is safe from whatever happens to the cache. The loader knows libraries by name, even deleted ones, so
 * no name is used twice. */
static hr_status open_copy(hr_host_module *module, const hr_program *program, hr_error *err) {
    static atomic_uint copies;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s-%u-XXXXXX", hr_temporary_folder(), program->label, copies++);
    int file = mkostemp(path, O_CLOEXEC);
    bool written = file >= 0 && hr_write_all(file, program->binary.text, program->binary.size);
    if (file >= 0 && close(file) != 0) written = false;
    if (written) module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module->library)
        hr_error_set(err, "cannot load %s: %s; TMPDIR must be a folder where files can be written and run",
                     program->label, written ? dlerror() : strerror(errno));
    /* A sanitizer reads the file to name the functions in its report. */
    if (HR_SANITIZED && module->library) module->path = strdup(path);
    if (file >= 0 && !module->path) (void)unlink(path);
    return module->library ? HR_OK : HR_DEVICE;
}

hr_status hr_host_module_load(hr_backend *backend, const hr_program *program, void **out, hr_error *err) {
    hr_status status;
    hr_host_module *module = calloc(1, sizeof *module);
    if (!module) return hr_no_memory(err);
    HR_TRY(open_copy(module, program, err));
    if (!hr_load_function(module->library, program->entry, (void *)&module->run))
        HR_TRY(hr_fail(err, HR_DEVICE, "the source of %s does not define it", program->entry));
    if (backend->facts.target == HR_TARGET_WARPS) {
        module->shared = dlsym(module->library, "hr_shared_bounds");
        module->text = strdup(program->text.text);
        HR_TRY(module->text ? HR_OK : hr_no_memory(err));
    }
    *out = module;
done:
    if (status != HR_OK) hr_host_module_unload(backend, module);
    return status;
}

void hr_host_module_unload(hr_backend *backend, void *loaded) {
    (void)backend;
    hr_host_module *module = loaded;
    if (module->library) (void)dlclose(module->library);
    remove_file(module);
    free(module->text);
    free(module);
}

hr_status hr_open_host_compiler(hr_backend *backend, hr_compiler **out, hr_error *err) {
    return hr_c_compiler_open(backend->facts.target == HR_TARGET_WARPS, out, err);
}
