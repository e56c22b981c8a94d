/* ship_kernels FOLDER TARGET... compiles every kernel of the library into FOLDER, and writes shipped_kernels.c there,
 * which embeds them. A target is "cpu", a compute capability times ten, or "ptx" for that of the target before it. */
#include "backend/compile/linker.h"
#include "backend/cpu/c_compiler.h"
#include "backend/cuda/nvrtc.h"
#include "backend/shipped.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/workers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

const hr_shipped_kernel hr_shipped_kernels[] = {{0}};
const int hr_shipped_cuda_version = 0;

enum { MOST_TARGETS = 16, MOST_KERNELS = 256, OLDEST_DRIVER = 12000 };

typedef struct {
    const char *folder;
    hr_disk_cache cache;
    hr_compiler *compilers[MOST_TARGETS];
    int architectures[MOST_TARGETS], cuda_version;
    char entries[MOST_KERNELS][HR_LABEL_BYTES];
    size_t sizes[MOST_KERNELS * MOST_TARGETS], target_count, entry_count;
} shipment;

/* What the oldest NVRTC compiles loads on the most drivers. */
static hr_status open_nvrtc(shipment *work, int architecture, hr_compiler **out, hr_error *err) {
    if (hr_nvrtc_open(OLDEST_DRIVER, architecture, out, err) != HR_OK)
        HR_CHECK(hr_nvrtc_open(0, architecture, out, err));
    work->cuda_version = (*out)->cuda_version;
    return HR_OK;
}

static hr_status add_target(shipment *work, const char *name, hr_error *err) {
    size_t index = work->target_count++;
    hr_compiler **compiler = &work->compilers[index];
    if (strcmp(name, "cpu") == 0) return hr_c_compiler_open(false, compiler, err);
    bool is_ptx = index > 0 && strcmp(name, "ptx") == 0;
    int architecture = is_ptx ? work->architectures[index - 1] : (int)strtol(name, NULL, 10);
    work->architectures[index] = is_ptx ? HR_SHIPPED_AS_PTX : architecture;
    HR_CHECK(open_nvrtc(work, architecture, compiler, err));
    if (is_ptx) hr_nvrtc_stop_at_ptx(*compiler);
    return HR_OK;
}

static hr_status list_kernels(shipment *work, hr_error *err) {
    const hr_library *library;
    HR_CHECK(hr_embedded_library(&library, err));
    for (size_t i = 0; i < library->definitions.count; i++) {
        if (!library->definitions.items[i].is_kernel) continue;
        if (work->entry_count == MOST_KERNELS) return hr_fail(err, HR_INVALID, "there are too many kernels");
        hr_name name = library->definitions.items[i].names.items[0];
        (void)snprintf(work->entries[work->entry_count++], HR_LABEL_BYTES, "%.*s", (int)name.size, name.text);
    }
    return HR_OK;
}

static hr_status compile_one(void *data, size_t index, hr_error *err) {
    shipment *work = data;
    const hr_compiler *compiler = work->compilers[index % work->target_count];
    hr_program program = {.entry = work->entries[index / work->target_count]};
    char path[PATH_MAX];
    hr_status status;
    HR_TRY(hr_program_prepare(&program, NULL, compiler, &work->cache, err));
    HR_TRY(hr_program_compile(&program, compiler, &work->cache, err));
    work->sizes[index] = program.binary.size;
    (void)snprintf(path, sizeof path, "%s/%zu.bin", work->folder, index);
    if (!hr_save_file(path, program.binary.text, program.binary.size))
        status = hr_fail(err, HR_IO, "cannot write %s", path);
done:
    hr_program_free(&program);
    return status;
}

static hr_status write_table(const shipment *work, hr_error *err) {
    size_t count = work->entry_count * work->target_count;
    hr_writer text = {0};
    hr_line(&text, "#include \"backend/shipped.h\"");
    for (size_t i = 0; i < count; i++)
        hr_line(
            &text,
            "__asm__(\".pushsection .rodata\\n.balign 16\\nshipped_%zu: .incbin \\\"%s/%zu.bin\\\"\\n.popsection\");\n"
            "extern const char shipped_%zu[] __attribute__((visibility(\"hidden\")));",
            i, work->folder, i, i);
    hr_line(&text, "const int hr_shipped_cuda_version = %d;", work->cuda_version);
    hr_line(&text, "const hr_shipped_kernel hr_shipped_kernels[] = {");
    for (size_t i = 0; i < count; i++)
        hr_line(&text, "    {\"%s\", %d, shipped_%zu, %zu},", work->entries[i / work->target_count],
                work->architectures[i % work->target_count], i, work->sizes[i]);
    hr_line(&text, "    {0}};");
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/shipped_kernels.c", work->folder);
    bool is_saved = !text.failed && hr_save_file(path, text.text, text.size);
    hr_writer_free(&text);
    return is_saved ? HR_OK : hr_fail(err, HR_IO, "cannot write %s", path);
}

static hr_status ship(shipment *work, char **targets, int count, hr_error *err) {
    if (count > MOST_TARGETS || !hr_make_folders(work->folder))
        return hr_fail(err, HR_INVALID, "there are too many targets, or %s cannot be made", work->folder);
    hr_disk_cache_open(&work->cache);
    for (int i = 0; i < count; i++) HR_CHECK(add_target(work, targets[i], err));
    HR_CHECK(list_kernels(work, err));
    hr_workers *workers;
    HR_CHECK(hr_workers_new(&workers, err));
    hr_status status = hr_parallel_for(workers, work->entry_count * work->target_count, compile_one, work, err);
    hr_workers_free(workers);
    return status == HR_OK ? write_table(work, err) : status;
}

int main(int count, char **arguments) {
    static shipment work;
    hr_error err = {"usage: ship_kernels FOLDER TARGET..."};
    work.folder = arguments[1];
    if (count > 1 && ship(&work, arguments + 2, count - 2, &err) == HR_OK) return 0;
    (void)fprintf(stderr, "%s\n", err.message);
    return 1;
}
