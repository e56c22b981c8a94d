#include "backend/compile/operations.h"

#include "base/numbers.h"
#include "kernels/interpreter/interpreter_abi.h"

#define LAUNCH_TYPE "hr_launch_state"

static hr_operation_input input_of(const char *type, bool is_const, bool is_pointer) {
    static const struct {
        const char *type;
        hr_operation_input input;
    } special[] = {{"hr_has", {HR_TAKES_HAS}},
                   {"hr_arguments", {HR_TAKES_THE_REST}},
                   {"hr_fixed", {HR_TAKES_FIXED}},
                   {"hr_validity", {HR_TAKES_CONTEXT, "&valid"}},
                   {"hr_failure", {HR_TAKES_CONTEXT, "&failed"}},
                   {"hr_row_index", {HR_TAKES_CONTEXT, "row"}},
                   {"hr_item_index", {HR_TAKES_CONTEXT, "item"}},
                   {"hr_group_cache", {HR_TAKES_CONTEXT, "cache"}},
                   {"hr_launch_counter", {HR_TAKES_CONTEXT, "head->counters"}},
                   {LAUNCH_TYPE, {HR_TAKES_CONTEXT, "&head->launch"}}};
    for (size_t i = 0; i < HR_COUNT_OF(special); i++)
        if (strcmp(type, special[i].type) == 0) return special[i].input;
    return (hr_operation_input){!is_pointer ? HR_TAKES_VALUE : is_const ? HR_TAKES_PARAMETER : HR_TAKES_VARIABLE, type};
}

static const char *next_word(hr_arena *arena, const char **at) {
    hr_name token = hr_next_token(at);
    char *word = HR_NEW(arena, char, token.size + 1);
    return word ? memcpy(word, token.text, token.size) : NULL;
}

/* `at` follows the mark. Each input is `[const] type [*] name`. */
static bool read_signature(hr_arena *arena, const char *at, hr_operation *operation) {
    operation->result = next_word(arena, &at);
    const char *name = next_word(arena, &at);
    if (!operation->result || !name) return false;
    operation->name = name + strlen(HR_OPERATION_PREFIX);
    while (!hr_name_is(hr_next_token(&at), ")")) {
        const char *type = next_word(arena, &at);
        bool is_const = type && strcmp(type, "const") == 0;
        if (is_const) type = next_word(arena, &at);
        bool is_pointer = hr_name_is(hr_next_token(&at), "*");
        if (is_pointer) (void)hr_next_token(&at);
        if (!type) return false;
        hr_operation_input input = input_of(type, is_const, is_pointer);
        if (!HR_PUSH(arena, operation->inputs, input)) return false;
        operation->argument_count += input.role == HR_TAKES_VALUE || input.role == HR_TAKES_VARIABLE;
        operation->parameter_count += input.role == HR_TAKES_PARAMETER;
        operation->takes_the_rest |= input.role == HR_TAKES_THE_REST;
        operation->uses_scratch |= strcmp(type, LAUNCH_TYPE) == 0;
    }
    return true;
}

static bool read_marked(hr_arena *arena, const hr_definitions *definitions, bool is_heavy, hr_operations *out) {
    for (size_t i = 0; i < definitions->count; i++) {
        const char *at = definitions->items[i].text.text;
        hr_name mark = hr_next_token(&at);
        bool is_inexact = hr_name_is(mark, "HR_INEXACT_OPERATION");
        if (is_heavy ? !is_inexact && !hr_name_is(mark, "HR_HEAVY_OPERATION") : !hr_name_is(mark, "HR_OPERATION"))
            continue;
        hr_operation *operation = HR_NEW(arena, hr_operation, 1);
        if (!operation || !read_signature(arena, at, operation)) return false;
        operation->is_heavy = is_heavy;
        operation->is_inexact = is_inexact;
        operation->number = HR_FIRST_OPERATION + (uint32_t)out->list.count;
        if (!HR_PUSH(arena, out->list, operation) ||
            !hr_names_put(&out->by_name, arena, hr_name_of(operation->name), operation))
            return false;
    }
    return true;
}

bool hr_read_operations(hr_arena *arena, const hr_definitions *definitions, hr_operations *out) {
    return read_marked(arena, definitions, false, out) && read_marked(arena, definitions, true, out);
}

static bool is(const char *type, const char *name) {
    return strcmp(type, name) == 0;
}

static void write_operand(hr_writer *out, const char *type, size_t word) {
    if (is(type, "hr_any"))
        hr_write(out, "hr_operand_value(registers, words[%zu])", word);
    else if (is(type, "i128") || is(type, "f64"))
        hr_write(out, "hr_as_%s(hr_operand_value(registers, words[%zu]), words[%zu])",
                 is(type, "f64") ? "float" : "whole", word, word);
    else if (is(type, "str"))
        hr_write(out, "hr_str_of_any(hr_operand_pair(registers, words[%zu]))", word);
    else if (is(type, "f32"))
        hr_write(out, "hr_f32_of_bits(hr_operand_word(registers, words[%zu], 0))", word);
    else
        hr_write(out, "(%s)hr_operand_word(registers, words[%zu], 0)", type, word);
}

