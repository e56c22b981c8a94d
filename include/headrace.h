/* Headrace's C interface: open a context, build a plan, execute it, and read the result as Arrow.
 *
 * A function that returns hr_status writes `err` only on failure, and then leaves nothing to free. Every *_free and
 * *_close accepts NULL. Threads may share a context and a finished plan; a builder belongs to one thread at a time. */
#ifndef HEADRACE_H
#define HEADRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HR_API __attribute__((visibility("default")))
#define HR_MUST_CHECK __attribute__((warn_unused_result))

/* ---- Arrow's C data, stream and device interfaces, whose layout and guards the Arrow specification fixes ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#ifndef ARROW_C_DEVICE_DATA_INTERFACE
#define ARROW_C_DEVICE_DATA_INTERFACE
typedef int32_t ArrowDeviceType;
#define ARROW_DEVICE_CPU 1
#define ARROW_DEVICE_CUDA 2
#define ARROW_DEVICE_CUDA_HOST 3
#define ARROW_DEVICE_OPENCL 4
#define ARROW_DEVICE_VULKAN 7
#define ARROW_DEVICE_METAL 8
#define ARROW_DEVICE_VPI 9
#define ARROW_DEVICE_ROCM 10
#define ARROW_DEVICE_ROCM_HOST 11
#define ARROW_DEVICE_EXT_DEV 12
#define ARROW_DEVICE_CUDA_MANAGED 13
#define ARROW_DEVICE_ONEAPI 14
#define ARROW_DEVICE_WEBGPU 15
#define ARROW_DEVICE_HEXAGON 16

struct ArrowDeviceArray {
    struct ArrowArray array;
    int64_t device_id;
    ArrowDeviceType device_type;
    void *sync_event;
    int64_t reserved[3];
};
#endif

#ifndef ARROW_C_DEVICE_STREAM_INTERFACE
#define ARROW_C_DEVICE_STREAM_INTERFACE
struct ArrowDeviceArrayStream {
    ArrowDeviceType device_type;
    int (*get_schema)(struct ArrowDeviceArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowDeviceArrayStream *, struct ArrowDeviceArray *out);
    const char *(*get_last_error)(struct ArrowDeviceArrayStream *);
    void (*release)(struct ArrowDeviceArrayStream *);
    void *private_data;
};
#endif

/* ---- Errors ---- */

typedef enum {
    HR_OK,
    HR_INVALID,     /* the caller's mistake: a bad option, or a plan whose types do not fit */
    HR_UNSUPPORTED, /* valid, but not something that Headrace runs */
    HR_NO_MEMORY,
    HR_DEVICE,     /* the driver, a compiler or a kernel failed, or is missing */
    HR_NOT_FOUND,  /* a file does not exist */
    HR_IO,         /* a file could not be read or written */
    HR_CORRUPT,    /* a file is truncated or malformed */
    HR_CONVERSION, /* a strict cast or parse met a value that it cannot convert */
    HR_COMPUTE,    /* a decimal overflowed, or was divided by zero */
    HR_CANCELLED,
    HR_SLOWER /* see hr_terms */
} hr_status;

typedef struct {
    char message[1024];
} hr_error;

HR_API const char *hr_version(void);

/* Frees text that this library returned. */
HR_API void hr_string_free(char *text);

/* ---- The system ---- */

/* Adds a folder in which to look for NVRTC and the host's decompressors: after those of HEADRACE_LIBRARY_PATH,
 * and before the system's. Call it before opening a context. */
HR_API hr_status hr_add_library_folder(const char *folder);

/* A line for each thing that Headrace can use, of three fields between tabs: its name; "found" or "missing"; and its
 * details or what to install. Free *out with hr_string_free. */
HR_API HR_MUST_CHECK hr_status hr_describe_system(char **out, hr_error *err);

/* ---- Contexts ---- */

typedef struct hr_context hr_context; /* one device, with its memory budget and its kernels */

typedef struct {
    const char *name, *value;
} hr_option;

/* docs/options.md lists the options. One more, "cores", keeps the context's threads to those numbered, as in "0,2,4".
 * An unknown name or value is HR_INVALID, and the message lists the valid ones. */
HR_API HR_MUST_CHECK hr_status hr_options_check(const hr_option *options, size_t count, hr_error *err);

/* The context lives until it is closed and its last table is freed. HR_DEVICE means that no such device is usable. */
HR_API HR_MUST_CHECK hr_status hr_context_open(const hr_option *options, size_t count, hr_context **out, hr_error *err);
HR_API void hr_context_close(hr_context *context);

/* "cpu" or "cuda:N"; lives as long as the context. */
HR_API const char *hr_context_device(const hr_context *context);

/* HR_DEVICE if the context can run nothing more: after a fatal error of the device, or in a forked child. */
HR_API HR_MUST_CHECK hr_status hr_context_check(hr_context *context, hr_error *err);

/* Drops the cached columns, and gives the driver at once all memory that is not in use. */
HR_API HR_MUST_CHECK hr_status hr_context_clear_cache(hr_context *context, hr_error *err);

/* ---- Types ---- */

typedef enum {
    HR_BOOLEAN,
    HR_INT8,
    HR_INT16,
    HR_INT32,
    HR_INT64,
    HR_UINT8,
    HR_UINT16,
    HR_UINT32,
    HR_UINT64,
    HR_FLOAT32,
    HR_FLOAT64,
    HR_DECIMAL,
    HR_STRING,
    HR_BINARY,
    HR_DATE,     /* days since 1970 */
    HR_DATETIME, /* units since 1970, with no time zone */
    HR_DURATION,
    HR_TIME, /* nanoseconds since midnight */
    HR_LIST_TYPE,
    HR_STRUCT_TYPE
} hr_type_id;

