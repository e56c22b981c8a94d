/* Divides the characters into classes that a pattern cannot tell apart. */
#pragma once

#include "plan/regex/syntax.h"

enum { HR_MAX_CLASSES = 256 };

typedef struct {
    uint64_t bits[HR_MAX_CLASSES / 64];
} hr_class_set;

typedef struct {
    uint32_t class_count;          /* the last is the end of the text, which is in no set */
    uint8_t kinds[HR_MAX_CLASSES]; /* HR_BESIDE_*, telling apart only what the pattern's assertions do */
    hr_class_set *sets;            /* one for each of the syntax's */
    size_t run_count;
    uint32_t *run_starts; /* ascending from zero; one is 0x80 */
    uint8_t *run_classes;
} hr_alphabet;

bool hr_make_alphabet(hr_regex_job *job, const hr_syntax *syntax, hr_alphabet *alphabet);

static inline bool hr_has_class(const hr_class_set *set, uint32_t class_index) {
    return set->bits[class_index / 64] >> (class_index % 64) & 1;
}
