/* The fields of an IPC file's schema. */
#pragma once

#include "base/types.h"
#include "formats/flatbuffer.h"

/* Bits for each value, offset or view, if Polars reads the field as just that type, with no conversion. Otherwise zero.
 */
int hr_ipc_value_bits(hr_bytes footer, hr_place field, hr_type type);

/* What a field and its children take of a record batch's lists, beside the buffers that views point into. */
typedef struct {
    size_t nodes, buffers, viewed;
    uint64_t signature, steps; /* of names and types; and what it took to make that */
} hr_ipc_tally;

/* Adds to `tally`. False for a layout that it does not know. */
bool hr_ipc_count_field(hr_bytes footer, hr_place field, int depth, hr_ipc_tally *tally);
