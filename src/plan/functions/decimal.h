/* Resolving work on decimals.
 *
 * Arithmetic gives precision 38, but is done in the fewest digits that its operands allow and then widened by a cast
 * that keeps the value. The next operation looks beneath that cast. So chains of narrow decimals stay in one word, and
 * carry no overflow check, for as long as their types prove that safe. */
#pragma once

#include "plan/functions/functions.h"

static inline hr_type hr_decimal_type(int precision, int scale) {
    return (hr_type){.id = HR_DECIMAL, .precision = precision, .scale = scale};
}

__int128 hr_decimal_limit(int precision);

/* A decimal or an integer with the value of `expr`, which is one of those, in as few digits as are known to hold it. */
const hr_expr *hr_decimal_narrow(hr_builder *builder, const hr_expr *expr);

/* The precision of a decimal type, or the most digits of an integer type. */
int hr_decimal_digits(hr_type type);

/* `input` is a decimal or an integer. */
const hr_expr *hr_decimal_rescale(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode);

/* Gives two decimals one type, without a change to their values. False if none holds both, or on failure. */
bool hr_decimal_align(hr_builder *builder, const hr_expr *pair[2]);

/* The zeros that one of the two lacks for the larger scale. */
int hr_decimal_pad_of(const hr_expr *const pair[2], int side);

/* A call of add, subtract, multiply, divide, floor_divide or modulo on two decimals. */
const hr_expr *hr_decimal_arithmetic(const hr_call *call);

/* With an `overflow` message, it fails if the function's result does not fit. */
const hr_expr *hr_decimal_apply(const hr_call *call, hr_type result, hr_function function, const char *overflow);
