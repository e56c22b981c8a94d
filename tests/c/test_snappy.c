/* The Snappy kernel in the GPU's shape, against the host's decoder: on streams of every kind of tag, whole and damaged.
 */
#include "snappy_decoders.h"

enum { LITERAL = 0, SHORT_COPY, COPY, FAR_COPY };

typedef struct {
    u8 bytes[CAPACITY];
    u32 size, output_size;
    u64 seed;
} stream;

typedef struct {
    u32 literal_percent, longest_literal, farthest_copy;
} style;

static const style STYLES[] = {{50, 3, 16},     {2, 1, 1},         {30, 8, 70000}, {100, 1, 1},
                               {20, 300, 3000}, {10, 9000, 70000}, {60, 70, 500}};

static u32 random_below(stream *packed, u32 bound) {
    packed->seed = packed->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (u32)(packed->seed >> 33) % bound;
}

static void put(stream *packed, u32 number, u32 bytes) {
    for (u32 i = 0; i < bytes; i++) packed->bytes[packed->size++] = (u8)(number >> 8 * i);
}

static u32 put_literal(stream *packed, u32 longest) {
    u32 length = 1 + random_below(packed, longest);
    u32 extra = length <= 60 && random_below(packed, 20) ? 0 : (length > 256 ? 2 : 1) + random_below(packed, 3);
    put(packed, (extra ? 59 + extra : length - 1) << 2 | LITERAL, 1);
    put(packed, length - 1, extra);
    for (u32 i = 0; i < length; i++) put(packed, random_below(packed, 256), 1);
    return length;
}

static u32 put_copy(stream *packed, u32 farthest, u32 longest) {
    u32 offset = 1 + random_below(packed, farthest), length = 1 + random_below(packed, longest);
    if (offset < 2048 && length >= 4 && length <= 11) {
        put(packed, (offset >> 8) << 5 | (length - 4) << 2 | SHORT_COPY, 1);
        put(packed, offset, 1);
    } else {
        bool is_far = offset > UINT16_MAX || random_below(packed, 20) == 0;
        put(packed, (length - 1) << 2 | (is_far ? FAR_COPY : COPY), 1);
        put(packed, offset, is_far ? 4 : 2);
    }
    return length;
}

static void make_stream(stream *packed, style mix, u32 output_size) {
    packed->size = 0;
    packed->output_size = output_size;
    for (u32 left = output_size; packed->size == 0 || left; left >>= 7) put(packed, left > 127 ? left | 128 : left, 1);
    for (u32 written = 0; written < output_size;) {
        u32 left = output_size - written;
        if (written == 0 || random_below(packed, 100) < mix.literal_percent)
            written += put_literal(packed, (u32)hr_min(mix.longest_literal, left));
        else
            written += put_copy(packed, (u32)hr_min(mix.farthest_copy, written),
                                (u32)hr_min(random_below(packed, 2) ? 11 : 64, left));
    }
}

static bool decoders_agree(harness *test, const stream *packed) {
    return snappy_decoders_agree(test, packed->bytes, packed->size, packed->output_size);
}

static void sound_streams(void **state) {
    static const u32 sizes[] = {0, 1, 4096, 4097, 20000, 70001};
    static stream packed;
    for (size_t i = 0; i < HR_COUNT_OF(STYLES); i++) {
        for (size_t k = 0; k < HR_COUNT_OF(sizes); k++) {
            make_stream(&packed, STYLES[i], sizes[k]);
            assert_true(decoders_agree(*state, &packed));
        }
    }
}

static void damaged_streams(void **state) {
    static stream packed;
    int refused = 0;
    for (size_t round = 0; round < 300; round++) {
        make_stream(&packed, STYLES[round % HR_COUNT_OF(STYLES)], 1 + random_below(&packed, 12000));
        if (round % 5 == 0)
            packed.size = random_below(&packed, packed.size);
        else
            packed.bytes[random_below(&packed, packed.size)] = (u8)(round % 2 ? random_below(&packed, 256) : 252);
        refused += !decoders_agree(*state, &packed);
    }
    assert_in_range(refused, 60, 299);
}

static int open_in_gpu_shape(void **state) {
    *state = harness_open(harness_target() == HR_TARGET_CUDA ? HR_TARGET_CUDA : HR_TARGET_WARPS, NULL);
    return 0;
}

int main(void) {
    const test_case tests[] = {TEST_CASE(sound_streams), TEST_CASE(damaged_streams)};
    return RUN_TESTS(tests, open_in_gpu_shape, harness_teardown);
}
