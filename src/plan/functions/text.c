/* The table of text functions, and those that need no more than a line of code. */
#include "plan/functions/text.h"

#include "base/writer.h"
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
        if (*letter != '*' && !hr_type_equal(arg->type, signature_type(call, *letter))) return hr_call_reject(call);
        if (*letter == 'l' && !hr_is_constant(arg))
            return hr_builder_fail(call->builder, HR_UNSUPPORTED, "%s with a pattern that is null or not a literal",
                                   call->entry->name);
    }
    return true;
}

hr_type hr_signature_result(const hr_call *call) {
    return signature_type(call, strchr(call->entry->detail, ':')[1]);
}

const char *hr_after_signature(const hr_call *call) {
    return strchr(call->entry->detail, ' ') + 1;
}

hr_function hr_text_function(const char *name, const char *code) {
    return (hr_function){.name = name,
                         .code = code,
                         .adds_nulls = code && strstr(code, "?r"),
                         .uses_scratch = code && strstr(code, "$launch")};
}

static const hr_expr *apply_code(const hr_call *call, const char *code, hr_null_rule nulls) {
    if (!hr_fits_signature(call)) return NULL;
    hr_function function = hr_text_function(call->entry->name, code);
    function.nulls = nulls;
    function.adds_nulls &= nulls == HR_NULL_IF_ANY;
    return hr_call_apply(call, function, hr_signature_result(call));
}

static const hr_expr *resolve_plain(const hr_call *call) {
    return apply_code(call, hr_after_signature(call), HR_NULL_IF_ANY);
}

static const hr_expr *resolve_affix(const hr_call *call) {
    const char *code = hr_builder_format(call->builder, "$r = hr_%s%s($0, $1);", call->entry->name,
                                         hr_is_constant(call->args[1]) ? "_literal" : "");
    return apply_code(call, code, HR_NULL_IF_ANY);
}

/* For code that gives a meaning to a null argument. */
static const hr_expr *resolve_with_nulls(const hr_call *call) {
    return apply_code(call, hr_after_signature(call), HR_NULL_BY_CODE);
}

/* The code names the Unicode tables that it wants as $1, $2 and so on by a letter each, before its first space. */
static const hr_expr *resolve_case(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *args[4] = {call->args[0]};
    const char *code = hr_after_signature(call);
    size_t count = 1;
    for (; *code != ' '; code++) {
        hr_unicode_table table = *code == 'U'   ? hr_unicode_upper
                                 : *code == 'L' ? hr_unicode_lower
                                 : *code == 'T' ? hr_unicode_title
                                                : hr_unicode_properties;
        args[count++] = hr_expr_table(call->builder, table.entries, table.size, 0);
    }
    hr_function function = hr_text_function(call->entry->name, code + 1);
    return hr_expr_apply(call->builder, &function, HR_TYPE(HR_STRING), args, count);
}

/* Takes the writer, which holds the statements that put the parts. */
static const hr_expr *apply_parts(const hr_call *call, hr_writer *parts, hr_null_rule nulls) {
    const char *code =
        parts->failed
            ? hr_builder_fail(call->builder, HR_NO_MEMORY, "out of host memory")
            : hr_builder_format(
                  call->builder,
                  "hr_text_writer out = hr_new_text_writer(); do {%s } while (hr_start_writing(&out, $launch)); "
                  "$r = hr_written_text(out);",
                  hr_writer_text(parts));
    hr_writer_free(parts);
    return apply_code(call, code, nulls);
}

static const hr_expr *resolve_concat(const hr_call *call) {
    hr_writer parts = {0};
    for (size_t i = 0; i < call->count; i++) hr_write(&parts, " hr_put_text(&out, $%zu);", i);
    return apply_parts(call, &parts, HR_NULL_IF_ANY);
}

static const hr_expr *resolve_join(const hr_call *call) {
    hr_writer parts = {0};
    hr_write(&parts, " bool started = false; str separator = hr_str($0.bytes, ?0 ? $0.size : 0);");
    for (size_t i = 1; i < call->count; i++)
        hr_write(&parts, " if (?%zu) hr_put_separated(&out, separator, $%zu, &started);", i, i);
    return apply_parts(call, &parts, HR_NULL_NEVER);
}

/* Code that gives the `place` of a match in bytes, or in characters; null if it is HR_NOWHERE. */
#define BYTES_BEFORE(place) "$r = " place "; ?r = $r != HR_NOWHERE;"
#define CHARS_BEFORE(place) BYTES_BEFORE(place) " if (?r) $r = hr_count_chars(hr_str($0.bytes, $r));"

