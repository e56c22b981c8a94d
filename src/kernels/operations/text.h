/* Operations on text. */
#pragma once

#include "kernels/functions/graphemes.h"
#include "kernels/functions/normal_forms.h"
#include "kernels/functions/regex_match.h"
#include "kernels/functions/text_case.h"
#include "kernels/functions/text_edits.h"
#include "kernels/functions/text_parts.h"
#include "kernels/functions/text_search.h"
#include "kernels/functions/words.h"
#include "kernels/operations/operation.h"

HR_OPERATION u32 hr_op_len_bytes(str text) {
    return text.size;
}

HR_OPERATION u32 hr_op_len_chars(str text) {
    return hr_count_chars(text);
}

HR_OPERATION bool hr_op_starts_with(str text, str prefix, hr_fixed is_literal) {
    return is_literal ? hr_starts_with_literal(text, prefix) : hr_starts_with(text, prefix);
}

HR_OPERATION bool hr_op_ends_with(str text, str suffix, hr_fixed is_literal) {
    return is_literal ? hr_ends_with_literal(text, suffix) : hr_ends_with(text, suffix);
}

HR_OPERATION bool hr_op_contains(str text, str needle) {
    return hr_find_text(text, needle, 0) != HR_NOWHERE;
}

HR_OPERATION bool hr_op_regex_matches(str text, str compiled) {
    str plain = hr_plain_text(compiled);
    switch (hr_plain_kind(compiled)) {
    case HR_PLAIN_ANYWHERE: return hr_op_contains(text, plain);
    case HR_PLAIN_AT_START: return hr_starts_with_literal(text, plain);
    case HR_PLAIN_AT_END: return hr_ends_with_literal(text, plain);
    case HR_PLAIN_WHOLE: return hr_equals_literal(text, plain);
    default: return hr_regex_matches(text, compiled);
    }
}

HR_FN u32 hr_match_position(str text, u32 place, bool *valid, i64 in_chars) {
    *valid = place != HR_NOWHERE;
    return *valid && in_chars ? hr_count_chars(hr_str(text.bytes, place)) : place;
}

HR_HEAVY_OPERATION u32 hr_op_find(str text, str needle, hr_validity *valid, hr_fixed in_chars) {
    return hr_match_position(text, hr_find_text(text, needle, 0), valid, in_chars);
}

HR_HEAVY_OPERATION u32 hr_op_regex_find(str text, str compiled, hr_validity *valid, hr_fixed in_chars) {
    if (hr_plain_kind(compiled)) return hr_op_find(text, hr_plain_text(compiled), valid, in_chars);
    return hr_match_position(text, hr_regex_search(text, compiled, 0, 0).start, valid, in_chars);
}

HR_HEAVY_OPERATION u32 hr_op_count_matches(str text, str needle) {
    return hr_count_text(text, needle);
}

HR_HEAVY_OPERATION u32 hr_op_regex_count(str text, str compiled) {
    return hr_plain_kind(compiled) ? hr_count_text(text, hr_plain_text(compiled)) : hr_regex_count(text, compiled);
}

HR_HEAVY_OPERATION str hr_op_regex_extract(str text, str compiled, u32 group, hr_validity *valid) {
    hr_text_span span = hr_regex_search(text, compiled, 0, group);
    *valid = span.start != HR_NOWHERE;
    return *valid ? hr_str_between(text, span.start, span.end) : hr_str(0, 0);
}

HR_HEAVY_OPERATION str hr_op_slice(str text, hr_has has_text, i64 offset, hr_has has_offset, u64 length,
                                   hr_has has_length, hr_validity *valid) {
    *valid = has_text && has_offset;
    return *valid ? hr_slice_chars(text, offset, has_length ? length : ~0ull) : hr_str(0, 0);
}

HR_HEAVY_OPERATION str hr_op_head(str text, i64 count) {
    return hr_head_chars(text, count);
}

HR_HEAVY_OPERATION str hr_op_tail(str text, i64 count) {
    return hr_tail_chars(text, count);
}

