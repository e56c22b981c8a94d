/* Linking kernels, and keeping them in memory and on disk. */
#include "folders.h"

#include "backend/compile/disk_cache.h"
#include "backend/compile/linker.h"
#include "backend/target.h"
#include "base/files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    test_path folder;
    hr_disk_cache cache;
} fixture;

static int set_up(void **state) {
    static fixture shared;
    shared.folder = folder_new();
    *state = &shared;
    if (setenv("HEADRACE_CACHE_DIR", shared.folder.text, 1) != 0) return -1;
    hr_disk_cache_open(&shared.cache);
    return 0;
}

static int tear_down(void **state) {
    folder_remove(((fixture *)*state)->folder.text);
    return 0;
}

static hr_digest key_of(const char *text) {
    return hr_digest_of(text, strlen(text));
}

static test_path entry_of(const hr_disk_cache *cache, const char *text) {
    hr_digest key = key_of(text);
    return path_in(cache->folder, key.hex);
}

/* An entry's binary is the text that its key is made from. */
static void put(const hr_disk_cache *cache, const char *text) {
    hr_digest key = key_of(text);
    hr_disk_cache_put(cache, &key, &(hr_writer){.text = (char *)text, .size = strlen(text)});
}

static bool has(const hr_disk_cache *cache, const char *text) {
    hr_digest key = key_of(text);
    hr_writer binary = {0};
    hr_disk_cache_get(cache, &key, &binary);
    bool found = binary.size != 0;
    if (found) assert_string_equal(binary.text, text);
    hr_writer_free(&binary);
    return found;
}

