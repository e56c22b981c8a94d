#include "backend/cuda/driver.h"

#include "backend/loader.h"
#include "base/process.h"

enum { OLDEST_VERSION = 12000 };

#define INSTALL_DRIVER "install NVIDIA's driver, release 525 or later; in a container, pass the GPU in (--gpus all)"

hr_cuda_functions hr_cu;

static struct {
    hr_status status;
    hr_error err;
    int version;
    unsigned fork_count;
} started;

hr_status hr_cuda_check(hr_cu_result result, const char *action, hr_error *err) {
    if (result == HR_CUDA_SUCCESS) return HR_OK;
    const char *name = NULL, *text = NULL;
    (void)hr_cu.get_error_name(result, &name);
    (void)hr_cu.get_error_text(result, &text);
    return hr_fail(err, result == HR_CUDA_ERROR_OUT_OF_MEMORY ? HR_NO_MEMORY : HR_DEVICE,
                   "the CUDA driver could not %s: %s (%s, %u)", action, text ? text : "unknown error",
                   name ? name : "unnamed", result);
}

static hr_status load_driver(hr_error *err) {
    void *library = hr_load_library("libcuda.so.1", err);
    if (!library) return hr_fail(err, HR_DEVICE, "no CUDA driver was found (%s): " INSTALL_DRIVER, err->message);
    const char *missing = NULL;
#define LOAD(name, symbol, ...) missing = hr_load_function(library, #symbol, (void *)&hr_cu.name) ? missing : #symbol;
    HR_CUDA_FUNCTIONS(LOAD)
    if (missing) return hr_fail(err, HR_DEVICE, "%s has no %s: " INSTALL_DRIVER, hr_library_path(library), missing);
    int version = 0;
    if (hr_cu.get_version(&version) == HR_CUDA_ERROR_STUB_LIBRARY)
        return hr_fail(err, HR_DEVICE, "%s is only a stub for linking: " INSTALL_DRIVER, hr_library_path(library));
    if (version < OLDEST_VERSION)
        return hr_fail(err, HR_DEVICE, "the driver is for CUDA %d.%d, which is too old: " INSTALL_DRIVER,
                       version / 1000, version % 1000 / 10);
    started.version = version;
    return HR_OK;
}

static hr_status start_driver(hr_error *err) {
    HR_CHECK(load_driver(err));
    hr_cu_result result = hr_cu.init(0);
    if (result == HR_CUDA_ERROR_NO_DEVICE)
        return hr_fail(err, HR_DEVICE, "the CUDA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (hr_cuda_check(result, "start", err) == HR_OK) return HR_OK;
    return hr_fail(err, HR_DEVICE, "%s; check that nvidia-smi works", err->message);
}

static void start_once(void) {
    started.fork_count = hr_fork_count();
    started.status = start_driver(&started.err);
}

hr_status hr_cuda_start(int *version, hr_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    *version = started.version;
    if (started.status != HR_OK) return hr_fail(err, started.status, "%s", started.err.message);
    if (started.fork_count == hr_fork_count()) return HR_OK;
    return hr_fail(err, HR_DEVICE,
                   "CUDA was started before this process forked: start processes with the 'spawn' method");
}

static hr_status read_attribute(const hr_cuda_card *card, unsigned attribute, int *value, hr_error *err) {
    return hr_cuda_check(hr_cu.get_device_attribute(value, attribute, card->handle), "describe the GPU", err);
}

hr_status hr_cuda_find_card(int ordinal, hr_cuda_card *out, hr_error *err) {
    int count, major, minor, has_pools, has_managed, is_integrated;
    *out = (hr_cuda_card){0};
    HR_CHECK(hr_cuda_check(hr_cu.count_devices(&count), "count the GPUs", err));
    if (ordinal >= count)
        return hr_fail(err, HR_DEVICE, "there is no cuda:%d: the driver finds %d GPU%s, numbered from 0", ordinal,
                       count, count == 1 ? "" : "s");
    HR_CHECK(hr_cuda_check(hr_cu.get_device(&out->handle, ordinal), "find the GPU", err));
    HR_CHECK(hr_cuda_check(hr_cu.get_device_name(out->model, sizeof out->model, out->handle), "name the GPU", err));
    HR_CHECK(hr_cuda_check(hr_cu.get_device_bytes(&out->bytes, out->handle), "describe the GPU", err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &out->multiprocessors, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                            &out->threads_per_multiprocessor, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &has_pools, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, &has_managed, err));
    HR_CHECK(read_attribute(out, HR_CU_DEVICE_ATTRIBUTE_INTEGRATED, &is_integrated, err));
    HR_CHECK(hr_cuda_check(hr_cu.get_device_uuid((struct CUuuid_st *)out->uuid, out->handle), "name the GPU", err));
    out->is_integrated = is_integrated;
    out->has_concurrent_managed_access = has_managed;
    out->architecture = 10 * major + minor;
    out->has_pools = has_pools;
    return HR_OK;
}
