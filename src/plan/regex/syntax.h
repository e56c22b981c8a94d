/* A pattern as a tree. Flags have been applied: case is folded into the sets, and greed into the repeats. */
#pragma once

#include "plan/regex/char_set.h"

typedef enum {
    HR_NODE_CHARS,
    HR_NODE_ASSERTION,
    HR_NODE_SEQUENCE,
    HR_NODE_CHOICE,
    HR_NODE_REPEAT,
    HR_NODE_GROUP
} hr_node_kind;

typedef enum {
    HR_AT_TEXT_START,
    HR_AT_TEXT_END,
    HR_AT_LINE_START,
    HR_AT_LINE_END,
    HR_AT_WORD_EDGE,
    HR_AT_NO_WORD_EDGE,
    HR_AT_WORD_START,
    HR_AT_WORD_END
} hr_assertion;

#define HR_UNBOUNDED UINT32_MAX

typedef struct hr_node {
    hr_node_kind kind;
    uint32_t value;    /* an index into the tree's sets, an hr_assertion, or a group's number */
    uint32_t min, max; /* of a repeat */
    bool lazy;
    int height;
    HR_LIST(const struct hr_node *) children; /* one, for a repeat or a group */
} hr_node;

typedef struct {
    const char *bytes;
    size_t size;
} hr_pattern_text;

typedef struct {
    const hr_node *root;
    HR_LIST(hr_char_set) sets;            /* tidy */
    HR_LIST(hr_pattern_text) group_names; /* from group 0, the whole match; empty for a group with none */
    bool asserts_lines, asserts_words;
} hr_syntax;

/* `syntax` starts zeroed, and points into the job's arena and into the text. */
bool hr_parse_pattern(hr_regex_job *job, hr_pattern_text pattern, hr_syntax *syntax);
bool hr_parse_words(hr_regex_job *job, const hr_pattern_text *words, size_t count, bool ignore_ascii_case,
                    hr_syntax *syntax);
