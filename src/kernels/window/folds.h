/* What each fold makes of one row, of two neighbouring summaries, and of a whole frame's. `kind` is always a constant.
 *
 *   float sum        count, total, rounding error
 *   float product    count, significand, its rounding error, level, and the highest and lowest level on the way. A
 *                    level is the binary logarithm of a product's size, so no part of a product overflows.
 *   moments          count, pivot, sum and sum of squares around the pivot. The pivot is one of the values, which keeps
 *                    the variance accurate with no division.
 *   comoments        count, both pivots, both sums, sum of products
 *   skew, kurtosis   count, pivot, sums of the first four powers around it
 *   decayed sum      count, how much it ages what came before, weight, sum
 *   decayed moments  count, how much it ages what came before, weight, mean, weighted squares, sum of squared weights
 */
#pragma once

#include "kernels/functions/sums.h"
#include "kernels/window/fold_abi.h"

typedef struct {
    u64 words[HR_FOLD_WORDS];
} hr_summary;

#define HR_REAL(summary, index) hr_f64_of_bits((summary).words[index])

HR_FN bool hr_fold_decays(u32 kind) {
    return kind >= HR_FOLD_DECAYED_SUM;
}

HR_FN hr_summary hr_summary_of_reals(u64 count, f64 a, f64 b, f64 c, f64 d, f64 e) {
    hr_summary summary = {
        {count, hr_bits_of_f64(a), hr_bits_of_f64(b), hr_bits_of_f64(c), hr_bits_of_f64(d), hr_bits_of_f64(e)}};
    return summary;
}

HR_FN hr_summary hr_empty_summary(u32 kind) {
    hr_summary empty = hr_summary_of_reals(0, kind == HR_FOLD_PRODUCT_FLOAT || hr_fold_decays(kind), 0, 0, 0, 0);
    if (kind == HR_FOLD_PRODUCT) empty.words[1] = 1;
    return empty;
}

/* An unsigned word that is greatest for the value that should win. */
HR_FN u64 hr_extreme_rank(const hr_fold_options *options, u64 bits) {
    if (options->is_float && hr_f64_of_bits(bits) != hr_f64_of_bits(bits)) return options->keeps_nans ? ~0ull : 0;
    u64 rank = options->is_unsigned ? bits : options->is_float && bits >> 63 ? ~bits : bits ^ 1ull << 63;
    return options->takes_first ? ~rank : rank;
}

/* Both ranks of NaN give a NaN back. */
HR_FN u64 hr_extreme_bits(const hr_fold_options *options, u64 rank) {
    if (options->takes_first) rank = ~rank;
    return options->is_unsigned ? rank : options->is_float && !(rank >> 63) ? ~rank : rank ^ 1ull << 63;
}

HR_FN i64 hr_clock_at(const hr_fold_page *page, u32 row) {
    return page->other.values ? (i64)page->other.values[row] : page->start + row;
}

HR_FN hr_summary hr_decayed_row(const hr_fold_options *options, const hr_fold_page *page, u32 row) {
    f64 value = hr_f64_of_bits(page->input.values[row]), kept = 1 - options->alpha, weight = 1;
    if (page->earlier.values && !hr_is_valid(page->earlier.valid, row)) {
        kept = 0;
    } else if (page->earlier.values) {
        f64 elapsed = (f64)((u64)hr_clock_at(page, row) - page->earlier.values[row]);
        if (page->other.values) {
            kept = exp2(-elapsed / options->half_life);
            if (!options->adjusts) weight = 1 - kept;
        } else if (elapsed == 1 || options->skips_nulls) {
            weight = options->alpha;
        } else {
            kept = pow(kept, elapsed);
            weight = options->alpha / (kept + options->alpha);
            kept /= kept + options->alpha;
        }
    }
    return hr_summary_of_reals(1, kept, weight, value, 0, weight * weight);
}

HR_FN hr_sum hr_sum_in(hr_summary summary) {
    return hr_sum_of(HR_REAL(summary, 1), HR_REAL(summary, 2));
}

