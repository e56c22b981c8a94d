#include "backend/compile/definitions.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool starts_word(char c) {
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static const char *skip_comment(const char *at) {
    if (at[0] != '/') return at;
    if (at[1] == '/') return at + strcspn(at, "\n");
    if (at[1] != '*') return at;
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r' || *at == '\\') at++;
        const char *after = skip_comment(at);
        if (after == at) return at;
        at = after;
    }
}

static const char *skip_quoted(const char *at) {
    char quote = *at++;
    while (*at && *at != quote && *at != '\n') at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at == quote ? at + 1 : at;
}

hr_name hr_next_token(const char **cursor) {
    const char *start = skip_blanks(*cursor), *at = start;
    if (starts_word(*at) || is_digit(*at))
        while (starts_word(*at) || is_digit(*at) || (*at == '.' && is_digit(*start))) at++;
    else if (*at == '"' || *at == '\'')
        at = skip_quoted(at);
    else if (*at)
        at += at[0] == '-' && at[1] == '>' ? 2 : 1;
    *cursor = at;
    return (hr_name){start, (size_t)(at - start)};
}

static hr_name peek_token(const char *at) {
    return hr_next_token(&at);
}

bool hr_next_reference(const char **at, const char *end, hr_name *name) {
    bool is_member = false;
    while ((*name = hr_next_token(at)).size && name->text < end) {
        if (starts_word(*name->text) && !is_member) return true;
        is_member = *name->text == '.' || hr_name_is(*name, "->");
    }
    return false;
}

typedef struct {
    hr_arena *arena;
    const char *at;
    hr_definition definition;
    bool failed;
} splitter;

static void define(splitter *split, hr_name name) {
    if (name.size && !HR_PUSH(split->arena, split->definition.names, name)) split->failed = true;
}

/* Moves past the bracket that closes the one just read. */
static void skip_brackets(splitter *split, bool holds_constants) {
    bool starts_item = true;
    for (int depth = 1; depth > 0;) {
        hr_name token = hr_next_token(&split->at);
        if (!token.size) return;
        char c = *token.text;
        if (holds_constants && starts_item && starts_word(c)) define(split, token);
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        starts_item = depth == 1 && c == ',';
    }
}

static void read_directive(splitter *split) {
    const char *words = split->at;
    if (hr_name_is(hr_next_token(&words), "define")) define(split, hr_next_token(&words));
    const char *at = split->at;
    while (*at && *at != '\n') {
        const char *after = *at == '"' || *at == '\'' ? skip_quoted(at) : skip_comment(at);
        at = after != at ? after : at + (at[0] == '\\' && at[1] ? 2 : 1);
    }
    split->at = at;
}

/* A macro used at the top level, as HR_KERNEL is, defines its first argument. */
static void read_macro_use(splitter *split) {
    (void)hr_next_token(&split->at);
    define(split, peek_token(split->at));
    skip_brackets(split, false);
    char following = *peek_token(split->at).text;
    if (following == '{' || following == ';') (void)hr_next_token(&split->at);
    if (following == '{') skip_brackets(split, false);
}

/* A function, a type or a table: its name is the last word before its parameters, bounds or value. */
static void read_declaration(splitter *split, hr_name token) {
    hr_name word = {0};
    bool is_named = false, is_enum = false, has_parameters = false, has_value = false;
    for (; token.size && *token.text != ';'; token = hr_next_token(&split->at)) {
        char c = *token.text;
        if (hr_name_is(token, "__attribute__")) {
            (void)hr_next_token(&split->at);
            skip_brackets(split, false);
            continue;
        }
        is_enum |= hr_name_is(token, "enum");
        if (starts_word(c) && !hr_name_is(token, "enum") && !hr_name_is(token, "struct") &&
            !hr_name_is(token, "union") && !hr_name_is(token, "typedef"))
            word = token;
        if (!is_named && (c == '(' || c == '[' || c == '=' || c == '{')) {
            define(split, word); /* before a brace, it is a tag */
            word = (hr_name){0};
            is_named = c != '{';
        }
        has_parameters |= c == '(';
        has_value |= c == '=';
        if (c == '(' || c == '[' || c == '{') skip_brackets(split, c == '{' && is_enum && !is_named);
        if (c == '{' && has_parameters && !has_value) return;
    }
    if (!is_named) define(split, word);
}

bool hr_split_definitions(hr_arena *arena, const char *file, const char *text, hr_definitions *out) {
    splitter split = {.arena = arena, .at = text};
    for (hr_name first; !split.failed && (first = hr_next_token(&split.at)).size;) {
        split.definition = (hr_definition){.file = file, .is_kernel = hr_name_is(first, "HR_KERNEL")};
        if (*first.text == '#')
            read_directive(&split);
        else if (*peek_token(split.at).text == '(' && !hr_name_is(first, "__attribute__"))
            read_macro_use(&split);
        else
            read_declaration(&split, first);
        split.definition.text = (hr_name){first.text, (size_t)(split.at - first.text)};
        if (split.definition.names.count && !HR_PUSH(arena, *out, split.definition)) return false;
    }
    return !split.failed;
}
