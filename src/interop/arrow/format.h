/* Arrow's format strings. */
#pragma once

#include "base/types.h"

/* How an array holds its values. */
typedef enum {
    HR_ARROW_FIXED, /* as a plain column does */
    HR_ARROW_BITS,
    HR_ARROW_WIDE, /* in 128 bits, where a column has 64 */
    HR_ARROW_VIEWS,
    HR_ARROW_OFFSETS_32,
    HR_ARROW_OFFSETS_64,
    HR_ARROW_NULLS,  /* it has no buffers, and is read as Booleans */
    HR_ARROW_STRIDED /* so many children for each row: a struct, or a list of a fixed size */
} hr_arrow_layout;

/* False if no type has this format. A timestamp's zone is dropped, and a nested type has only its id. */
bool hr_arrow_parse_format(const char *format, hr_type *type, hr_arrow_layout *layout);

typedef struct {
    char text[16];
    hr_arrow_layout layout;
} hr_arrow_format;

/* What a type is exported as. */
hr_arrow_format hr_arrow_format_of(hr_type type);
