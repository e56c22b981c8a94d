/* Finding the bits of the keys that tell tied rows apart, packing them into codes, and finding the ties that remain. */
#pragma once

#include "kernels/tables/collective.h"
#include "kernels/tables/sort_compare.h"

/* A null counts as empty. */
HR_FN str hr_sort_text(const hr_sort_field *key, u32 row) {
    str text = hr_view_text((const hr_view *)key->values + row, key->heap);
    if (!hr_is_valid(key->valid, row)) text.size = 0;
    return text;
}

HR_FN u64 hr_sort_window_end(u32 window) {
    return 8 * ((u64)window + HR_WINDOW_WORDS);
}

HR_FN u64 hr_sort_text_word(str text, u32 word, u32 window) {
    if (word == HR_SIZE_WORD) return text.size < hr_sort_window_end(window) ? text.size : hr_sort_window_end(window);
    u64 at = 8 * ((u64)window + word - HR_FIRST_VALUE_WORD);
    return at < text.size ? hr_byte_swap_u64(hr_str_word(text, (u32)at)) : 0;
}

/* All null rows have the same words. */
HR_FN u64 hr_sort_word(const hr_sort_field *key, u32 row, u32 word, u32 window) {
    bool valid = hr_is_valid(key->valid, row);
    if (word == HR_NULL_WORD) return valid != (key->nulls_last != 0);
    u64 value = 0;
    if (key->kind == HR_SORT_TEXT)
        value = hr_sort_text_word(hr_sort_text(key, row), word, window);
    else if (valid && word == HR_FIRST_VALUE_WORD)
        value = hr_sort_rank(key, row);
    else if (valid && word == HR_FIRST_VALUE_WORD + 1 && key->width == 16)
        value = hr_sort_lower_half(key, row);
    return key->descending ? ~value : value;
}

HR_FN u32 hr_tied_group(const hr_tied_rows *tied, i64 entry) {
    return tied->groups ? tied->groups[entry] : 0;
}

HR_FN bool hr_tied_to_previous(const hr_tied_rows *tied, i64 entry) {
    return entry > 0 && hr_tied_group(tied, entry - 1) == hr_tied_group(tied, entry);
}

HR_FN u32 hr_sort_window(const hr_sort_round_args *round, u32 key, i64 entry) {
    return round->windows[key] ? round->windows[key][hr_tied_group(&round->tied, entry)] : 0;
}

/* The first word at which two texts differ, if only in size; `most` if that is no earlier. */
HR_FN u32 hr_first_differing_word(str a, str b, u32 most) {
    u32 words = (u32)(((u64)(a.size > b.size ? a.size : b.size) + 7) / 8), word = 0;
    while (word < words && word < most && hr_str_word(a, 8 * word) == hr_str_word(b, 8 * word)) word++;
    return word == words && a.size == b.size ? most : word;
}

/* Comparing neighbours is enough: what all of them share, the whole group shares. */
HR_KERNEL(hr_sort_find_windows, hr_sort_round_args) {
    const hr_tied_rows *tied = &args->tied;
    for (u32 index = 0; index < args->keys.count; index++) {
        if (!args->windows[index]) continue;
        hr_sort_field key = args->keys.fields[index];
        for (i64 i = hr_grid_thread(); i < tied->count; i += hr_grid_size()) {
            if (!hr_tied_to_previous(tied, i)) continue;
            u32 *window = args->windows[index] + hr_tied_group(tied, i), known = hr_load_relaxed_u32(window);
            if (known == 0 && !tied->groups) break;
            u32 word = hr_first_differing_word(hr_sort_text(&key, tied->rows[i - 1]), hr_sort_text(&key, tied->rows[i]),
                                               known);
            if (word < known) hr_atomic_min_u32(window, word);
        }
    }
}

