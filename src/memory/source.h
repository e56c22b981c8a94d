/* Where a pipeline's chunks come from. */
#pragma once

#include "memory/chunk.h"

/* What holds for a column in every chunk. Kernels are specialised on the first two, so those must be true of the data:
 * a source that finds otherwise fails. The rest comes from statistics, and is only a guide. */
typedef struct {
    bool nullable;   /* false: no chunk has a validity buffer */
    bool encoded;    /* false: every chunk is HR_PLAIN */
    bool bounded;    /* the type is held as a whole number, and `low` and `high` bound its values */
    bool is_hearsay; /* the bounds are a footer's, and may be false */
    int64_t low, high;
    double row_bytes; /* when plain, text included */
    bool repetitive;  /* its chunks will mostly have small dictionaries */
} hr_column_facts;

/* Where a source's rows are before the query, which decides what they cost. */
typedef struct {
    enum { HR_IS_ON_DEVICE, HR_IS_IN_MEMORY, HR_IS_READ_BY_HOST, HR_IS_PARQUET, HR_IS_TEXT, HR_IS_IPC } kind;
    double bytes; /* that are read from files */
    size_t files;
    double tightly_packed_bytes; /* of those, by codecs that take a host long to undo */
} hr_source_origin;

typedef struct hr_source hr_source;

/* The first member of each kind of source. */
struct hr_source {
    /* Optional: begin reading ahead, since `next` will be called later. */
    void (*start)(hr_source *source);

    /* The next rows in order, or NULL at the end. The caller owns the chunk, which is not empty and is ready for the
     * calling thread's queue. */
    hr_status (*next)(hr_source *source, hr_chunk **out, hr_error *err);

    /* Stops any reading ahead, and frees the source. */
    void (*close)(hr_source *source);

    int64_t rows;                 /* exact for a scan, after skipping row groups; otherwise an estimate */
    const hr_column_facts *facts; /* one per column */
    hr_source_origin origin;

    /* Optional: about how much of it the column cache has. */
    double (*resident_share)(const hr_source *source);

    /* Optional, before it starts: from now on it has only these columns. False if memory runs out. */
    bool (*narrow)(hr_source *source, const bool *needed);
};

static inline void hr_source_close(hr_source *source) {
    if (source) source->close(source);
}
