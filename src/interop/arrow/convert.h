/* Turning rows of an Arrow column into the arrays of a plain column. */
#pragma once

#include "interop/arrow/columns.h"
#include "interop/arrow/sender.h"

typedef struct {
    const hr_arrow_column *column;
    int64_t first, end;
} hr_arrow_strip;

/* The size of a text array's entry, which is zero for a null and negative if it is malformed. */
int64_t hr_arrow_text(hr_arrow_layout layout, const struct ArrowArray *array, int64_t index, const uint8_t **bytes);

/* The heap that a text column's rows need. Malformed text counts as none here, and fails when its views are sent. */
int64_t hr_arrow_long_bytes(hr_arrow_strip strip);

/* From a sample: the heap that any column's rows need, or all that their children take. */
int64_t hr_arrow_guess_indirect_bytes(hr_arrow_strip strip);

void hr_arrow_send_validity(hr_sender *sender, hr_arrow_strip strip);

/* Views are made for a heap in which the strip's text starts at `heap_offset`, and ranges for children that start
 * with the one of that number. */
void hr_arrow_send_values(hr_sender *sender, hr_arrow_strip strip, int64_t heap_offset);
void hr_arrow_send_heap(hr_sender *sender, hr_arrow_strip strip);
