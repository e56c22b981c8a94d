/* The table of text functions, and the resolvers of those that need little. */
#include "plan/functions/text.h"

#include "plan/regex/unicode_tables.h"

#include <string.h>

static hr_type type_of_letter(char letter) {
    switch (letter) {
    case 'b': return HR_TYPE(HR_BOOLEAN);
    case 'i': return HR_TYPE(HR_INT64);
    case 'n': return HR_TYPE(HR_UINT32);
    case 'u': return HR_TYPE(HR_UINT64);
    case 'f': return HR_TYPE(HR_FLOAT64);
    case 'y': return HR_TYPE(HR_BINARY);
    default: return HR_TYPE(HR_STRING);
    }
}

static hr_type signature_type(const hr_call *call, char letter) {
    return letter == 't' && call->args[0]->type.id == HR_BINARY ? HR_TYPE(HR_BINARY) : type_of_letter(letter);
}

bool hr_fits_signature(const hr_call *call) {
    const char *letter = call->entry->detail;
    for (size_t i = 0; i < call->count; i++, letter += letter[1] != ':') {
        const hr_expr *arg = call->args[i];
        bool fits =
            *letter == '[' ? arg->type.id == HR_LIST_TYPE : hr_type_equal(arg->type, signature_type(call, *letter));
        if (*letter != '*' && !fits) return hr_call_reject(call);
        if (*letter == 'l' && !hr_is_constant(arg))
            return hr_builder_fail(call->builder, HR_UNSUPPORTED, "%s with a pattern that is null or not a literal",
                                   call->entry->name);
    }
    return true;
}

hr_type hr_signature_result(const hr_call *call) {
    return signature_type(call, strchr(call->entry->detail, ':')[1]);
}

hr_function hr_signed_function(const hr_call *call) {
    return (hr_function){call->entry->name, HR_OP(strchr(call->entry->detail, ' ') + 1, call->entry->variant),
                         .adds_nulls = strchr(call->entry->detail, '?')};
}

static const hr_expr *apply_signed(const hr_call *call, hr_function function) {
    return hr_fits_signature(call) ? hr_call_apply(call, function, hr_signature_result(call)) : NULL;
}

const hr_expr *hr_resolve_signed(const hr_call *call) {
    return apply_signed(call, hr_signed_function(call));
}

static const hr_expr *resolve_affix(const hr_call *call) {
    return apply_signed(call, (hr_function){HR_OP(call->entry->name, hr_is_constant(call->args[1]))});
}

static const hr_expr *resolve_span(const hr_call *call) {
    const hr_expr *spans = call->args[1];
    if (spans->kind == HR_EXPR_CALL && spans->function.application == HR_IS_STORED) spans = spans->args[0];
    hr_function function = hr_signed_function(call);
    function.parts = spans->kind == HR_EXPR_CALL ? spans->function.parts : 0;
    return apply_signed(call, function);
}

/* For an operation that gives a meaning to a null argument. */
static const hr_expr *resolve_with_nulls(const hr_call *call) {
    hr_function function = hr_signed_function(call);
    function.nulls = HR_NULL_BY_CODE;
    return apply_signed(call, function);
}

static const hr_expr *resolve_separated(const hr_call *call) {
    return apply_signed(call, (hr_function){HR_OP(call->entry->name), .nulls = HR_NULL_NEVER});
}

static hr_unicode_table table_of_letter(char letter) {
    switch (letter) {
    case 'U': return hr_unicode_upper;
    case 'L': return hr_unicode_lower;
    case 'T': return hr_unicode_title;
    case 'P': return hr_unicode_properties;
    case 'G': return hr_unicode_graphemes;
    case 'D': return hr_unicode_canonical;
    case 'K': return hr_unicode_compatible;
    case 'O': return hr_unicode_classes;
    case 'C': return hr_unicode_compositions;
    default: return (hr_unicode_table){"", 0};
    }
}

/* Before the operation, a letter names each Unicode table that it takes. */
static const hr_expr *resolve_with_tables(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *args[5] = {call->args[0]};
    hr_function function = hr_signed_function(call);
    size_t count = 1;
    for (char letter; (letter = *function.operation++) != ' ';)
        args[count++] = hr_expr_table(call->builder, table_of_letter(letter).entries, table_of_letter(letter).size, 0);
    return hr_expr_apply(call->builder, &function, HR_TYPE(HR_STRING), args, count);
}

