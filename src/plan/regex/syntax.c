#include "plan/regex/syntax.h"

#include "base/numbers.h"
#include "plan/regex/reader.h"

#include <string.h>

/* Together with the depth of classes, these stay under the 250 levels that Rust accepts. */
enum { MAX_GROUP_DEPTH = 40, MAX_HEIGHT = 100 };
enum { MAX_REPEAT = 100000, MAX_NAME_SIZE = 255, WORK_PER_NODE = 1000 };

typedef struct {
    hr_reader reader;
    hr_syntax *syntax;
    int depth;
} parser;

static hr_node *decline(parser *self, const char *problem) {
    hr_job_decline(self->reader.job, problem);
    return NULL;
}

static hr_node *new_node(parser *self, hr_node_kind kind, uint32_t value) {
    if (!hr_job_spend(self->reader.job, WORK_PER_NODE)) return NULL;
    hr_node *node = hr_job_alloc(self->reader.job, 1, sizeof *node);
    if (node) *node = (hr_node){.kind = kind, .value = value};
    return node;
}

/* Gives the parent, or NULL if either is NULL. */
static hr_node *adopt(parser *self, hr_node *parent, const hr_node *child) {
    if (!parent || !child || !HR_JOB_PUSH(self->reader.job, parent->children, child)) return NULL;
    if (child->height >= parent->height) parent->height = child->height + 1;
    return parent->height > MAX_HEIGHT ? decline(self, "too much nesting") : parent;
}

static hr_node *new_chars(parser *self, hr_char_set set) {
    if (!HR_JOB_PUSH(self->reader.job, self->syntax->sets, set)) return NULL;
    return new_node(self, HR_NODE_CHARS, (uint32_t)self->syntax->sets.count - 1);
}

static void skip_ignored(hr_reader *reader) {
    for (bool in_comment = false; reader->flags & HR_FLAG_VERBOSE; hr_read_char(reader)) {
        int byte = hr_peek(reader, 0);
        in_comment = byte == '#' || (in_comment && byte != '\n');
        if (byte == HR_END_OF_PATTERN || !(in_comment || byte == ' ' || (byte >= '\t' && byte <= '\r'))) return;
    }
}

static bool accept_assertion(parser *self, hr_assertion *assertion) {
    static const struct {
        const char *text;
        hr_assertion usual, by_lines;
    } spellings[] = {{"^", HR_AT_TEXT_START, HR_AT_LINE_START},   {"$", HR_AT_TEXT_END, HR_AT_LINE_END},
                     {"\\A", HR_AT_TEXT_START, HR_AT_TEXT_START}, {"\\z", HR_AT_TEXT_END, HR_AT_TEXT_END},
                     {"\\b", HR_AT_WORD_EDGE, HR_AT_WORD_EDGE},   {"\\B", HR_AT_NO_WORD_EDGE, HR_AT_NO_WORD_EDGE},
                     {"\\<", HR_AT_WORD_START, HR_AT_WORD_START}, {"\\>", HR_AT_WORD_END, HR_AT_WORD_END}};
    for (size_t i = 0; i < HR_COUNT_OF(spellings); i++) {
        if (!hr_accept(&self->reader, spellings[i].text)) continue;
        *assertion = self->reader.flags & HR_FLAG_LINES ? spellings[i].by_lines : spellings[i].usual;
        self->syntax->asserts_lines |= *assertion == HR_AT_LINE_START || *assertion == HR_AT_LINE_END;
        self->syntax->asserts_words |= *assertion >= HR_AT_WORD_EDGE;
        return true;
    }
    return false;
}

/* Applies flags such as "i-s", and stops at what follows them. */
static void read_flags(hr_reader *reader) {
    static const char letters[] = "imsUxu"; /* in the order of their bits */
    unsigned seen = 0;
    bool clearing = false;
    do {
        if (!clearing) clearing = hr_accept(reader, "-");
        int byte = hr_peek(reader, 0);
        const char *letter = hr_is_letter(byte) ? strchr(letters, byte) : NULL;
        unsigned flag = letter ? 1U << (letter - letters) : 0;
        if (!flag || seen & flag || (clearing && flag == HR_FLAG_UNICODE)) {
            hr_job_decline(reader->job, "an unknown flag or kind of group");
            return;
        }
        reader->at++;
        seen |= flag;
        reader->flags = clearing ? reader->flags & ~flag : reader->flags | flag;
    } while (hr_peek(reader, 0) != ':' && hr_peek(reader, 0) != ')');
}

static hr_pattern_text read_group_name(parser *self) {
    hr_reader *reader = &self->reader;
    hr_pattern_text name = {reader->at, 0};
    for (int byte; hr_is_letter(byte = hr_peek(reader, 0)) || byte == '_' || (name.size && hr_is_digit(byte));) {
        reader->at++;
        name.size++;
    }
    bool valid = name.size > 0 && name.size <= MAX_NAME_SIZE && hr_accept(reader, ">");
    hr_job_spend(reader->job, self->syntax->group_names.count);
    for (size_t i = 0; valid && i < self->syntax->group_names.count; i++) {
        hr_pattern_text other = self->syntax->group_names.items[i];
        valid = other.size != name.size || memcmp(other.bytes, name.bytes, name.size) != 0;
    }
    if (!valid) decline(self, "a group name that is not valid");
    return name;
}

static hr_node *new_group(parser *self, hr_pattern_text name) {
    if (!HR_JOB_PUSH(self->reader.job, self->syntax->group_names, name)) return NULL;
    return new_node(self, HR_NODE_GROUP, (uint32_t)self->syntax->group_names.count - 1);
}

static const hr_node *parse_choice(parser *self);

