/* From a kernel's source to its binary, through the linker, the disk cache and a target's compiler. */
#pragma once

#include "backend/compile/command.h"
#include "backend/compile/disk_cache.h"

enum { HR_LABEL_BYTES = 96 };

typedef struct {
    const char *entry;          /* borrowed */
    char label[HR_LABEL_BYTES]; /* the entry, and a short hash of its source if it has one */
    hr_writer text;             /* linked */
    hr_writer binary;           /* empty until it is found or compiled */
    hr_digest key;
    hr_background background;
} hr_program;

/* The first member of each kind of compiler, which is one block from malloc. Any thread may use it. */
typedef struct hr_compiler {
    const char *const *prelude;
    char version[256];  /* one line, for people */
    int cuda_version;   /* of an NVRTC, in the form of a driver's */
    hr_digest identity; /* of the version and the options */

    /* Fills the program's binary. On failure `log` says why. */
    hr_status (*compile)(const struct hr_compiler *compiler, hr_program *program, hr_writer *log);
} hr_compiler;

void hr_compiler_close(hr_compiler *compiler);

/* Links the program, whose `entry` is set, and takes its binary from the cache if it is there. */
HR_MUST_CHECK hr_status hr_program_prepare(hr_program *program, const char *source, const hr_compiler *compiler,
                                           const hr_disk_cache *cache, hr_error *err);

/* Compiles and caches a prepared program, unless it has its binary. */
HR_MUST_CHECK hr_status hr_program_compile(hr_program *program, const hr_compiler *compiler, const hr_disk_cache *cache,
                                           hr_error *err);

/* Frees the text and the binary. */
void hr_program_free(hr_program *program);