HR_FN hr_summary hr_factor_summary(f64 factor) {
    int exponent;
    f64 level = log2(fabs(factor));
    return hr_summary_of_reals(1, 2 * frexp(factor, &exponent), 0, level, fmax(level, 0.0), fmin(level, 0.0));
}

HR_FN hr_summary hr_join_products(hr_summary a, hr_summary b) {
    hr_sum product = hr_multiply_sums(hr_sum_in(a), hr_sum_in(b));
    f64 scale = fabs(product.total) < 2 ? 1 : 0.5, level = HR_REAL(a, 3);
    return hr_summary_of_reals(a.words[0] + b.words[0], product.total * scale, product.error * scale,
                               level + HR_REAL(b, 3), fmax(HR_REAL(a, 4), level + HR_REAL(b, 4)),
                               fmin(HR_REAL(a, 5), level + HR_REAL(b, 5)));
}

/* Multiplied in order, a product that has once overflowed or vanished stays so. One that passed both limits is taken to
 * have passed first the one that it ends farther from. */
HR_FN f64 hr_product_in(hr_summary product) {
    f64 significand = HR_REAL(product, 1), level = HR_REAL(product, 3);
    bool overflowed = HR_REAL(product, 4) > 1024, vanished = HR_REAL(product, 5) < -1075;
    if (overflowed && (!vanished || level < 0)) return significand * hr_f64_of_bits(0x7FFull << 52);
    if (vanished || significand != significand) return significand * 0;
    return ldexp(significand, (int)round(level - log2(fabs(significand))));
}

HR_FN hr_summary hr_row_summary(u32 kind, const hr_fold_options *options, const hr_fold_page *page, u32 row) {
    hr_summary summary = hr_empty_summary(kind);
    if (!hr_is_valid(page->input.valid, row) || !hr_is_valid(page->other.valid, row)) {
        if (hr_fold_decays(kind) && !page->earlier.values && !options->skips_nulls)
            summary.words[1] = hr_bits_of_f64(1 - options->alpha);
        return summary;
    }
    if (hr_fold_decays(kind)) return hr_decayed_row(options, page, row);
    summary.words[0] = 1;
    if (kind == HR_FOLD_COUNT) return summary;
    if (HR_FOLD_IS_WIDE(kind)) {
        summary.words[1] = page->input.values[2 * (u64)row];
        summary.words[2] = page->input.values[2 * (u64)row + 1];
        return summary;
    }
    u64 bits = kind == HR_FOLD_PICK && options->of_positions ? (u64)hr_clock_at(page, row) : page->input.values[row];
    f64 x = hr_f64_of_bits(bits); /* less itself it is zero, or NaN if it is not finite */
    if (kind == HR_FOLD_PRODUCT_FLOAT) return hr_factor_summary(x);
    if (kind >= HR_FOLD_MOMENTS && kind != HR_FOLD_COMOMENTS) return hr_summary_of_reals(1, x, x - x, 0, 0, 0);
    if (kind == HR_FOLD_COMOMENTS) {
        f64 y = hr_f64_of_bits(page->other.values[row]);
        return hr_summary_of_reals(1, x, y, x - x, y - y, 0);
    }
    summary.words[1] = kind == HR_FOLD_EXTREME ? hr_extreme_rank(options, bits) : bits;
    return summary;
}

HR_FN hr_summary hr_join_decayed(hr_summary a, hr_summary b) {
    f64 decay = HR_REAL(b, 1), old_weight = HR_REAL(a, 2) * decay, weight = old_weight + HR_REAL(b, 2);
    f64 mean = a.words[0] ? HR_REAL(a, 3) : HR_REAL(b, 3), squares = HR_REAL(a, 4) * decay + HR_REAL(b, 4);
    if (a.words[0] && b.words[0]) {
        f64 step = HR_REAL(b, 3) - mean, scale = weight > 0 ? 1 / weight : 0, share = HR_REAL(b, 2) * scale;
        /* Starting from the heavier side keeps the rounding of a huge value that has faded out of the result. */
        mean = share > 0.5 && step - step == 0 ? HR_REAL(b, 3) - step * (old_weight * scale) : mean + step * share;
        squares += step * old_weight * (step * share) + (step - step);
    }
    return hr_summary_of_reals(a.words[0] + b.words[0], HR_REAL(a, 1) * decay, weight, mean, squares,
                               HR_REAL(a, 5) * decay * decay + HR_REAL(b, 5));
}

