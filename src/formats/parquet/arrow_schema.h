/* The Arrow schema that many writers leave in a footer: a FlatBuffers message, in Base64. */
#pragma once

#include "formats/parquet/schema.h"

/* Decodes `text` in place, and gives the message. */
hr_bytes hr_open_arrow_schema(uint8_t *text, size_t size);

/* What it says of the leaves of one column, depth first. They point into the message, and are unreadable unless the
 * column there has that name and so many. */
void hr_read_arrow_leaves(hr_bytes message, size_t column, hr_bytes name, hr_meaning *leaves, size_t count);
