/* Functions of a regular expression, which is compiled here and reaches the kernel as a literal. */
#include "plan/functions/text.h"
#include "plan/regex/regex.h"

#include <string.h>

static const hr_expr *apply_test(const hr_call *call, const hr_expr *compiled) {
    hr_function function = {call->entry->name, HR_OP("regex_matches")};
    return hr_expr_apply(call->builder, &function, HR_TYPE(HR_BOOLEAN), (const hr_expr *[]){call->args[0], compiled},
                         2);
}

const hr_expr *hr_resolve_regex_contains(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    return apply_test(call, hr_regex_compile(call->builder, call->args[1], HR_REGEX_TEST, true));
}

const hr_expr *hr_resolve_contains_any(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    bool ignore_case = call->entry->variant;
    return apply_test(call, hr_regex_of_words(call->builder, call->args + 1, call->count - 1, ignore_case));
}

static const hr_expr *apply_search(const hr_call *call, bool may_be_plain) {
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *args[4];
    memcpy(args, call->args, call->count * sizeof *args);
    args[1] = hr_regex_compile(call->builder, args[1], HR_REGEX_LOCATE, may_be_plain);
    hr_function function = hr_signed_function(call);
    return hr_expr_apply(call->builder, &function, hr_signature_result(call), args, call->count);
}

/* Whether a replacement value, if the call has one, is certain to name no group. */
static bool names_no_group(const hr_call *call) {
    if (call->count < 3) return true;
    const hr_expr *value = call->args[2];
    return value->kind == HR_EXPR_LITERAL && !memchr(value->literal.bytes, '$', value->literal.size);
}

const hr_expr *hr_resolve_regex_search(const hr_call *call) {
    return apply_search(call, names_no_group(call));
}

const hr_expr *hr_resolve_regex_spans(const hr_call *call) {
    return apply_search(call, false);
}
