/* Typed scalar expressions. They are immutable, and may share subexpressions. */
#pragma once

#include "base/types.h"
#include "kernels/operations/operation_abi.h"
#include "plan/builder.h"

typedef enum {
    HR_EXPR_COLUMN,
    HR_EXPR_LITERAL,
    HR_EXPR_CALL,
    HR_EXPR_IF,
    HR_EXPR_ACROSS /* it reads other rows than its own, and is lowered before any node holds it (rows/rows.h) */
} hr_expr_kind;

/* Passes over expressions and plans recurse, so their depth must fit a thread's stack. */
enum { HR_MOST_DEPTH = 4000 };

typedef enum {
    HR_NULL_IF_ANY,  /* the operation runs only when no argument is null; otherwise the result is null */
    HR_NULL_BY_CODE, /* it always runs, and can give a null only if some argument can be null */
    HR_NULL_IF_ALL,  /* it always runs, and can give a null only if every argument can be null */
    HR_NULL_NEVER    /* it always runs, and gives no null */
} hr_null_rule;

/* How a call runs that is no operation of a kernel. It gets a node of its own. A struct or a list that it makes is
 * never null. */
typedef enum {
    HR_NOT_APPLIED,
    HR_IS_STORED, /* its argument, as a column */
    HR_MAKES_STRUCT,
    HR_IS_ISLAND,
    HR_COLLECTS_IN_ORDER,    /* its plan gives the owners in rising order */
    HR_COLLECTS_IN_ANY_ORDER /* its plan gives each owner once at most */
} hr_application;

enum { HR_MOST_FIXED = 4 };

/* Starts an hr_function's initialiser with an operation's name and its fixed numbers. */
#define HR_OP(name, ...) .operation = (name), .fixed = {__VA_ARGS__}

/* A function, resolved for its arguments' types to an operation (kernels/README.md).
 *
 * Its fixed numbers are part of a fused kernel's identity. They may depend on types, but never on a literal's value:
 * that is an argument, so that one kernel serves many queries. */
typedef struct {
    const char *name; /* as in hr_expr_call, or "cast"; for explain, estimates and row-group pruning */
    const char *operation;
    int64_t fixed[HR_MOST_FIXED];
    hr_null_rule nulls;
    bool adds_nulls;   /* it can give a null even when no argument is null */
    bool keeps_value;  /* a cast between types held as whole numbers whose results equal their inputs as held */
    hr_status failure; /* with HR_OK, a failure of the operation gives a null */
    const char *failure_message;
    size_t quoted; /* one more than the index of the argument whose value the failure quotes; zero for none */

    size_t parts; /* for estimates: of about how many parts of its first argument it finds the spans, or gives one */

    bool loads_child; /* it gives child fixed[0] of its first argument, at the row that the second names */
    hr_application application;
    const hr_plan *items; /* what a call that collects runs: see functions/items.c */
    const hr_island *island;
} hr_function;

static inline int64_t hr_shape_of(hr_type type) {
    if (hr_type_is_text(type)) return HR_SHAPE(HR_HELD_TEXT, 0);
    hr_family family = hr_type_is_float(type)      ? HR_HELD_FLOAT
                       : hr_type_is_unsigned(type) ? HR_HELD_UNSIGNED
                                                   : HR_HELD_SIGNED;
    return HR_SHAPE(family, hr_type_width(type));
}

struct hr_expr {
    hr_expr_kind kind;
    hr_type type;
    uint32_t id;    /* unique in its builder, and greater than its arguments' */
    uint32_t depth; /* 1 for a leaf */
    uint32_t level; /* zero if it is row-wise; otherwise the length of the chain of rows that it needs */
    bool may_fail;  /* it, or something under it, has a failure */
    bool has_application;
    size_t arg_count;
    const hr_expr *const *args; /* for HR_EXPR_IF: the condition, then the two branches */
    union {
        size_t column;
        struct {
            bool is_null;
            size_t size;
            const void *bytes; /* text, or the value as stored (hr_type_width); zeros for a null */
            size_t row_bytes;  /* of text: how much of it a row's result usually takes */
        } literal;
        hr_function function;
        const struct hr_across *across;
    };
};

/* For its maker to finish. NULL on failure. */
hr_expr *hr_expr_new(hr_builder *builder, hr_expr_kind kind, hr_type type, const hr_expr *const *args, size_t count);

/* Equal for one expression, and for two references to one column. Zero for NULL. */
static inline uint64_t hr_expr_identity(const hr_expr *expr) {
    return !expr ? 0 : expr->kind == HR_EXPR_COLUMN ? 2 * expr->column + 1 : 2 * (uint64_t)expr->id + 2;
}

/* A call of a resolved function. The strings in `function` must be static or the builder's. */
const hr_expr *hr_expr_apply(hr_builder *builder, const hr_function *function, hr_type result,
                             const hr_expr *const *args, size_t count);

typedef HR_LIST(const hr_expr *) hr_exprs;

#define HR_CALL_OF(builder, name, ...)                                                                                 \
    hr_expr_call(builder, name, (const hr_expr *[]){__VA_ARGS__},                                                      \
                 sizeof((const hr_expr *[]){__VA_ARGS__}) / sizeof(const hr_expr *))

/* `value` where `condition` is true, and elsewhere null. */
const hr_expr *hr_expr_only_if(hr_builder *builder, const hr_expr *condition, const hr_expr *value);

/* `value`, computed once although calls that are applied in several nodes may read it. */
const hr_expr *hr_expr_stored(hr_builder *builder, const hr_expr *value);

/* The same call or choice, of other arguments of the same types. */
const hr_expr *hr_expr_with_args(hr_builder *builder, const hr_expr *expr, const hr_expr *const *args);

/* `expr` with each part for which `replace` does not give NULL replaced. `done` remembers the parts by identity. */
struct hr_id_map;
const hr_expr *hr_expr_rewrite(hr_builder *builder, const hr_expr *expr, struct hr_id_map *done,
                               const hr_expr *(*replace)(const hr_expr *part, void *data), void *data);

/* A flat value that is equal and ordered as `value` is. It is that itself, unless it is nested. */
const hr_expr *hr_expr_key(hr_builder *builder, const hr_expr *value);

/* A column of a plan that has yet to be made. */
const hr_expr *hr_expr_body_column(hr_builder *builder, hr_type type, size_t index);

/* A binary literal that a function consults, such as a compiled pattern; on the device its bytes are aligned to 16. It
 * borrows them, so they must be static or the builder's. A result takes about `row_bytes` of text from it. */
const hr_expr *hr_expr_table(hr_builder *builder, const void *bytes, size_t size, size_t row_bytes);

/* A literal of any type that is held as a whole number, decimals included. */
const hr_expr *hr_expr_whole(hr_builder *builder, hr_type type, __int128 value);

/* True if `expr` is a literal that is not null and is held as a whole number, decimals included. */
bool hr_expr_as_whole(const hr_expr *expr, __int128 *value);

/* These call `visit` on the parts of `expr`; on its column references. False if one such call is, or if memory runs
 * out. */
typedef bool (*hr_expr_visitor)(const hr_expr *part, void *data);
bool hr_expr_each_part(hr_expr_walk *walk, hr_arena *arena, const hr_expr *expr, hr_expr_visitor visit, void *data);
bool hr_expr_each_column(hr_expr_walk *walk, hr_arena *arena, const hr_expr *expr, hr_expr_visitor visit, void *data);
