/* Compares the Snappy kernel with the host's decoder. */
#pragma once

#include "formats/parquet/host_codecs.h"
#include "harness.h"

enum { CAPACITY = 1 << 18 }; /* of the output */

/* True if the stream is well formed. */
static inline bool snappy_decoders_agree(harness *test, const u8 *bytes, u32 size, u32 output_size) {
    static u8 expected[CAPACITY], got[CAPACITY];
    bool is_sound = hr_host_decompress(HR_CODEC_SNAPPY, (hr_bytes){bytes, size}, expected, output_size);
    hr_scope scope = harness_scope(test);
    u64 failure = 0;
    u8 *input = hr_scope_scratch(&scope, size + 1);
    hr_scope_upload(&scope, input + 1, bytes, size);
    hr_page_transfer page = {input + 1, hr_scope_scratch(&scope, output_size), size, output_size};
    hr_transfer_args args = {hr_scope_put(&scope, &page, sizeof page), 1, hr_scope_zeros(&scope, sizeof failure)};
    HR_LAUNCH_BLOCKS(&scope, hr_decompress_snappy_pages, 1, args);
    hr_scope_download(&scope, &failure, args.failure, sizeof failure);
    hr_scope_download(&scope, got, page.output, output_size);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(failure == 0, is_sound);
    if (is_sound && output_size) assert_memory_equal(got, expected, output_size);
    return is_sound;
}
