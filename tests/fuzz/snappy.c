/* A Snappy stream, on which the kernel in the GPU's shape must agree with the host's decoder. */
#include "snappy_decoders.h"

static u32 stated_size(const uint8_t *bytes, size_t size) {
    u32 stated = 0;
    for (size_t i = 0; i < size && i < 3 && (i == 0 || bytes[i - 1] >= 128); i++) stated |= (bytes[i] & 127U) << 7 * i;
    return stated % CAPACITY;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static harness *test;
    if (!test) test = harness_open(HR_TARGET_WARPS, NULL);
    snappy_decoders_agree(test, bytes, (u32)size, stated_size(bytes, size));
    return 0;
}
