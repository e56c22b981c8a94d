#include "backend/compile/compiler.h"

#include "backend/compile/linker.h"
#include "base/trace.h"

#include <stdio.h>
#include <stdlib.h>

void hr_compiler_close(hr_compiler *compiler) {
    free(compiler);
}

hr_status hr_program_prepare(hr_program *program, const char *source, const hr_compiler *compiler,
                             const hr_disk_cache *cache, hr_error *err) {
    int64_t start = hr_trace_begin();
    if (source)
        (void)snprintf(program->label, sizeof program->label, "%.80s-%08x", program->entry,
                       (unsigned)hr_name_hash(hr_name_of(source)));
    else
        (void)snprintf(program->label, sizeof program->label, "%s", program->entry);
    const hr_library *library;
    HR_CHECK(hr_embedded_library(&library, err));
    hr_write(&program->text, "/* %s */\n", compiler->identity.hex);
    HR_CHECK(hr_link(library, compiler->prelude, program->entry, source, &program->text, err));
    program->key = hr_digest_of(program->text.text, program->text.size);
    hr_disk_cache_get(cache, &program->key, &program->binary);
    HR_TRACE_END(start, "link %s, %zu bytes", program->label, program->text.size);
    return HR_OK;
}

hr_status hr_program_compile(hr_program *program, const hr_compiler *compiler, const hr_disk_cache *cache,
                             hr_error *err) {
    if (program->binary.size) return HR_OK;
    int64_t start = hr_trace_begin();
    hr_writer log = {0};
    hr_status status = compiler->compile(compiler, program, &log);
    if (status == HR_OK && program->binary.failed)
        status = hr_no_memory(err);
    else if (status == HR_OK)
        hr_disk_cache_put(cache, &program->key, &program->binary);
    else
        hr_error_set(err, "cannot compile %s with %s:\n%s", program->label, compiler->version, hr_writer_text(&log));
    hr_writer_free(&log);
    HR_TRACE_END(start, "compile %s", program->label);
    return status;
}

void hr_program_free(hr_program *program) {
    hr_writer_free(&program->text);
    hr_writer_free(&program->binary);
}