/* What follows an opening parenthesis. Flags alone, as in (?i), give NULL, and last to the end of the outer group. */
static const hr_node *parse_group(parser *self) {
    hr_reader *reader = &self->reader;
    unsigned outer_flags = reader->flags;
    hr_node *group = NULL;
    if (hr_accept(reader, "?P<") || hr_accept(reader, "?<")) {
        group = new_group(self, read_group_name(self));
    } else if (!hr_accept(reader, "?")) {
        group = new_group(self, (hr_pattern_text){0});
    } else if (!hr_accept(reader, ":")) {
        read_flags(reader);
        if (!hr_accept(reader, ":")) {
            hr_accept(reader, ")");
            return NULL;
        }
    }
    if (++self->depth > MAX_GROUP_DEPTH) return decline(self, "too much nesting");
    const hr_node *inside = parse_choice(self);
    if (!hr_accept(reader, ")")) return decline(self, "a group that is not closed");
    self->depth--;
    reader->flags = outer_flags;
    return group ? adopt(self, group, inside) : inside;
}

static uint32_t read_count(hr_reader *reader) {
    uint32_t count = 0;
    if (!hr_is_digit(hr_peek(reader, 0))) hr_job_decline(reader->job, "a count that is not valid");
    while (hr_is_digit(hr_peek(reader, 0))) {
        count = count * 10 + (uint32_t)(*reader->at++ - '0');
        if (count > MAX_REPEAT) hr_job_decline(reader->job, "a count that is too large");
    }
    return count;
}

static bool starts_repeat(int byte) {
    return byte == '*' || byte == '+' || byte == '?' || byte == '{';
}

static const hr_node *parse_repeat(parser *self, const hr_node *repeated) {
    hr_reader *reader = &self->reader;
    char sign = *reader->at++;
    hr_node *node = adopt(self, new_node(self, HR_NODE_REPEAT, 0), repeated);
    if (!node) return NULL;
    node->min = sign == '+';
    node->max = sign == '?' ? 1 : HR_UNBOUNDED;
    if (sign == '{') {
        node->min = node->max = read_count(reader);
        if (hr_accept(reader, ",")) node->max = hr_peek(reader, 0) == '}' ? HR_UNBOUNDED : read_count(reader);
        if (node->max < node->min || !hr_accept(reader, "}")) return decline(self, "a count that is not valid");
        skip_ignored(reader);
    }
    node->lazy = hr_accept(reader, "?") != ((reader->flags & HR_FLAG_LAZY) != 0);
    return node;
}

/* An item with its repeats; NULL for flags. */
static const hr_node *parse_item(parser *self) {
    hr_reader *reader = &self->reader;
    hr_assertion assertion;
    const hr_node *node;
    if (starts_repeat(hr_peek(reader, 0))) return decline(self, "a repeat of nothing");
    if (hr_accept(reader, "("))
        node = parse_group(self);
    else if (accept_assertion(self, &assertion))
        node = new_node(self, HR_NODE_ASSERTION, assertion);
    else
        node = new_chars(self, hr_read_chars(reader));
    for (skip_ignored(reader); node && starts_repeat(hr_peek(reader, 0)); skip_ignored(reader))
        node = parse_repeat(self, node);
    return node;
}

static const hr_node *parse_sequence(parser *self) {
    hr_node *sequence = new_node(self, HR_NODE_SEQUENCE, 0);
    skip_ignored(&self->reader);
    for (int byte; (byte = hr_peek(&self->reader, 0)) != HR_END_OF_PATTERN && byte != '|' && byte != ')';)
        adopt(self, sequence, parse_item(self));
    return sequence;
}

static const hr_node *parse_choice(parser *self) {
    const hr_node *first = parse_sequence(self);
    if (hr_peek(&self->reader, 0) != '|') return first;
    hr_node *choice = adopt(self, new_node(self, HR_NODE_CHOICE, 0), first);
    while (hr_accept(&self->reader, "|")) adopt(self, choice, parse_sequence(self));
    return choice;
}

static hr_reader reader_of(hr_regex_job *job, hr_pattern_text text) {
    return (hr_reader){job, text.bytes, text.bytes + text.size, HR_FLAG_UNICODE};
}

bool hr_parse_pattern(hr_regex_job *job, hr_pattern_text pattern, hr_syntax *syntax) {
    parser self = {reader_of(job, pattern), syntax};
    hr_node *whole = new_group(&self, (hr_pattern_text){0});
    syntax->root = adopt(&self, whole, parse_choice(&self));
    if (hr_peek(&self.reader, 0) != HR_END_OF_PATTERN) decline(&self, "a group that was not opened");
    return job->status == HR_OK;
}

bool hr_parse_words(hr_regex_job *job, const hr_pattern_text *words, size_t count, bool ignore_ascii_case,
                    hr_syntax *syntax) {
    parser self = {{job}, syntax};
    hr_node *choice = new_node(&self, HR_NODE_CHOICE, 0);
    for (size_t i = 0; i < count; i++) {
        hr_node *word = new_node(&self, HR_NODE_SEQUENCE, 0);
        for (self.reader = reader_of(job, words[i]); hr_peek(&self.reader, 0) != HR_END_OF_PATTERN;) {
            hr_char_set set = {0};
            uint32_t code = hr_read_char(&self.reader);
            hr_chars_add(job, &set, code, code);
            if (ignore_ascii_case && hr_is_letter((int)code)) hr_chars_add(job, &set, code ^ 32, code ^ 32);
            hr_chars_tidy(&set);
            adopt(&self, word, new_chars(&self, set));
        }
        adopt(&self, choice, word);
    }
    syntax->root = choice;
    return job->status == HR_OK;
}