const hr_function_entry hr_text_functions[] = {
    {"len_bytes", 1, 1, resolve_plain, "t:n $r = $0.size;"},
    {"len_chars", 1, 1, resolve_plain, "s:n $r = hr_count_chars($0);"},

    {"starts_with", 2, 2, resolve_affix, "t:b"},
    {"ends_with", 2, 2, resolve_affix, "t:b"},
    {"contains", 2, 2, resolve_plain, "t:b $r = hr_find_text($0, $1, 0) != HR_NOWHERE;"},
    {"contains_any", 1, HR_ANY_COUNT, hr_resolve_contains_any, "sl:b exact"},
    {"contains_any_ascii_case", 1, HR_ANY_COUNT, hr_resolve_contains_any, "sl:b either"},
    {"find", 2, 2, resolve_plain, "s:n " CHARS_BEFORE("hr_find_text($0, $1, 0)")},
    {"find_bytes", 2, 2, resolve_plain, "t:n " BYTES_BEFORE("hr_find_text($0, $1, 0)")},
    {"count_matches", 2, 2, resolve_plain, "s:n $r = hr_count_text($0, $1);"},

    {"slice", 3, 3, resolve_with_nulls, "siu:s ?r = ?0 && ?1; if (?r) $r = hr_slice_chars($0, $1, ?2 ? $2 : ~0ull);"},
    {"head", 2, 2, resolve_plain, "si:s $r = hr_head_chars($0, $1);"},
    {"tail", 2, 2, resolve_plain, "si:s $r = hr_tail_chars($0, $1);"},
    {"strip_chars", 2, 2, resolve_with_nulls,
     "s:s ?r = ?0; if (?r) $r = hr_strip_end(hr_strip_start($0, $1, ?1), $1, ?1);"},
    {"strip_chars_start", 2, 2, resolve_with_nulls, "s:s ?r = ?0; if (?r) $r = hr_strip_start($0, $1, ?1);"},
    {"strip_chars_end", 2, 2, resolve_with_nulls, "s:s ?r = ?0; if (?r) $r = hr_strip_end($0, $1, ?1);"},
    {"strip_prefix", 2, 2, resolve_plain,
     "t:t $r = hr_str_between($0, hr_starts_with($0, $1) ? $1.size : 0, $0.size);"},
    {"strip_suffix", 2, 2, resolve_plain, "t:t $r = hr_str($0.bytes, $0.size - (hr_ends_with($0, $1) ? $1.size : 0));"},

    {"to_uppercase", 1, 1, resolve_case, "s:s U $r = hr_uppercase($launch, $0, $1);"},
    {"to_lowercase", 1, 1, resolve_case, "s:s LP $r = hr_lowercase($launch, $0, false, $1, $2);"},
    {"to_lowercase_blockwise", 1, 1, resolve_case, "s:s LP $r = hr_lowercase($launch, $0, true, $1, $2);"},
    {"to_titlecase", 1, 1, resolve_case, "s:s TLP $r = hr_titlecase($launch, $0, $1, $2, $3);"},
    {"capitalize_words", 1, 1, resolve_case, "s:s ULP $r = hr_titlecase($launch, $0, $1, $2, $3);"},

    {"concat", 1, HR_ANY_COUNT, resolve_concat, "t:t"},
    {"concat_separated", 2, HR_ANY_COUNT, resolve_join, "t:t"},
    {"replace_text", 4, 4, resolve_plain, "sssi:s $r = hr_replace_text($launch, $0, $1, $2, $3);"},
    {"pad_start", 3, 3, resolve_plain,
     "sus:s $r = hr_pad_text($launch, $0, 0, hr_fill_char($2), hr_count_chars($0), $1);"},
    {"pad_end", 3, 3, resolve_plain,
     "sus:s $r = hr_pad_text($launch, $0, $0.size, hr_fill_char($2), hr_count_chars($0), $1);"},
    {"zfill", 2, 2, resolve_plain, "su:s $r = hr_fill_with_zeros($launch, $0, hr_count_chars($0), $1);"},
    {"zfill_bytes", 2, 2, resolve_plain, "su:s $r = hr_fill_with_zeros($launch, $0, $0.size, $1);"},

    {"regex_contains", 2, 2, hr_resolve_regex_contains, "sl:b"},
    {"regex_find", 2, 2, hr_resolve_regex_search, "sl:n find " CHARS_BEFORE("hr_regex_search($0, $1, 0, 0).start")},
    {"regex_find_bytes", 2, 2, hr_resolve_regex_search,
     "sl:n find_bytes " BYTES_BEFORE("hr_regex_search($0, $1, 0, 0).start")},
    {"regex_count_matches", 2, 2, hr_resolve_regex_search, "sl:n count_matches $r = hr_regex_count($0, $1);"},
    {"regex_extract", 3, 3, hr_resolve_regex_search,
     "sln:s - hr_text_span span = hr_regex_search($0, $1, 0, $2); ?r = span.start != HR_NOWHERE; "
     "if (?r) $r = hr_str_between($0, span.start, span.end);"},
    {"regex_replace", 4, 4, hr_resolve_regex_search,
     "slsi:s replace_text $r = hr_regex_replace($launch, $0, $1, $2, $3);"},

    {"to_integer", 3, 3, hr_resolve_to_integer, "sn*:* strict"},
    {"to_integer_or_null", 3, 3, hr_resolve_to_integer, "sn*:* lenient"},
    {"strftime", 2, 2, hr_resolve_strftime, "*l:s"},
    {"strptime", 3, 3, hr_resolve_strptime, "sl*:* strict"},
    {"strptime_or_null", 3, 3, hr_resolve_strptime, "sl*:* lenient"},
    {NULL}};
