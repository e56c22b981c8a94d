/* A 128-bit hash of host memory. Each 16 bytes are mixed into a lane by a permutation of its whole state, so a change
 * that lies within one such block is always noticed, and no value can make a lane forget what came before. */
#include "base/numbers.h"
#include "exec/context.h"
#include "interop/mirror/mirror.h"

#include <string.h>

enum { LANES = 4 };

typedef struct {
    uint64_t low, high;
} block;

static inline uint64_t scramble(uint64_t word, uint64_t key, uint64_t factor) {
    unsigned __int128 product = (unsigned __int128)(word ^ key) * factor;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Three Feistel rounds, keyed with the fractions of square roots of primes. */
static inline block absorb(block state, block input) {
    uint64_t low = state.low ^ input.low, high = state.high ^ input.high;
    high += scramble(low, 0x6A09E667F3BCC908ULL, 0xBB67AE8584CAA73BULL);
    low += scramble(high, 0x3C6EF372FE94F82BULL, 0xA54FF53A5F1D36F1ULL);
    high += scramble(low, 0x510E527FADE682D1ULL, 0x9B05688C2B3E6C1FULL);
    return (block){low, high};
}

static inline block load_block(const uint8_t *bytes) {
    block loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

static block hash_bytes(const uint8_t *bytes, size_t size) {
    block lanes[LANES] = {{0}}, tail[LANES] = {{0}}, total = {size, 0};
    for (; size >= sizeof lanes; size -= sizeof lanes, bytes += sizeof lanes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < LANES; i++) lanes[i] = absorb(lanes[i], load_block(bytes + i * sizeof(block)));
    }
    memcpy(tail, bytes, size);
    for (size_t i = 0; i < LANES; i++) total = absorb(total, absorb(lanes[i], tail[i]));
    return total;
}

typedef struct {
    const uint8_t *bytes;
    int64_t size, part_bytes;
    uint64_t *hashes;
} hash_job;

static hr_status hash_part(void *shared, size_t index, hr_error *err) {
    (void)err;
    const hash_job *job = shared;
    int64_t start = (int64_t)index * job->part_bytes;
    block hash = hash_bytes(job->bytes + start, (size_t)hr_min(job->part_bytes, job->size - start));
    memcpy(job->hashes + 2 * index, &hash, sizeof hash);
    return HR_OK;
}

hr_status hr_private_mirror_hash(hr_context *context, const void *bytes, int64_t size, int64_t part_bytes,
                                 uint64_t *hashes, // NOLINT(readability-non-const-parameter): the tasks write it
                                 hr_error *err) {
    if (size < 0 || part_bytes <= 0) return hr_fail(err, HR_INVALID, "there is no such range to hash");
    hash_job job = {bytes, size, part_bytes, hashes};
    return hr_parallel_for(context->run.workers, (size_t)hr_divide_up(size, part_bytes), hash_part, &job, err);
}
