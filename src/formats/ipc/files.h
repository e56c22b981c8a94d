/* Where the columns of Arrow IPC files lie. Anything that is not flat, uncompressed and sound is HR_UNSUPPORTED. */
#pragma once

#include "base/types.h"
#include "scan/ranges.h"

typedef struct {
    int64_t offset, size; /* in the file */
} hr_ipc_buffer;

/* One column of one record batch. Its buffers lie within the file, and are long enough for its rows. */
typedef struct {
    hr_ipc_buffer valid; /* empty if there are no nulls */
    hr_ipc_buffer values;
    const hr_ipc_buffer *texts; /* what offsets or views point into */
    size_t text_count;
} hr_ipc_array;

typedef struct {
    int64_t origin, rows; /* the origin is its place in the file, in bits, so that every row has a number of its own */
    hr_ipc_array *arrays; /* by scan column */
} hr_ipc_records;

typedef struct {
    const char *path;
    hr_file_identity identity;
    hr_arena arena;
    HR_LIST(hr_ipc_records) batches; /* none is empty */
} hr_ipc_file;

typedef struct {
    hr_type type;
    const char *name;
    int value_bits; /* of a value, an offset or a view */
} hr_ipc_column;

static inline bool hr_ipc_has_offsets(const hr_ipc_column *column) {
    return hr_type_is_text(column->type) && column->value_bits <= 64;
}

typedef struct {
    hr_ipc_file *items;
    size_t count;
    hr_ipc_column *columns;
    size_t column_count;
} hr_ipc_files;

/* NULL on failure. */
const hr_ipc_files *hr_survey_ipc_files(hr_builder *builder, const hr_file_list *list, const char *const *names,
                                        const hr_type *types, size_t column_count);