typedef enum { HR_NO_UNIT, HR_MILLISECONDS, HR_MICROSECONDS, HR_NANOSECONDS } hr_time_unit;

/* Every type is nullable. Fields that a type does not use are zero. */
typedef struct {
    hr_type_id id;
    hr_time_unit unit;        /* datetime and duration */
    int32_t precision, scale; /* decimal; in a nested type they stand for its children */
} hr_type;

/* A list has one child, the type of its items, and a struct has one for each field. Fields have no names. */
HR_API HR_MUST_CHECK hr_status hr_type_nested(hr_type_id id, const hr_type *children, size_t count, hr_type *out,
                                              hr_error *err);
HR_API size_t hr_type_child_count(hr_type type);
HR_API hr_type hr_type_child(hr_type type, size_t index);

/* ---- Building plans ----
 * A builder owns every expression and plan made with it, and copies what it is given. A call that fails returns NULL,
 * and a call that is given that NULL returns NULL too, so one hr_builder_status at the end is enough. */

typedef struct hr_builder hr_builder;
typedef struct hr_expr hr_expr;
typedef struct hr_plan hr_plan;
typedef struct hr_table hr_table; /* a result; it stays on the device, memory allowing, until it is exported */

HR_API hr_builder *hr_builder_new(void);
HR_API void hr_builder_free(hr_builder *builder);

/* The first failure, if there was one. */
HR_API HR_MUST_CHECK hr_status hr_builder_status(const hr_builder *builder, hr_error *err);

/* Names the column in the errors of the casts and parses that are made from now on. NULL names none. */
HR_API void hr_builder_name_subject(hr_builder *builder, const char *column);

/* Whether it has made anything that is HR_UNSUPPORTED for some data, such as a window that `requires_order`. */
HR_API bool hr_builder_may_decline(const hr_builder *builder);

/* The column at `index` of the node that will read this expression; `input` gives its type. */
HR_API const hr_expr *hr_expr_column(hr_builder *builder, const hr_plan *input, size_t index);

/* `value` is NULL for a null. Otherwise it holds the text, or the little-endian number at the type's width: one byte
 * for a boolean, four for a date, and sixteen for any decimal's unscaled value. A list can only be empty, with a size
 * of zero; other nested constants come from "choose". */
HR_API const hr_expr *hr_expr_literal(hr_builder *builder, hr_type type, const void *value, size_t size);

typedef enum { HR_CAST_STRICT, HR_CAST_OR_NULL, HR_CAST_WRAPPING } hr_cast_mode;
HR_API const hr_expr *hr_expr_cast(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode);

/* docs/functions.md lists the names and their arguments. Nothing is coerced: cast the arguments first. */
HR_API const hr_expr *hr_expr_call(hr_builder *builder, const char *name, const hr_expr *const *args, size_t count);

/* Calls "is_in", "index_in" or "choose" with the values of a stream of one column, which has so many `rows`, as the
 * arguments after the first. It takes the stream, as hr_plan_arrow does. */
HR_API const hr_expr *hr_expr_look_up(hr_builder *builder, const char *name, const hr_expr *input,
                                      struct ArrowArrayStream *members, int64_t rows);

/* A null condition takes `otherwise`. A branch fails only on the rows that take it. */
HR_API const hr_expr *hr_expr_if(hr_builder *builder, const hr_expr *condition, const hr_expr *then,
                                 const hr_expr *otherwise);

HR_API hr_type hr_expr_type(const hr_expr *expr);

/* A request for some bytes of a file that is not local. */
typedef struct {
    const char *path;
    int64_t offset, size; /* a negative offset asks for the last `size` bytes. The source sets `size` to what came. */

    const void *bytes; /* the source sets these */
    void *holder;      /* for `release`, unless it is NULL */
    int64_t file_size;
    uint64_t version;   /* differs between any two states of the file */
    bool may_be_cached; /* false if that is not certain */
    hr_error *why;      /* to write on failure */
} hr_fetch;

/* Many threads call these at once. `fetch` never runs on a query's own. */
typedef struct {
    bool (*fetch)(hr_fetch *request);
    void (*release)(void *holder);
} hr_byte_source;

/* From now on, every scan in this process asks that source for any path that is a URL. It must outlive them. A file
 * that it cannot find or reach is HR_UNSUPPORTED; a later failure, or a new version within a scan, is HR_IO. */
HR_API void hr_set_byte_source(const hr_byte_source *source);

typedef enum {
    HR_FROM_FILE,  /* the column `name`; only the fields of structs that the plan uses are read */
    HR_PER_FILE,   /* `values` holds a literal for each path, as for a hive partition */
    HR_ROW_NUMBER, /* counts from `first_row_number` over all files, before the slice */
} hr_scan_column_kind;

typedef struct {
    hr_scan_column_kind kind;
    hr_type type;
    const char *name;
    const hr_expr *const *values;
    int64_t first_row_number;
} hr_scan_column;

#define HR_ALL_ROWS INT64_MAX

typedef struct {
    const char *const *paths;
    size_t path_count;
    const hr_scan_column *columns;
    size_t column_count;
    int64_t offset, length; /* as in hr_plan_slice */
    bool same_columns;      /* files whose column names differ from the first file's are HR_UNSUPPORTED */
    bool ignore_statistics; /* skip no row group by what its footer claims */
    const int64_t *stamps;  /* optional: for each path, the `version` that it must have if it is a URL */
} hr_parquet_scan;

