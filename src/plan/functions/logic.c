/* Comparisons, three-valued logic, and the functions that choose among their arguments. */
#include "plan/functions/logic.h"

#include "plan/functions/decimal.h"

const char *hr_spell_equal(hr_builder *builder, hr_type type, size_t left, size_t right) {
    if (hr_type_is_text(type)) return hr_builder_format(builder, "hr_str_equal($%zu, $%zu)", left, right);
    if (hr_type_is_float(type))
        return hr_builder_format(builder, "hr_equal_%s($%zu, $%zu)", hr_type_spelling(type), left, right);
    return hr_builder_format(builder, "$%zu == $%zu", left, right);
}

static const char *spell_less(hr_builder *builder, hr_type type, size_t left, size_t right) {
    if (hr_type_is_text(type)) return hr_builder_format(builder, "hr_str_compare($%zu, $%zu) < 0", left, right);
    if (hr_type_is_float(type))
        return hr_builder_format(builder, "hr_less_%s($%zu, $%zu)", hr_type_spelling(type), left, right);
    return hr_builder_format(builder, "$%zu < $%zu", left, right);
}

/* `symbol` is one of C's six. */
static const char *spell_comparison(hr_builder *builder, hr_type type, const char *symbol) {
    bool is_equality = symbol[0] == '=' || symbol[0] == '!';
    bool negated = is_equality ? symbol[0] == '!' : symbol[1] == '=';
    size_t first = (symbol[0] == '>') != negated;
    const char *test = is_equality ? hr_spell_equal(builder, type, 0, 1) : spell_less(builder, type, first, 1 - first);
    return test && negated ? hr_builder_format(builder, "!(%s)", test) : test;
}

static const hr_expr *compare(const hr_call *call, bool nulls_are_values) {
    hr_builder *builder = call->builder;
    const hr_expr *pair[2] = {call->args[0], call->args[1]};
    const char *symbol = call->entry->detail, *test = NULL;
    bool decimals = pair[0]->type.id == HR_DECIMAL && pair[1]->type.id == HR_DECIMAL;
    if (!decimals && !hr_call_is_uniform(call)) return hr_call_reject(call);
    bool is_equality = symbol[0] == '=' || symbol[0] == '!';
    if (is_equality && hr_type_is_text(pair[1]->type) && hr_is_constant(pair[1]))
        test = symbol[0] == '=' ? "hr_equals_literal($0, $1)" : "!hr_equals_literal($0, $1)";
    else if (!decimals || hr_decimal_align(builder, pair))
        test = spell_comparison(builder, pair[0]->type, symbol);
    else if (pair[0] && pair[1])
        test = hr_builder_format(builder, "hr_decimal_compare(%s) %s 0", hr_decimal_spell(pair).text, symbol);
    if (!test) return NULL;
    hr_call aligned = {builder, call->entry, pair, 2};
    if (!nulls_are_values) return hr_call_code(&aligned, HR_TYPE(HR_BOOLEAN), "$r = %s;", test);
    const char *code = hr_builder_format(builder, "$r = ?0 && ?1 ? %s : ?0 %s ?1;", test, symbol);
    return hr_call_apply(&aligned, (hr_function){.code = code, .nulls = HR_NULL_NEVER}, HR_TYPE(HR_BOOLEAN));
}

static const hr_expr *resolve_comparison(const hr_call *call) {
    return compare(call, false);
}

static const hr_expr *resolve_total_comparison(const hr_call *call) {
    return compare(call, true);
}

static const hr_expr *resolve_bitwise(const hr_call *call) {
    hr_type type = call->args[0]->type;
    const char *symbol = call->entry->detail;
    if (!hr_call_is_uniform(call) || (type.id != HR_BOOLEAN && !hr_type_is_integer(type))) return hr_call_reject(call);
    if (type.id != HR_BOOLEAN || symbol[0] == '^')
        return hr_call_code(call, type, "$r = (%s)($0 %s $1);", hr_type_spelling(type), symbol);
    const char *code = symbol[0] == '&' ? "$r = (!?0 || $0) && (!?1 || $1); ?r = (?0 && ?1) || !$r;"
                                        : "$r = (?0 && $0) || (?1 && $1); ?r = (?0 && ?1) || $r;";
    return hr_call_apply(call, (hr_function){.code = code, .nulls = HR_NULL_BY_CODE}, type);
}

static const hr_expr *resolve_not(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id == HR_BOOLEAN) return hr_call_code(call, type, "$r = !$0;");
    if (!hr_type_is_integer(type)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = (%s)~$0;", hr_type_spelling(type));
}

static const hr_expr *resolve_null_test(const hr_call *call) {
    return hr_call_apply(call, (hr_function){.code = call->entry->detail, .nulls = HR_NULL_NEVER}, HR_TYPE(HR_BOOLEAN));
}

