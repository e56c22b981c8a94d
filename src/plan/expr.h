/* Typed scalar expressions. They are immutable, and may share subexpressions. */
#pragma once

#include "base/types.h"
#include "plan/builder.h"

typedef enum { HR_EXPR_COLUMN, HR_EXPR_LITERAL, HR_EXPR_CALL, HR_EXPR_IF } hr_expr_kind;

typedef enum {
    HR_NULL_IF_ANY,  /* the code runs only when no argument is null; otherwise the result is null */
    HR_NULL_BY_CODE, /* the code always runs, and can give a null only if some argument can be null */
    HR_NULL_IF_ALL,  /* the code always runs, and can give a null only if every argument can be null */
    HR_NULL_NEVER    /* the code always runs, and gives no null */
} hr_null_rule;

/* A function, resolved for its arguments' types.
 *
 * `code` is dialect statements, placed in a block of their own. Its placeholders are:
 *   $0, $1, ...  an argument's value; a null one is safe to read but means nothing
 *   ?0, ?1, ...  whether that argument is not null (so a conditional needs a space after its question mark)
 *   $r           the result, to be assigned; it starts as zero
 *   ?r           whether the result is not null; it starts true
 *   $launch      the const hr_launch_state *, for hr_scratch (kernels/launch.h)
 *   $fail        an expression that fails the query with `failure` and `failure_message`
 * The code may depend on types, but never on a literal's value or on any other text of the user's: those are arguments,
 * so that one kernel serves many queries. */
typedef struct {
    const char *name; /* as in hr_expr_call, or "cast"; for explain, estimates and row-group pruning */
    const char *code;
    hr_null_rule nulls;
    bool adds_nulls;   /* the code can clear ?r even when no argument is null */
    bool uses_scratch; /* it calls hr_scratch */
    bool keeps_value;  /* a cast between types held as whole numbers whose results equal their inputs as held */
    hr_status failure; /* HR_OK if it has no $fail */
    const char *failure_message;
    size_t quoted; /* one more than the index of the argument whose value the failure quotes; zero for none */
} hr_function;

struct hr_expr {
    hr_expr_kind kind;
    hr_type type;
    uint32_t id;    /* unique in its builder, and greater than its arguments' */
    uint32_t depth; /* 1 for a leaf */
    bool may_fail;  /* it, or something under it, has a failure */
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
    };
};

/* A call of a resolved function. The strings in `function` must be static or the builder's. */
const hr_expr *hr_expr_apply(hr_builder *builder, const hr_function *function, hr_type result,
                             const hr_expr *const *args, size_t count);

/* A binary literal that a function consults, such as a compiled pattern; on the device its bytes are aligned to 16. It
 * borrows them, so they must be static or the builder's. A result takes about `row_bytes` of text from it. */
const hr_expr *hr_expr_table(hr_builder *builder, const void *bytes, size_t size, size_t row_bytes);

/* A literal of any type that is held as a whole number, decimals included. */
const hr_expr *hr_expr_whole(hr_builder *builder, hr_type type, __int128 value);

/* True if `expr` is a literal that is not null and is held as a whole number, decimals included. */
bool hr_expr_as_whole(const hr_expr *expr, __int128 *value);

/* Calls `visit` on the column references under `expr`. False if one such call is, or if memory runs out. */
typedef bool (*hr_column_visitor)(const hr_expr *column, void *data);
bool hr_expr_each_column(hr_expr_walk *walk, hr_arena *arena, const hr_expr *expr, hr_column_visitor visit, void *data);
