/* Resolving scalar functions: from a name and typed arguments to an expression that names its operation. */
#pragma once

#include "plan/expr.h"

#define HR_ANY_COUNT SIZE_MAX

typedef struct hr_function_entry hr_function_entry;

/* No argument is NULL, and their count is within the entry's bounds. */
typedef struct {
    hr_builder *builder;
    const hr_function_entry *entry;
    const hr_expr *const *args;
    size_t count;
} hr_call;

/* `resolve` gives NULL on failure, which the builder then remembers. */
struct hr_function_entry {
    const char *name;
    size_t min_args, max_args;
    const hr_expr *(*resolve)(const hr_call *call);
    /* For a resolver that serves several names: an operation or a signature, say, and one of its fixed numbers. */
    const char *detail;
    int64_t variant;
    bool takes_nested;
};

/* The families. Each ends with an entry whose name is NULL. */
extern const hr_function_entry hr_text_functions[];
extern const hr_function_entry hr_word_functions[];
extern const hr_function_entry hr_byte_functions[];
extern const hr_function_entry hr_json_functions[];
extern const hr_function_entry hr_csv_functions[];
extern const hr_function_entry hr_nested_functions[];
extern const hr_function_entry hr_item_functions[];
extern const hr_function_entry hr_logic_functions[];
extern const hr_function_entry hr_lookup_functions[];
extern const hr_function_entry hr_arithmetic_functions[];
extern const hr_function_entry hr_maths_functions[];
extern const hr_function_entry hr_rounding_functions[];
extern const hr_function_entry hr_calendar_functions[];

/* A cast between different valid types, at least one of which is String or Binary. */
const hr_expr *hr_cast_text(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode);

/* Fails with HR_INVALID and a message that lists the types of the call's arguments. */
const hr_expr *hr_call_reject(const hr_call *call);

/* Applies `function`, under the entry's name, to the call's arguments. */
const hr_expr *hr_call_apply(const hr_call *call, hr_function function, hr_type result);

/* The same for the usual function, which cannot fail and is null just where an argument is. */
#define HR_CALL_OP(call, result, ...) hr_call_apply(call, (hr_function){HR_OP(__VA_ARGS__)}, result)

/* True for a literal that is not null. If it is text, kernels may read it in aligned words. */
static inline bool hr_is_constant(const hr_expr *expr) {
    return expr->kind == HR_EXPR_LITERAL && !expr->literal.is_null;
}

/* True if all the arguments have one type. */
bool hr_call_is_uniform(const hr_call *call);

/* How many of a temporal type's units make a day. */
int64_t hr_ticks_per_day(hr_type type);