HR_FN void hr_survey_entry(const hr_sort_round_args *round, const hr_sort_field *key, u32 window, i64 entry,
                           hr_key_survey *survey) {
    u32 row = round->tied.rows[entry];
    u32 previous = hr_tied_to_previous(&round->tied, entry) ? round->tied.rows[entry - 1] : row;
    HR_UNROLL
    for (u32 word = 0; word < HR_KEY_WORDS; word++)
        survey->varying[word] |= hr_sort_word(key, row, word, window) ^ hr_sort_word(key, previous, word, window);
    if (key->kind == HR_SORT_TEXT) {
        survey->passes_window |= hr_sort_text(key, row).size > hr_sort_window_end(window);
    } else if (hr_is_valid(key->valid, row)) {
        u64 value = hr_sort_word(key, row, HR_FIRST_VALUE_WORD, 0);
        if (value > survey->high) survey->high = value;
        if (~value > survey->low_inverted) survey->low_inverted = ~value;
    }
}

HR_FN void hr_survey_add_bits(u64 *total, u64 own) {
    u64 bits = hr_warp_or_u64(own);
    if (hr_lane() == 0 && bits) hr_atomic_or_u64(total, bits);
}

HR_FN void hr_survey_add_greatest(u64 *total, u64 own) {
    u64 greatest = hr_warp_greatest_u64(own);
    if (hr_lane() == 0 && greatest) hr_atomic_max_u64(total, greatest);
}

HR_KERNEL(hr_sort_survey, hr_sort_round_args) {
    for (u32 index = 0; index < args->keys.count; index++) {
        hr_sort_field key = args->keys.fields[index];
        hr_key_survey own = {{0}, 0, 0, 0}, *total = &args->surveys[index];
        for (i64 i = hr_grid_thread(); i < args->tied.count; i += hr_grid_size())
            hr_survey_entry(args, &key, hr_sort_window(args, index, i), i, &own);
        HR_UNROLL
        for (u32 word = 0; word < HR_KEY_WORDS; word++) hr_survey_add_bits(&total->varying[word], own.varying[word]);
        hr_survey_add_bits(&total->passes_window, own.passes_window);
        hr_survey_add_greatest(&total->high, own.high);
        hr_survey_add_greatest(&total->low_inverted, own.low_inverted);
    }
}

HR_KERNEL(hr_sort_encode, hr_sort_encode_args) {
    const hr_sort_round_args *round = &args->round;
    for (i64 i = hr_grid_thread(); i < round->tied.count; i += hr_grid_size()) {
        u32 row = round->tied.rows[i];
        u64 code = hr_tied_group(&round->tied, i), word = 0;
        for (u32 at = 0; at < args->piece_count; at++) {
            const hr_key_bits *piece = &args->pieces[at];
            if (at == 0 || piece[-1].key != piece->key || piece[-1].word != piece->word)
                word = hr_sort_word(&round->keys.fields[piece->key], row, piece->word,
                                    hr_sort_window(round, piece->key, i));
            code = code << (piece->bits - 1) << 1 | ((word - piece->low) >> piece->shift & ~0ull >> (64 - piece->bits));
        }
        args->codes[i] = code;
    }
}

HR_KERNEL(hr_sort_flag_ties, hr_ties_args) {
    for (i64 i = hr_grid_thread(); i < args->from.count; i += hr_grid_size()) {
        bool as_previous = i > 0 && args->codes[i - 1] == args->codes[i];
        bool as_next = i + 1 < args->from.count && args->codes[i + 1] == args->codes[i];
        args->is_tied[i] = as_previous || as_next;
        args->starts_group[i] = as_next && !as_previous;
    }
}

HR_KERNEL(hr_sort_keep_ties, hr_ties_args) {
    for (i64 i = hr_grid_thread(); i < args->to.count; i += hr_grid_size()) {
        u32 entry = hr_listed_row(args->picks, i);
        args->to.rows[i] = args->from.rows[entry];
        args->to.positions[i] = hr_listed_row(args->from.positions, entry);
        args->to.groups[i] = (u32)args->groups_before[entry + 1] - 1;
    }
}
