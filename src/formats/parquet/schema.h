/* From the types in a file to those that Polars gives its columns. */
#pragma once

#include "formats/parquet/footer.h"

typedef enum {
    HR_MEANS_NOTHING_MORE,
    HR_MEANS_STRING,
    HR_MEANS_BINARY,
    HR_MEANS_INTEGER,
    HR_MEANS_DECIMAL,
    HR_MEANS_DATE,
    HR_MEANS_TIME,
    HR_MEANS_TIMESTAMP,
    HR_MEANS_DURATION,
    HR_MEANS_NULL,
    HR_MEANS_LIST,
    HR_MEANS_MAP,
    HR_MEANS_UNREADABLE
} hr_meaning_kind;

/* What a physical type stands for, by Parquet's annotations or by an Arrow schema. */
typedef struct {
    hr_meaning_kind kind;
    int64_t bits, precision, scale;
    bool is_signed, is_dictionary;
    int64_t ticks_per_second; /* zero for a date that counts days */
    hr_bytes time_zone;
} hr_meaning;

typedef struct {
    hr_bytes name;
    int64_t physical, length, children; /* the physical type is negative for a group */
    bool is_optional, is_repeated;
    hr_meaning meaning;
} hr_schema_element;

hr_schema_element hr_read_schema_element(hr_thrift *reader);

/* `arrow` is what the file's Arrow schema, which Polars prefers, says of the column; NULL if there is none. */
hr_field hr_field_of(const hr_schema_element *element, const hr_meaning *arrow);

/* The other reading of `field`, as in its `as_stored`. Not readable if it has none. */
hr_field hr_field_as_stored(const hr_schema_element *element, const hr_field *field);
