#include "codegen/draft.h"

#include "codegen/arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

hr_draft hr_draft_new(hr_graph *graph) {
    return (hr_draft){.graph = graph,
                      .generated.graph = graph,
                      .id = ++graph->drafts,
                      .before.indent = 1,
                      .body.indent = 3,
                      .after_row.indent = 2,
                      .after.indent = 1};
}

const char *hr_draft_parameter(hr_draft *draft, hr_parameter *parameter) {
    if (parameter->draft != draft->id) {
        parameter->draft = draft->id;
        parameter->name = (uint32_t)draft->generated.parameters.count;
        HR_GRAPH_PUSH(draft->graph, draft->generated.parameters, parameter);
    }
    return hr_graph_format(draft->graph, "args->p%u", parameter->name);
}

size_t hr_draft_counters(hr_draft *draft, size_t count) {
    draft->generated.counter_count += count;
    return draft->generated.counter_count - count;
}

static void write_validity(hr_writer *text, const hr_value *value) {
    if (value->facts.nullable)
        hr_write(text, "k%u", value->name);
    else
        hr_write(text, "true");
}

static void write_failure(hr_draft *draft, const hr_value *value) {
    size_t code = draft->generated.failures.count;
    const hr_value *quoted = value->function.quoted ? value->args[value->function.quoted - 1] : NULL;
    if (value->guard) hr_write(&draft->body, "(v%u ? ", value->guard->name);
    if (quoted)
        hr_write(&draft->body, "hr_raise_on_%s(&args->head.launch, %zu, v%u)", hr_type_family(quoted->type), code,
                 quoted->name);
    else
        hr_write(&draft->body, "hr_raise(&args->head.launch, %zu)", code);
    if (value->guard) hr_write(&draft->body, " : (void)0)");
}

/* Writes what the placeholder at `code` stands for, or its first character if it is none, and gives what follows. */
static const char *write_placeholder(hr_draft *draft, const hr_value *value, const char *code) {
    hr_writer *body = &draft->body;
    if (isdigit((unsigned char)code[1])) {
        char *end;
        size_t index = strtoul(code + 1, &end, 10);
        if (code[0] == '@') hr_write(body, "%s", hr_draft_parameter(draft, value->parameters[index]));
        if (code[0] == '$') hr_write(body, "v%u", value->args[index]->name);
        if (code[0] == '?') write_validity(body, value->args[index]);
        return end;
    }
    if (code[0] != '@' && code[1] == 'r') {
        hr_write(body, "%c%u", code[0] == '$' ? 'v' : 'k', value->name);
        return code + 2;
    }
    if (strncmp(code, "$launch", strlen("$launch")) == 0) {
        hr_write(body, "(&args->head.launch)");
        return code + strlen("$launch");
    }
    if (strncmp(code, "$fail", strlen("$fail")) == 0) {
        write_failure(draft, value);
        return code + strlen("$fail");
    }
    hr_write_bytes(body, code, 1);
    return code + 1;
}

static void write_value(hr_draft *draft, hr_value *value) {
    hr_writer *body = &draft->body;
    const hr_function *function = &value->function;
    value->draft = draft->id;
    value->name = draft->value_count++;
    draft->generated.uses_scratch |= function->uses_scratch;
    if (function->failure != HR_OK) HR_GRAPH_PUSH(draft->graph, draft->generated.failures, value);

    hr_write(body, "      %s v%u = %s; bool k%u = true", hr_type_spelling(value->type), value->name,
             hr_type_is_text(value->type) ? "hr_str(0, 0)" : "0", value->name);
    bool conditional = false;
    for (size_t i = 0; function->nulls == HR_NULL_IF_ANY && i < value->arg_count; i++) {
        if (!value->args[i]->facts.nullable) continue;
        hr_write(body, " && k%u", value->args[i]->name);
        conditional = true;
    }
    if (conditional)
        hr_write(body, "; if (k%u) { ", value->name);
    else
        hr_write(body, "; { ");
    for (const char *code = function->code; *code;) {
        size_t plain = strcspn(code, "$?@");
        hr_write_bytes(body, code, plain);
        code = code[plain] ? write_placeholder(draft, value, code + plain) : code + plain;
    }
    hr_write(body, " }\n");
}