const hr_function_entry hr_text_functions[] = {
    {"len_bytes", 1, 1, hr_resolve_signed, "t:n len_bytes"},
    {"len_chars", 1, 1, hr_resolve_signed, "s:n len_chars"},

    {"starts_with", 2, 2, resolve_affix, "t:b"},
    {"ends_with", 2, 2, resolve_affix, "t:b"},
    {"contains", 2, 2, hr_resolve_signed, "t:b contains"},
    {"contains_any", 1, HR_ANY_COUNT, hr_resolve_contains_any, "sl:b", false},
    {"contains_any_ascii_case", 1, HR_ANY_COUNT, hr_resolve_contains_any, "sl:b", true},
    {"find", 2, 2, hr_resolve_signed, "s:n? find", true},
    {"find_bytes", 2, 2, hr_resolve_signed, "t:n? find", false},
    {"count_matches", 2, 2, hr_resolve_signed, "s:n count_matches"},

    {"slice", 3, 3, resolve_with_nulls, "siu:s slice"},
    {"text_of_span", 3, 3, resolve_span, "syi:s? text_of_span"},
    {"head", 2, 2, hr_resolve_signed, "si:s head"},
    {"tail", 2, 2, hr_resolve_signed, "si:s tail"},
    {"strip_chars", 2, 2, resolve_with_nulls, "s:s strip", HR_AT_START | HR_AT_END},
    {"strip_chars_start", 2, 2, resolve_with_nulls, "s:s strip", HR_AT_START},
    {"strip_chars_end", 2, 2, resolve_with_nulls, "s:s strip", HR_AT_END},
    {"strip_prefix", 2, 2, hr_resolve_signed, "t:t strip_prefix"},
    {"strip_suffix", 2, 2, hr_resolve_signed, "t:t strip_suffix"},

    {"to_uppercase", 1, 1, resolve_with_tables, "s:s U uppercase"},
    {"to_lowercase", 1, 1, resolve_with_tables, "s:s LP lowercase", false},
    {"to_lowercase_blockwise", 1, 1, resolve_with_tables, "s:s LP lowercase", true},
    {"to_titlecase", 1, 1, resolve_with_tables, "s:s TLP titlecase"},
    {"capitalize_words", 1, 1, resolve_with_tables, "s:s ULP titlecase"},
    {"reverse_text", 1, 1, resolve_with_tables, "s:s G reverse_text"},
    {"to_nfd", 1, 1, resolve_with_tables, "s:s D-O- normalize"},
    {"to_nfc", 1, 1, resolve_with_tables, "s:s D-OC normalize"},
    {"to_nfkd", 1, 1, resolve_with_tables, "s:s DKO- normalize"},
    {"to_nfkc", 1, 1, resolve_with_tables, "s:s DKOC normalize"},

    {"concat", 1, HR_ANY_COUNT, hr_resolve_signed, "t:t concat"},
    {"concat_separated", 2, HR_ANY_COUNT, resolve_separated, "t:t"},
    {"replace_text", 4, 4, hr_resolve_signed, "sssi:s replace"},
    {"pad_start", 3, 3, hr_resolve_signed, "sus:s pad", HR_AT_START},
    {"pad_end", 3, 3, hr_resolve_signed, "sus:s pad", HR_AT_END},
    {"zfill", 2, 2, hr_resolve_signed, "su:s zfill", true},
    {"zfill_bytes", 2, 2, hr_resolve_signed, "su:s zfill", false},

    {"regex_contains", 2, 2, hr_resolve_regex_contains, "sl:b"},
    {"regex_find", 2, 2, hr_resolve_regex_search, "sl:n? regex_find", true},
    {"regex_find_bytes", 2, 2, hr_resolve_regex_search, "sl:n? regex_find", false},
    {"regex_count_matches", 2, 2, hr_resolve_regex_search, "sl:n regex_count"},
    {"regex_extract", 3, 3, hr_resolve_regex_spans, "sln:s? regex_extract"},
    {"regex_replace", 4, 4, hr_resolve_regex_search, "slsi:s regex_replace"},

    {"to_integer", 3, 3, hr_resolve_to_integer, "sn*:*", true},
    {"to_integer_or_null", 3, 3, hr_resolve_to_integer, "sn*:*", false},
    {"strftime", 2, 2, hr_resolve_strftime, "*l:s"},
    {"strptime", 3, 3, hr_resolve_strptime, "sl*:*", true},
    {"strptime_or_null", 3, 3, hr_resolve_strptime, "sl*:*", false},
    {NULL}};
