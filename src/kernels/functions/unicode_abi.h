/* The layout of the Unicode tables, which kernels get as binary literals. */
#pragma once

#include "kernels/types.h"

/* A run of characters with the same properties is one u32: its first character, above these bits. */
enum {
    HR_CHAR_CATEGORY = 31, /* an index into hr_unicode_category_names */
    HR_CHAR_WORD = 32,
    HR_CHAR_SPACE = 64,
    HR_CHAR_CASED = 128, /* and not case-ignorable */
    HR_CHAR_CASE_IGNORABLE = 256,
    HR_CHAR_ALPHABETIC = 512,
    HR_CHAR_PROPERTY_BITS = 10
};

/* Runs of the same shape say how characters join in a grapheme cluster, and give the rank of their combining class. */
enum {
    HR_GRAPHEME_CONTROL = 1,
    HR_GRAPHEME_EXTEND,
    HR_GRAPHEME_JOINER,
    HR_GRAPHEME_MARK,
    HR_GRAPHEME_PREPEND,
    HR_GRAPHEME_FLAG,
    HR_GRAPHEME_PICTURE,
    HR_GRAPHEME_CONSONANT,
    HR_GRAPHEME_L, /* these five are Hangul's */
    HR_GRAPHEME_V,
    HR_GRAPHEME_T,
    HR_GRAPHEME_LV,
    HR_GRAPHEME_LVT,
    HR_GRAPHEME_KIND = 15,
    HR_GRAPHEME_LINKS = 16, /* two consonants */
    HR_GRAPHEME_IN_CONJUNCT = 32
};

/* Every `step`th character from `first` to `last` becomes itself plus `shift`, then the `extra` ones that are not 0. */
typedef struct {
    u32 first, last, step;
    i32 shift;
    u16 extra[2];
} hr_case_run;
