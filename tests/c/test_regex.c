/* The regex compiler, and the kernels' matcher. */
#include "host_regex.h"

#include <stdio.h>

typedef struct {
    const char *pattern, *text;
    u32 group;
    const char *found; /* NULL for no match */
} example;

static const example examples[] = {
    {"special.*requests", "no special packages; requests, more requests.", 0,
     "special packages; requests, more requests"},
    {"a.*b", "a\nb", 0, NULL},
    {"(?s)a(.*?)b", "a\nb b", 1, "\n"},
    {"a|ab", "ab", 0, "a"},
    {"(?P<n>\\d{2,3})$", "12345", 1, "345"},
    {"(a|b)+c", "abac", 1, "a"},
    {"\\b(?i:straße)\\b", "die STRAẞE.", 0, "STRAẞE"},
    {"(?m)^[\\w&&[:^lower:]]+$", "abc\nÉÈ\nxyz", 0, "ÉÈ"},
    {"\\p{Lo}{2}\\x{1F600}", "to 東京😀", 0, "東京😀"},
    {"(?x) a \\s # a note\n b", "a b", 0, "a b"},
    {"^$", "", 0, ""},
    {"\\Aa", "ba", 0, NULL},
};

static void finds_matches_at_every_alignment(void **state) {
    (void)state;
    hr_error err;
    for (const example *at = examples; at < examples + HR_COUNT_OF(examples); at++) {
        str tester = compile(at->pattern, strlen(at->pattern), HR_REGEX_TEST, &err);
        str locator = compile(at->pattern, strlen(at->pattern), HR_REGEX_LOCATE, &err);
        if (!tester.bytes || !locator.bytes) fail_msg("%s: %s", at->pattern, err.message);
        for (size_t skew = 0; skew < 8 && tester.bytes && locator.bytes; skew++) {
            str text = padded_copy(at->text, strlen(at->text), skew);
            hr_text_span span = hr_regex_search(text, locator, 0, at->group);
            assert_int_equal(hr_regex_matches(text, tester), at->found != NULL);
            assert_int_equal(span.start != HR_NOWHERE, at->found != NULL);
            if (at->found) {
                assert_int_equal(span.end - span.start, strlen(at->found));
                assert_memory_equal(text.bytes + span.start, at->found, strlen(at->found));
            }
            free_copy(text, skew);
        }
        free_copy(tester, 0);
        free_copy(locator, 0);
    }
}

static void assert_declined(const char *pattern, const char *reason) {
    hr_error err;
    str compiled = compile(pattern, strlen(pattern), HR_REGEX_LOCATE, &err);
    bool declined = !compiled.bytes;
    free((void *)compiled.bytes);
    if (!declined || !strstr(err.message, reason)) fail_msg("%.40s was not declined for %s", pattern, reason);
}

static void says_why_it_declines(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"(a", "not closed"},
        {"a)", "not opened"},
        {"[a", "unfinished"},
        {"a\\", "unfinished"},
        {"*a", "repeat of nothing"},
        {"a{3,2}", "count"},
        {"a{99999999999}", "large"},
        {"[z-a]", "range"},
        {"(?=a)", "kind of group"},
        {"(a)\\1", "escape"},
        {"\\x{D800}", "not valid"},
        {"\xC0\x80", "not valid"},
        {"(?<n>a)(?<n>b)", "name"},
        {"\\p{Greek}", "Unicode class"},
        {"(a{1000}){1000}", "too many steps"},
        {"[ab]*a[ab]{20}c", "too many states"},
    };
    for (size_t i = 0; i < HR_COUNT_OF(cases); i++) assert_declined(cases[i][0], cases[i][1]);
}

static void deep_nesting_is_declined(void **state) {
    (void)state;
    static char pattern[100000];
    for (const char *opener = "([?"; *opener; opener++) {
        memset(pattern, *opener, sizeof pattern - 1);
        if (*opener == '?') pattern[0] = 'a';
        assert_declined(pattern, "nest");
    }
}

static u32 draw(u64 *seed, size_t limit) {
    *seed = hr_mix(*seed + 1);
    return (u32)(*seed % limit);
}

/* Whatever a damaged pattern compiles to, its two automata agree, even on text that is not UTF-8. */
static void damaged_patterns_are_declined_or_consistent(void **state) {
    (void)state;
    static const char damage[] = "()[]{}|*+?\\^$.-:,<>&~#aPbx19 \xC3\xA9\xFF";
    u64 seed = 1;
    size_t compiled = 0;
    for (int round = 0; round < 3000; round++) {
        const example *source = &examples[draw(&seed, HR_COUNT_OF(examples))];
        char pattern[64], bytes[64];
        size_t size = (size_t)snprintf(pattern, sizeof pattern, "%s", source->pattern);
        size_t text_size = (size_t)snprintf(bytes, sizeof bytes, "%s ", source->text);
        for (u32 left = draw(&seed, 3); left > 0; left--)
            pattern[draw(&seed, size)] = damage[draw(&seed, sizeof damage)];
        if (round % 4 == 0) size = draw(&seed, size);
        bytes[draw(&seed, text_size)] = damage[draw(&seed, sizeof damage)];

        compiled += check_automata_agree(pattern, size, bytes, text_size, (size_t)round % 8);
    }
    assert_in_range(compiled, 1000, 2900);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE(finds_matches_at_every_alignment),
        TEST_CASE(says_why_it_declines),
        TEST_CASE(deep_nesting_is_declined),
        TEST_CASE(damaged_patterns_are_declined_or_consistent),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
