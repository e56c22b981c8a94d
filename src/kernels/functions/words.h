/* Looking for many words at once. */
#pragma once

#include "kernels/functions/spans.h"
#include "kernels/functions/words_abi.h"

/* A search starts with one whose fields are zero. */
typedef struct {
    u32 start, end;
    u32 word; /* one more than its number */
} hr_word_match;

HR_FN u32 hr_trie_step(const hr_word_trie *trie, u32 node, u8 byte) {
    u32 column = trie->column_of_byte[byte];
    return column ? ((const u32 *)(trie + 1))[node + column] : 0;
}

/* Moves to the next match. False if there is none. */
HR_SLOW_FN bool hr_next_word(str text, const hr_word_trie *trie, hr_word_match *match) {
    const u32 *nodes = (const u32 *)(trie + 1);
    hr_word_match last = *match;
    match->word = 0;
    if (trie->choice == HR_FIRST_TO_START) {
        for (u32 start = last.end; start < text.size && !match->word; start++)
            for (u32 at = start, node = 0; at < text.size && (node = hr_trie_step(trie, node, text.bytes[at++]));)
                if (nodes[node] && (!match->word || nodes[node] < match->word))
                    match->start = start, match->end = at, match->word = nodes[node];
        return match->word != 0;
    }
    for (u32 end = last.end; end <= text.size && !match->word; end++) {
        u32 least = trie->choice != HR_OVERLAPPING ? last.end : end == last.end ? last.start + 1 : 0;
        for (u32 at = end, node = 0; at > least && (node = hr_trie_step(trie, node, text.bytes[--at]));)
            if (nodes[node]) match->start = at, match->end = end, match->word = nodes[node];
    }
    return match->word != 0;
}

HR_FN hr_word_match hr_before_words(void) {
    hr_word_match match;
    match.start = match.end = match.word = 0;
    return match;
}

HR_FN str hr_find_words(const hr_launch_state *launch, str text, const hr_word_trie *trie) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (hr_word_match match = hr_before_words(); hr_next_word(text, trie, &match);)
            hr_put_span(&out, match.start, match.end);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_FN str hr_replace_words(const hr_launch_state *launch, str text, const hr_word_trie *trie) {
    const u32 *bounds = (const u32 *)(trie + 1) + trie->bounds;
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 copied = 0;
        for (hr_word_match match = hr_before_words(); hr_next_word(text, trie, &match); copied = match.end) {
            hr_put_text(&out, hr_str_between(text, copied, match.start));
            hr_put_text(&out, hr_str_between(hr_str((const u8 *)trie, 0), bounds[match.word - 1], bounds[match.word]));
        }
        if (copied == 0) return text;
        hr_put_text(&out, hr_str_between(text, copied, text.size));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
