/* The Arrow schema that many writers leave in a footer: a FlatBuffers message, in Base64. */
#pragma once

#include "formats/parquet/schema.h"

typedef struct {
    hr_bytes name;
    hr_meaning meaning;
} hr_arrow_field;

/* Fills the `count` fields at the top of the schema; one that it lacks or garbles is unreadable. They point into
 * `text`, which is decoded in place. */
void hr_read_arrow_schema(uint8_t *text, size_t size, hr_arrow_field *fields, size_t count);
