#include "base/numbers.h"
#include "kernels/tables/scan_abi.h"
#include "primitives/primitives.h"

/* One block scans this much in about the time that a second launch would take. */
enum { ONE_RANGE_COUNTS = 8192, ONE_RANGE_MASKS = 1024, RANGE_STEP = 1024, MAX_RANGES = 2048 };

static hr_scan_ranges cut_into_ranges(const hr_scope *scope, int64_t items, int64_t one_range_items) {
    if (items <= one_range_items) return (hr_scan_ranges){.items = items, .per_range = items, .count = 1};
    int64_t most = hr_min(hr_backend_facts(scope->run->backend)->resident_blocks, MAX_RANGES);
    int64_t per_range = hr_round_up(hr_divide_up(items, hr_max(most, 2)), RANGE_STEP);
    return (hr_scan_ranges){.items = items, .per_range = per_range, .count = (u32)hr_divide_up(items, per_range)};
}

void hr_prefix_sum(hr_scope *scope, const u32 *counts, int64_t count, u64 *sums) {
    hr_prefix_sum_args args = {.ranges = cut_into_ranges(scope, count, ONE_RANGE_COUNTS), .counts = counts};
    args.sums = sums;
    if (args.ranges.count > 1) {
        args.ranges.totals = hr_scope_scratch(scope, args.ranges.count * (int64_t)sizeof(u64));
        HR_LAUNCH_BLOCKS(scope, hr_prefix_sum_totals, args.ranges.count, args);
    }
    HR_LAUNCH_BLOCKS(scope, hr_prefix_sum_write, args.ranges.count, args);
}

static int64_t download_total(hr_scope *scope, const hr_scan_ranges *ranges) {
    u64 totals[MAX_RANGES];
    if (!hr_scope_download(scope, totals, ranges->totals, ranges->count * (int64_t)sizeof(u64))) return 0;
    int64_t total = 0;
    for (u32 i = 0; i < ranges->count; i++) total += (int64_t)totals[i];
    return total;
}

int64_t hr_select_rows(hr_scope *scope, const u8 *flags, int64_t count, const u32 **rows) {
    *rows = NULL;
    if (count == 0 || scope->status != HR_OK) return 0;
    int64_t first = (int64_t)((uintptr_t)flags % 16), masks = hr_divide_up(first + count, HR_FLAGS_PER_MASK);
    hr_select_args args = {.ranges = cut_into_ranges(scope, masks, ONE_RANGE_MASKS),
                           .flags = flags - first,
                           .first = first,
                           .end = first + count};
    hr_scope work = hr_inner_scope_open(scope);
    args.ranges.totals = hr_scope_scratch(&work, args.ranges.count * (int64_t)sizeof(u64));

    bool counts_first = args.ranges.count > 1;
    int64_t selected = count; /* at most, until it is known */
    if (counts_first) {
        args.masks = hr_scope_scratch(&work, masks * (int64_t)sizeof(u32));
        HR_LAUNCH_BLOCKS(&work, hr_select_count, args.ranges.count, args);
        selected = download_total(&work, &args.ranges);
    }
    if (hr_scope_note(scope, work.status) && (!counts_first || (selected > 0 && selected < count))) {
        args.rows = hr_scope_scratch(scope, selected * (int64_t)sizeof(u32));
        HR_LAUNCH_BLOCKS(scope, hr_select_write, args.ranges.count, args);
        if (!counts_first) selected = download_total(scope, &args.ranges);
    }
    if (!hr_inner_scope_close(scope, &work)) return 0;
    if (selected > 0 && selected < count) *rows = args.rows;
    return selected;
}
