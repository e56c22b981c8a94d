/* Unicode's normal forms. Characters are held as words, with their combining class above HR_CODE_BITS. */
#pragma once

#include "kernels/functions/text_case.h"

enum { HR_CODE_BITS = 21, HR_CODE_MASK = (1 << HR_CODE_BITS) - 1, HR_ANY_CLASS = (1 << HR_CHAR_PROPERTY_BITS) - 1 };

enum {
    HR_FIRST_SYLLABLE = 0xAC00,
    HR_FIRST_LEAD = 0x1100,
    HR_FIRST_VOWEL = 0x1161,
    HR_NO_TRAIL = 0x11A7,
    HR_LEADS = 19,
    HR_VOWELS = 21,
    HR_TRAILS = 28,
    HR_SYLLABLES = HR_LEADS * HR_VOWELS * HR_TRAILS
};

typedef struct {
    str canonical, compatible, classes, compositions; /* the second and the last may be empty */
} hr_normal_form;

/* With no words, it only counts. */
typedef struct {
    u32 *words;
    u64 count;
} hr_char_writer;

HR_FN void hr_put_classed(hr_char_writer *out, str classes, u32 code) {
    if (out->words) out->words[out->count] = code | (hr_char_properties(classes, code) & HR_ANY_CLASS) << HR_CODE_BITS;
    out->count++;
}

/* False if the table has nothing for it. */
HR_FN bool hr_put_listed(hr_char_writer *out, str table, str classes, u32 code) {
    const u32 *pairs = (const u32 *)table.bytes;
    u32 count = table.size / 8, at = count ? hr_last_at_most(pairs, count, 2, code) : 0;
    if (!count || pairs[2 * at] != code) return false;
    while (at > 0 && pairs[2 * at - 2] == code) at--;
    for (; at < count && pairs[2 * at] == code; at++) hr_put_classed(out, classes, pairs[2 * at + 1]);
    return true;
}

HR_SLOW_FN u64 hr_decompose(u32 *words, str text, const hr_normal_form *form) {
    hr_char_writer out = {words, 0};
    for (u32 at = 0; at < text.size;) {
        u32 code = hr_next_char(text, &at), syllable = code - HR_FIRST_SYLLABLE;
        if (syllable < HR_SYLLABLES) {
            hr_put_classed(&out, form->classes, HR_FIRST_LEAD + syllable / (HR_VOWELS * HR_TRAILS));
            hr_put_classed(&out, form->classes, HR_FIRST_VOWEL + syllable / HR_TRAILS % HR_VOWELS);
            if (syllable % HR_TRAILS) hr_put_classed(&out, form->classes, HR_NO_TRAIL + syllable % HR_TRAILS);
        } else if (code < 0x80 || !(hr_put_listed(&out, form->compatible, form->classes, code) ||
                                    hr_put_listed(&out, form->canonical, form->classes, code))) {
            hr_put_classed(&out, form->classes, code);
        }
    }
    return out.count;
}

/* A pass for each class in a run of marks, so that a long run takes linear time. */
HR_FN void hr_order_marks(u32 *to, const u32 *from, u32 count) {
    for (u32 first = 0, end; first < count; first = end) {
        for (end = first + 1; from[first] >> HR_CODE_BITS && end < count && from[end] >> HR_CODE_BITS;) end++;
        for (u32 filled = first, wanted = 0, next; filled < end; wanted = next) {
            next = HR_ANY_CLASS;
            for (u32 at = first; at < end; at++) {
                u32 own = from[at] >> HR_CODE_BITS;
                if (own == wanted) to[filled++] = from[at];
                if (own > wanted && own < next) next = own;
            }
        }
    }
}

/* Zero if the two do not compose. */
HR_FN u32 hr_composite(str compositions, u32 first, u32 second) {
    u32 syllable = first - HR_FIRST_SYLLABLE;
    if (first - HR_FIRST_LEAD < HR_LEADS && second - HR_FIRST_VOWEL < HR_VOWELS)
        return HR_FIRST_SYLLABLE + ((first - HR_FIRST_LEAD) * HR_VOWELS + second - HR_FIRST_VOWEL) * HR_TRAILS;
    if (syllable < HR_SYLLABLES && syllable % HR_TRAILS == 0 && second - HR_NO_TRAIL - 1 < HR_TRAILS - 1)
        return first + second - HR_NO_TRAIL;
    if (second < 0x80) return 0;
    const u32 *triples = (const u32 *)compositions.bytes;
    for (u32 end = hr_last_at_most(triples, compositions.size / 12, 3, first) + 1;
         end > 0 && triples[3 * end - 3] == first; end--)
        if (triples[3 * end - 2] == second) return triples[3 * end - 1];
    return 0;
}

/* Gives how many are left. */
HR_FN u32 hr_compose(u32 *words, u32 count, str compositions) {
    u32 kept = 0, starter = HR_NO_ROW;
    for (u32 at = 0; at < count; at++) {
        u32 own = words[at];
        bool may =
            starter != HR_NO_ROW && (starter + 1 == kept || words[kept - 1] >> HR_CODE_BITS < own >> HR_CODE_BITS);
        u32 composite = may ? hr_composite(compositions, words[starter], own & HR_CODE_MASK) : 0;
        if (!composite && own >> HR_CODE_BITS == 0) starter = kept;
        words[composite ? starter : kept++] = composite ? composite : own;
    }
    return kept;
}

HR_SLOW_FN str hr_normalize(const hr_launch_state *launch, str text, hr_normal_form form) {
    if (hr_is_ascii(text)) return text;
    hr_text_writer out = hr_new_text_writer();
    u64 count = hr_decompose(0, text, &form);
    out.size = (2 * count + 1) * sizeof(u32);
    if (!hr_start_writing(&out, launch)) return hr_str(text.bytes, 0);
    u32 *decomposed = (u32 *)(out.bytes + (0 - (u64)out.bytes) % sizeof(u32)), *ordered = decomposed + count;
    hr_decompose(decomposed, text, &form);
    hr_order_marks(ordered, decomposed, (u32)count);
    if (form.compositions.size) count = hr_compose(ordered, (u32)count, form.compositions);
    for (u32 at = 0; at < count; at++) hr_put_char(&out, ordered[at] & HR_CODE_MASK); /* over the first words */
    return hr_written_text(out);
}
