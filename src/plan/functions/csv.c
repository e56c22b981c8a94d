/* The fields of CSV files. */
#include "plan/functions/text.h"

static const hr_expr *resolve_fields(const hr_call *call) {
    hr_builder *builder = call->builder;
    const hr_expr *wanted = call->args[1];
    __int128 separator = 0;
    if (!hr_fits_signature(call) || !hr_is_constant(wanted) || !hr_expr_as_whole(call->args[2], &separator) ||
        !separator)
        return hr_call_reject(call);
    int64_t count = 0;
    for (size_t i = 0; i < wanted->literal.size; i++) count += ((const uint8_t *)wanted->literal.bytes)[i] != 0;
    const hr_expr *args[] = {call->args[0], wanted, hr_expr_whole(builder, HR_TYPE(HR_UINT32), count), call->args[2],
                             call->args[3]};
    hr_function function = hr_signed_function(call);
    function.parts = wanted->literal.size;
    function.failure = HR_COMPUTE;
    function.failure_message = "a CSV record has a stray quote, or another number of fields";
    return hr_expr_stored(builder, hr_expr_apply(builder, &function, HR_TYPE(HR_BINARY), args, 5));
}

const hr_function_entry hr_csv_functions[] = {{"csv_fields", 4, 4, resolve_fields, "syn:y csv_fields"},
                                              {"csv_unquote", 2, 2, hr_resolve_signed, "sn:s csv_unquote"},
                                              {"csv_quote", 3, 3, hr_resolve_signed, "sn:s csv_quote"},
                                              {NULL}};
