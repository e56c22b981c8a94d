#include "backend/cpu/c_compiler.h"

#include "base/environment.h"
#include "base/files.h"
#include "base/numbers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { COMMAND_BYTES = 2048 };

/* The warnings are for C that a CUDA compiler, which reads it as C++, would refuse. */
#define COMMON_OPTIONS                                                                                                 \
    "-std=gnu11 -pipe -shared -fPIC -nostdlib -nostdinc -fvisibility=hidden -fwrapv -fno-strict-aliasing "             \
    "-ffp-contract=off -fno-math-errno -fno-stack-protector -fno-asynchronous-unwind-tables "                          \
    "-Werror=implicit-function-declaration -Werror=incompatible-pointer-types -Werror=int-conversion "                 \
    "-Werror=return-type -Werror=c++-compat"

typedef struct {
    hr_compiler base;
    char command[COMMAND_BYTES]; /* words between spaces */
} c_compiler;

/* An error's message is short, so the log drops the folder that starts each of its lines. */
static void write_without(hr_writer *log, const char *text, const char *folder) {
    for (const char *found; (found = strstr(text, folder)); text = found + strlen(folder))
        hr_write_bytes(log, text, (size_t)(found - text));
    hr_write(log, "%s", text);
}

static hr_status compile(const hr_compiler *base, hr_program *program, hr_writer *log) {
    char folder[PATH_MAX / 2], source[PATH_MAX], object[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/headrace-XXXXXX", hr_temporary_folder());
    if (!mkdtemp(folder)) {
        hr_write(log, "cannot write in %s: %s; set TMPDIR to another folder", hr_temporary_folder(), strerror(errno));
        return HR_DEVICE;
    }
    (void)snprintf(source, sizeof source, "%s/kernel.c", folder);
    (void)snprintf(object, sizeof object, "%s/kernel.so", folder);
    hr_writer output = {0};
    hr_command command = {.spaced = ((const c_compiler *)base)->command,
                          .last = (const char *const[]){source, "-o", object, "-lgcc", NULL},
                          .background = program->background};
    bool compiled = hr_save_file(source, program->text.text, program->text.size) && hr_run_command(&command, &output) &&
                    hr_load_file(object, &program->binary);
    if (!compiled) write_without(log, output.size ? output.text : strerror(errno), folder);
    hr_writer_free(&output);
    (void)unlink(source);
    (void)unlink(object);
    (void)rmdir(folder);
    return compiled ? HR_OK : HR_DEVICE;
}

/* NULL if none runs. */
static const char *find_compiler(hr_writer *version) {
    const char *chosen = hr_setting("HEADRACE_CC");
    const char *const candidates[] = {chosen, hr_setting("CC"), "cc", "gcc", "clang"};
    for (size_t i = 0; i < (chosen ? 1 : HR_COUNT_OF(candidates)); i++) {
        hr_writer_free(version);
        hr_command command = {.spaced = candidates[i], .last = (const char *const[]){"--version", NULL}};
        if (candidates[i] && hr_run_command(&command, version) && version->size) return candidates[i];
    }
    return NULL;
}

/* Warp mode has its own handlers for the checks that it asks for. A kernel can use this build's ASan only if the same
 * kind of compiler builds both. */
static const char *checking_options(bool for_warps, const char *version) {
#ifdef __clang__
    bool with_asan = HR_SANITIZED && strstr(version, "clang");
#else
    bool with_asan = HR_SANITIZED && !strstr(version, "clang");
#endif
    if (for_warps)
        return "-fno-wrapv -fsanitize=alignment,bounds,shift-exponent,signed-integer-overflow,float-cast-overflow";
    return with_asan ? "-g1 -fno-omit-frame-pointer -fsanitize=address,alignment -fno-sanitize-recover=all" : "";
}

static hr_status describe(c_compiler *compiler, bool for_warps, hr_writer *version, hr_error *err) {
    static const char *const cpu_prelude[] = {"types.h", "prelude/host_abi.h", "prelude/cpu.h", "prelude/host.h", NULL};
    static const char *const warp_prelude[] = {"types.h", "prelude/host_abi.h", "prelude/warps.h", "prelude/host.h",
                                               NULL};
    const char *program = find_compiler(version), *chosen = hr_setting("HEADRACE_CC");
    if (!program && chosen)
        return hr_fail(err, HR_DEVICE, "HEADRACE_CC is '%s', which does not run: set it to gcc or clang", chosen);
    if (!program)
        return hr_fail(err, HR_DEVICE,
                       "fusing kernels for the CPU needs a C compiler: install gcc or clang, or set HEADRACE_CC");
    const char *text = hr_writer_text(version);
    compiler->base = (hr_compiler){.prelude = for_warps ? warp_prelude : cpu_prelude, .compile = compile};
    (void)snprintf(compiler->base.version, sizeof compiler->base.version, "%.*s", (int)strcspn(text, "\n"), text);
    (void)snprintf(compiler->command, sizeof compiler->command, "%.1024s %s " COMMON_OPTIONS " %s", program,
                   strstr(program, " -O") ? "" : "-O1", checking_options(for_warps, text));
    struct utsname system = {0};
    (void)uname(&system);
    hr_write(version, "%s %s", compiler->command, system.machine);
    if (version->failed) return hr_no_memory(err);
    compiler->base.identity = hr_digest_of(version->text, version->size);
    return HR_OK;
}

hr_status hr_c_compiler_open(bool for_warps, hr_compiler **out, hr_error *err) {
    hr_writer version = {0};
    c_compiler *compiler = malloc(sizeof *compiler);
    hr_status status = compiler ? describe(compiler, for_warps, &version, err) : hr_no_memory(err);
    hr_writer_free(&version);
    *out = status == HR_OK ? &compiler->base : NULL;
    if (status != HR_OK) free(compiler);
    return status;
}
