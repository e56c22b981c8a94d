#include "exec/sort/codes.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

typedef struct {
    hr_sort_encode_args args;
    int bits;
} code_builder;

static int bit_width(u64 value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static void add_piece(code_builder *code, hr_key_bits piece) {
    if (piece.bits == 0) return;
    code->args.pieces[code->args.piece_count++] = piece;
    code->bits += piece.bits;
}

/* Adds the word's varying bits, highest first. False if not all of them fit. */
static bool add_varying_bits(code_builder *code, hr_key_bits piece, u64 varying) {
    while (varying) {
        if (code->bits == 64) return false;
        int top = bit_width(varying), run = 64 - bit_width(~(varying << (64 - top)));
        piece.bits = (u8)hr_min(run, 64 - code->bits);
        piece.shift = (u8)(top - piece.bits);
        add_piece(code, piece);
        varying &= (1ULL << piece.shift) - 1;
    }
    return true;
}

/* Numbers around zero or another round value vary in every bit, but lie close together. The distance from the lowest is
 * used whole or not at all: a later round could not tell which of its bits were spent. False if it is not used. */
static bool add_distance(code_builder *code, hr_key_bits piece, const hr_key_survey *survey) {
    u64 varying = survey->varying[HR_FIRST_VALUE_WORD];
    piece.low = ~survey->low_inverted;
    if (varying == 0 || piece.low > survey->high) return false; /* as for text, which has no range */
    piece.shift = (u8)__builtin_ctzll(varying);
    piece.bits = (u8)bit_width((survey->high - piece.low) >> piece.shift);
    if (piece.bits >= __builtin_popcountll(varying) || code->bits + piece.bits > 64) return false;
    add_piece(code, piece);
    return true;
}

/* True if the code now holds all that matters of the key. */
static bool add_key(code_builder *code, size_t key, const hr_key_survey *survey) {
    for (int word = 0; word < HR_KEY_WORDS; word++) {
        hr_key_bits piece = {.key = (u8)key, .word = (u8)word};
        if (word == HR_FIRST_VALUE_WORD && add_distance(code, piece, survey)) continue;
        if (!add_varying_bits(code, piece, survey->varying[word])) return false;
    }
    return !survey->passes_window;
}

static void find_windows(hr_scope *scope, const bool *is_text, hr_sort_round_args *round) {
    int64_t bytes = round->tied.group_count * (int64_t)sizeof(u32);
    bool has_text = false;
    for (size_t i = 0; i < round->keys.count; i++) {
        if (!is_text[i]) continue;
        round->windows[i] = hr_scope_scratch(scope, bytes);
        hr_scope_fill(scope, round->windows[i], (u8)HR_NO_WINDOW, bytes);
        has_text = true;
    }
    if (has_text) HR_LAUNCH(scope, hr_sort_find_windows, round->tied.count, *round);
}

hr_code_layout hr_encode_ties(hr_scope *scope, hr_sort_fields keys, const bool *is_text, const hr_tied_rows *tied,
                              u64 *codes) {
    hr_scope work = hr_inner_scope_open(scope);
    hr_key_survey surveys[HR_ROUND_KEYS];
    hr_sort_round_args round = {.keys = keys, .tied = *tied, .surveys = hr_scope_zeros(&work, sizeof surveys)};
    find_windows(&work, is_text, &round);
    HR_LAUNCH(&work, hr_sort_survey, tied->count, round);

    hr_code_layout layout = {0};
    if (hr_scope_download(&work, surveys, round.surveys, sizeof surveys)) {
        code_builder code = {.args.round = round, .bits = bit_width((u64)tied->group_count - 1)};
        code.args.codes = codes;
        while (layout.keys_inside < keys.count && add_key(&code, layout.keys_inside, &surveys[layout.keys_inside]))
            layout.keys_inside++;
        if (code.args.piece_count) {
            layout.bits = code.bits;
            HR_LAUNCH(&work, hr_sort_encode, tied->count, code.args);
        }
    }
    hr_inner_scope_close(scope, &work);
    return layout;
}