/* Files are opened when the plan runs. A filter directly above the scan also skips row groups. */
HR_API const hr_plan *hr_plan_parquet(hr_builder *builder, const hr_parquet_scan *scan);

typedef struct {
    int64_t rows;
    size_t model;       /* the first file that has the same schema */
    const void *footer; /* as it is stored, of one such file */
    size_t footer_size;
} hr_parquet_outline;

/* Reads the files' footers, and gives an outline for each. A caller can then scan each kind of file in its own way. */
HR_API const hr_parquet_outline *hr_outline_parquet_files(hr_builder *builder, const char *const *paths, size_t count);

/* Each stream gives one column, or several if it is a stream of structs; all have `rows` rows. The builder takes the
 * streams, even on failure, and holds their memory without copying it. Lists of a fixed size and maps become lists. */
HR_API const hr_plan *hr_plan_arrow(hr_builder *builder, struct ArrowArrayStream *const *streams, size_t count,
                                    int64_t rows);

/* The same, where some columns are codes into a dictionary, and so have its type. For each stream, `dictionaries` has
 * NULL or a stream of one flat column with entry_counts[i] entries, at least one and no null. The codes are unsigned
 * integers of at most 32 bits; one past the last entry stands for the last. A function of such a column is computed for
 * each entry. */
HR_API const hr_plan *hr_plan_arrow_coded(hr_builder *builder, struct ArrowArrayStream *const *streams, size_t count,
                                          int64_t rows, struct ArrowArrayStream *const *dictionaries,
                                          const int64_t *entry_counts);

/* Rows that the caller makes while the query runs, of a number that nobody need know. */
typedef struct {
    /* Called once for each run of the plan, to give a stream of structs whose fields have `types`; returns zero or an
     * errno. The stream's get_next may return EAGAIN, so that the query can be cancelled while it waits. Only `release`
     * is called on the query's own thread, and no two calls overlap. */
    int (*open)(void *data, struct ArrowArrayStream *out);
    void *data; /* outlives the builder's last query */
    const hr_type *types;
    size_t column_count;
    int64_t estimated_rows;
    const char *description; /* for hr_explain, such as "3 CSV files" */
} hr_arrow_reader;

/* Holds about two chunks of the stream at a time. A stream that fails ends the query with HR_IO. */
HR_API const hr_plan *hr_plan_arrow_reader(hr_builder *builder, const hr_arrow_reader *reader);

/* Files that are surveyed as a plan is made, or a share of their records. */
typedef struct {
    const char *const *paths;
    size_t count;
    /* Lists that meet at a byte of a file divide its records, near that byte. An end of zero is the last file's own. */
    int64_t first_byte, end_byte;
    int64_t *sizes; /* optional: gets each file's */
} hr_file_list;

/* Arrow IPC files. It is HR_UNSUPPORTED, now or when the plan runs, unless they agree, and hold those columns flat,
 * uncompressed and sound. */
HR_API const hr_plan *hr_plan_ipc_scan(hr_builder *builder, const hr_file_list *files, const char *const *names,
                                       const hr_type *types, size_t count);

/* Files of records that end at `line_end`, unless that follows an odd number of quotes. */
typedef struct {
    uint8_t separator, quote, line_end; /* zero for no quote, and for no separator; one allows a byte-order mark */
    const char *comment;                /* optional: before the records, lines that start so are passed over */
    int64_t skipped_lines, records_before_header;
    bool has_header;
    int64_t records_after_header; /* that are skipped */
} hr_text_layout;

typedef struct hr_text_files hr_text_files;

/* Reads the start of each file, which gzip or zstd may have compressed. HR_UNSUPPORTED if one is too short, or if their
 * headers differ. */
HR_API const hr_text_files *hr_survey_text_files(hr_builder *builder, const hr_file_list *files,
                                                 const hr_text_layout *layout);

typedef struct {
    void *data;
    const void *bytes; /* whole records, each with its line end */
    int64_t size;
    const char *path;                /* of the first */
    struct ArrowArrayStream *stream; /* gets a stream of structs, whose fields have the parser's types */
} hr_unusual_records;

/* The files and the parser may be of another builder, which outlives this one's last query, as `data` and the keys do.
 */
typedef struct {
    const hr_text_files *files;

    /* Made from hr_plan_arguments of one String: the record, without its line end. */
    const hr_plan *parser;

    /* Reads a batch that is not UTF-8, or on which the parser has failed. It runs on the query's own thread. False ends
     * the query with HR_IO. */
    bool (*read_unusual)(const hr_unusual_records *records);
    void *data;
    int64_t estimated_rows;
    const char *description; /* for hr_explain */

    /* Optional, for the column cache: one for each of the parser's columns. Equal keys make equal values of equal text.
     */
    const char *const *cache_keys;
} hr_text_scan;

/* The parser's rows, for all records in order. A quote that is never closed, or a file that changes, is HR_UNSUPPORTED.
 */
HR_API const hr_plan *hr_plan_text_scan(hr_builder *builder, const hr_text_scan *scan);

/* An earlier result, which the builder keeps alive. Another context than its own reads it through the host. */
HR_API const hr_plan *hr_plan_table(hr_builder *builder, hr_table *table);

/* The nodes below keep their input's row order unless they say otherwise. A plan that several nodes read runs once. */
HR_API const hr_plan *hr_plan_filter(hr_builder *builder, const hr_plan *input, const hr_expr *predicate);
HR_API const hr_plan *hr_plan_project(hr_builder *builder, const hr_plan *input, const hr_expr *const *columns,
                                      size_t count);

