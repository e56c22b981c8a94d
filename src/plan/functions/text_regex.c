/* Functions of a regular expression, which is compiled here and reaches the kernel as a literal. */
#include "plan/functions/text.h"
#include "plan/regex/regex.h"

#include <string.h>

static const hr_expr *apply_test(const hr_call *call, const char *operation, const hr_expr *operand) {
    hr_function function = {call->entry->name, HR_OP(operation, HR_IS_EQUAL)};
    return hr_expr_apply(call->builder, &function, HR_TYPE(HR_BOOLEAN), (const hr_expr *[]){call->args[0], operand}, 2);
}

const hr_expr *hr_resolve_regex_contains(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_plain_pattern plain;
    const hr_expr *args[] = {call->args[0], hr_regex_compile(call->builder, call->args[1], HR_REGEX_TEST, &plain)};
    switch (plain) {
    case HR_NOT_PLAIN: break;
    case HR_PLAIN_ANYWHERE: return hr_expr_call(call->builder, "contains", args, 2);
    case HR_PLAIN_AT_START: return hr_expr_call(call->builder, "starts_with", args, 2);
    case HR_PLAIN_AT_END: return hr_expr_call(call->builder, "ends_with", args, 2);
    case HR_PLAIN_WHOLE: return apply_test(call, "equal_literal", args[1]);
    }
    return apply_test(call, "regex_matches", args[1]);
}

const hr_expr *hr_resolve_contains_any(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    bool ignore_case = call->entry->variant;
    return apply_test(call, "regex_matches",
                      hr_regex_of_words(call->builder, call->args + 1, call->count - 1, ignore_case));
}

/* Whether a replacement value, if the call has one, is certain to name no group. */
static bool names_no_group(const hr_call *call) {
    if (call->count < 3) return true;
    const hr_expr *value = call->args[2];
    return value->kind == HR_EXPR_LITERAL && !memchr(value->literal.bytes, '$', value->literal.size);
}

/* The detail names the function that does the same for a fixed text, or has a dash; then comes the operation. */
const hr_expr *hr_resolve_regex_search(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    const char *counterpart = hr_after_signature(call), *space = strchr(counterpart, ' ');
    const hr_expr *args[4];
    memcpy(args, call->args, call->count * sizeof *args);
    hr_plain_pattern plain = HR_NOT_PLAIN;
    bool may_be_plain = *counterpart != '-' && names_no_group(call);
    args[1] = hr_regex_compile(call->builder, args[1], HR_REGEX_LOCATE, may_be_plain ? &plain : NULL);
    if (plain != HR_NOT_PLAIN) {
        const char *name = hr_builder_format(call->builder, "%.*s", (int)(space - counterpart), counterpart);
        return name ? hr_expr_call(call->builder, name, args, call->count) : NULL;
    }
    hr_function function = hr_signed_function(call);
    function.operation = space + 1;
    return hr_expr_apply(call->builder, &function, hr_signature_result(call), args, call->count);
}
