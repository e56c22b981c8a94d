#include "formats/parquet/zstd.h"

#include "kernels/parquet/zstd/zstd_abi.h"

/* Of a GPU's block. With any other shape, the kernels still cover their work. */
enum { WARPS_PER_BLOCK = 8 };

void hr_zstd_decompress(hr_scope *scope, const hr_transfer_args *work) {
    hr_zstd_counts totals = {0};
    hr_zstd_args args = {*work, hr_scope_scratch(scope, work->count * (int64_t)sizeof *args.pages),
                         hr_scope_zeros(scope, sizeof totals)};
    HR_LAUNCH(scope, hr_list_zstd_blocks, work->count, args);
    if (!hr_scope_download(scope, &totals, args.totals, sizeof totals)) return;
    if (totals.blocks > 0) {
        args.blocks = hr_scope_scratch(scope, (int64_t)(totals.blocks * sizeof *args.blocks));
        args.sequences = hr_scope_scratch(scope, (int64_t)(totals.sequences * sizeof *args.sequences));
        args.literals = hr_scope_scratch(scope, (int64_t)totals.literals);
        HR_LAUNCH(scope, hr_list_zstd_blocks, work->count, args);
        HR_LAUNCH_BLOCKS(scope, hr_decode_zstd_blocks, (int64_t)(2 * totals.blocks / WARPS_PER_BLOCK + 1), args);
    }
    HR_LAUNCH_BLOCKS(scope, hr_write_zstd_pages, work->count, args);
}