/* A negative offset counts from the end. */
HR_API const hr_plan *hr_plan_slice(hr_builder *builder, const hr_plan *input, int64_t offset, int64_t length);

/* Appends an Int64 column that counts from `first`. */
HR_API const hr_plan *hr_plan_row_index(hr_builder *builder, const hr_plan *input, int64_t first);
HR_API const hr_plan *hr_plan_concat(hr_builder *builder, const hr_plan *const *inputs, size_t count);

typedef enum {
    HR_AGG_LEN,      /* Int64; takes no input */
    HR_AGG_COUNT,    /* Int64; values that are not null */
    HR_AGG_N_UNIQUE, /* Int64; null counts as a value */
    HR_AGG_SUM,      /* integers wrap in their own type; a decimal gets precision 38; no values give zero */
    HR_AGG_MEAN,     /* of Float64 */
    HR_AGG_VAR,      /* of Float64, with `ddof` */
    HR_AGG_MIN,      /* min and max skip NaN unless there is nothing else */
    HR_AGG_MAX,
    HR_AGG_FIRST, /* first and last include nulls */
    HR_AGG_LAST,
    HR_AGG_SUM_ERROR, /* of Float64: what HR_AGG_SUM lacks of the true sum, for adding up partial sums */
    HR_AGG_CONCAT,    /* of String or Binary: the values that are not null, end to end; no rows give null */
    HR_AGG_LIST       /* a list of the values, nulls included; no rows give null. It takes no filter. */
} hr_aggregate_kind;

typedef struct {
    hr_aggregate_kind kind;
    int32_t ddof;
    const hr_expr *input;
    const hr_expr *filter; /* optional: only rows where it is true take part */
} hr_aggregate;

/* Gives the keys, then the aggregates; with no keys, exactly one row. `ordered` lists groups as they first appear. */
HR_API const hr_plan *hr_plan_group_by(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys,
                                       size_t key_count, const hr_aggregate *aggregates, size_t aggregate_count,
                                       bool ordered);

typedef enum { HR_KEEP_ANY, HR_KEEP_FIRST, HR_KEEP_LAST, HR_KEEP_NONE } hr_keep;

/* Keeps one row of those that agree on the `subset` columns. Row order is kept only if `ordered`. */
HR_API const hr_plan *hr_plan_unique(hr_builder *builder, const hr_plan *input, const size_t *subset, size_t count,
                                     hr_keep keep, bool ordered);

typedef enum {
    HR_JOIN_INNER,
    HR_JOIN_LEFT,
    HR_JOIN_RIGHT,
    HR_JOIN_FULL,
    HR_JOIN_SEMI,
    HR_JOIN_ANTI,
    HR_JOIN_CROSS
} hr_join_kind;

typedef enum { HR_ORDER_ANY, HR_ORDER_LEFT, HR_ORDER_RIGHT, HR_ORDER_LEFT_RIGHT, HR_ORDER_RIGHT_LEFT } hr_join_order;

typedef struct {
    hr_join_kind kind;
    hr_join_order order;
    const hr_expr *const *left_keys, *const *right_keys; /* pairwise of one type; none for a cross join */
    size_t key_count;
    bool nulls_equal;
} hr_join;

/* Gives every left column and then, except for semi and anti joins, every right column. */
HR_API const hr_plan *hr_plan_join(hr_builder *builder, const hr_plan *left, const hr_plan *right, const hr_join *join);

typedef struct {
    const hr_expr *value;
    bool descending, nulls_last;
} hr_sort_key;

/* Stable. NaN is the greatest float. A slice directly above makes it a top-k. */
HR_API const hr_plan *hr_plan_sort(hr_builder *builder, const hr_plan *input, const hr_sort_key *keys, size_t count);

/* The rows of its partition that a window function reads for one row. Both ends are included. */
typedef enum {
    HR_FRAME_ROWS, /* from `first` to `last` rows after it */
    HR_FRAME_RANGE /* those whose one order key, ascending and whole, is from `first` to `last` units above its own */
} hr_frame_kind;

#define HR_FRAME_START INT64_MIN
#define HR_FRAME_END INT64_MAX

typedef struct {
    hr_frame_kind kind;
    int64_t first, last;
    const hr_expr *first_base, *last_base; /* optional, for a range: each stands in for the row's own key */
    bool ends_at_row;                      /* leaves out later rows, even those whose key is equal */
} hr_frame;

typedef enum {
    HR_WINDOW_LEN,     /* Int64; takes no input. From HR_FRAME_START to 0, it numbers the rows from 1. */
    HR_WINDOW_COUNT,   /* Int64; values that are not null */
    HR_WINDOW_SUM,     /* as HR_AGG_SUM */
    HR_WINDOW_PRODUCT, /* of integers, which wrap, or floats; no values give one */
    HR_WINDOW_MEAN,    /* of Float64 */
    HR_WINDOW_VAR,     /* of Float64, with `ddof` */
    HR_WINDOW_COV,     /* of `input` and `other`, both Float64, where neither is null; with `ddof` */
    HR_WINDOW_SKEW,    /* of Float64; the third and fourth standardised moments, with no correction for bias */
    HR_WINDOW_KURTOSIS,

    /* The cost of these two grows with the frame, and a huge frame is HR_UNSUPPORTED. */
    HR_WINDOW_QUANTILE,      /* of Float64, at `fraction` */
    HR_WINDOW_RANK_IN_FRAME, /* Float64, from 1; ties get the LOWER, HIGHER or MIDPOINT rank, by `interpolation` */

    HR_WINDOW_MIN, /* min and max take no text, and skip NaN unless there is nothing else or `keeps_nans` */
    HR_WINDOW_MAX,
    HR_WINDOW_FIRST, /* first and last include nulls unless `skips_nulls`. With a frame of one row they shift. */
    HR_WINDOW_LAST,

    /* The rest ignore `frame`. These three weigh the Float64 values up to the row, and `fraction` is the smoothing
     * factor. With a whole number in `other`, weights instead halve whenever that clock advances by `half_life`. */
    HR_WINDOW_EWM_MEAN,
    HR_WINDOW_EWM_VAR, /* unbiased if `ddof` is not zero */
    HR_WINDOW_EWM_SUM, /* it always `adjusts` */

    /* Int64 ranks by the order keys, from 1. They take no input. */
    HR_WINDOW_RANK_MIN,
    HR_WINDOW_RANK_MAX,
    HR_WINDOW_RANK_DENSE
} hr_window_kind;