/* Of each pair takes the one that is not null, and of two values the second if `prefers_second`. The pairs form a
 * balanced tree, so that any number of arguments stays shallow. */
static const hr_expr *choose_among(const hr_call *call, const char *prefers_second) {
    if (call->count == 1) return call->args[0];
    if (!prefers_second) return NULL;
    size_t half = call->count / 2;
    const hr_expr *pair[2] = {
        choose_among(&(hr_call){call->builder, call->entry, call->args, half}, prefers_second),
        choose_among(&(hr_call){call->builder, call->entry, call->args + half, call->count - half}, prefers_second),
    };
    const char *code =
        hr_builder_format(call->builder, "$r = !?0 || (?1 && (%s)) ? $1 : $0; ?r = ?0 || ?1;", prefers_second);
    return hr_call_apply(&(hr_call){call->builder, call->entry, pair, 2},
                         (hr_function){.code = code, .nulls = HR_NULL_IF_ALL}, call->args[0]->type);
}

static const hr_expr *resolve_coalesce(const hr_call *call) {
    return hr_call_is_uniform(call) ? choose_among(call, "false") : hr_call_reject(call);
}

static const hr_expr *resolve_extreme(const hr_call *call) {
    if (!hr_call_is_uniform(call)) return hr_call_reject(call);
    hr_type type = call->args[0]->type;
    const char *symbol = call->entry->detail;
    size_t lesser = symbol[0] == '<';
    return choose_among(call, hr_type_is_float(type) ? hr_builder_format(call->builder, "$0 != $0 || $1 %s $0", symbol)
                                                     : spell_less(call->builder, type, lesser, 1 - lesser));
}

static const hr_expr *resolve_clip(const hr_call *call) {
    if (!hr_call_is_uniform(call) || hr_type_is_text(call->args[0]->type)) return hr_call_reject(call);
    const char *code = "$r = ?1 && $0 < $1 ? $1 : ?2 && $0 > $2 ? $2 : $0; ?r = ?0;";
    return hr_call_apply(call, (hr_function){.code = code, .nulls = HR_NULL_BY_CODE}, call->args[0]->type);
}

static const hr_expr *require(const hr_call *call, hr_status failure) {
    const hr_expr *message = call->args[2];
    if (call->args[1]->type.id != HR_BOOLEAN || message->type.id != HR_STRING || message->kind != HR_EXPR_LITERAL)
        return hr_call_reject(call);
    hr_function function = {.code = "if (?1 && !$1) $fail; $r = $0; ?r = ?0;", .nulls = HR_NULL_BY_CODE};
    function.failure = failure;
    function.failure_message =
        hr_builder_format(call->builder, "%.*s", (int)message->literal.size, (const char *)message->literal.bytes);
    const hr_expr *args[] = {call->args[0], call->args[1], call->args[call->count - 1]};
    function.quoted = call->count > 3 ? 3 : 0;
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, call->count - 1}, function, call->args[0]->type);
}

static const hr_expr *resolve_require(const hr_call *call) {
    return require(call, HR_COMPUTE);
}

static const hr_expr *resolve_require_convertible(const hr_call *call) {
    return require(call, HR_CONVERSION);
}

static const hr_expr *resolve_require_supported(const hr_call *call) {
    return require(call, HR_UNSUPPORTED);
}

const hr_function_entry hr_logic_functions[] = {
    {"eq", 2, 2, resolve_comparison, "=="},
    {"ne", 2, 2, resolve_comparison, "!="},
    {"lt", 2, 2, resolve_comparison, "<"},
    {"le", 2, 2, resolve_comparison, "<="},
    {"gt", 2, 2, resolve_comparison, ">"},
    {"ge", 2, 2, resolve_comparison, ">="},
    {"eq_missing", 2, 2, resolve_total_comparison, "=="},
    {"ne_missing", 2, 2, resolve_total_comparison, "!="},
    {"and", 2, 2, resolve_bitwise, "&"},
    {"or", 2, 2, resolve_bitwise, "|"},
    {"xor", 2, 2, resolve_bitwise, "^"},
    {"not", 1, 1, resolve_not},
    {"is_null", 1, 1, resolve_null_test, "$r = !?0;"},
    {"is_not_null", 1, 1, resolve_null_test, "$r = ?0;"},
    {"coalesce", 1, HR_ANY_COUNT, resolve_coalesce},
    {"least", 1, HR_ANY_COUNT, resolve_extreme, "<"},
    {"greatest", 1, HR_ANY_COUNT, resolve_extreme, ">"},
    {"clip", 3, 3, resolve_clip},
    {"require", 3, 3, resolve_require},
    {"require_convertible", 3, 4, resolve_require_convertible},
    {"require_supported", 3, 3, resolve_require_supported},
    {0},
};
