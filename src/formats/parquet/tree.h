/* From the schema's elements to the lists and structs that they stand for. */
#pragma once

#include "formats/parquet/arrow_schema.h"

/* The elements are listed depth first. */
typedef struct {
    const hr_schema_element *elements;
    size_t next, count;
    const hr_meaning *meanings; /* optional: by the Arrow schema, for each leaf of the present column */
    hr_arena *arena;
    int64_t *held_bytes;
    hr_field **leaves; /* gets each in turn */
    size_t leaf_count;
    bool out_of_memory;
} hr_tree_reader;

/* How many elements, and how many leaves, the next column has. False if they run out. */
bool hr_measure_column(const hr_tree_reader *reader, size_t *elements, size_t *leaves);

/* Reads the next column, which has been measured. A part that Headrace has no type for is not readable. */
void hr_read_column(hr_tree_reader *reader, hr_field *field);
