/* The constants by which the host tells an operation what to do. */
#pragma once

#include "kernels/types.h"

typedef enum { HR_HELD_SIGNED, HR_HELD_UNSIGNED, HR_HELD_FLOAT, HR_HELD_TEXT } hr_family;

/* A shape is a family and a width in bytes, which is zero for text. A Boolean is signed. */
#define HR_SHAPE(family, width) ((u32)(family) | (u32)(width) << 2)
#define HR_FAMILY_OF(shape) ((u32)(shape)&3)
#define HR_WIDTH_OF(shape) ((u32)(shape) >> 2 & 31)
#define HR_TAKES_TWO_WORDS(shape) (HR_WIDTH_OF(shape) % 16 == 0)

/* An operand is a shape, these flags, and the place of its first word. */
enum { HR_OPERAND_NULLABLE = 1 << 7, HR_OPERAND_LITERAL = 1 << 8, HR_OPERAND_PLACE_SHIFT = 9 };

/* A comparison holds for a set of these. */
enum { HR_IS_LESS = 1, HR_IS_EQUAL = 2, HR_IS_GREATER = 4 };

enum { HR_AT_START = 1, HR_AT_END = 2 };

typedef enum { HR_HALF_TO_EVEN, HR_HALF_AWAY, HR_TOWARDS_ZERO, HR_DOWNWARDS, HR_UPWARDS } hr_rounding;

typedef enum { HR_UNSIGNED_DIVISION, HR_TRUNCATED_DIVISION, HR_FLOORED_DIVISION } hr_division_kind;

typedef enum { HR_ALL_BITS, HR_LEADING_BITS, HR_TRAILING_BITS } hr_counted_bits;

/* The inexact functions of C's library that take one float. */
#define HR_MATHS_FUNCTIONS(each)                                                                                       \
    each(cbrt) each(exp) each(log) each(log1p) each(sin) each(cos) each(tan) each(asin) each(acos) each(atan)          \
        each(sinh) each(cosh) each(tanh) each(asinh) each(acosh) each(atanh) each(log2) each(log10) each(erf)          \
            each(erfc)

typedef enum {
    HR_MILLENNIUM,
    HR_CENTURY,
    HR_YEAR,
    HR_ISO_YEAR,
    HR_IS_LEAP_YEAR,
    HR_QUARTER,
    HR_MONTH,
    HR_DAYS_IN_MONTH,
    HR_WEEK,
    HR_DAY,
    HR_ORDINAL_DAY,
    HR_HOUR,
    HR_MINUTE,
    HR_SECOND,
    HR_MILLISECOND,
    HR_MICROSECOND,
    HR_NANOSECOND
} hr_calendar_field;

typedef struct {
    u64 low, high;
} hr_word_pair;
