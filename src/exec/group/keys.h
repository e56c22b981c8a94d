/* A set of keys with a table of their groups: the values that find a row's group, and that read a key back. */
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

/* Finds the group of each row for which `takes` holds, as hr_op_find_key does. It reports at `first_counter`. */
hr_value *hr_grouping_search(const hr_grouping *grouping, hr_draft *draft, hr_value *takes, size_t first_counter);

/* A pipeline whose rows are the slots of a finished table. */
typedef struct {
    hr_graph *graph;
    const hr_grouping *grouping;
    hr_value *start; /* the index of the record's first word */
} hr_record_reader;

hr_record_reader hr_record_reader_at(hr_graph *graph, const hr_grouping *grouping, hr_value *slot);

/* An operation on the table and the record's start, and on `extra` if there is one. */
hr_value *hr_record_value(const hr_record_reader *reader, hr_type type, hr_function function, hr_value *extra);

/* Whether that word of the record is above `least`, or above zero if that is NULL. */
hr_value *hr_record_exceeds(const hr_record_reader *reader, u32 word, hr_value *least);

hr_value *hr_record_key(const hr_record_reader *reader, size_t key);
