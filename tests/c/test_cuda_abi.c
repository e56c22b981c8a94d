/* Our declarations of the driver and of NVRTC agree with NVIDIA's headers, where those are installed. */
#include "harness.h"

#include "backend/cuda/abi.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)

#include <cuda.h>
#include <nvrtc.h>

#define SPELLING(name) #name
#define EXPANDED(name) SPELLING(name)

#define CHECK_CONSTANT(name, value) assert_int_equal(name, HR_##name);
#define CHECK_FUNCTION(name, symbol, ...)                                                                              \
    if (!is_older_prefetch(#symbol) &&                                                                                 \
        !__builtin_types_compatible_p(__typeof__(&(symbol)), hr_cu_result (*)(__VA_ARGS__)))                           \
        fail_msg("%s has another type", #symbol);                                                                      \
    check_version(#symbol, EXPANDED(symbol));

/* CUDA 13's header declares only the newer form, which drivers before 12.2 lack. Drivers export both. */
static bool is_older_prefetch(const char *name) {
    return CUDA_VERSION >= 13000 && strcmp(name, "cuMemPrefetchAsync") == 0;
}

/* The header renames a function whose meaning has changed. The newer timing function differs only in its errors, and
 * drivers for CUDA 12 may lack it. */
static void check_version(const char *ours, const char *current) {
    if (strcmp(ours, "cuEventElapsedTime") != 0 && !is_older_prefetch(ours)) assert_string_equal(ours, current);
}

static void declarations_agree(void **state) {
    (void)state;
    HR_CUDA_CONSTANTS(CHECK_CONSTANT)
    HR_NVRTC_CONSTANTS(CHECK_CONSTANT)
    HR_CUDA_FUNCTIONS(CHECK_FUNCTION)
    HR_NVRTC_FUNCTIONS(CHECK_FUNCTION)
    assert_int_equal(sizeof(hr_cu_pool_properties), sizeof(CUmemPoolProps));
    assert_int_equal(offsetof(hr_cu_pool_properties, allocation_type), offsetof(CUmemPoolProps, allocType));
    assert_int_equal(offsetof(hr_cu_pool_properties, location_type), offsetof(CUmemPoolProps, location.type));
    assert_int_equal(offsetof(hr_cu_pool_properties, device), offsetof(CUmemPoolProps, location.id));
}

#else

static void declarations_agree(void **state) {
    (void)state;
    skip();
}

#endif

int main(void) {
    const test_case tests[] = {TEST_CASE(declarations_agree)};
    return RUN_TESTS(tests, NULL, NULL);
}