static void assert_exits_well(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void digests_are_sha_256(void **state) {
    (void)state;
    hr_digest one_block = key_of("abc"),
              two_blocks = key_of("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq");
    assert_string_equal(one_block.hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_equal(two_blocks.hex, "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

static void a_damaged_entry_is_a_miss(void **state) {
    const hr_disk_cache *cache = &((fixture *)*state)->cache;
    test_path entry = entry_of(cache, "binary");
    for (off_t size = 0; size < 70; size += 23) {
        put(cache, "binary");
        assert_true(has(cache, "binary"));
        assert_int_equal(truncate(entry.text, size), 0);
        assert_false(has(cache, "binary"));
    }
    put(cache, "binary");
    int file = open(entry.text, O_WRONLY | O_CLOEXEC);
    assert_true(hr_write_all(file, "B", 1) && close(file) == 0);
    assert_false(has(cache, "binary"));
}

static void only_a_private_folder_is_used(void **state) {
    const hr_disk_cache *cache = &((fixture *)*state)->cache;
    put(cache, "binary");
    test_path entry = entry_of(cache, "binary");
    struct stat facts;
    assert_true(stat(cache->folder, &facts) == 0 && (facts.st_mode & 0777) == 0700);
    assert_true(stat(entry.text, &facts) == 0 && (facts.st_mode & 0777) == 0600);
    assert_int_equal(chmod(cache->folder, 0770), 0);
    hr_disk_cache exposed;
    hr_disk_cache_open(&exposed);
    put(&exposed, "other");
    assert_false(has(&exposed, "binary") || has(cache, "other"));
}

static void what_cannot_be_written_is_skipped(void **state) {
    const hr_disk_cache *cache = &((fixture *)*state)->cache;
    put(cache, "old");
    pid_t child = fork();
    if (child == 0) {
        bool limited = signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10}) == 0;
        put(cache, "too long for a full disk");
        _exit(!limited);
    }
    assert_exits_well(child);
    assert_int_equal(folder_entries(cache->folder), 1);

    assert_int_equal(chmod(cache->folder, 0500), 0);
    hr_disk_cache read_only;
    hr_disk_cache_open(&read_only);
    put(&read_only, "new");
    assert_true(has(&read_only, "old"));
    assert_int_equal(has(&read_only, "new"), access(cache->folder, W_OK) == 0); /* root writes anywhere */
    assert_int_equal(chmod(cache->folder, 0700), 0);
}

static void readers_never_see_half_of_another_process_s_write(void **state) {
    const hr_disk_cache *cache = &((fixture *)*state)->cache;
    static char large[50000];
    memset(large, 'x', sizeof large - 1);
    put(cache, large);
    pid_t children[3];
    for (size_t i = 0; i < HR_COUNT_OF(children); i++) {
        if ((children[i] = fork()) != 0) continue;
        for (int round = 0; round < 30; round++) put(cache, large);
        _exit(0);
    }
    for (int round = 0; round < 60; round++) assert_true(has(cache, large));
    for (size_t i = 0; i < HR_COUNT_OF(children); i++) assert_exits_well(children[i]);
    assert_int_equal(folder_entries(cache->folder), 1);
}

static void trimming_keeps_the_recently_used_and_others_files(void **state) {
    const hr_disk_cache *cache = &((fixture *)*state)->cache;
    static const char *const texts[] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < HR_COUNT_OF(texts); i++) {
        put(cache, texts[i]);
        test_path entry = entry_of(cache, texts[i]);
        struct timespec times[] = {{(time_t)i}, {(time_t)i}};
        assert_int_equal(utimensat(AT_FDCWD, entry.text, times, 0), 0);
    }
    test_path note = path_in(cache->folder, "note.txt");
    assert_true(hr_save_file(note.text, "mine", 4) && has(cache, "a"));
    hr_disk_cache_trim(cache, 2 * (int64_t)sizeof(hr_digest));
    assert_true(has(cache, "a") && has(cache, "d") && access(note.text, F_OK) == 0);
    assert_int_equal(folder_entries(cache->folder), 3);
}

static void a_kernel_is_compiled_once_and_a_broken_one_says_why(void **state) {
    (void)state;
    static const char source[] = "typedef struct { u32 *word; } mark_args;\n"
                                 "HR_KERNEL(mark, mark_args) { *args->word = 9; }\n";
    for (int opened = 0; opened < 2; opened++) {
        harness *test = harness_open(harness_target(), NULL);
        hr_scope scope = harness_scope(test);
        u32 *device = hr_scope_zeros(&scope, sizeof(u32)), word = 0;
        hr_kernel *kernel = hr_scope_kernel(&scope, "mark", source);
        assert_ptr_equal(hr_scope_kernel(&scope, "mark", source), kernel);
        hr_scope_launch(&scope, kernel, 1, (const void *)&device, sizeof device);
        hr_scope_download(&scope, &word, device, sizeof word);
        assert_int_equal(word, 9);
        assert_int_equal(test->counters.kernels_compiled, !opened);
        hr_scope_launch(&scope, hr_scope_kernel(&scope, "broken", "HR_KERNEL(broken, u32) { nowhere++; }"), 1, &word,
                        sizeof word);
        ASSERT_FAILS(hr_scope_close(&scope), HR_DEVICE, &test->err, "nowhere");
        harness_close(test);
    }
}

static int loaded_count;

static hr_status compile_nothing(const hr_compiler *compiler, hr_program *program, hr_writer *log) {
    (void)compiler, (void)log;
    hr_write(&program->binary, "nothing");
    return HR_OK;
}

static hr_status open_idle_compiler(hr_backend *backend, hr_compiler **out, hr_error *err) {
    HR_CHECK(hr_cpu_ops.open_compiler(backend, out, err));
    (*out)->compile = compile_nothing;
    return HR_OK;
}

static hr_status count_load(hr_backend *backend, const hr_program *program, void **module, hr_error *err) {
    (void)program, (void)err;
    __atomic_add_fetch(&loaded_count, 1, __ATOMIC_SEQ_CST);
    *module = backend;
    return HR_OK;
}

static void count_unload(hr_backend *backend, void *module) {
    (void)backend, (void)module;
    __atomic_sub_fetch(&loaded_count, 1, __ATOMIC_SEQ_CST);
}

static hr_kernel *load_numbered(harness *test, int number) {
    char source[64];
    (void)snprintf(source, sizeof source, "HR_KERNEL(numbered, u32) { (void)%d; }", number);
    hr_kernel *kernel;
    ASSERT_OK(hr_kernel_request(test->run.backend, "numbered", source, &kernel, NULL, &test->err), &test->err);
    ASSERT_OK(hr_backend_launch(test->run.backend, kernel, 0, NULL, 0, &test->err), &test->err);
    return kernel;
}

static void only_the_latest_kernels_and_those_in_use_stay_loaded(void **state) {
    (void)state;
    harness *test = harness_open(HR_TARGET_CPU, NULL);
    hr_target_ops counting = hr_cpu_ops;
    counting.open_compiler = open_idle_compiler;
    counting.load = count_load;
    counting.unload = count_unload;
    test->run.backend->ops = &counting;
    hr_kernel *held = load_numbered(test, -1);
    for (int number = 0; number < HR_KEPT_KERNELS + 300; number++) {
        hr_kernel_release(load_numbered(test, number));
        assert_in_range(loaded_count, hr_min(number, HR_KEPT_KERNELS / 2), HR_KEPT_KERNELS);
    }
    int before = loaded_count;
    assert_ptr_equal(load_numbered(test, -1), held);
    load_numbered(test, HR_KEPT_KERNELS);
    assert_int_equal(loaded_count, before);
    load_numbered(test, 0);
    assert_int_equal(loaded_count, before + 1);
    harness_close(test);
    assert_int_equal(loaded_count, 0);
}

static void the_linker_adds_only_what_is_named_in_order(void **state) {
    (void)state;
    static const hr_kernel_file files[] = {{"a.h", "HR_KERNEL(top, u32) { middle(); /* unused */ }\n"
                                                   "HR_FN u32 middle(void) { return BOTTOM + pair.unused; }\n"
                                                   "HR_FN u32 unused(void) { return twice; }\n"
                                                   "#define twice 1\n"},
                                           {"b.h", "enum { OTHER, BOTTOM = 2 };\n#define twice 2\n"},
                                           {NULL, NULL}};
    static const char *const no_prelude[] = {NULL};
    hr_library library;
    hr_writer text = {0};
    hr_error err;
    ASSERT_OK(hr_library_index(files, &library, &err), &err);
    ASSERT_OK(hr_link(&library, no_prelude, "top", NULL, &text, &err), &err);
    assert_string_equal(text.text, "enum { OTHER, BOTTOM = 2 };\n"
                                   "HR_FN u32 middle(void) { return BOTTOM + pair.unused; }\n"
                                   "HR_KERNEL(top, u32) { middle(); /* unused */ }\n");
    ASSERT_FAILS(hr_link(&library, no_prelude, "middle", NULL, &text, &err), HR_DEVICE, &err, "no kernel middle");
    ASSERT_FAILS(hr_link(&library, no_prelude, "own", "HR_KERNEL(own, u32) { unused(); }", &text, &err), HR_DEVICE,
                 &err, "twice: in a.h and in b.h");
    hr_writer_free(&text);
    hr_arena_free(&library.arena);
}

#define TEST(name) TEST_CASE_WITH(name, set_up, tear_down)

int main(void) {
    const test_case tests[] = {
        TEST(digests_are_sha_256),
        TEST(a_damaged_entry_is_a_miss),
        TEST(only_a_private_folder_is_used),
        TEST(what_cannot_be_written_is_skipped),
        TEST(readers_never_see_half_of_another_process_s_write),
        TEST(trimming_keeps_the_recently_used_and_others_files),
        TEST(a_kernel_is_compiled_once_and_a_broken_one_says_why),
        TEST(only_the_latest_kernels_and_those_in_use_stay_loaded),
        TEST(the_linker_adds_only_what_is_named_in_order),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
