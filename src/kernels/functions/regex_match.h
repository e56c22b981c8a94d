/* Running a compiled regular expression (regex_abi.h). One search reads each character once. */
#pragma once

#include "kernels/functions/regex_abi.h"
#include "kernels/functions/text_output.h"
#include "kernels/functions/text_search.h"

HR_FN u32 hr_plain_kind(str compiled) {
    return (u32) * (const u64 *)compiled.bytes;
}

HR_FN str hr_plain_text(str compiled) {
    return hr_str_between(compiled, sizeof(u64), compiled.size);
}

HR_FN u32 hr_regex_class(const hr_regex *regex, u32 code) {
    if (code < 0x80) return regex->ascii_classes[code];
    const u32 *ranges = (const u32 *)((const u8 *)regex + regex->ranges_at);
    return ranges[hr_last_at_most(ranges, regex->range_count, 1, code << 8 | 0xFF)] & 0xFF;
}

HR_FN bool hr_regex_matches(str text, str compiled) {
    const hr_regex *regex = (const hr_regex *)compiled.bytes;
    const u16 *next = (const u16 *)(regex + 1);
    u32 width = regex->class_count, state = regex->starts[HR_BESIDE_EDGE];
    for (u32 at = 0; at < text.size && state >= HR_REGEX_FIRST_LIVE;) {
        /* The rest of one aligned word. Bytes past the text's end can only choose the slower loop. */
        u32 skip = (u32)((u64)(text.bytes + at) & 7), count = 8 - skip;
        if (count > text.size - at) count = text.size - at;
        u64 word = *(const u64 *)(text.bytes + at - skip) >> (8 * skip);
        u32 end = at + count;
        if (word & HR_HIGH_BITS) {
            while (at < end) state = next[state * width + hr_regex_class(regex, hr_next_char(text, &at))];
            continue;
        }
        HR_UNROLL
        for (u32 i = 0; i < 8; i++) {
            u32 reached = next[state * width + regex->ascii_classes[(u8)(word >> (8 * i))]];
            state = i < count ? reached : state;
        }
        at = end;
    }
    return next[state * width + width - 1] == HR_REGEX_MATCHED;
}

/* Bytes of a text; `start` is HR_NOWHERE for none. */
typedef struct {
    u32 start, end;
} hr_text_span;

HR_FN hr_text_span hr_no_span(void) {
    hr_text_span span;
    span.start = span.end = HR_NOWHERE;
    return span;
}

HR_FN hr_text_span hr_regex_move(const hr_text_span *threads, u64 move, u32 group, u32 at) {
    hr_text_span span = threads[move & 0xFF];
    u32 marks = (u32)(move >> (8 + 2 * group));
    if (marks & 1) span.start = at;
    if (marks & 2) span.end = at;
    return span;
}

/* Where `group` lies in the leftmost match at or after `from`. Of the matches that start there, the pattern's order of
 * alternatives and its greed choose one. */
HR_SLOW_FN hr_text_span hr_regex_search(str text, str compiled, u32 from, u32 group) {
    const hr_regex *regex = (const hr_regex *)compiled.bytes;
    hr_text_span found = hr_no_span(), threads[2][HR_REGEX_MAX_THREADS];
    if (from > text.size || group >= regex->group_count) return found;
    const u16 *next = (const u16 *)(regex + 1);
    const u32 *steps = (const u32 *)(compiled.bytes + regex->steps_at);
    u32 before = from, beside = HR_BESIDE_EDGE, width = regex->class_count;
    if (from > 0) beside = compiled.bytes[regex->kinds_at + hr_regex_class(regex, hr_previous_char(text, &before))];
    threads[0][0] = found;
    for (u32 state = regex->starts[beside], side = 0; state != HR_REGEX_DEAD; side ^= 1) {
        u32 at = from;
        u32 cell = state * width + (at < text.size ? hr_regex_class(regex, hr_next_char(text, &from)) : width - 1);
        const u64 *moves = (const u64 *)(compiled.bytes + regex->moves_at) + steps[cell];
        if (moves[1] != HR_REGEX_NO_MATCH) found = hr_regex_move(threads[side], moves[1], group, at);
        u32 count = (u32)moves[0];
        for (u32 i = 0; i < count; i++) threads[side ^ 1][i] = hr_regex_move(threads[side], moves[2 + i], group, at);
        state = next[cell];
    }
    return found;
}

/* The match after `previous`, which starts as no span. An empty match may not touch the one before it. */
HR_FN hr_text_span hr_regex_next(str text, str compiled, hr_text_span previous) {
    hr_text_span match = hr_regex_search(text, compiled, previous.start == HR_NOWHERE ? 0 : previous.end, 0);
    if (match.start == HR_NOWHERE || match.end != previous.end) return match;
    return hr_regex_search(text, compiled, hr_after_match(text, match.end, 0), 0);
}

HR_FN u32 hr_regex_count(str text, str compiled) {
    u32 count = 0;
    for (hr_text_span match = hr_no_span(); (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE;)
        count++;
    return count;
}

/* The group that a number or a name stands for; past the last group if there is none. */
HR_FN u32 hr_regex_group(str compiled, str name) {
    const hr_regex *regex = (const hr_regex *)compiled.bytes;
    u32 group = 0, at = name.size > 1 && name.bytes[0] == '+';
    for (; at < name.size && (u32)name.bytes[at] - '0' < 10 && group < regex->group_count; at++)
        group = group * 10 + name.bytes[at] - '0';
    if (at == name.size) return at > 0 ? group : regex->group_count;
    const u8 *entry = compiled.bytes + regex->names_at;
    for (group = 0; group < regex->group_count && !hr_str_equal(hr_str(entry + 1, entry[0]), name); group++)
        entry += 1 + entry[0];
    return group;
}

HR_FN bool hr_is_name_byte(u32 byte) {
    return (byte | 32) - 'a' < 26 || byte - '0' < 10 || byte == '_';
}

/* Writes `value` with $name and ${name} replaced by the groups of `match`, and $$ by a dollar sign. */
HR_FN void hr_put_expanded(hr_text_writer *out, str value, str text, str compiled, hr_text_span match) {
    for (u32 at = 0; at < value.size;) {
        u32 byte = value.bytes[at++], end = at;
        u32 braced = byte == '$' && at < value.size && value.bytes[at] == '{';
        while (byte == '$' && end < value.size &&
               (braced ? value.bytes[end] != '}' : hr_is_name_byte(value.bytes[end])))
            end++;
        if (braced ? end == value.size : end == at) {
            hr_put_byte(out, byte);
            at += byte == '$' && at < value.size && value.bytes[at] == '$';
            continue;
        }
        u32 group = hr_regex_group(compiled, hr_str_between(value, at + braced, end));
        hr_text_span part = group == 0 ? match : hr_regex_search(text, compiled, match.start, group);
        if (part.start != HR_NOWHERE) hr_put_text(out, hr_str_between(text, part.start, part.end));
        at = end + braced;
    }
}

/* Replaces the first `limit` matches, or all of them if it is negative. */
HR_SLOW_FN str hr_regex_replace(const hr_launch_state *launch, str text, str compiled, str value, i64 limit) {
    hr_text_writer out = hr_new_text_writer();
    do {
        hr_text_span match = hr_no_span();
        u32 copied = 0;
        i64 count = 0;
        for (; count != limit && (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE; count++) {
            hr_put_text(&out, hr_str_between(text, copied, match.start));
            hr_put_expanded(&out, value, text, compiled, match);
            copied = match.end;
        }
        if (count == 0) return text;
        hr_put_text(&out, hr_str_between(text, copied, text.size));
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