typedef enum {
    HR_QUANTILE_NEAREST, /* half way rounds up */
    HR_QUANTILE_LOWER,
    HR_QUANTILE_HIGHER,
    HR_QUANTILE_MIDPOINT,
    HR_QUANTILE_LINEAR,
    HR_QUANTILE_EQUIPROBABLE
} hr_interpolation;

typedef struct {
    hr_window_kind kind;
    const hr_expr *input, *other;
    hr_frame frame;
    int64_t min_count; /* fewer values that are not null give null, except in a count or a rank */
    double fraction, half_life;
    int32_t ddof;
    hr_interpolation interpolation;
    bool skips_nulls; /* in an exponential window, a null then does not age the values before it */
    bool keeps_nans;
    bool adjusts; /* an exponential window divides by the sum of its weights, and is otherwise recursive */
    /* Optional, for a sum, mean, variance, min or max of Float64: one for each row of a bounded frame of rows. */
    const double *weights;
} hr_window_function;

typedef struct {
    const hr_expr *const *keys; /* rows with equal keys, nulls included, form a partition */
    size_t key_count;
    const hr_sort_key *order; /* within a partition; ties keep the input's order */
    size_t order_count;
    const hr_window_function *functions;
    size_t function_count;
    bool requires_order; /* a partition whose rows do not come in that order is HR_UNSUPPORTED */
} hr_window;

/* Appends a column for each function. A row whose own input is null gets a result like any other. */
HR_API const hr_plan *hr_plan_window(hr_builder *builder, const hr_plan *input, const hr_window *window);

/* Gives each row as many `times` as that Int64 says, and appends an Int64 that numbers its copies from 0. */
HR_API const hr_plan *hr_plan_repeat(hr_builder *builder, const hr_plan *input, const hr_expr *times);

typedef enum {
    HR_ASOF_BACKWARD,      /* the last right row that is not above the left one */
    HR_ASOF_FORWARD,       /* the first that is not below it */
    HR_ASOF_NEAREST_FIRST, /* the nearer of those two; on a tie, the backward one */
    HR_ASOF_NEAREST_LAST   /* the last of all the rows that are nearest */
} hr_asof_strategy;

typedef struct {
    hr_asof_strategy strategy;
    const hr_expr *left_on, *right_on;                   /* of one type */
    const hr_expr *const *left_keys, *const *right_keys; /* these must also be equal; there may be none */
    size_t key_count;
    const hr_expr *tolerance; /* optional: a literal, of their type if they are floats and otherwise an Int64 */
    bool strict;              /* an equal value is no match */
    bool requires_order;      /* HR_UNSUPPORTED unless each side's values rise among rows of equal keys, nulls first */
} hr_asof_join;

/* Gives each left row, followed by the columns of its match or by nulls. A null matches nothing. */
HR_API const hr_plan *hr_plan_asof_join(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                        const hr_asof_join *join);

/* Holds for a pair of rows if `low`, read on one side, is below `high`, read on the other. Both have one type. */
typedef struct {
    const hr_expr *low, *high; /* both NULL for no condition */
    bool or_equal;
} hr_inequality;

typedef struct {
    hr_inequality left_below, right_below; /* named for the side that `low` reads; at least one is given */
    const hr_expr *const *left_keys, *const *right_keys;
    size_t key_count;
} hr_range_join;

/* An inner join on equal keys and on intervals that overlap, in any order. It takes no text in the inequalities. Where
 * one side gives the same expression in both, so that its rows are points, the cost follows the size of the result. */
HR_API const hr_plan *hr_plan_range_join(hr_builder *builder, const hr_plan *left, const hr_plan *right,
                                         const hr_range_join *join);

/* Names its first columns, for explanations and profiles, unless they have names. A name may be NULL. */
HR_API void hr_plan_name_columns(hr_builder *builder, const hr_plan *plan, const char *const *names, size_t count);

HR_API size_t hr_plan_column_count(const hr_plan *plan);
HR_API hr_type hr_plan_column_type(const hr_plan *plan, size_t index);

/* ---- Lists and structs ----
 * Any node carries them, and takes them as keys. docs/functions.md has their functions. */

/* Gives each row as many `times` as that Int64 says, or if it is NULL once for every item of its first list, and
 * appends the next item of each list. A list that has run out gives nulls. */
HR_API const hr_plan *hr_plan_explode(hr_builder *builder, const hr_plan *input, const hr_expr *const *lists,
                                      size_t count, const hr_expr *times);

/* A row for each row that an expression is computed on: a UInt32 that tells those apart, and then the `arguments`. */
HR_API const hr_plan *hr_plan_arguments(hr_builder *builder, const hr_expr *const *arguments, size_t count);

