/* Two bytes of output size, then a zstd frame. What the kernels take, libzstd must take and read alike. */
#include "zstd_decoders.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static harness *test;
    if (!test) test = harness_open(HR_TARGET_WARPS, NULL);
    if (size >= 2) zstd_decoders_agree(test, bytes + 2, (u32)size - 2, bytes[0] | (u32)bytes[1] << 8);
    return 0;
}
