/* Reading a pattern's characters, escapes and classes. After the job fails, the reader is at the end. */
#pragma once

#include "plan/regex/char_set.h"

enum {
    HR_FLAG_IGNORE_CASE = 1,
    HR_FLAG_LINES = 2,
    HR_FLAG_DOT_ALL = 4,
    HR_FLAG_LAZY = 8,
    HR_FLAG_VERBOSE = 16,
    HR_FLAG_UNICODE = 32
};

typedef struct {
    hr_regex_job *job;
    const char *at, *end;
    unsigned flags;
} hr_reader;

enum { HR_END_OF_PATTERN = -1 };

/* The byte `ahead` of the next one, or HR_END_OF_PATTERN. */
static inline int hr_peek(const hr_reader *reader, size_t ahead) {
    bool has_it = reader->job->status == HR_OK && ahead < (size_t)(reader->end - reader->at);
    return has_it ? (unsigned char)reader->at[ahead] : HR_END_OF_PATTERN;
}

static inline bool hr_is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool hr_is_letter(int byte) {
    return (byte | 32) >= 'a' && (byte | 32) <= 'z';
}

/* Passes `text` if it comes next. */
bool hr_accept(hr_reader *reader, const char *text);

/* One character of UTF-8, whatever it is. */
uint32_t hr_read_char(hr_reader *reader);

/* One character's worth of pattern: a literal, an escape that is no assertion, or a class in brackets. */
hr_char_set hr_read_chars(hr_reader *reader);