/* A row-wise expression that is computed by a plan, a chunk at a time. `plan` is made from hr_plan_arguments of the
 * same `arguments`. It gives that UInt32, no two rows the same, and the value. A row that it leaves out gets a null. */
HR_API const hr_expr *hr_expr_subquery(hr_builder *builder, const hr_plan *plan, const hr_expr *const *arguments,
                                       size_t count);

/* One row for each run of rows that agree on the first `key_count` columns. The others are String or Binary, and get
 * the run's values end to end, without the nulls. */
HR_API const hr_plan *hr_plan_join_runs(hr_builder *builder, const hr_plan *input, size_t key_count);

/* ---- Aggregates and windows inside expressions ----
 * An hr_rows is a plan's rows, divided into groups and perhaps moved within them. The expressions below read such rows,
 * and can be the arguments of any other. They hold on the rows that they were made on, and on any made from those. */

typedef struct hr_rows hr_rows;

/* All in one group. */
HR_API const hr_rows *hr_rows_of(hr_builder *builder, const hr_plan *plan);

/* Divides each group by the keys. Its rows count as being in `order`, if there is one, but stay where they are. */
HR_API const hr_rows *hr_rows_over(hr_builder *builder, const hr_rows *rows, const hr_expr *const *keys,
                                   size_t key_count, const hr_sort_key *order, size_t order_count);

/* Makes a group of each row's frame, for hr_expr_of_frame. Rows that are not in order of `time` are HR_UNSUPPORTED. */
HR_API const hr_rows *hr_rows_frames(hr_builder *builder, const hr_rows *rows, const hr_expr *time,
                                     const hr_frame *frame);

/* These act within each group as the nodes of their names do. A group that they leave empty is still there. */
HR_API const hr_rows *hr_rows_filter(hr_builder *builder, const hr_rows *rows, const hr_expr *condition);
HR_API const hr_rows *hr_rows_sort(hr_builder *builder, const hr_rows *rows, const hr_sort_key *keys, size_t count);
HR_API const hr_rows *hr_rows_reverse(hr_builder *builder, const hr_rows *rows);
HR_API const hr_rows *hr_rows_slice(hr_builder *builder, const hr_rows *rows, int64_t offset, int64_t length);
HR_API const hr_rows *hr_rows_unique(hr_builder *builder, const hr_rows *rows, const hr_expr *const *values,
                                     size_t count, bool ordered);
HR_API const hr_rows *hr_rows_explode(hr_builder *builder, const hr_rows *rows, const hr_expr *const *lists,
                                      size_t count, const hr_expr *times);
HR_API const hr_rows *hr_rows_repeat(hr_builder *builder, const hr_rows *rows, const hr_expr *times);
HR_API const hr_rows *hr_rows_cross(hr_builder *builder, const hr_rows *rows, const hr_plan *table);

/* One of the columns that such an explode, repeat or cross join appends. */
HR_API const hr_expr *hr_expr_made(hr_builder *builder, const hr_rows *rows, size_t index);

/* The same rows; HR_UNSUPPORTED unless each group's come in that order. */
HR_API const hr_rows *hr_rows_in_order(hr_builder *builder, const hr_rows *rows, const hr_sort_key *keys, size_t count);

/* One row for each group, in any order. Only the groups' aggregates, and the very expressions of their keys, hold on
 * it. */
HR_API const hr_rows *hr_rows_groups(hr_builder *builder, const hr_rows *rows);

/* A group's aggregate also holds on the rows from before they were moved. */
HR_API const hr_expr *hr_expr_aggregate(hr_builder *builder, const hr_rows *rows, const hr_aggregate *aggregate);

/* An aggregate: one of the values that are not null. For a midpoint or a linear quantile, blend the lower and higher.
 */
HR_API const hr_expr *hr_expr_quantile(hr_builder *builder, const hr_rows *rows, const hr_expr *value, double fraction,
                                       hr_interpolation way);

/* Over each group, in `order` and then in the group's own. Those with equal keys and order share one sort. */
HR_API const hr_expr *hr_expr_window(hr_builder *builder, const hr_rows *rows, const hr_window_function *function,
                                     const hr_sort_key *order, size_t order_count, bool requires_order);

/* For each row that `frames` was made from, an expression of the aggregates of its frame. */
HR_API const hr_expr *hr_expr_of_frame(hr_builder *builder, const hr_rows *frames, const hr_expr *expr);

/* Int64, from 0: among all the rows, and within the group in its order. */
HR_API const hr_expr *hr_expr_row_number(hr_builder *builder, const hr_rows *rows);
HR_API const hr_expr *hr_expr_position(hr_builder *builder, const hr_rows *rows);

/* For each of `rows`, `value` at that position of its group in `from`, or null. The two were moved from the same
 * groups. With `requires_same_length`, a group whose two lengths differ is HR_UNSUPPORTED. */
HR_API const hr_expr *hr_expr_pick(hr_builder *builder, const hr_rows *rows, const hr_expr *position,
                                   const hr_rows *from, const hr_expr *value, bool requires_same_length);

/* Likewise, whether `value` equals `member` on any row of its group in `from`. A null equals a null. */
HR_API const hr_expr *hr_expr_is_among(hr_builder *builder, const hr_rows *rows, const hr_expr *value,
                                       const hr_rows *from, const hr_expr *member);

typedef struct {
    void *data;
    /* On entry the arguments, as hr_table_export gives them. The caller releases that, and puts the result in its
     * place, as hr_plan_arrow takes a column. */
    struct ArrowArrayStream *stream;
} hr_island_call;

