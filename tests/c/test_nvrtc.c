/* The kernel library compiles for the GPU. These need NVRTC, but no device. */
#include "harness.h"

#include "backend/compile/linker.h"
#include "backend/cuda/nvrtc.h"

typedef struct {
    hr_compiler *nvrtc;
    const hr_library *library;
    hr_disk_cache cache;
    atomic_int compiled;
} fixture;

static int set_up(void **state) {
    static fixture shared;
    hr_error err;
    if (hr_nvrtc_open(0, HR_USUAL_ARCHITECTURE, &shared.nvrtc, &err) != HR_OK) (void)puts(err.message);
    hr_disk_cache_open(&shared.cache);
    *state = &shared;
    return hr_embedded_library(&shared.library, &err) != HR_OK;
}

static int tear_down(void **state) {
    hr_compiler_close(((fixture *)*state)->nvrtc);
    return 0;
}

static hr_status compile(fixture *shared, const char *entry, const char *source, hr_error *err) {
    hr_program program = {.entry = entry};
    hr_status status = hr_program_prepare(&program, source, shared->nvrtc, &shared->cache, err);
    if (status == HR_OK) status = hr_program_compile(&program, shared->nvrtc, &shared->cache, err);
    if (status == HR_OK && !memmem(program.binary.text, program.binary.size, entry, strlen(entry) + 1))
        status = hr_fail(err, HR_DEVICE, "the cubin of %s lacks it", entry);
    hr_program_free(&program);
    return status;
}

static hr_status compile_if_kernel(void *data, size_t index, hr_error *err) {
    fixture *shared = data;
    const hr_definition *definition = &shared->library->definitions.items[index];
    if (!definition->is_kernel) return HR_OK;
    char *entry = strndup(definition->names.items[0].text, definition->names.items[0].size);
    hr_status status = compile(shared, entry, NULL, err);
    free(entry);
    shared->compiled++;
    return status;
}

static void every_kernel_compiles(void **state) {
    fixture *shared = *state;
    if (!shared->nvrtc) skip();
    hr_error err;
    hr_workers *workers;
    ASSERT_OK(hr_workers_new(&workers, &err), &err);
    hr_status status = hr_parallel_for(workers, shared->library->definitions.count, compile_if_kernel, shared, &err);
    hr_workers_free(workers);
    ASSERT_OK(status, &err);
    assert_true(shared->compiled > 0);
}

/* An unused macro names them all, so the linker adds them all, and refuses any name that is defined twice. */
static void every_other_definition_compiles(void **state) {
    fixture *shared = *state;
    if (!shared->nvrtc) skip();
    hr_error err;
    hr_writer source = {0};
    hr_write(&source, "#define EVERYTHING");
    for (size_t i = 0; i < shared->library->definitions.count; i++) {
        const hr_definition *definition = &shared->library->definitions.items[i];
        for (size_t j = 0; !definition->is_kernel && j < definition->names.count; j++)
            hr_write(&source, " %.*s", (int)definition->names.items[j].size, definition->names.items[j].text);
    }
    hr_write(&source, "\nHR_KERNEL(nothing, u32) {}\n");
    hr_status status = compile(shared, "nothing", source.text, &err);
    hr_writer_free(&source);
    ASSERT_OK(status, &err);
}

static void the_check_refuses_what_only_a_cpu_compiles(void **state) {
    if (!((fixture *)*state)->nvrtc) skip();
    static const char source[] = "HR_KERNEL(narrow, i64) { u8 bytes[*args]; bytes[0] = 1; }\n";
    for (int checked = 0; checked <= 1; checked++) {
        assert_int_equal(setenv("HEADRACE_CHECK_NVRTC", checked ? "1" : "0", 1), 0);
        harness *test = harness_open(HR_TARGET_CPU, NULL);
        hr_scope scope = harness_scope(test);
        i64 count = 1;
        hr_scope_launch(&scope, hr_scope_kernel(&scope, "narrow", source), 1, &count, sizeof count);
        if (checked)
            ASSERT_FAILS(hr_scope_close(&scope), HR_DEVICE, &test->err, "u8 bytes[*args]");
        else
            ASSERT_OK(hr_scope_close(&scope), &test->err);
        harness_close(test);
    }
}

int main(void) {
    const test_case tests[] = {TEST_CASE(every_kernel_compiles), TEST_CASE(every_other_definition_compiles),
                               TEST_CASE(the_check_refuses_what_only_a_cpu_compiles)};
    return RUN_TESTS(tests, set_up, tear_down);
}
