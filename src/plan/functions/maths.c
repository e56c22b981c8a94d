/* Functions of floats. */
#include "plan/functions/functions.h"

#define ENUMERATOR(name) MATHS_##name,
enum { HR_MATHS_FUNCTIONS(ENUMERATOR) };

static const hr_expr *resolve_library(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return hr_call_reject(call);
    if (call->count == 2) return HR_CALL_OP(call, type, type.id == HR_FLOAT32 ? "atan2_f32" : "atan2_f64");
    return HR_CALL_OP(call, type, type.id == HR_FLOAT32 ? "maths_f32" : "maths_f64", call->entry->variant);
}

static const hr_expr *resolve_sqrt(const hr_call *call) {
    hr_type type = call->args[0]->type;
    return hr_type_is_float(type) ? HR_CALL_OP(call, type, "sqrt") : hr_call_reject(call);
}

static const hr_expr *resolve_test(const hr_call *call) {
    if (!hr_type_is_float(call->args[0]->type)) return hr_call_reject(call);
    return HR_CALL_OP(call, HR_TYPE(HR_BOOLEAN), call->entry->name);
}

static const hr_expr *resolve_is_close(const hr_call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i]->type.id != (i == 4 ? HR_BOOLEAN : HR_FLOAT64)) return hr_call_reject(call);
    return HR_CALL_OP(call, HR_TYPE(HR_BOOLEAN), "is_close");
}

static const hr_expr *resolve_mean_less(const hr_call *call) {
    if (!hr_call_is_uniform(call) || call->args[0]->type.id != HR_FLOAT64) return hr_call_reject(call);
    return HR_CALL_OP(call, HR_TYPE(HR_FLOAT64), "mean_less");
}

static const hr_expr *resolve_rough_float(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id != HR_DECIMAL) return hr_call_reject(call);
    return HR_CALL_OP(call, HR_TYPE(HR_FLOAT64), "decimal_to_rough_float", type.scale);
}

#define ENTRY(name) {#name, 1, 1, resolve_library, .variant = MATHS_##name},

const hr_function_entry hr_maths_functions[] = {
    HR_MATHS_FUNCTIONS(ENTRY) /* those of C's library that take one float */
    {"sqrt", 1, 1, resolve_sqrt},
    {"atan2", 2, 2, resolve_library},
    {"is_nan", 1, 1, resolve_test},
    {"is_finite", 1, 1, resolve_test},
    {"is_infinite", 1, 1, resolve_test},
    {"is_close", 5, 5, resolve_is_close},
    {"mean_less", 4, 4, resolve_mean_less},
    {"rough_float", 1, 1, resolve_rough_float},
    {0},
};