/* A column that the caller computes on the host while the query runs, on the query's own thread. */
typedef struct {
    bool (*compute)(const hr_island_call *call); /* false ends the query with HR_IO */
    void *data;                                  /* outlives the builder's last query */
    hr_type type;
    bool is_row_wise;         /* it is given batches of the rows, and not all at once */
    const char *const *names; /* of the arguments, as for hr_table_export, and then NULL */
    const char *description;  /* for hr_explain */
} hr_island;

/* It is computed once for each of `rows`, in the order that they are in, whatever their groups. */
HR_API const hr_expr *hr_expr_island(hr_builder *builder, const hr_rows *rows, const hr_island *island,
                                     const hr_expr *const *arguments, size_t count);

/* False if it holds any of the above. Only the two nodes below then take it. */
HR_API bool hr_expr_is_row_wise(const hr_expr *expr);

/* A row for each of `rows`. */
HR_API const hr_plan *hr_plan_select(hr_builder *builder, const hr_rows *rows, const hr_expr *const *columns,
                                     size_t count);

/* A row for each group: its keys, and then the columns. `ordered` lists groups as they first appear. */
HR_API const hr_plan *hr_plan_reduce(hr_builder *builder, const hr_rows *rows, const hr_expr *const *columns,
                                     size_t count, bool ordered);

/* ---- Running plans ---- */

typedef struct {
    int64_t bytes_read; /* from files */
    int64_t bytes_to_device, bytes_to_host, bytes_spilled, peak_device_bytes;
    int64_t chunks, kernels_launched, kernels_compiled;
    int64_t reserved[8]; /* zero; room for later counters */
} hr_statistics;

/* The caller frees *out. The plan's builder may be freed as soon as this returns. */
HR_API HR_MUST_CHECK hr_status hr_execute(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err);

typedef struct {
    void *data;                      /* the watcher's */
    int64_t rows_read, rows_to_read; /* of the input; a reader's rows may pass their estimate */
} hr_progress;

/* Follows a query. `proceed` is called on the thread that runs it, between chunks or kernels, at most 20 times a
 * second. If it gives false, the query ends with HR_CANCELLED. */
typedef struct {
    bool (*proceed)(const hr_progress *progress);
    void *data;
} hr_watcher;

HR_API HR_MUST_CHECK hr_status hr_execute_watched(hr_context *context, const hr_plan *plan, const hr_watcher *watcher,
                                                  hr_table **out, hr_error *err);

/* A query that runs only as far as its result is asked for, so that a result of any size can be streamed. It belongs to
 * one thread at a time, and the plan's builder outlives it. `watcher` is optional. */
typedef struct hr_cursor hr_cursor;
HR_API HR_MUST_CHECK hr_status hr_cursor_open(hr_context *context, const hr_plan *plan, const hr_watcher *watcher,
                                              hr_cursor **out, hr_error *err);

/* The next rows, or NULL at the end. The caller frees *out, whose statistics count only its export. A failure repeats.
 */
HR_API HR_MUST_CHECK hr_status hr_cursor_next(hr_cursor *cursor, hr_table **out, hr_error *err);
HR_API void hr_cursor_statistics(const hr_cursor *cursor, hr_statistics *out);
HR_API void hr_cursor_close(hr_cursor *cursor);

typedef enum { HR_TO_EXPORT, HR_TO_KEEP, HR_TO_WRITE } hr_result_use;

/* Zeroed, these are the terms of hr_execute. */
typedef struct {
    hr_watcher watcher;

    /* If not zero, the query ends with HR_SLOWER, having read only footers, where an engine on so many of the host's
     * threads is estimated to be quicker. */
    int32_t rival_threads;
    hr_result_use use;  /* for that estimate */
    bool times_exactly; /* it waits for each operator's kernels, so that none counts towards the next operator */
} hr_terms;

HR_API HR_MUST_CHECK hr_status hr_execute_on_terms(hr_context *context, const hr_plan *plan, const hr_terms *terms,
                                                   hr_table **out, hr_error *err);
HR_API HR_MUST_CHECK hr_status hr_cursor_open_on_terms(hr_context *context, const hr_plan *plan, const hr_terms *terms,
                                                       hr_cursor **out, hr_error *err);

typedef struct {
    double device_seconds, rival_seconds;
} hr_costs;

/* Those two estimates, for a device that is open. It reads footers. With no `context`, no column counts as cached. */
HR_API HR_MUST_CHECK hr_status hr_estimate_costs(hr_context *context, const hr_plan *plan, const hr_terms *terms,
                                                 hr_costs *out, hr_error *err);

/* A line for each operator, of four fields between tabs: "device" or "host"; the rows that it gave; its nanoseconds;
 * and its name. The text lives as long as its owner. A cursor has it once it has ended. */
HR_API const char *hr_table_operators(const hr_table *table);
HR_API const char *hr_cursor_operators(const hr_cursor *cursor);

/* Describes the pipelines that would run. It reads footers, but needs no device. Free *out with hr_string_free. */
HR_API HR_MUST_CHECK hr_status hr_explain(const hr_option *options, size_t count, const hr_plan *plan, char **out,
                                          hr_error *err);

HR_API int64_t hr_table_rows(const hr_table *table);
HR_API int64_t hr_table_bytes(const hr_table *table);
HR_API hr_type hr_table_column_type(const hr_table *table, size_t index);

/* What it took to compute the table, and to export it so far. */
HR_API void hr_table_statistics(const hr_table *table, hr_statistics *out);

