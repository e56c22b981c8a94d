/* The zstd kernels against libzstd, on the frames that it makes of many kinds of data, whole and damaged. */
#include "backend/loader.h"
#include "zstd_decoders.h"

/* libzstd's numbers. */
enum { LEVEL = 100, WINDOW_LOG = 101, STATES_SIZE = 200, HAS_CHECKSUM = 201 };

static struct {
    void *(*open)(void);
    size_t (*set)(void *context, int parameter, int value);
    size_t (*compress)(void *context, void *output, size_t capacity, const void *input, size_t size);
    size_t (*close)(void *context);
} zstd;

typedef enum { NOISE, ONE_BYTE, PRICES, COUNTING, WORDS, SKEWED, FEW_SYMBOLS, LONG_REPEATS, KINDS } data_kind;

typedef struct {
    u8 plain[CAPACITY], packed[2 * CAPACITY];
    u32 plain_size, size;
    u64 seed;
} frame;

static u32 random_below(frame *sample, u32 bound) {
    sample->seed = sample->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (u32)(sample->seed >> 33) % bound;
}

static void put(frame *sample, const void *bytes, size_t size) {
    for (size_t i = 0; i < size && sample->plain_size < CAPACITY; i++)
        sample->plain[sample->plain_size++] = ((const u8 *)bytes)[i];
}

static void put_byte(frame *sample, u32 byte) {
    put(sample, &(u8){(u8)byte}, 1);
}

static void put_long_repeat(frame *sample) {
    u32 longest = 2U << random_below(sample, 16);
    for (u32 i = 1 + random_below(sample, longest); i > 0; i--) put_byte(sample, random_below(sample, 256));
    put(sample, sample->plain + random_below(sample, sample->plain_size), random_below(sample, longest));
}

static void put_item(frame *sample, data_kind kind) {
    static const char *const words[] = {"bid ", "ask ", "filled at ", "cancelled, ", "a", "aaaa", "order number "};
    const char *word = words[random_below(sample, HR_COUNT_OF(words))];
    switch (kind) {
    case NOISE: put_byte(sample, random_below(sample, 256)); break;
    case ONE_BYTE: put_byte(sample, 7); break;
    case PRICES: put(sample, &(double){random_below(sample, 1000000) / 100.0}, sizeof(double)); break;
    case COUNTING: put(sample, &(u64){sample->plain_size / 20}, sizeof(u64)); break;
    case WORDS: put(sample, word, strlen(word)); break;
    case SKEWED: put_byte(sample, random_below(sample, 1 + random_below(sample, 256))); break;
    case FEW_SYMBOLS: put_byte(sample, random_below(sample, 1 + random_below(sample, 12))); break;
    default: put_long_repeat(sample); break;
    }
}

/* A small window makes small blocks, which inherit tables and offsets from one another. */
static void make_frame(frame *sample, data_kind kind, u32 size) {
    static const int levels[] = {-3, 1, 3, 9, 19};
    for (sample->plain_size = 0; sample->plain_size < size;) put_item(sample, kind);
    sample->plain_size = size;
    void *context = zstd.open();
    zstd.set(context, LEVEL, levels[random_below(sample, HR_COUNT_OF(levels))]);
    zstd.set(context, WINDOW_LOG, size < 100000 && random_below(sample, 2) ? 10 + (int)random_below(sample, 3) : 0);
    zstd.set(context, STATES_SIZE, (int)random_below(sample, 2));
    zstd.set(context, HAS_CHECKSUM, random_below(sample, 4) == 0);
    size_t packed = zstd.compress(context, sample->packed, sizeof sample->packed, sample->plain, size);
    zstd.close(context);
    assert_in_range(packed, 1, sizeof sample->packed);
    sample->size = (u32)packed;
}

static bool decoders_agree(harness *test, const frame *sample) {
    return zstd_decoders_agree(test, sample->packed, sample->size, sample->plain_size);
}

static void sound_frames(void **state) {
    static const u32 sizes[] = {0, 1, 45, 255, 256, 900, 5000, 20011, 300001};
    static frame sample;
    for (data_kind kind = 0; kind < KINDS; kind++) {
        for (size_t i = 0; i < HR_COUNT_OF(sizes); i++) {
            for (int round = 0; round < (sizes[i] < 100000 ? 3 : 1); round++) {
                make_frame(&sample, kind, sizes[i]);
                assert_true(decoders_agree(*state, &sample));
            }
        }
    }
}

static void damaged_frames(void **state) {
    static frame sample;
    int refused = 0;
    for (u32 round = 0; round < 600; round++) {
        make_frame(&sample, round % KINDS, 1 + random_below(&sample, 5000));
        u32 at = random_below(&sample, round % 3 ? sample.size : (u32)hr_min(sample.size, 40));
        if (round % 11 == 0)
            sample.size = at;
        else
            sample.packed[at] ^= (u8)(1 << random_below(&sample, 8));
        refused += !decoders_agree(*state, &sample);
    }
    assert_in_range(refused, 200, 599);
}

static int open_in_gpu_shape(void **state) {
    *state = harness_open(harness_target() == HR_TARGET_CUDA ? HR_TARGET_CUDA : HR_TARGET_WARPS, NULL);
    return 0;
}

/* That shape serves where libzstd is missing. */
static void one_lane(void **state) {
    static frame sample;
    (void)state;
    void *test = harness_open(HR_TARGET_CPU, NULL);
    for (data_kind kind = 0; kind < KINDS; kind++) {
        make_frame(&sample, kind, 200000);
        assert_true(decoders_agree(test, &sample));
    }
    harness_teardown(&test);
}

int main(void) {
    void *library = hr_load_library("libzstd.so.1", NULL);
    if (!library || !hr_load_function(library, "ZSTD_createCCtx", (void *)&zstd.open) ||
        !hr_load_function(library, "ZSTD_CCtx_setParameter", (void *)&zstd.set) ||
        !hr_load_function(library, "ZSTD_compress2", (void *)&zstd.compress) ||
        !hr_load_function(library, "ZSTD_freeCCtx", (void *)&zstd.close)) {
        (void)puts("This test needs libzstd.");
        return 1;
    }
    const test_case tests[] = {TEST_CASE(sound_frames), TEST_CASE(damaged_frames), TEST_CASE(one_lane)};
    return RUN_TESTS(tests, open_in_gpu_shape, harness_teardown);
}
