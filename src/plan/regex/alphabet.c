#include "plan/regex/alphabet.h"

#include "kernels/functions/regex_abi.h"
#include "kernels/functions/unicode_abi.h"

#include <string.h>

/* Cuts the runs at the set's bounds, and splits each class into the part inside the set and the part outside. The
 * alphabet's arrays are exchanged with the spare ones. */
static bool refine(hr_regex_job *job, hr_alphabet *alphabet, hr_alphabet *spare, hr_char_set set) {
    if (!hr_job_spend(job, alphabet->run_count + 2 * set.count + alphabet->class_count)) return false;
    int16_t parts[HR_MAX_CLASSES][2];
    memset(parts, -1, alphabet->class_count * sizeof *parts);
    spare->class_count = 0;
    spare->run_count = 0;
    size_t run = 0, range = 0;
    for (uint32_t code = 0; code <= HR_LAST_CHAR;) {
        if (run + 1 < alphabet->run_count && alphabet->run_starts[run + 1] == code) run++;
        if (range < set.count && set.items[range].last < code) range++;
        bool inside = range < set.count && set.items[range].first <= code;
        int16_t *part = &parts[alphabet->run_classes[run]][inside];
        if (*part < 0) *part = (int16_t)spare->class_count++;
        if (spare->class_count == HR_MAX_CLASSES) return hr_job_decline(job, "too many different characters");
        spare->run_starts[spare->run_count] = code;
        spare->run_classes[spare->run_count++] = (uint8_t)*part;
        code = range == set.count ? HR_LAST_CHAR + 1 : inside ? set.items[range].last + 1 : set.items[range].first;
        if (run + 1 < alphabet->run_count && alphabet->run_starts[run + 1] < code) code = alphabet->run_starts[run + 1];
    }
    hr_alphabet coarser = *alphabet;
    *alphabet = *spare;
    *spare = coarser;
    return true;
}

/* One class, in two runs: ASCII, and the rest. */
static bool start_alphabet(hr_regex_job *job, size_t range_count, hr_alphabet *alphabet) {
    *alphabet = (hr_alphabet){.class_count = 1, .run_count = 2};
    alphabet->run_starts = hr_job_alloc(job, 2 * range_count + 2, sizeof *alphabet->run_starts);
    alphabet->run_classes = hr_job_alloc(job, 2 * range_count + 2, 1);
    if (!alphabet->run_starts || !alphabet->run_classes) return false;
    alphabet->run_starts[1] = 0x80;
    return true;
}

bool hr_make_alphabet(hr_regex_job *job, const hr_syntax *syntax, hr_alphabet *alphabet) {
    hr_char_set newlines = {0}, words = {0};
    if (syntax->asserts_lines) hr_chars_add(job, &newlines, '\n', '\n');
    if (syntax->asserts_words) words = hr_chars_with(job, HR_CHAR_WORD, NULL);
    size_t range_count = newlines.count + words.count;
    for (size_t i = 0; i < syntax->sets.count; i++) range_count += syntax->sets.items[i].count;
    hr_alphabet spare;
    if (!start_alphabet(job, range_count, alphabet) || !start_alphabet(job, range_count, &spare)) return false;
    for (size_t i = 0; i < syntax->sets.count; i++)
        if (!refine(job, alphabet, &spare, syntax->sets.items[i])) return false;
    if (!refine(job, alphabet, &spare, newlines) || !refine(job, alphabet, &spare, words)) return false;

    alphabet->sets = hr_job_alloc(job, syntax->sets.count, sizeof *alphabet->sets);
    if (!alphabet->sets) return false;
    /* Classes are numbered as they first appear, and any one character speaks for its class. */
    uint32_t next = 0;
    for (size_t run = 0; run < alphabet->run_count; run++) {
        if (alphabet->run_classes[run] != next) continue;
        uint32_t code = alphabet->run_starts[run];
        alphabet->kinds[next] = hr_chars_have(newlines, code) ? HR_BESIDE_NEWLINE
                                : hr_chars_have(words, code)  ? HR_BESIDE_WORD
                                                              : HR_BESIDE_OTHER;
        for (size_t i = 0; i < syntax->sets.count; i++)
            alphabet->sets[i].bits[next / 64] |= (uint64_t)hr_chars_have(syntax->sets.items[i], code) << (next % 64);
        next++;
    }
    alphabet->kinds[alphabet->class_count++] = HR_BESIDE_EDGE;
    return true;
}
