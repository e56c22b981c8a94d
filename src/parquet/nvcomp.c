#include "parquet/nvcomp.h"

#include "backend/loader.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_MAJOR = 5, NEWEST_MAJOR = 6, SUCCESS = 0 };

/* Every codec's options have this size and start alike. */
typedef struct {
    int backend;
    char defaults[60];
} options;

/* A hardware decompressor takes only memory that was allocated for it. */
static const options ON_CUDA_CORES = {.backend = 2};

typedef struct {
    int (*alignments)(options, size_t input_output_scratch[3]);
    int (*scratch_size_5)(size_t count, size_t largest, options, size_t *out, size_t total);
    int (*scratch_size_6)(size_t count, size_t largest, options, size_t *out, size_t total, void *stream);
    int (*decompress)(const void *inputs, const void *input_sizes, const void *output_sizes, void *actual_sizes,
                      size_t count, void *scratch, size_t scratch_size, const void *outputs, options, void *statuses,
                      void *stream);
    bool is_usable;
} codec_functions;

static struct {
    void *handle;
    uint32_t version;
    codec_functions codecs[HR_CODEC_COUNT];
} library;

static bool load_function(const char *codec, const char *suffix, void *function) {
    char name[96];
    snprintf(name, sizeof name, "nvcompBatched%sDecompress%s", codec, suffix);
    return hr_load_function(library.handle, name, function);
}

/* Pages lie at any address, and their outputs at multiples of 16. */
static void load_codec(hr_codec codec, const char *name) {
    codec_functions *functions = &library.codecs[codec];
    size_t alignments[3];
    bool has_scratch_size = library.version / 1000 == OLDEST_MAJOR
                                ? load_function(name, "GetTempSizeAsync", (void *)&functions->scratch_size_5)
                                : load_function(name, "GetTempSize", (void *)&functions->scratch_size_6);
    functions->is_usable = has_scratch_size && load_function(name, "Async", (void *)&functions->decompress) &&
                           load_function(name, "GetRequiredAlignments", (void *)&functions->alignments) &&
                           functions->alignments(ON_CUDA_CORES, alignments) == SUCCESS && alignments[0] == 1 &&
                           alignments[1] <= 16 && alignments[2] <= 256;
}

static void load_library(void) {
    for (uint32_t major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
        char name[32];
        int (*get_versions)(uint32_t own_and_runtime[2]);
        uint32_t versions[2];
        snprintf(name, sizeof name, "libnvcomp.so.%u", major);
        void *handle = hr_load_library(name, NULL);
        if (!handle || !hr_load_function(handle, "nvcompGetProperties", (void *)&get_versions) ||
            get_versions(versions) != SUCCESS || versions[0] / 1000 != major)
            continue;
        library.handle = handle;
        library.version = versions[0];
        load_codec(HR_CODEC_SNAPPY, "Snappy");
        load_codec(HR_CODEC_ZSTD, "Zstd");
        load_codec(HR_CODEC_LZ4, "LZ4");
        load_codec(HR_CODEC_GZIP, "Gzip");
        return;
    }
}

static bool is_loaded(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return library.handle != NULL;
}

hr_status hr_nvcomp_probe(char *details, size_t size, hr_error *err) {
    if (!is_loaded())
        return hr_fail(err, HR_DEVICE, "nvCOMP %d or %d was not found: pip install 'headrace[cuda]'", OLDEST_MAJOR,
                       NEWEST_MAJOR);
    snprintf(details, size, "%u.%u.%u, %s", library.version / 1000, library.version / 100 % 10, library.version % 100,
             hr_library_path(library.handle));
    return HR_OK;
}

bool hr_nvcomp_reads(hr_codec codec) {
    return is_loaded() && library.codecs[codec].is_usable;
}

/* nvCOMP takes an array for each of these, with an entry for each page. It writes the last two. */
enum { INPUTS, INPUT_SIZES, OUTPUTS, OUTPUT_SIZES, ACTUAL_SIZES, STATUSES, ARRAYS };

static u64 *upload_arrays(hr_scope *scope, const hr_page_transfer *transfers, size_t count) {
    u64 *arrays = calloc(ARRAYS * count, sizeof *arrays);
    if (!arrays) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        arrays[INPUTS * count + i] = (uintptr_t)transfers[i].input;
        arrays[INPUT_SIZES * count + i] = transfers[i].input_size;
        arrays[OUTPUTS * count + i] = (uintptr_t)transfers[i].output;
        arrays[OUTPUT_SIZES * count + i] = transfers[i].output_size;
    }
    u64 *device = hr_scope_put(scope, arrays, (int64_t)(ARRAYS * count * sizeof *arrays));
    free(arrays);
    return device;
}

static bool note_result(hr_scope *scope, int result) {
    if (result != SUCCESS) hr_scope_note(scope, hr_fail(scope->err, HR_DEVICE, "nvCOMP failed with status %d", result));
    return scope->status == HR_OK;
}

void hr_nvcomp_decompress(hr_scope *scope, hr_codec codec, const hr_page_transfer *transfers,
                          const hr_transfer_args *work) {
    const codec_functions *functions = &library.codecs[codec];
    size_t count = work->count, largest = 0, total = 0, scratch_size = 0;
    void *stream;
    if (count == 0 || scope->status != HR_OK) return;
    if (!hr_scope_note(scope, hr_backend_cuda_stream(scope->run->backend, &stream, scope->err))) return;
    for (size_t i = 0; i < count; i++) {
        largest = (size_t)hr_max((int64_t)largest, transfers[i].output_size);
        total += transfers[i].output_size;
    }
    if (!note_result(scope,
                     functions->scratch_size_5
                         ? functions->scratch_size_5(count, largest, ON_CUDA_CORES, &scratch_size, total)
                         : functions->scratch_size_6(count, largest, ON_CUDA_CORES, &scratch_size, total, stream)))
        return;
    void *scratch = hr_scope_scratch(scope, (int64_t)scratch_size);
    u64 *arrays = upload_arrays(scope, transfers, count);
    if (!arrays) return;
    note_result(scope, functions->decompress(arrays + INPUTS * count, arrays + INPUT_SIZES * count,
                                             arrays + OUTPUT_SIZES * count, arrays + ACTUAL_SIZES * count, count,
                                             scratch, scratch_size, arrays + OUTPUTS * count, ON_CUDA_CORES,
                                             arrays + STATUSES * count, stream));
    hr_outcome_args outcomes = {*work, arrays + ACTUAL_SIZES * count, (const u32 *)(arrays + STATUSES * count)};
    HR_LAUNCH(scope, hr_check_page_outcomes, (int64_t)count, outcomes);
}
