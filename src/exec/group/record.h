/* The layout of a group's record (kernels/operators/group_abi.h). Words are reserved first, and placed afterwards. */
#pragma once

#include "kernels/operators/group_abi.h"

/* In their order behind the tag. The last four go through a block's cache. */
typedef enum {
    HR_KEY_WORDS,
    HR_VIEWS, /* those of keys come first */
    HR_CHAMPIONS,
    HR_PLAIN_WORDS,
    HR_WHOLE_SUMS,
    HR_FLOAT_SUMS,
    HR_MAXIMA,
    HR_WIDE_SUMS,
    HR_SECTION_COUNT
} hr_section;

typedef struct {
    u32 words[HR_SECTION_COUNT];
} hr_record;

typedef struct {
    hr_section section;
    u32 index;
} hr_field;

static inline hr_field hr_record_reserve(hr_record *record, hr_section section, u32 words) {
    record->words[section] += words;
    return (hr_field){section, record->words[section] - words};
}

static inline u32 hr_section_start(const hr_record *record, hr_section section) {
    u32 start = 1;
    for (u32 earlier = 0; earlier < (u32)section; earlier++) start += record->words[earlier];
    return start;
}

static inline u32 hr_field_word(const hr_record *record, hr_field field) {
    return hr_section_start(record, field.section) + field.index;
}

static inline u32 hr_record_words(const hr_record *record) {
    return hr_section_start(record, HR_SECTION_COUNT);
}

static inline u32 hr_cached_word_count(const hr_record *record) {
    return hr_record_words(record) - hr_section_start(record, HR_WHOLE_SUMS);
}
