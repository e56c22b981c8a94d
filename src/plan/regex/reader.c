#include "plan/regex/reader.h"

#include "base/numbers.h"
#include "kernels/functions/unicode_abi.h"

#include <string.h>

enum { MAX_CLASS_DEPTH = 8 };

bool hr_accept(hr_reader *reader, const char *text) {
    size_t size = strlen(text);
    if (hr_peek(reader, size - 1) == HR_END_OF_PATTERN || memcmp(reader->at, text, size) != 0) return false;
    reader->at += size;
    return true;
}

static uint32_t checked_char(hr_reader *reader, uint32_t code) {
    if (code <= HR_LAST_CHAR && (code < 0xD800 || code > 0xDFFF)) return code;
    return hr_job_decline(reader->job, "a character that is not valid");
}

uint32_t hr_read_char(hr_reader *reader) {
    static const uint32_t least_of_length[] = {0, 0x80, 0x800, 0x10000};
    int lead = hr_peek(reader, 0);
    if (lead == HR_END_OF_PATTERN) return hr_job_decline(reader->job, "an unfinished escape or class");
    reader->at++;
    if (lead < 0x80) return (uint32_t)lead;
    int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3, read = 0;
    uint32_t code = (uint32_t)lead & 0x3FU >> more;
    for (; read < more && (hr_peek(reader, 0) & 0xC0) == 0x80; read++) code = code << 6 | (*reader->at++ & 0x3F);
    bool well_formed = lead >= 0xC0 && lead < 0xF8 && read == more && code >= least_of_length[more];
    return checked_char(reader, well_formed ? code : UINT32_MAX);
}

/* Exactly `digits` of them, or up to eight in braces. */
static uint32_t read_hexadecimal(hr_reader *reader, int digits) {
    bool braced = hr_accept(reader, "{");
    uint32_t code = 0;
    int count = 0;
    for (; count < (braced ? 8 : digits); count++, reader->at++) {
        int byte = hr_peek(reader, 0);
        if (!hr_is_digit(byte) && !(hr_is_letter(byte) && (byte | 32) <= 'f')) break;
        code = code << 4 | (uint32_t)(hr_is_digit(byte) ? byte - '0' : (byte | 32) - 'a' + 10);
    }
    bool whole = braced ? count > 0 && hr_accept(reader, "}") : count == digits;
    return checked_char(reader, whole ? code : UINT32_MAX);
}

static uint32_t read_literal(hr_reader *reader) {
    bool escaped = hr_accept(reader, "\\");
    uint32_t code = hr_read_char(reader);
    if (!escaped) {
        bool may_be_ignored = code <= ' ' || code == '#' || code >= 0x80;
        if (reader->flags & HR_FLAG_VERBOSE && may_be_ignored)
            return hr_job_decline(reader->job, "a space or a non-ASCII character that (?x) might ignore");
        return code;
    }
    switch (code) {
    case 'a': return '\a';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'v': return '\v';
    case 'x': return read_hexadecimal(reader, 2);
    case 'u': return read_hexadecimal(reader, 4);
    case 'U': return read_hexadecimal(reader, 8);
    default: break;
    }
    if (code >= 0x80 || hr_is_digit((int)code) || hr_is_letter((int)code) || code == '<' || code == '>')
        return hr_job_decline(reader->job, "an unknown escape");
    return code;
}

/* Case is folded before a class is negated. */
static hr_char_set finish_class(hr_reader *reader, hr_char_set set, bool negated) {
    hr_chars_tidy(&set);
    if (reader->flags & HR_FLAG_IGNORE_CASE) hr_chars_fold_case(reader->job, &set);
    return negated ? hr_chars_except(reader->job, set) : set;
}

/* What follows \p: a general category such as L, {L} or {Lu}. */
static hr_char_set read_category(hr_reader *reader) {
    char name[3] = {0};
    bool braced = hr_accept(reader, "{");
    for (int i = 0; i < 1 + braced && hr_is_letter(hr_peek(reader, 0)); i++) name[i] = *reader->at++;
    hr_char_set set = {0};
    if (name[0] && (!braced || hr_accept(reader, "}"))) set = hr_chars_with(reader->job, 0, name);
    if (set.count == 0) hr_job_decline(reader->job, "a Unicode class other than a general category's short name");
    return set;
}

static bool accept_escaped_class(hr_reader *reader, hr_char_set *set) {
    int letter = hr_peek(reader, 1), kind = letter | 32;
    if (hr_peek(reader, 0) != '\\' || !hr_is_letter(letter) || !strchr("dswp", kind)) return false;
    reader->at += 2;
    if (kind == 'p') {
        *set = finish_class(reader, read_category(reader), letter != kind);
        return true;
    }
    *set = kind == 'd' ? hr_chars_with(reader->job, 0, "Nd")
                       : hr_chars_with(reader->job, kind == 's' ? HR_CHAR_SPACE : HR_CHAR_WORD, NULL);
    if (letter != kind) *set = hr_chars_except(reader->job, *set);
    return true;
}

