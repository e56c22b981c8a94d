/* Functions of bytes. */
#include "plan/functions/text.h"

static const hr_expr *resolve_decode(const hr_call *call) {
    hr_function function = hr_signed_function(call);
    if (!function.adds_nulls) function.failure = HR_COMPUTE;
    function.quoted = 1;
    function.failure_message =
        call->entry->variant == 4 ? "invalid `hex` encoding found" : "invalid `base64` encoding found";
    return hr_fits_signature(call) ? hr_call_apply(call, function, HR_TYPE(HR_BINARY)) : NULL;
}

/* The third argument only gives the result's type. */
static const hr_expr *resolve_reinterpret(const hr_call *call) {
    hr_type type = call->args[2]->type;
    if (!hr_fits_signature(call) || !(hr_type_is_integer(type) || hr_type_is_float(type))) return hr_call_reject(call);
    hr_function function = {call->entry->name, HR_OP("reinterpret", hr_shape_of(type)), .adds_nulls = true};
    return hr_expr_apply(call->builder, &function, type, call->args, 2);
}

static const hr_expr *resolve_code_point(const hr_call *call) {
    if (!hr_type_is_integer(call->args[0]->type)) return hr_call_reject(call);
    hr_function function = {HR_OP("from_code_point"), .failure = HR_COMPUTE,
                            .failure_message = "invalid Unicode code point", .quoted = 1};
    return hr_call_apply(call, function, HR_TYPE(HR_STRING));
}

const hr_function_entry hr_byte_functions[] = {{"hex_encode", 1, 1, hr_resolve_signed, "t:s encode", 4},
                                               {"base64_encode", 1, 1, hr_resolve_signed, "t:s encode", 6},
                                               {"hex_decode", 1, 1, resolve_decode, "t:y decode", 4},
                                               {"base64_decode", 1, 1, resolve_decode, "t:y decode", 6},
                                               {"hex_decode_or_null", 1, 1, resolve_decode, "t:y? decode", 4},
                                               {"base64_decode_or_null", 1, 1, resolve_decode, "t:y? decode", 6},
                                               {"slice_bytes", 3, 3, hr_resolve_signed, "tiu:t slice_bytes"},
                                               {"reinterpret_bytes", 3, 3, resolve_reinterpret, "yb*:*"},
                                               {"from_code_point", 1, 1, resolve_code_point},
                                               {NULL}};
