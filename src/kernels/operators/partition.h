/* Choosing each row's partition. */
#pragma once

#include "kernels/operators/partition_abi.h"
#include "kernels/order.h"

/* Rows with no hash can match nothing, so they are spread out rather than left to swell one partition. */
HR_KERNEL(hr_find_partitions, hr_partition_args) {
    HR_SHARED u32 counts[HR_MAX_PARTITIONS];
    for (u32 i = hr_thread(); i < args->partition_count; i += HR_BLOCK) counts[i] = 0;
    hr_barrier();
    for (i64 row = hr_grid_thread(); row < args->row_count; row += hr_grid_size()) {
        u64 hash = hr_is_valid(args->hashes.valid, (u32)row) ? ((const u64 *)args->hashes.values)[row] : (u64)row;
        u32 partition = (u32)((hr_hash_word(hr_mix(args->round + 1), hash) >> 32) * args->partition_count >> 32);
        args->partitions[row] = partition;
        args->rows[row] = (u32)row;
        hr_atomic_add_u32(counts + partition, 1);
    }
    hr_barrier();
    for (u32 i = hr_thread(); i < args->partition_count; i += HR_BLOCK)
        if (counts[i]) hr_atomic_add_u32(args->counts + i, counts[i]);
}
