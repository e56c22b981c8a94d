/* Dealing rows out to partitions by a hash, so that equal keys meet. Rows keep their order within a partition. */
#pragma once

#include "exec/partition/stash.h"
#include "kernels/operators/partition_abi.h"

typedef struct {
    size_t hash_column;                /* a UInt64; where it is null the row may go anywhere */
    u64 round;                         /* rows that one round kept together are split by any other */
    size_t count;                      /* at least two */
    hr_stash parts[HR_MAX_PARTITIONS]; /* they may leave out the input's last columns */
    hr_stash waiting; /* rows are dealt in large batches, since each piece costs a launch and a spill */
} hr_dealer;

/* How many partitions make `bytes` fit `budget`, as far as pieces of that many columns stay worth moving. */
size_t hr_partition_count(const hr_run *run, double bytes, int64_t budget, size_t column_count);

/* The partitions are like `shape`. */
void hr_dealer_init(hr_dealer *dealer, const hr_stash *shape, size_t hash_column, size_t count, u64 round);
void hr_dealer_close(void *dealer);

/* Takes the chunk, even on failure. */
HR_MUST_CHECK hr_status hr_dealer_add(hr_dealer *dealer, const hr_run *run, hr_chunk *chunk, hr_error *err);
HR_MUST_CHECK hr_status hr_dealer_flush(hr_dealer *dealer, const hr_run *run, hr_error *err);
