/* A compiled regular expression: a deterministic automaton over classes of characters.
 *
 * Classes, rather than bytes, keep the table as small for \w as for [a-z]. Each transition first crosses the empty
 * steps that lie before its character, where it knows both neighbours and so can judge ^, $ and \b. The end of the text
 * is one more class, the last. */
#pragma once

#include "kernels/types.h"

/* What an assertion needs to know of a neighbouring character. */
enum { HR_BESIDE_EDGE, HR_BESIDE_NEWLINE, HR_BESIDE_WORD, HR_BESIDE_OTHER, HR_BESIDE_KINDS };

/* Nothing leads out of these states. Only an automaton without moves reaches HR_REGEX_MATCHED. */
enum { HR_REGEX_DEAD, HR_REGEX_MATCHED, HR_REGEX_FIRST_LIVE };

/* What a pattern that spells one fixed text asks of it. Such a pattern needs no automaton: it is compiled to this word
 * and the text, so that the same kernel serves it. */
typedef enum { HR_NOT_PLAIN, HR_PLAIN_ANYWHERE, HR_PLAIN_AT_START, HR_PLAIN_AT_END, HR_PLAIN_WHOLE } hr_plain_pattern;

/* Followed by u16 next_state[state][class]. The fields that end in _at are byte offsets from the header. */
typedef struct {
    u64 plain; /* HR_NOT_PLAIN */
    u8 ascii_classes[128];
    u16 starts[HR_BESIDE_KINDS]; /* by what precedes the search */
    u32 class_count;
    u32 range_count, ranges_at; /* u32 (first character << 8 | class), ascending from U+0080 */
    u32 kinds_at;               /* u8 HR_BESIDE_* [class] */
    u32 steps_at;               /* u32 [state][class]: where the transition's moves start */
    u32 moves_at;               /* u64 [] */
    u32 group_count;
    u32 names_at; /* for each group: a byte with its name's size, then the name */
} hr_regex;

/* To say where a match and its groups lie, a state stands for a list of threads, best first, and a transition has
 * moves: the number of new threads, then a move for the match that ends here, then one for each new thread. A move's
 * low byte is the thread that it continues, or HR_REGEX_NO_MATCH; bits 8 + 2g and 9 + 2g say that group g starts or
 * ends here. */
enum { HR_REGEX_MAX_THREADS = 64, HR_REGEX_MAX_GROUPS = 28, HR_REGEX_NO_MATCH = 255 };
