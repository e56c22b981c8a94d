#include "base/numbers.h"
#include "kernels/operators/runs_of_keys_abi.h"
#include "primitives/primitives.h"

hr_laid_text hr_lay_end_to_end(hr_scope *scope, const hr_column *texts, int64_t rows, hr_buffer **kept) {
    u64 *sums = hr_scope_scratch(scope, (rows + 1) * (int64_t)sizeof(u64));
    hr_runs_args args = {hr_scope_pin_column(scope, texts), rows, .sums = sums};
    args.sizes = hr_scope_scratch(scope, rows * (int64_t)sizeof(u32));
    HR_LAUNCH(scope, hr_runs_measure, rows, args);
    hr_prefix_sum(scope, args.sizes, rows, sums);
    int64_t size = 0;
    if (sums) hr_scope_download(scope, &size, sums + rows, sizeof size);
    if (size > INT32_MAX) hr_scope_note(scope, hr_fail(scope->err, HR_UNSUPPORTED, "a text of about 2 GiB or more"));
    int64_t padded = hr_round_up(size, sizeof(u64));
    if (size) args.heap = kept ? hr_scope_alloc(scope, padded, kept) : hr_scope_scratch(scope, padded);
    HR_LAUNCH(scope, hr_runs_copy, hr_divide_up(size, HR_RUN_PIECE_BYTES), args);
    return (hr_laid_text){args.heap, size, sums};
}