HR_HEAVY_OPERATION str hr_op_strip(str text, hr_has has_text, str set, hr_has has_set, hr_validity *valid,
                                   hr_fixed ends) {
    *valid = has_text;
    if (!has_text) return hr_str(0, 0);
    if (ends & HR_AT_START) text = hr_strip_start(text, set, has_set);
    return ends & HR_AT_END ? hr_strip_end(text, set, has_set) : text;
}

HR_HEAVY_OPERATION str hr_op_strip_prefix(str text, str prefix) {
    return hr_str_between(text, hr_starts_with(text, prefix) ? prefix.size : 0, text.size);
}

HR_HEAVY_OPERATION str hr_op_strip_suffix(str text, str suffix) {
    return hr_str(text.bytes, text.size - (hr_ends_with(text, suffix) ? suffix.size : 0));
}

HR_HEAVY_OPERATION str hr_op_uppercase(const hr_launch_state *launch, str text, str upper) {
    return hr_uppercase(launch, text, upper);
}

HR_HEAVY_OPERATION str hr_op_lowercase(const hr_launch_state *launch, str text, str lower, str properties,
                                       hr_fixed blockwise) {
    return hr_lowercase(launch, text, blockwise != 0, lower, properties);
}

HR_HEAVY_OPERATION str hr_op_titlecase(const hr_launch_state *launch, str text, str initial, str lower,
                                       str properties) {
    return hr_titlecase(launch, text, initial, lower, properties);
}

HR_HEAVY_OPERATION str hr_op_reverse_text(const hr_launch_state *launch, str text, str graphemes) {
    return hr_reverse_clusters(launch, text, graphemes);
}

HR_HEAVY_OPERATION str hr_op_normalize(const hr_launch_state *launch, str text, str canonical, str compatible,
                                       str classes, str compositions) {
    hr_normal_form form = {canonical, compatible, classes, compositions};
    return hr_normalize(launch, text, form);
}

HR_HEAVY_OPERATION str hr_op_concat(const hr_launch_state *launch, hr_arguments parts) {
    hr_text_writer out = hr_new_text_writer();
    do {
        HR_OVER_ARGUMENTS
        for (u32 i = 0; i < parts.count; i++) hr_put_text(&out, hr_str_of_any(hr_argument(parts, i)));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_HEAVY_OPERATION str hr_op_concat_separated(const hr_launch_state *launch, str separator, hr_has has_separator,
                                              hr_arguments parts) {
    hr_text_writer out = hr_new_text_writer();
    if (!has_separator) separator.size = 0;
    do {
        bool started = false;
        HR_OVER_ARGUMENTS
        for (u32 i = 0; i < parts.count; i++)
            if (hr_has_argument(parts, i))
                hr_put_separated(&out, separator, hr_str_of_any(hr_argument(parts, i)), &started);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_HEAVY_OPERATION str hr_op_replace(const hr_launch_state *launch, str text, str needle, str value, i64 limit) {
    return hr_replace_text(launch, text, needle, value, limit);
}

HR_HEAVY_OPERATION str hr_op_regex_replace(const hr_launch_state *launch, str text, str compiled, str value,
                                           i64 limit) {
    if (hr_plain_kind(compiled)) return hr_replace_text(launch, text, hr_plain_text(compiled), value, limit);
    return hr_regex_replace(launch, text, compiled, value, limit);
}

HR_HEAVY_OPERATION str hr_op_replace_words(const hr_launch_state *launch, str text, str trie) {
    return hr_replace_words(launch, text, (const hr_word_trie *)trie.bytes);
}

HR_HEAVY_OPERATION str hr_op_find_words(const hr_launch_state *launch, str text, str trie) {
    return hr_find_words(launch, text, (const hr_word_trie *)trie.bytes);
}

HR_HEAVY_OPERATION str hr_op_pad(const hr_launch_state *launch, str text, u64 length, str fill, hr_fixed end) {
    return hr_pad_text(launch, text, end == HR_AT_END ? text.size : 0, hr_fill_char(fill), hr_count_chars(text),
                       length);
}

HR_HEAVY_OPERATION str hr_op_zfill(const hr_launch_state *launch, str text, u64 length, hr_fixed in_chars) {
    return hr_fill_with_zeros(launch, text, in_chars ? hr_count_chars(text) : text.size, length);
}
