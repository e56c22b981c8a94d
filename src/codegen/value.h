/* The values that a pipeline computes for a row: a graph of operations, from which kernels take what they need.
 * A value is computed where a kernel first uses it, so a column that only surviving rows need is read only for them. */
#pragma once

#include "backend/compile/operations.h"
#include "memory/source.h"
#include "plan/expr.h"

typedef enum {
    HR_PARAMETER_BYTES,   /* `size` bytes, a multiple of 8, passed as they are */
    HR_PARAMETER_COLUMNS, /* `size` bytes of hr_column, pinned for the launch and passed as hr_device_column */
    HR_PARAMETER_CHILD,   /* likewise, for the one column that an hr_column_path leads to */
    HR_PARAMETER_TEXT     /* `size` constant bytes, uploaded once and passed as a str */
} hr_parameter_kind;

/* A kernel argument. `data` is read at each launch, so its owner may change it between launches. */
typedef struct {
    hr_parameter_kind kind;
    const char *type;
    const void *data;
    size_t size;
    uint32_t schedule, number; /* the latest schedule to use it, and its number there */
} hr_parameter;

/* A column, or else one of the children of the column that another path leads to. */
typedef struct hr_column_path {
    const hr_column *column;
    const struct hr_column_path *parent;
    size_t child;
} hr_column_path;

/* NULL if a column on the way has no children, as for a NULL path. */
const hr_column *hr_follow_path(const hr_column_path *path);

typedef struct hr_value hr_value;

/* One step of a pipeline, in order. */
typedef struct {
    hr_value *value;
    bool filters; /* only rows where it holds go on; otherwise it is computed just for its effect */
    bool is_hint; /* it may as well be computed at its first use */
} hr_step;

typedef HR_LIST(hr_step) hr_steps;

struct hr_value {
    hr_type type;
    hr_column_facts facts;
    hr_function function;
    const hr_operation *operation;
    size_t arg_count;
    hr_value **args;
    hr_parameter **parameters;
    const hr_column_path *origin; /* of a nested value: the column whose children it has, if any can be had */
    hr_value *guard;              /* optional: it raises its failure only where this is true */
    const hr_column *column;      /* set if it is just this column of the source's chunk */
    bool is_literal;              /* its parameter holds it, as a register would */
    bool needs_scratch;           /* it, or a value under it, uses scratch space */
    uint32_t schedule, number; /* the latest schedule to compute it, and its number in the tier that is being written */
};

/* Owns one query's values. Running out of memory is remembered, and a harmless placeholder is given out instead. */
typedef struct {
    hr_arena arena;
    bool failed;
    uint32_t schedules;
    struct hr_binding *bindings; /* by expression id */
    size_t binding_capacity;
    uint32_t binding_round;
    HR_LIST(hr_buffer *) constants;
    HR_LIST(hr_kernel *) kernels;
    hr_value *row, *truth; /* made when first needed */
    hr_value placeholder;
    hr_parameter placeholder_parameter;
} hr_graph;

void hr_graph_free(hr_graph *graph);
const char *hr_graph_format(hr_graph *graph, const char *format, ...) HR_PRINTF(2);

/* Unlike the rest, this gives NULL when memory runs out. */
void *hr_graph_alloc(hr_graph *graph, size_t count, size_t size);
#define HR_GRAPH_NEW(graph, type, count) ((type *)hr_graph_alloc(graph, count, sizeof(type)))
#define HR_GRAPH_PUSH(graph, list, ...) ((graph)->failed |= !HR_PUSH(&(graph)->arena, list, __VA_ARGS__))

hr_parameter *hr_parameter_new(hr_graph *graph, hr_parameter_kind kind, const char *type, const void *data,
                               size_t size);
#define HR_PARAMETER(graph, type, pointer) hr_parameter_new(graph, HR_PARAMETER_BYTES, #type, pointer, sizeof(type))
hr_parameter *hr_columns_parameter(hr_graph *graph, const hr_column *columns, size_t count);

static inline hr_parameter *hr_column_parameter(hr_graph *graph, const hr_column *column) {
    return hr_columns_parameter(graph, column, 1);
}

typedef struct {
    hr_type type;
    hr_function function;
    hr_value *const *args;
    size_t arg_count;
    hr_parameter *const *parameters;
    size_t parameter_count;
} hr_recipe;

#define HR_ARGS(...)                                                                                                   \
    .args = (hr_value *[]){__VA_ARGS__}, .arg_count = sizeof((hr_value *[]){__VA_ARGS__}) / sizeof(void *)
#define HR_PARAMETERS(...)                                                                                             \
    .parameters = (hr_parameter *[]){__VA_ARGS__},                                                                     \
    .parameter_count = sizeof((hr_parameter *[]){__VA_ARGS__}) / sizeof(void *)

hr_value *hr_value_new(hr_graph *graph, const hr_recipe *recipe);

#define HR_VALUE(graph, ...) hr_value_new(graph, &(hr_recipe){__VA_ARGS__})

/* An operation of one value; null where that is. */
hr_value *hr_value_map(hr_graph *graph, hr_type type, const char *operation, hr_value *input);

/* A whole number that is part of the kernel's identity. */
hr_value *hr_value_constant(hr_graph *graph, hr_type type, int64_t number);
hr_value *hr_value_truth(hr_graph *graph);

/* A copy that operations may change. It is never null. */
hr_value *hr_value_variable(hr_graph *graph, hr_value *first);

/* The UInt32 row of the source's chunk. */
hr_value *hr_value_row(hr_graph *graph);

/* A UInt64 that is read from `word` at each launch. */
hr_value *hr_value_word(hr_graph *graph, const uint64_t *word);

/* `column` at the row id `at`, which gives a null where it is null; or at the source's own row if `at` is NULL. */
hr_value *hr_value_load(hr_graph *graph, const hr_column *column, hr_type type, const hr_column_facts *facts,
                        hr_value *at);

/* Likewise, one of the children of a nested value. */
hr_value *hr_value_load_child(hr_graph *graph, const hr_value *nested, size_t child, hr_value *at);

/* Whether `condition` is true and not null, and `also`, if given, is true. Never null. */
hr_value *hr_value_holds(hr_graph *graph, hr_value *condition, hr_value *also);
hr_value *hr_value_is_valid(hr_graph *graph, hr_value *value);

/* `value`, but null where `condition` is false. */
hr_value *hr_value_only_if(hr_graph *graph, hr_value *value, hr_value *condition);

/* A UInt64 that orders and compares as `value` does, for a type of at most 64 bits that is not text. */
hr_value *hr_value_rank(hr_graph *graph, hr_value *value);

/* The same, on the host, for a whole number of that type. */
uint64_t hr_rank_whole(hr_type type, int64_t number);

/* A UInt64 that is the same for equal keys, nulls included. Never null. */
hr_value *hr_value_hash(hr_graph *graph, hr_value *const *keys, size_t count);

/* Turns the expressions of one plan node into values. */
typedef struct {
    hr_graph *graph;
    hr_value *const *columns;
    hr_steps *steps; /* a call that can fail is added here, so that it sees every row that reaches its node */
    uint32_t round;
} hr_binder;

hr_binder hr_binder_new(hr_graph *graph, hr_value *const *columns, hr_steps *steps);

/* `guard` is optional, and limits failures to the rows where it is true. */
hr_value *hr_bind(const hr_binder *binder, const hr_expr *expr, hr_value *guard);

/* For a call that cannot fail: the binder then gives that value for it. */
void hr_bind_as(const hr_binder *binder, const hr_expr *expr, hr_value *value);