/* An infinity stays one however old it is, though its factor may have rounded to zero. */
HR_FN hr_summary hr_join_decayed_sums(const hr_fold_options *options, hr_summary a, hr_summary b) {
    f64 decay = HR_REAL(b, 1), old = HR_REAL(a, 3);
    if (old - old == 0 || options->alpha == 1) old *= decay;
    return hr_summary_of_reals(a.words[0] + b.words[0], HR_REAL(a, 1) * decay, 0, old + HR_REAL(b, 3), 0, 0);
}

/* The sums of powers, around a pivot that is lower by `d`. */
HR_FN hr_summary hr_move_pivot(hr_summary sums, f64 d) {
    f64 nd = (f64)(i64)sums.words[0] * d, s1 = HR_REAL(sums, 2), s2 = HR_REAL(sums, 3), s3 = HR_REAL(sums, 4);
    return hr_summary_of_reals(sums.words[0], HR_REAL(sums, 1) - d, s1 + nd, s2 + d * (2 * s1 + nd),
                               s3 + d * (3 * s2 + d * (3 * s1 + nd)),
                               HR_REAL(sums, 5) + d * (4 * s3 + d * (6 * s2 + d * (4 * s1 + nd))));
}

/* NaN if the values differ by no more than their rounding. */
HR_FN f64 hr_standardised_moment(u32 kind, hr_summary sums) {
    f64 count = (f64)(i64)sums.words[0];
    hr_summary central = hr_move_pivot(sums, -HR_REAL(sums, 2) / count);
    f64 variance = HR_REAL(central, 3) / count, rounding = HR_REAL(central, 1) * 2.220446049250313e-16;
    if (variance <= rounding * rounding) return hr_f64_of_bits(0x7FF8000000000000ull);
    if (kind == HR_FOLD_SKEW) return HR_REAL(central, 4) / count / (variance * sqrt(variance));
    return HR_REAL(central, 5) / count / (variance * variance);
}

HR_FN hr_summary hr_join_moments(u32 kind, hr_summary a, hr_summary b) {
    u64 count = a.words[0] + b.words[0];
    f64 later = (f64)(i64)b.words[0], dx = HR_REAL(b, 1) - HR_REAL(a, 1);
    if (kind == HR_FOLD_MOMENTS) {
        f64 moved = HR_REAL(b, 2) + later * dx;
        return hr_summary_of_reals(count, HR_REAL(a, 1), HR_REAL(a, 2) + moved,
                                   HR_REAL(a, 3) + HR_REAL(b, 3) + dx * (HR_REAL(b, 2) + moved), 0, 0);
    }
    if (kind != HR_FOLD_COMOMENTS) {
        b = hr_move_pivot(b, dx);
        return hr_summary_of_reals(count, HR_REAL(a, 1), HR_REAL(a, 2) + HR_REAL(b, 2), HR_REAL(a, 3) + HR_REAL(b, 3),
                                   HR_REAL(a, 4) + HR_REAL(b, 4), HR_REAL(a, 5) + HR_REAL(b, 5));
    }
    f64 dy = HR_REAL(b, 2) - HR_REAL(a, 2), moved_x = HR_REAL(b, 3) + later * dx, moved_y = HR_REAL(b, 4) + later * dy;
    return hr_summary_of_reals(count, HR_REAL(a, 1), HR_REAL(a, 2), HR_REAL(a, 3) + moved_x, HR_REAL(a, 4) + moved_y,
                               HR_REAL(a, 5) + HR_REAL(b, 5) + dx * HR_REAL(b, 4) + dy * moved_x);
}

