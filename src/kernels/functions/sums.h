/* Float sums and products that carry their rounding error in a second word, and are rounded once. So the order of the
 * terms does not show in the result: equal values have that mean, and a running total moves only as its terms do. */
#pragma once

#include "kernels/functions/float.h"

/* `total` alone is the plain sum. Once that is not finite, `error` means nothing. */
typedef struct {
    f64 total, error;
} hr_sum;

HR_FN hr_sum hr_sum_of(f64 total, f64 error) {
    hr_sum sum = {total, error};
    return sum;
}

/* Exactly, by Knuth's two-sum. */
HR_FN hr_sum hr_add_exactly(f64 a, f64 b) {
    f64 total = a + b, taken = total - a;
    return hr_sum_of(total, (a - (total - taken)) + (b - taken));
}

HR_FN hr_sum hr_join_sums(hr_sum a, hr_sum b) {
    hr_sum sum = hr_add_exactly(a.total, b.total);
    return hr_sum_of(sum.total, sum.error + (a.error + b.error));
}

/* The same value, with `total` the nearest float to it. */
HR_FN hr_sum hr_round_sum(hr_sum sum) {
    hr_sum rounded = hr_add_exactly(sum.total, sum.error);
    return hr_is_finite(rounded.error) ? rounded : hr_sum_of(sum.total, 0);
}

/* The rounded sum over the count, as Polars and pandas have it, unless the true mean is itself a float. */
HR_FN f64 hr_mean(hr_sum sum, f64 count) {
    sum = hr_round_sum(sum);
    f64 mean = sum.total / count, excess = fma(-mean, count, sum.total) + sum.error;
    f64 nearer = mean + excess / count;
    return fabs(fma(mean - nearer, count, excess)) <= fabs(sum.total) * hr_two_to(-85) ? nearer : mean;
}

/* The mean less `centre`, with all its digits even if the two are close. */
HR_FN f64 hr_mean_less(hr_sum sum, f64 count, f64 centre) {
    return hr_mean(hr_sum_of(fma(-centre, count, sum.total), sum.error), count);
}

/* For rounded factors. The product is rounded too. */
HR_FN hr_sum hr_multiply_sums(hr_sum a, hr_sum b) {
    f64 product = a.total * b.total;
    if (product == 0 || !hr_is_finite(product)) return hr_sum_of(product, 0);
    return hr_add_exactly(product, fma(a.total, b.total, -product) + (a.total * b.error + a.error * b.total));
}