static bool accept_posix_class(hr_reader *reader, hr_char_set *set) {
    static const struct {
        const char *name;
        unsigned char bounds[10];
    } classes[] = {{"alnum:]", "09AZaz"},   {"alpha:]", "AZaz"},   {"ascii:]", {0, 127}},
                   {"blank:]", "\t\t  "},   {"digit:]", "09"},     {"cntrl:]", {0, 31, 127, 127}},
                   {"graph:]", "!~"},       {"lower:]", "az"},     {"print:]", " ~"},
                   {"punct:]", "!/:@[`{~"}, {"space:]", "\t\r  "}, {"upper:]", "AZ"},
                   {"word:]", "09AZ__az"},  {"xdigit:]", "09AFaf"}};
    hr_reader ahead = *reader;
    if (!hr_accept(&ahead, "[:")) return false;
    bool negated = hr_accept(&ahead, "^");
    for (size_t i = 0; i < HR_COUNT_OF(classes); i++) {
        if (!hr_accept(&ahead, classes[i].name)) continue;
        for (const unsigned char *bounds = classes[i].bounds; bounds[1]; bounds += 2)
            hr_chars_add(reader->job, set, bounds[0], bounds[1]);
        *reader = ahead;
        *set = finish_class(reader, *set, negated);
        return true;
    }
    return false;
}

static hr_char_set read_bracketed(hr_reader *reader, int depth);

static hr_char_set read_class_item(hr_reader *reader, int depth) {
    hr_char_set set = {0};
    if (accept_posix_class(reader, &set)) return set;
    if (hr_accept(reader, "[")) return read_bracketed(reader, depth + 1);
    bool is_class = accept_escaped_class(reader, &set);
    uint32_t first = is_class ? 0 : read_literal(reader), last = first;
    if (hr_peek(reader, 1) != ']' && hr_peek(reader, 1) != '-' && hr_accept(reader, "-")) {
        last = read_literal(reader);
        if (is_class || last < first) hr_job_decline(reader->job, "a range that is not valid");
    }
    if (!is_class) hr_chars_add(reader->job, &set, first, last);
    return set;
}

/* Adds items to `set` up to the closing bracket, or to an operator. Gives the byte that ended them. */
static int read_class_items(hr_reader *reader, hr_char_set *set, int depth) {
    while (reader->job->status == HR_OK && !hr_accept(reader, "]")) {
        int byte = hr_peek(reader, 0);
        if (hr_accept(reader, "&&") || hr_accept(reader, "--") || hr_accept(reader, "~~")) return byte;
        hr_chars_add_all(reader->job, set, read_class_item(reader, depth));
    }
    return ']';
}

static hr_char_set combine(hr_regex_job *job, int operator_byte, hr_char_set left, hr_char_set right) {
    if (operator_byte == '&') return hr_chars_in_both(job, left, right);
    hr_char_set set = hr_chars_in_both(job, left, hr_chars_except(job, right));
    if (operator_byte == '~') hr_chars_add_all(job, &set, combine(job, '-', right, left));
    hr_chars_tidy(&set);
    return set;
}

/* What follows an opening bracket. Dashes that come first, or else a closing bracket, stand for themselves. */
static hr_char_set read_bracketed(hr_reader *reader, int depth) {
    hr_char_set set = {0};
    if (depth > MAX_CLASS_DEPTH) hr_job_decline(reader->job, "classes nested too deeply");
    bool negated = hr_accept(reader, "^");
    if (hr_accept(reader, "]"))
        hr_chars_add(reader->job, &set, ']', ']');
    else
        while (hr_accept(reader, "-")) hr_chars_add(reader->job, &set, '-', '-');
    for (int ending = read_class_items(reader, &set, depth); ending != ']';) {
        if (++depth > MAX_CLASS_DEPTH) hr_job_decline(reader->job, "classes nested too deeply");
        hr_char_set right = {0};
        int operator_byte = ending;
        ending = read_class_items(reader, &right, depth);
        set = combine(reader->job, operator_byte, finish_class(reader, set, false), finish_class(reader, right, false));
    }
    return finish_class(reader, set, negated);
}

hr_char_set hr_read_chars(hr_reader *reader) {
    hr_char_set set = {0};
    if (hr_accept(reader, "[")) return read_bracketed(reader, 0);
    if (accept_escaped_class(reader, &set)) return set;
    if (hr_accept(reader, ".")) {
        if (!(reader->flags & HR_FLAG_DOT_ALL)) hr_chars_add(reader->job, &set, '\n', '\n');
        return hr_chars_except(reader->job, set);
    }
    uint32_t code = read_literal(reader);
    hr_chars_add(reader->job, &set, code, code);
    return finish_class(reader, set, false);
}
