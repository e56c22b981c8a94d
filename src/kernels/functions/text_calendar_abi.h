/* A compiled date and time format, which kernels get as a binary literal: an array of hr_format_item. */
#pragma once

#include "kernels/types.h"

/* Those of a date come first, then those of a time. */
enum {
    HR_FIELD_YEAR,
    HR_FIELD_YEAR_OF_CENTURY,
    HR_FIELD_ISO_YEAR,
    HR_FIELD_MONTH,
    HR_FIELD_DAY,
    HR_FIELD_ORDINAL_DAY,
    HR_FIELD_WEEKDAY,             /* Monday is 1 */
    HR_FIELD_WEEKDAY_FROM_SUNDAY, /* Sunday is 0 */
    HR_FIELD_ISO_WEEK,
    HR_FIELD_WEEK_FROM_SUNDAY,
    HR_FIELD_WEEK_FROM_MONDAY,
    HR_FIELD_HOUR,
    HR_FIELD_HOUR_OF_HALF, /* 1 to 12 */
    HR_FIELD_HALF_OF_DAY,  /* 1 before noon, and 2 after */
    HR_FIELD_MINUTE,
    HR_FIELD_SECOND,
    HR_FIELD_NANOSECOND,
    HR_FIELD_OFFSET, /* minutes ahead of UTC; it is only read, never written */
    HR_FIELD_COUNT
};

enum {
    HR_FORM_BYTE,          /* `detail` itself; the item has no field */
    HR_FORM_NUMBER,        /* of `width` digits, padded with the byte `detail`, or not at all if that is zero */
    HR_FORM_YEAR,          /* four digits, or a sign and as many as it takes */
    HR_FORM_NAME,          /* the field's value counts on from name number `detail`; `width` is 3, or 0 for all of it */
    HR_FORM_OFFSET,        /* +hhmm or +hh:mm; with `detail`, also +hh or Z */
    HR_FORM_FRACTION,      /* `width` digits of a second */
    HR_FORM_POINT_FRACTION /* the same after a point; a `width` of 0 means as many as it takes */
};

enum { HR_MONTH_NAMES = 0, HR_WEEKDAY_NAMES = 12, HR_UPPER_HALF_NAMES = 19, HR_LOWER_HALF_NAMES = 21 };

typedef struct {
    u8 form, field, width, detail;
} hr_format_item;
