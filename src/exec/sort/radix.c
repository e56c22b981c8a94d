#include "exec/sort/radix.h"

#include "base/numbers.h"
#include "kernels/tables/sort_abi.h"
#include "primitives/primitives.h"

void hr_radix_sort(hr_scope *scope, u64 *codes, u32 *rows, int64_t count, int bits) {
    int64_t most_ranges = hr_backend_facts(scope->run->backend)->resident_blocks;
    int64_t per_range = hr_round_up(hr_divide_up(count, most_ranges), HR_RADIX_TILE);
    hr_radix_args args = {.count = (u32)count, .per_range = (u32)per_range};
    args.ranges = (u32)hr_divide_up(count, per_range);
    int64_t counts = (int64_t)HR_RADIX * args.ranges;

    hr_scope work = hr_inner_scope_open(scope);
    u64 *code_arrays[2] = {codes, hr_scope_scratch(&work, count * (int64_t)sizeof(u64))};
    u32 *row_arrays[2] = {rows, hr_scope_scratch(&work, count * (int64_t)sizeof(u32))};
    u64 *starts = hr_scope_scratch(&work, (counts + 1) * (int64_t)sizeof(u64));
    args.counts = hr_scope_scratch(&work, counts * (int64_t)sizeof(u32));
    args.starts = starts;
    int side = 0;
    for (; args.shift < (u32)bits; args.shift += HR_RADIX_BITS, side = !side) {
        args.codes = code_arrays[side];
        args.rows = row_arrays[side];
        args.to_codes = code_arrays[!side];
        args.to_rows = row_arrays[!side];
        HR_LAUNCH_BLOCKS(&work, hr_radix_count, args.ranges, args);
        hr_prefix_sum(&work, args.counts, counts, starts);
        HR_LAUNCH_BLOCKS(&work, hr_radix_scatter, args.ranges, args);
    }
    if (side) {
        hr_scope_copy(&work, codes, code_arrays[side], count * (int64_t)sizeof(u64));
        hr_scope_copy(&work, rows, row_arrays[side], count * (int64_t)sizeof(u32));
    }
    hr_inner_scope_close(scope, &work);
}