HR_FN bool hr_later_wins(u32 kind, const hr_fold_options *options, hr_summary a, hr_summary b) {
    if (kind != HR_FOLD_EXTREME_WIDE) return !options->takes_first;
    bool greater = a.words[2] == b.words[2] ? b.words[1] > a.words[1] : (i64)b.words[2] > (i64)a.words[2];
    return greater != (options->takes_first != 0);
}

/* The rows of `a` come just before those of `b`. */
HR_FN hr_summary hr_join_summaries(u32 kind, const hr_fold_options *options, hr_summary a, hr_summary b) {
    if (kind == HR_FOLD_DECAYED_SUM) return hr_join_decayed_sums(options, a, b);
    if (hr_fold_decays(kind)) return hr_join_decayed(a, b);
    if (kind == HR_FOLD_PRODUCT_FLOAT) return hr_join_products(a, b);
    hr_summary joined = a;
    if (kind == HR_FOLD_SUM || kind == HR_FOLD_SUM_WIDE) {
        joined.words[1] += b.words[1];
        joined.words[2] += b.words[2] + (joined.words[1] < b.words[1]);
    } else if (kind == HR_FOLD_SUM_FLOAT) {
        hr_sum sum = hr_join_sums(hr_sum_in(a), hr_sum_in(b));
        joined = hr_summary_of_reals(0, sum.total, sum.error, 0, 0, 0);
    } else if (kind == HR_FOLD_PRODUCT) {
        joined.words[1] *= b.words[1];
    } else if (kind == HR_FOLD_EXTREME) {
        if (b.words[1] > a.words[1]) joined.words[1] = b.words[1];
    } else if (a.words[0] == 0) {
        joined = b;
    } else if (b.words[0] && kind >= HR_FOLD_MOMENTS) {
        joined = hr_join_moments(kind, a, b);
    } else if (b.words[0] && hr_later_wins(kind, options, a, b)) {
        joined = b;
    }
    joined.words[0] = a.words[0] + b.words[0];
    return joined;
}

/* Leaves the result in words 1 and 2, and gives whether there is one. */
HR_FN bool hr_finish_summary(u32 kind, const hr_fold_options *options, hr_summary *summary) {
    hr_summary all = *summary;
    f64 count = (f64)(i64)all.words[0], result;
    bool valid = (i64)all.words[0] >= options->min_count;
    if (kind == HR_FOLD_COUNT) {
        summary->words[1] = all.words[0];
        return valid;
    }
    if (kind == HR_FOLD_EXTREME) {
        summary->words[1] = hr_extreme_bits(options, all.words[1]);
        return valid;
    }
    if (kind == HR_FOLD_MOMENTS) {
        result = (HR_REAL(all, 3) - HR_REAL(all, 2) * (HR_REAL(all, 2) / count)) / (count - options->ddof);
        if (result < 0) result = 0;
    } else if (kind == HR_FOLD_COMOMENTS) {
        result = (HR_REAL(all, 5) - HR_REAL(all, 3) * (HR_REAL(all, 4) / count)) / (count - options->ddof);
    } else if (kind == HR_FOLD_SKEW || kind == HR_FOLD_KURTOSIS) {
        result = hr_standardised_moment(kind, all);
    } else if (kind == HR_FOLD_DECAYED_MEAN || kind == HR_FOLD_DECAYED_SUM) {
        result = HR_REAL(all, 3);
    } else if (kind == HR_FOLD_DECAYED_MOMENTS) {
        f64 weight = HR_REAL(all, 2), spare = weight * weight - HR_REAL(all, 5);
        result = options->ddof ? HR_REAL(all, 4) * weight / spare : HR_REAL(all, 4) / weight;
        valid = valid && (!options->ddof || spare > 0);
    } else if (kind == HR_FOLD_SUM_FLOAT) {
        result = options->divides ? hr_mean(hr_sum_in(all), count) : hr_round_sum(hr_sum_in(all)).total;
    } else if (kind == HR_FOLD_PRODUCT_FLOAT) {
        result = hr_product_in(all);
    } else {
        return valid;
    }
    summary->words[1] = hr_bits_of_f64(result);
    return valid;
}