typedef struct {
    hr_value *value;
    size_t next_input;
} visit;

/* Values chain across plan nodes without limit, so this keeps a stack of its own. */
static void write_with_inputs(hr_draft *draft, hr_value *root) {
    hr_graph *graph = draft->graph;
    HR_LIST(visit) stack = {0};
    HR_GRAPH_PUSH(graph, stack, (visit){root});
    while (stack.count && !graph->failed) {
        visit *top = &stack.items[stack.count - 1];
        size_t index = top->next_input++;
        if (index > top->value->arg_count) {
            write_value(draft, top->value);
            stack.count--;
            continue;
        }
        hr_value *input = index < top->value->arg_count ? top->value->args[index] : top->value->guard;
        if (input && input->draft != draft->id) HR_GRAPH_PUSH(graph, stack, (visit){input});
    }
}

hr_operand hr_draft_value(hr_draft *draft, hr_value *value) {
    if (value->draft != draft->id) write_with_inputs(draft, value);
    return (hr_operand){hr_graph_format(draft->graph, "v%u", value->name),
                        value->facts.nullable ? hr_graph_format(draft->graph, "k%u", value->name) : "true"};
}

void hr_draft_steps(hr_draft *draft, const hr_steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        hr_operand step = hr_draft_value(draft, steps->items[i].value);
        if (steps->items[i].filters) hr_line(&draft->body, "if (!(%s && %s)) break;", step.valid, step.value);
    }
}

static void write_kernel(const hr_draft *draft, const char *entry, hr_writer *source) {
    const hr_generated *generated = &draft->generated;
    hr_line(source, "typedef struct {\n  hr_launch_head head;");
    for (size_t i = 0; i < generated->parameters.count; i++)
        hr_line(source, "  %s p%zu;", generated->parameters.items[i]->type, i);
    hr_line(source, "} pipeline_args;\n\nHR_FN void pipeline_rows(const pipeline_args *args) {");
    hr_write(source, "%s", hr_writer_text(&draft->before));
    hr_line(source, "  for (u32 item = (u32)hr_grid_thread(); item < args->head.count; item += (u32)hr_grid_size()) {");
    hr_line(source, "    u32 row = args->head.rows ? args->head.rows[item] : args->head.first + item;");
    hr_line(source, "    bool passed = false;");
    hr_line(source, "    do {\n%s      passed = true;\n    } while (0);", hr_writer_text(&draft->body));
    hr_line(source, "%s  }\n%s}\n", hr_writer_text(&draft->after_row), hr_writer_text(&draft->after));
    if (hr_arguments_size(generated) <= HR_MAX_ARGUMENT_BYTES)
        hr_line(source, "HR_KERNEL(%s, pipeline_args) { pipeline_rows(args); }", entry);
    else
        hr_line(source, "HR_KERNEL(%s, hr_indirect_args) { pipeline_rows((const pipeline_args *)args->address); }",
                entry);
}

hr_status hr_draft_finish(hr_draft *draft, const hr_run *run, const char *entry, hr_generated *out, hr_error *err) {
    hr_writer source = {0};
    if (!draft->graph->failed) write_kernel(draft, entry, &source);
    bool failed = draft->graph->failed || source.failed;
    hr_writer *parts[] = {&draft->before, &draft->body, &draft->after_row, &draft->after};
    for (size_t i = 0; i < sizeof parts / sizeof(hr_writer *); i++) {
        failed |= parts[i]->failed;
        hr_writer_free(parts[i]);
    }
    *out = draft->generated;
    hr_scope scope = hr_scope_open(run, err);
    if (failed) hr_scope_note(&scope, hr_no_memory(err));
    if (run->backend) out->kernel = hr_scope_kernel(&scope, entry, source.text);
    HR_GRAPH_PUSH(draft->graph, draft->graph->kernels, out->kernel);
    hr_writer_free(&source);
    return hr_scope_close(&scope);
}
