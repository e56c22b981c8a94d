/* Functions of floats. */
#include "plan/functions/functions.h"

/* The function of C's library that has the entry's name. */
static const hr_expr *resolve_library(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = %s%s(%s);", call->entry->name, type.id == HR_FLOAT32 ? "f" : "",
                        call->count == 2 ? "$0, $1" : "$0");
}

static const hr_expr *resolve_test(const hr_call *call) {
    if (!hr_type_is_float(call->args[0]->type)) return hr_call_reject(call);
    return hr_call_code(call, HR_TYPE(HR_BOOLEAN), "$r = %s;", call->entry->detail);
}

static const hr_expr *resolve_is_close(const hr_call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i]->type.id != (i == 4 ? HR_BOOLEAN : HR_FLOAT64)) return hr_call_reject(call);
    return hr_call_code(call, HR_TYPE(HR_BOOLEAN), "$r = hr_is_close($0, $1, $2, $3, $4);");
}

static const hr_expr *resolve_mean_less(const hr_call *call) {
    if (!hr_call_is_uniform(call) || call->args[0]->type.id != HR_FLOAT64) return hr_call_reject(call);
    return hr_call_code(call, HR_TYPE(HR_FLOAT64), "$r = hr_mean_less(hr_sum_of($0, $1), $2, $3);");
}

static const hr_expr *resolve_rough_float(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id != HR_DECIMAL) return hr_call_reject(call);
    return hr_call_code(call, HR_TYPE(HR_FLOAT64), "$r = hr_decimal_to_rough_float($0, %d);", type.scale);
}

const hr_function_entry hr_maths_functions[] = {
    {"sqrt", 1, 1, resolve_library},
    {"cbrt", 1, 1, resolve_library},
    {"exp", 1, 1, resolve_library},
    {"log", 1, 1, resolve_library},
    {"log1p", 1, 1, resolve_library},
    {"sin", 1, 1, resolve_library},
    {"cos", 1, 1, resolve_library},
    {"tan", 1, 1, resolve_library},
    {"asin", 1, 1, resolve_library},
    {"acos", 1, 1, resolve_library},
    {"atan", 1, 1, resolve_library},
    {"atan2", 2, 2, resolve_library},
    {"sinh", 1, 1, resolve_library},
    {"cosh", 1, 1, resolve_library},
    {"tanh", 1, 1, resolve_library},
    {"asinh", 1, 1, resolve_library},
    {"acosh", 1, 1, resolve_library},
    {"atanh", 1, 1, resolve_library},
    {"is_nan", 1, 1, resolve_test, "$0 != $0"},
    {"is_finite", 1, 1, resolve_test, "hr_is_finite($0)"},
    {"is_infinite", 1, 1, resolve_test, "$0 == $0 && !hr_is_finite($0)"},
    {"is_close", 5, 5, resolve_is_close},
    {"mean_less", 4, 4, resolve_mean_less},
    {"rough_float", 1, 1, resolve_rough_float},
    {0},
};
