/* A set of keys with a table of their groups: the code that finds a row's group, and the values that read a key back.
 */
#pragma once

#include "exec/group/store.h"
#include "exec/pipeline.h"

typedef struct {
    hr_value *value;
    hr_group_digit digit; /* if the keys are coded */
    u32 bit, null_bit;    /* otherwise, among the key words; for text, `bit` counts views instead */
} hr_key;

typedef struct {
    hr_group_store *store;
    hr_parameter *table;
    hr_key *keys;
    size_t count;
    hr_value *code; /* NULL unless the keys are coded */
    u32 text_count;
} hr_grouping;

/* False when memory runs out. The caller may then reserve more words in the store's record. */
bool hr_grouping_init(hr_grouping *grouping, hr_query *query, hr_values keys);

/* Writes the search, and gives the expression for its slot. `name` tells a kernel's tables apart: the kernel gets a
 * variable `added<name>`, and reports at `first_counter`. */
const char *hr_grouping_write_search(const hr_grouping *grouping, hr_draft *draft, size_t name, size_t first_counter);

/* A pipeline whose rows are the slots of a finished table. */
typedef struct {
    hr_graph *graph;
    const hr_grouping *grouping;
    hr_value *slot;
} hr_record_reader;

/* A value whose `code` sees `const u64 *record`, and the table as @0. `extra` is optional, and is @1. */
hr_value *hr_record_value(const hr_record_reader *reader, hr_type type, hr_function function, hr_parameter *extra);
hr_value *hr_record_key(const hr_record_reader *reader, size_t key);