/* Copies the table to the host, as a stream of struct arrays. Each column has a name, followed by those of the fields
 * in it, depth first. Text is exported as views, and lists as large lists. The caller releases the stream, which does
 * not depend on the table or its context. */
HR_API HR_MUST_CHECK hr_status hr_table_export(hr_table *table, const char *const *names, struct ArrowArrayStream *out,
                                               hr_error *err);

/* Likewise, but it frees the rows as it copies them, so a result that was spilled is never held twice. The table is
 * left empty, even on failure, unless a builder holds it too. `watcher` is optional, and can stop the copy. */
HR_API HR_MUST_CHECK hr_status hr_table_drain(hr_table *table, const char *const *names, const hr_watcher *watcher,
                                              struct ArrowArrayStream *out, hr_error *err);

/* Writes the values of the table's one String or Binary column at the end of a file, with nothing between them. The
 * descriptor must not be in append mode. */
HR_API HR_MUST_CHECK hr_status hr_table_append_text(hr_table *table, int file, hr_error *err);

/* Adds a reference, for another hr_table_free. */
HR_API hr_table *hr_table_retain(hr_table *table);
HR_API void hr_table_free(hr_table *table);

/* ---- Sharing rows with other libraries on the device ----
 * What goes out is a copy that is ready for any stream. It counts towards the budget, and is neither spilled nor reused
 * until its holder lets go and the device has finished all queued work. */

typedef struct {
    const size_t *columns;
    size_t column_count;
    hr_type type; /* Boolean, an integer or a float. It is the columns' own, but a float may be made of any of these. */
    bool is_matrix; /* whose rows lie end to end; otherwise it has one dimension */
} hr_array_request;

/* A null is NaN in a matrix of floats. Elsewhere it is HR_CONVERSION, and *with_nulls is its column's place in the
 * request. */
typedef struct hr_array hr_array;
HR_API HR_MUST_CHECK hr_status hr_table_to_array(hr_table *table, const hr_array_request *request, hr_array **out,
                                                 size_t *with_nulls, hr_error *err);
HR_API void hr_array_free(hr_array *array);

typedef enum { HR_SHARE_ARRAY, HR_COPY_ARRAY, HR_DOWNLOAD_ARRAY } hr_sharing;

/* *out is a DLManagedTensorVersioned, or else a DLManagedTensor. It may be written to, and may outlive the array. */
HR_API HR_MUST_CHECK hr_status hr_array_to_dlpack(const hr_array *array, hr_sharing sharing, bool is_versioned,
                                                  void **out, hr_error *err);

typedef struct {
    const char *name;   /* for errors */
    const void *tensor; /* a DLManagedTensorVersioned, or else a DLManagedTensor, which stays the caller's */
    bool is_versioned;
} hr_dlpack;

/* Copies tensors of one dimension, from the host or the context's device, once all work that is queued there has ended.
 */
HR_API HR_MUST_CHECK hr_status hr_table_from_dlpack(hr_context *context, const hr_dlpack *columns, size_t count,
                                                    hr_table **out, hr_error *err);

/* Types and names are as for hr_table_export. `zones` is optional, and has a time zone or NULL for each Datetime, depth
 * first. The stream copies each batch when it is asked for, so it also serves a table that is larger than the device.
 */
HR_API HR_MUST_CHECK hr_status hr_table_to_device_stream(hr_table *table, const char *const *names,
                                                         const char *const *zones, struct ArrowDeviceArrayStream *out,
                                                         hr_error *err);
HR_API HR_MUST_CHECK hr_status hr_table_to_device_array(hr_table *table, const char *const *names,
                                                        const char *const *zones, struct ArrowSchema *schema,
                                                        struct ArrowDeviceArray *out, hr_error *err);

/* ---- Writing Parquet ---- */

typedef enum { HR_UNCOMPRESSED, HR_SNAPPY, HR_ZSTD } hr_compression;

typedef struct {
    const void *empty_file; /* a Parquet file with no rows, whose schema and metadata every file gets */
    size_t empty_file_size;
    hr_compression compression;
    int64_t rows_in_group, page_bytes; /* zero for the usual. A group that would not fit the budget is smaller. */
    bool has_statistics, syncs;
    const int64_t *coded_leaves; /* places, depth first, of those that get a dictionary even where it does not pay */
    size_t coded_leaf_count;
} hr_parquet_options;

/* Writes files one after another. It belongs to one thread at a time, and after a failure it can only be closed. */
typedef struct hr_parquet_writer hr_parquet_writer;

/* For the first `column_count` columns of that plan's tables. HR_UNSUPPORTED if they do not fit the schema. */
HR_API HR_MUST_CHECK hr_status hr_parquet_writer_open(hr_context *context, const hr_plan *plan, size_t column_count,
                                                      const hr_parquet_options *options, hr_parquet_writer **out,
                                                      hr_error *err);

/* Later rows go to this empty file. The writer keeps a duplicate of the descriptor, which must not be in append mode.
 */
HR_API HR_MUST_CHECK hr_status hr_parquet_writer_next_file(hr_parquet_writer *writer, int file, hr_error *err);
HR_API HR_MUST_CHECK hr_status hr_parquet_writer_add(hr_parquet_writer *writer, const hr_table *table, int64_t first,
                                                     int64_t rows, hr_error *err);

/* Files are whole only after this. `out` gets what the writing took. */
HR_API HR_MUST_CHECK hr_status hr_parquet_writer_finish(hr_parquet_writer *writer, hr_statistics *out, hr_error *err);
HR_API void hr_parquet_writer_close(hr_parquet_writer *writer);

#ifdef __cplusplus
}
#endif
#endif