/* The function that makes an hr_any of such a value. */
static const char *packer_of(const char *type) {
    if (is(type, "hr_any")) return "";
    return is(type, "str") ? "hr_any_of_str" : is(type, "f32") ? "hr_any_of_f32" : "hr_any_of_i128";
}

/* An operation has at most one variable. `words` moves past any number of arguments, which nothing of its own precedes
 * but operands and parameters. */
static void write_application(const hr_operation *operation, hr_writer *out) {
    hr_writer call = {0};
    const char *variable = NULL, *later = "words";
    size_t word = 0, latest = 0, variable_word = 0;
    for (size_t i = 0; i < operation->inputs.count; i++) {
        hr_operation_input input = operation->inputs.items[i];
        hr_write(&call, "%s", i ? ", " : "");
        switch (input.role) {
        case HR_TAKES_VALUE: write_operand(&call, input.type, latest = word++); break;
        case HR_TAKES_VARIABLE:
            hr_write(out, "%s variable = ", variable = input.type);
            write_operand(out, input.type, variable_word = word++);
            hr_write(out, "; ");
            hr_write(&call, "&variable");
            break;
        case HR_TAKES_HAS: hr_write(&call, "hr_operand_is_valid(registers, words[%zu])", latest); break;
        case HR_TAKES_THE_REST:
            hr_write(out, "const u32 *after = words + words[%zu]; ", word);
            hr_write(&call, "hr_arguments_at(registers, words + %zu, words[%zu])", word + 1, word);
            later = "after";
            word++;
            break;
        case HR_TAKES_FIXED:
            hr_write(&call, "hr_fixed_at(%s + %zu)", later, word);
            word += 2;
            break;
        case HR_TAKES_PARAMETER:
            hr_write(&call, "(const %s *)(registers.literals + words[%zu])", input.type, word++);
            break;
        case HR_TAKES_CONTEXT: hr_write(&call, "%s", input.type); break;
        }
    }
    const char *result = operation->result;
    if (!is(result, "void")) hr_write(out, "value = %s", is(result, "f64") ? "hr_any_of_float" : packer_of(result));
    hr_write(out, "(" HR_OPERATION_PREFIX "%s(%s)%s); ", operation->name, hr_writer_text(&call),
             is(result, "f64") ? ", machine.instruction[HR_RESULT_WORD]" : "");
    if (variable)
        hr_write(out, "hr_set_operand(registers, words[%zu], %s(variable)); ", variable_word, packer_of(variable));
    out->failed |= call.failed;
    hr_writer_free(&call);
}

static void write_start(hr_writer *out) {
    hr_line(out, "const hr_launch_head *head = machine.head; hr_group_cache *cache = machine.cache;\n"
                 "hr_registers registers = machine.registers; u32 row = machine.row, item = machine.item;\n"
                 "const u32 *words = machine.instruction + HR_INSTRUCTION_HEAD;\n"
                 "hr_any value = {0, 0}; bool valid = true, failed = false;");
}

static void write_end(hr_writer *out) {
    hr_line(out, "\nhr_outcome outcome = {value, valid, failed};\nreturn outcome;\n}");
}

static void write_light(const hr_operations *operations, size_t count, hr_writer *out) {
    hr_line(out, "HR_FN hr_outcome hr_apply_light(hr_machine machine, u32 operation) {");
    write_start(out);
    hr_line(out, "switch (operation) {");
    for (size_t i = 0; i < count; i++) {
        hr_write(out, "case %u: { ", operations->list.items[i]->number);
        write_application(operations->list.items[i], out);
        hr_line(out, "break; }");
    }
    hr_write(out, "}");
    write_end(out);
}

/* Each is a function of its own, since the time to compile one grows faster than its length. */
static void write_heavy(const hr_operations *operations, size_t first, hr_writer *out) {
    for (size_t i = first; i < operations->list.count; i++) {
        hr_line(out, "HR_SLOW_FN hr_outcome hr_apply_%zu(hr_machine machine) {", i);
        write_start(out);
        write_application(operations->list.items[i], out);
        write_end(out);
    }
    hr_line(out, "HR_FN hr_outcome hr_apply_any(hr_machine machine, u32 operation) {");
    hr_line(out, "if (operation < %zu) return hr_apply_light(machine, operation);", HR_FIRST_OPERATION + first);
    hr_line(out, "switch (operation) {\ndefault:");
    for (size_t i = first; i < operations->list.count; i++)
        hr_line(out, "case %u: return hr_apply_%zu(machine);", operations->list.items[i]->number, i);
    hr_line(out, "}\n}");
}

void hr_write_dispatch(const hr_operations *operations, hr_writer *out) {
    size_t light = 0;
    for (size_t i = 0; i < operations->list.count; i++) light += !operations->list.items[i]->is_heavy;
    write_light(operations, light, out);
    write_heavy(operations, light, out);
}
