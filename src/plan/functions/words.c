/* The functions that look for many literal words. Their arguments are the text, an hr_word_choice, whether the case of
 * ASCII letters is ignored, the words, and if they are replaced a text for each. */
#include "kernels/functions/words_abi.h"
#include "plan/functions/nested.h"
#include "plan/functions/text.h"

#include <string.h>

enum { CHOICE = 1, IGNORES_CASE, FIRST_WORD, MOST_BYTES = 64 << 20 };

static size_t total_size(const hr_expr *const *texts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += texts[i]->literal.size;
    return size;
}

static void choose_columns(hr_word_trie *trie, const hr_expr *word, bool ignores_case) {
    for (size_t i = 0; i < word->literal.size; i++) {
        u8 byte = ((const u8 *)word->literal.bytes)[i];
        if (trie->column_of_byte[byte]) continue;
        if (ignores_case && (byte | 32U) - 'a' < 26) trie->column_of_byte[byte ^ 32] = (u16)trie->width;
        trie->column_of_byte[byte] = (u16)trie->width++;
    }
}

/* Gives where the word's number belongs. trie->bounds stays after the last node. */
static u32 *add_word(hr_word_trie *trie, const hr_expr *word) {
    u32 *nodes = (u32 *)(trie + 1), node = 0;
    for (size_t i = 0, size = word->literal.size; i < size; i++) {
        u8 byte = ((const u8 *)word->literal.bytes)[trie->choice == HR_FIRST_TO_START ? i : size - 1 - i];
        u32 *next = &nodes[node + trie->column_of_byte[byte]];
        if (!*next) *next = trie->bounds, trie->bounds += trie->width;
        node = *next;
    }
    return &nodes[node];
}

static const hr_expr *trie_of(const hr_call *call, size_t count, size_t replaced) {
    hr_builder *builder = call->builder;
    const hr_expr *const *words = call->args + FIRST_WORD;
    __int128 choice, ignores_case;
    if (!hr_fits_signature(call) || !hr_expr_as_whole(call->args[CHOICE], &choice) || choice < 0 ||
        choice > HR_OVERLAPPING - !!replaced || !hr_expr_as_whole(call->args[IGNORES_CASE], &ignores_case) ||
        FIRST_WORD + count + replaced != call->count)
        return hr_call_reject(call);
    for (size_t i = 0; i < count + replaced; i++)
        if (!hr_is_constant(words[i]) || (i < count && !words[i]->literal.size))
            return hr_builder_fail(builder, HR_UNSUPPORTED, "looking for a word that is empty or not a literal");
    hr_word_trie head = {.width = 1, .choice = (u32)choice};
    for (size_t i = 0; i < count; i++) choose_columns(&head, words[i], ignores_case);
    head.bounds = head.width;
    size_t most = sizeof head + ((total_size(words, count) + 1) * head.width + replaced + 1) * sizeof(u32) +
                  total_size(words + count, replaced);
    if (most > MOST_BYTES) return hr_builder_fail(builder, HR_UNSUPPORTED, "looking for so many words");
    hr_word_trie *trie = hr_builder_alloc(builder, 1, most);
    if (!trie) return NULL;
    *trie = head;
    for (size_t i = 0; i < count; i++) {
        u32 *number = add_word(trie, words[i]);
        if (*number && choice == HR_OVERLAPPING)
            return hr_builder_fail(builder, HR_UNSUPPORTED, "overlapping matches of a word that is listed twice");
        if (!*number) *number = (u32)i + 1;
    }
    u32 *bounds = (u32 *)(trie + 1) + trie->bounds;
    bounds[0] = (u32)((u8 *)(bounds + replaced + 1) - (u8 *)trie);
    for (size_t i = 0; i < replaced; i++) {
        const hr_expr *text = words[count + i];
        if (text->literal.size) memcpy((u8 *)trie + bounds[i], text->literal.bytes, text->literal.size);
        bounds[i + 1] = bounds[i] + (u32)text->literal.size;
    }
    return hr_expr_table(builder, trie, bounds[replaced], 0);
}

static const hr_expr *search(const hr_call *call, size_t count, size_t replaced) {
    const hr_expr *args[] = {call->args[0], trie_of(call, count, replaced)};
    hr_function function = hr_signed_function(call);
    return hr_expr_apply(call->builder, &function, hr_signature_result(call), args, 2);
}

static const hr_expr *resolve_replace(const hr_call *call) {
    return search(call, (call->count - FIRST_WORD) / 2, (call->count - FIRST_WORD) / 2);
}

static const hr_expr *resolve_extract(const hr_call *call) {
    return hr_list_of_spans(call->builder, call->args[0], search(call, call->count - FIRST_WORD, 0));
}

static const hr_expr *resolve_find(const hr_call *call) {
    return hr_starts_of_spans(call->builder, search(call, call->count - FIRST_WORD, 0));
}

const hr_function_entry hr_word_functions[] = {
    {"replace_words", FIRST_WORD, HR_ANY_COUNT, resolve_replace, "tibt:t replace_words"},
    {"extract_words", FIRST_WORD, HR_ANY_COUNT, resolve_extract, "tibt:y find_words"},
    {"find_words", FIRST_WORD, HR_ANY_COUNT, resolve_find, "tibt:y find_words"},
    {NULL}};
