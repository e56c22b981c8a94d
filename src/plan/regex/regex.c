#include "plan/regex/regex.h"

#include "base/writer.h"
#include "plan/regex/automaton.h"

#include <string.h>

static void write_char(hr_writer *writer, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(more ? 0xFF80U >> more | code >> (6 * more) : code)};
    for (int i = 1; i <= more; i++) bytes[i] = 0x80 | (code >> (6 * (more - i)) & 0x3F);
    hr_write_bytes(writer, bytes, (size_t)more + 1);
}

static bool asserts(const hr_node *node, hr_assertion assertion) {
    return node->kind == HR_NODE_ASSERTION && node->value == assertion;
}

static bool is_one_char(const hr_syntax *syntax, const hr_node *node) {
    if (node->kind != HR_NODE_CHARS) return false;
    hr_char_set set = syntax->sets.items[node->value];
    return set.count == 1 && set.items[0].first == set.items[0].last;
}

/* Writes nothing unless the pattern is plain. */
static bool write_plain_text(const hr_syntax *syntax, bool may_be_anchored, hr_writer *writer) {
    const hr_node *sequence = syntax->root->children.items[0];
    if (sequence->kind != HR_NODE_SEQUENCE) return false;
    const hr_node *const *items = sequence->children.items;
    size_t count = sequence->children.count;
    bool at_start = may_be_anchored && count > 0 && asserts(items[0], HR_AT_TEXT_START);
    bool at_end = may_be_anchored && count > 0 && asserts(items[count - 1], HR_AT_TEXT_END);
    for (size_t i = at_start; i < count - at_end; i++)
        if (!is_one_char(syntax, items[i])) return false;
    u64 kind = at_start ? (at_end ? HR_PLAIN_WHOLE : HR_PLAIN_AT_START) : at_end ? HR_PLAIN_AT_END : HR_PLAIN_ANYWHERE;
    hr_write_bytes(writer, &kind, sizeof kind);
    for (size_t i = at_start; i < count - at_end; i++)
        write_char(writer, syntax->sets.items[items[i]->value].items[0].first);
    return true;
}

/* Pads to a whole word, and gives the offset at which the next section starts. */
static u32 start_section(hr_writer *writer) {
    static const char zeros[sizeof(u64)];
    hr_write_bytes(writer, zeros, -writer->size % sizeof zeros);
    return (u32)writer->size;
}

static void write_classes(const hr_alphabet *alphabet, hr_regex *header, hr_writer *writer) {
    header->class_count = alphabet->class_count;
    header->ranges_at = start_section(writer);
    for (size_t i = 0; i < alphabet->run_count; i++) {
        u32 first = alphabet->run_starts[i], range = first << 8 | alphabet->run_classes[i];
        if (first < 0x80) {
            memset(header->ascii_classes + first, alphabet->run_classes[i], alphabet->run_starts[i + 1] - first);
        } else {
            hr_write_bytes(writer, &range, sizeof range);
            header->range_count++;
        }
    }
    header->kinds_at = start_section(writer);
    hr_write_bytes(writer, alphabet->kinds, alphabet->class_count);
}

static void write_groups(const hr_syntax *syntax, const hr_automaton *automaton, hr_regex *header, hr_writer *writer) {
    header->steps_at = start_section(writer);
    hr_write_bytes(writer, automaton->steps.items, automaton->steps.count * sizeof(u32));
    header->moves_at = start_section(writer);
    hr_write_bytes(writer, automaton->moves.items, automaton->moves.count * sizeof(u64));
    header->group_count = (u32)syntax->group_names.count;
    header->names_at = start_section(writer);
    for (size_t i = 0; i < syntax->group_names.count; i++) {
        hr_pattern_text name = syntax->group_names.items[i];
        hr_write_bytes(writer, &(uint8_t){(uint8_t)name.size}, 1);
        if (name.size) hr_write_bytes(writer, name.bytes, name.size);
    }
}

static void write_automaton(hr_regex_job *job, const hr_syntax *syntax, bool locates, hr_writer *writer) {
    hr_regex_program program = {0};
    hr_alphabet alphabet;
    hr_automaton automaton = {0};
    if (locates && syntax->group_names.count > HR_REGEX_MAX_GROUPS) hr_job_decline(job, "too many groups");
    if (!hr_make_program(job, syntax, locates, &program) || !hr_make_alphabet(job, syntax, &alphabet) ||
        !hr_make_automaton(job, &program, &alphabet, locates, &automaton))
        return;
    hr_regex header = {0};
    memcpy(header.starts, automaton.starts, sizeof header.starts);
    hr_write_bytes(writer, &header, sizeof header);
    hr_write_bytes(writer, automaton.next_states.items, automaton.next_states.count * sizeof(u16));
    write_classes(&alphabet, &header, writer);
    if (locates) write_groups(syntax, &automaton, &header, writer);
    if (!writer->failed) memcpy(writer->text, &header, sizeof header);
}

/* Makes a literal of what was written, and frees the job and the writer. */
static const hr_expr *finish(hr_builder *builder, hr_regex_job *job, hr_writer *writer) {
    const hr_expr *literal = NULL;
    if (hr_job_allocated(job, !writer->failed))
        literal =
            hr_expr_table(builder, hr_builder_copy(builder, hr_writer_text(writer), writer->size, 1), writer->size, 0);
    else if (job->status == HR_UNSUPPORTED)
        hr_builder_fail(builder, job->status, "a regular expression with %s", job->problem);
    else
        hr_builder_fail(builder, job->status, "%s", job->problem);
    hr_writer_free(writer);
    hr_arena_free(&job->arena);
    return literal;
}

static hr_pattern_text text_of(const hr_expr *literal) {
    return (hr_pattern_text){literal->literal.bytes, literal->literal.size};
}

const hr_expr *hr_regex_compile(hr_builder *builder, const hr_expr *pattern, hr_regex_purpose purpose,
                                bool may_be_plain) {
    hr_regex_job job = {0};
    hr_syntax syntax = {0};
    hr_writer writer = {0};
    if (hr_parse_pattern(&job, text_of(pattern), &syntax) &&
        !(may_be_plain && write_plain_text(&syntax, purpose == HR_REGEX_TEST, &writer)))
        write_automaton(&job, &syntax, purpose == HR_REGEX_LOCATE, &writer);
    return finish(builder, &job, &writer);
}

const hr_expr *hr_regex_of_words(hr_builder *builder, const hr_expr *const *words, size_t count,
                                 bool ignore_ascii_case) {
    hr_regex_job job = {0};
    hr_syntax syntax = {0};
    hr_writer writer = {0};
    hr_pattern_text *texts = hr_job_alloc(&job, count, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++) texts[i] = text_of(words[i]);
    if (texts && hr_parse_words(&job, texts, count, ignore_ascii_case, &syntax))
        write_automaton(&job, &syntax, false, &writer);
    return finish(builder, &job, &writer);
}
