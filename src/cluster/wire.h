/* What the coordinator and the lanes say to each other.
 *
 * Orders:   a list of whether each stage is still wanted; a list of steps, each an hr_step_head and a fragment
 * Fragment: records, each a tag and its fields, that refer to earlier ones by number; HR_WIRE_END; the roots
 * Report:   for each step, an hr_part_size and an enclosure for each part; or an hr_survey_head with what follows it
 *
 * An enclosure is a list of bytes: a part that is too small to be worth a request, or else empty. The coordinator
 * passes it on in the orders of the lanes that read it.
 *
 * A list is a count and the items. Structs travel as they lie in memory, and their pointers are ignored. */
#pragma once

#include "base/arena.h"
#include "base/numbers.h"
#include "base/writer.h"
#include "cluster/cluster.h"
#include "memory/source.h"

typedef enum { HR_STEP_SURVEY, HR_STEP_STAGE, HR_STEP_RESULT, HR_STEP_COLLECTED_RESULT } hr_step_kind;

/* How a stage cuts its rows into a part for each lane. Rows keep their order within a part. */
typedef enum {
    HR_SPLIT_NONE,  /* one part, which may be read many times; the others' parts are read once */
    HR_SPLIT_EVEN,  /* consecutive runs of equal length */
    HR_SPLIT_HASH,  /* by the values of the keys */
    HR_SPLIT_RANGE, /* by the keys, then the position, against the rows of a second root that has just those columns */
} hr_split_kind;

/* A list of hr_sort_column follows, for the keys. */
typedef struct {
    hr_step_kind kind;
    hr_split_kind split;
    size_t stage;
    size_t column_count; /* the leading columns, which are kept; any others are only keys */
} hr_step_head;

typedef enum {
    HR_WIRE_END,
    HR_WIRE_TYPE,
    HR_WIRE_EXPR,
    HR_WIRE_NODE,
    HR_WIRE_HOME_NODE, /* one of the coordinator's own, with other inputs */
    HR_WIRE_SCAN,
    HR_WIRE_SHARE,
    HR_WIRE_PARTS
} hr_wire_tag;

#define HR_ALL_PARTS SIZE_MAX
#define HR_WIRE_NONE SIZE_MAX

typedef struct {
    size_t stage, lane, part;
    size_t is_copied; /* several lanes read it, so it outlasts the reading; as wide as the rest, to leave no padding */
} hr_part_name;

typedef struct {
    hr_part_name name;
    hr_message enclosure;
} hr_part;

/* For one reader, from one lane's stage. A wave's orders may hold as much from every lane for every lane. */
static inline int64_t hr_most_enclosed(size_t lane_count) {
    return hr_max(256 * HR_KIB / (int64_t)(lane_count * lane_count), 2 * HR_KIB);
}

typedef struct {
    int64_t rows, bytes;
} hr_part_size;

/* Followed by facts for each column, and by a list of files: each an hr_file_stamp and a list of hr_part_size, for its
 * row groups. */
typedef struct {
    uint64_t schema; /* a hash of what the files must agree on */
    int64_t rows;    /* in the row groups that may pass the filter */
} hr_survey_head;

typedef struct {
    int64_t size, modified;
    size_t surveyor; /* the lane that read its footer */
} hr_file_stamp;

/* A row's place among those of all lanes is its lane's first position, plus its place in the lane. */
static inline int64_t hr_first_position(size_t lane) {
    return (int64_t)lane << 48;
}

/* `weight` is the share of the rows that `more` describes. */
void hr_merge_facts(hr_column_facts *merged, hr_column_facts more, double weight);

#define HR_PUT(writer, value) hr_write_bytes(writer, &(value), sizeof(value))
void hr_put_size(hr_writer *writer, size_t value);
void hr_put_list(hr_writer *writer, const void *items, size_t count, size_t size);

/* `text` may be NULL. */
void hr_put_text(hr_writer *writer, const char *text);

/* A read past the end is remembered, and gives zeros. */
typedef struct {
    const char *next;
    size_t left;
    bool failed;
} hr_reader;

static inline hr_reader hr_reader_of(hr_message message) {
    return (hr_reader){message.bytes, message.size};
}

void hr_get(hr_reader *reader, void *to, size_t size);
#define HR_GET(reader, value) hr_get(reader, &(value), sizeof(value))
size_t hr_get_size(hr_reader *reader);

/* The count of a list whose items take a byte or more. */
size_t hr_get_count(hr_reader *reader);

/* These two give copies in `arena`, or NULL and a failed reader. */
void *hr_get_list(hr_reader *reader, hr_arena *arena, size_t *count, size_t size);
const char *hr_get_text(hr_reader *reader, hr_arena *arena);

HR_MUST_CHECK hr_status hr_reader_status(const hr_reader *reader, hr_error *err);
