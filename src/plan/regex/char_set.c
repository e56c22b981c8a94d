#include "plan/regex/char_set.h"

#include "plan/regex/unicode_tables.h"

#include <stdlib.h>
#include <string.h>

/* A range costs more than a step of an automaton: it takes memory, and is sorted. */
enum { WORK_PER_RANGE = 64, LONGEST_FOLDING_CYCLE = 4 };

void hr_chars_add(hr_regex_job *job, hr_char_set *set, uint32_t first, uint32_t last) {
    hr_char_range *previous = set->count ? &set->items[set->count - 1] : NULL;
    if (previous && previous->last + 1 == first)
        previous->last = last;
    else if (hr_job_spend(job, WORK_PER_RANGE))
        HR_JOB_PUSH(job, *set, (hr_char_range){first, last});
}

void hr_chars_add_all(hr_regex_job *job, hr_char_set *set, hr_char_set more) {
    for (size_t i = 0; i < more.count; i++) hr_chars_add(job, set, more.items[i].first, more.items[i].last);
}

static int compare_ranges(const void *a, const void *b) {
    return (int)((const hr_char_range *)a)->first - (int)((const hr_char_range *)b)->first;
}

void hr_chars_tidy(hr_char_set *set) {
    size_t kept = 1;
    while (kept < set->count && set->items[kept - 1].last + 1 < set->items[kept].first) kept++;
    if (kept >= set->count) return;
    qsort(set->items, set->count, sizeof *set->items, compare_ranges);
    kept = 1;
    for (size_t i = 1; i < set->count; i++) {
        hr_char_range *previous = &set->items[kept - 1];
        if (set->items[i].first > previous->last + 1)
            set->items[kept++] = set->items[i];
        else if (set->items[i].last > previous->last)
            previous->last = set->items[i].last;
    }
    set->count = kept;
}

/* The characters that follow the set's in their folding cycles, and that it lacks. */
static hr_char_set missing_cases(hr_regex_job *job, hr_char_set set) {
    const hr_case_run *run = hr_unicode_folding.entries, *end = run + hr_unicode_folding.size / sizeof *run;
    hr_char_set missing = {0};
    for (size_t at = 0; run < end && at < set.count; run++) {
        while (at < set.count && set.items[at].last < run->first) at++;
        if (at == set.count || set.items[at].first > run->last || !hr_job_spend(job, WORK_PER_RANGE)) continue;
        for (uint32_t code = run->first; code <= run->last; code += run->step) {
            uint32_t other = code + (uint32_t)run->shift;
            if (hr_chars_have(set, code) && !hr_chars_have(set, other)) hr_chars_add(job, &missing, other, other);
        }
    }
    return missing;
}

void hr_chars_fold_case(hr_regex_job *job, hr_char_set *set) {
    hr_chars_tidy(set);
    for (int step = 1; step < LONGEST_FOLDING_CYCLE; step++) {
        hr_char_set missing = missing_cases(job, *set);
        if (missing.count == 0) return;
        hr_chars_add_all(job, set, missing);
        hr_chars_tidy(set);
    }
}

hr_char_set hr_chars_except(hr_regex_job *job, hr_char_set set) {
    hr_char_set others = {0};
    uint32_t first = 0;
    hr_chars_tidy(&set);
    for (size_t i = 0; i < set.count; i++) {
        if (set.items[i].first > first) hr_chars_add(job, &others, first, set.items[i].first - 1);
        first = set.items[i].last + 1;
    }
    if (first <= HR_LAST_CHAR) hr_chars_add(job, &others, first, HR_LAST_CHAR);
    return others;
}

hr_char_set hr_chars_in_both(hr_regex_job *job, hr_char_set a, hr_char_set b) {
    hr_char_set missing = hr_chars_except(job, a);
    hr_chars_add_all(job, &missing, hr_chars_except(job, b));
    return hr_chars_except(job, missing);
}

hr_char_set hr_chars_with(hr_regex_job *job, uint32_t flags, const char *category) {
    uint32_t categories = 0;
    for (size_t i = 0; category && hr_unicode_category_names[2 * i]; i++)
        if (strncmp(&hr_unicode_category_names[2 * i], category, strlen(category)) == 0) categories |= 1U << i;
    const u32 *runs = hr_unicode_properties.entries;
    size_t count = hr_unicode_properties.size / sizeof *runs;
    hr_char_set set = {0};
    if (!hr_job_spend(job, count)) return set;
    for (size_t i = 0; i < count; i++) {
        if (!(runs[i] & flags) && !(categories >> (runs[i] & HR_CHAR_CATEGORY) & 1)) continue;
        uint32_t last = i + 1 < count ? (runs[i + 1] >> HR_CHAR_PROPERTY_BITS) - 1 : HR_LAST_CHAR;
        hr_chars_add(job, &set, runs[i] >> HR_CHAR_PROPERTY_BITS, last);
    }
    return set;
}

bool hr_chars_have(hr_char_set set, uint32_t code) {
    size_t low = 0, high = set.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set.items[middle].last < code)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set.count && set.items[low].first <= code;
}
