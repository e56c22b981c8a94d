/* Compares the zstd kernels with libzstd. */
#pragma once

#include "formats/parquet/host_codecs.h"
#include "formats/parquet/zstd.h"
#include "harness.h"

enum { CAPACITY = 1 << 19 }; /* of the output */

/* True if the kernels take the frame. They may refuse what libzstd takes, since it is then asked too. */
static inline bool zstd_decoders_agree(harness *test, const u8 *bytes, u32 size, u32 output_size) {
    static u8 expected[CAPACITY], got[CAPACITY];
    hr_scope scope = harness_scope(test);
    u64 failure = 0;
    u8 *input = hr_scope_scratch(&scope, size + size % 4);
    hr_scope_upload(&scope, input + size % 4, bytes, size);
    hr_page_transfer page = {input + size % 4, hr_scope_scratch(&scope, output_size), size, output_size};
    hr_transfer_args work = {hr_scope_put(&scope, &page, sizeof page), 1, hr_scope_zeros(&scope, sizeof failure)};
    hr_zstd_decompress(&scope, &work);
    hr_scope_download(&scope, &failure, work.failure, sizeof failure);
    hr_scope_download(&scope, got, page.output, output_size);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    if (failure) return false;
    assert_true(hr_host_reads(HR_CODEC_ZSTD));
    assert_true(hr_host_decompress(HR_CODEC_ZSTD, (hr_bytes){bytes, size}, expected, output_size));
    if (output_size) assert_memory_equal(got, expected, output_size);
    return true;
}
