/* A column chunk's statistics, keeping only what can be relied on. */
#pragma once

#include "formats/parquet/footer.h"

typedef struct {
    bool has_order;       /* the footer says that bounds follow the order of the column's type */
    bool orders_decimals; /* the writer is not one that compared decimals byte by byte */
} hr_statistics_trust;

void hr_read_statistics(hr_thrift *reader, const hr_field *field, hr_statistics_trust trust, hr_column_chunk *chunk);

/* Negative, zero or positive. NaN is the greatest float, and equals itself. */
int hr_compare_bounds(hr_type type, const hr_bound *a, const hr_bound *b);
