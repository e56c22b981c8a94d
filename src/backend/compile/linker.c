#include "backend/compile/linker.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool is_prelude(const char *file) {
    return strcmp(file, "types.h") == 0 || strncmp(file, "prelude/", strlen("prelude/")) == 0;
}

static bool index_definition(hr_library *library, hr_definition *definition) {
    for (size_t i = 0; i < definition->names.count; i++) {
        hr_name name = definition->names.items[i];
        const hr_definition *earlier = hr_names_get(&library->by_name, name);
        hr_names *table = earlier && earlier != definition ? &library->clashes : &library->by_name;
        if (!hr_names_put(table, &library->arena, name, definition)) return false;
    }
    return true;
}

static bool add_dispatch(hr_library *library) {
    if (!hr_read_operations(&library->arena, &library->definitions, &library->operations)) return false;
    hr_writer text = {0};
    hr_write_dispatch(&library->operations, &text);
    const char *kept = text.failed ? NULL : hr_arena_string(&library->arena, text.text);
    hr_writer_free(&text);
    return kept && hr_split_definitions(&library->arena, "the table of operations", kept, &library->definitions);
}

hr_status hr_library_index(const hr_kernel_file *files, hr_library *out, hr_error *err) {
    *out = (hr_library){.files = files};
    for (const hr_kernel_file *file = files; file->name; file++)
        if (!is_prelude(file->name) && !hr_split_definitions(&out->arena, file->name, file->text, &out->definitions))
            return hr_no_memory(err);
    if (!add_dispatch(out)) return hr_no_memory(err);
    for (size_t i = 0; i < out->definitions.count; i++)
        if (!index_definition(out, &out->definitions.items[i])) return hr_no_memory(err);
    return HR_OK;
}

/* Not pthread_once, since a lack of memory may pass. Of threads that race, the first to finish wins. */
hr_status hr_embedded_library(const hr_library **out, hr_error *err) {
    static const hr_library *_Atomic embedded;
    if ((*out = embedded)) return HR_OK;
    hr_library *own = malloc(sizeof *own);
    if (!own) return hr_no_memory(err);
    hr_status status = hr_library_index(hr_kernel_files, own, err);
    if (status == HR_OK && atomic_compare_exchange_strong(&embedded, out, own)) {
        *out = own;
        return HR_OK;
    }
    hr_arena_free(&own->arena);
    free(own);
    return status;
}

static void write_prelude_file(const hr_library *library, const char *name, hr_writer *out) {
    const hr_kernel_file *file = library->files;
    while (file->name && strcmp(file->name, name) != 0) file++;
    for (const char *line = file->text; line && *line;) {
        size_t size = strcspn(line, "\n");
        size += line[size] == '\n';
        if (strncmp(line, "#include", strlen("#include")) != 0 &&
            strncmp(line, "#pragma once", strlen("#pragma once")) != 0)
            hr_write_bytes(out, line, size);
        line += size;
    }
}

typedef struct {
    const hr_library *library;
    bool *reached; /* for each of the library's definitions */
    hr_writer *out;
    hr_error *err;
} linker;

static bool *reached_flag(const linker *link, const hr_definition *definition) {
    return &link->reached[definition - link->library->definitions.items];
}

/* Writes the definitions that `text` names, each after those that it names in turn. */
static hr_status write_needs(const linker *link, hr_name text) {
    hr_name name;
    for (const char *at = text.text; hr_next_reference(&at, text.text + text.size, &name);) {
        const hr_definition *needed = hr_names_get(&link->library->by_name, name);
        if (!needed) continue;
        const hr_definition *second = hr_names_get(&link->library->clashes, name);
        if (second)
            return hr_fail(link->err, HR_DEVICE, "the kernel library defines %.*s twice: in %s and in %s",
                           (int)name.size, name.text, needed->file, second->file);
        if (*reached_flag(link, needed)) continue;
        *reached_flag(link, needed) = true;
        HR_CHECK(write_needs(link, needed->text));
        hr_write_bytes(link->out, needed->text.text, needed->text.size);
        hr_write_bytes(link->out, "\n", 1);
    }
    return HR_OK;
}

static bool hide_redefined(const linker *link, hr_arena *arena, const char *source) {
    hr_definitions own = {0};
    if (!hr_split_definitions(arena, "", source, &own)) return false;
    for (size_t i = 0; i < own.count; i++) {
        const hr_definition *hidden = hr_names_get(&link->library->by_name, own.items[i].names.items[0]);
        if (hidden) *reached_flag(link, hidden) = true;
    }
    return true;
}

hr_status hr_link(const hr_library *library, const char *const *prelude, const char *entry, const char *source,
                  hr_writer *out, hr_error *err) {
    const hr_definition *kernel = hr_names_get(&library->by_name, hr_name_of(entry));
    if (!source && !(kernel && kernel->is_kernel))
        return hr_fail(err, HR_DEVICE, "the kernel library has no kernel %s", entry);
    hr_status status;
    hr_arena arena = {0};
    linker link = {library, HR_NEW(&arena, bool, library->definitions.count), out, err};
    HR_TRY(link.reached && (!source || hide_redefined(&link, &arena, source)) ? HR_OK : hr_no_memory(err));
    for (; *prelude; prelude++) write_prelude_file(library, *prelude, out);
    if (source && *source == '#') hr_write(out, "%.*s\n", (int)strcspn(source, "\n"), source);
    HR_TRY(write_needs(&link, hr_name_of(source ? source : entry)));
    if (source) hr_write(out, "%s\n", source);
    if (out->failed) status = hr_no_memory(err);
done:
    hr_arena_free(&arena);
    return status;
}
