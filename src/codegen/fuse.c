/* The fused tier: a kernel's source, in which each statement calls its operation. */
#include "codegen/arguments.h"
#include "codegen/tiers.h"

#include <inttypes.h>

static const char *held_as(hr_type type) {
    return hr_type_is_text(type) || hr_type_is_float(type) ? hr_type_spelling(type) : "i128";
}

static void write_any(hr_writer *out, const hr_value *value) {
    hr_write(out, "hr_any_of_%s(v%u)", held_as(value->type), value->number);
}

static void write_validity(hr_writer *out, const hr_value *value) {
    if (value->facts.nullable)
        hr_write(out, "k%u", value->number);
    else
        hr_write(out, "true");
}

/* The arguments from `first` on, laid out as the interpreter has them. Nothing is left of that once it is compiled. */
static void write_registers(hr_writer *out, const hr_value *value, size_t first) {
    hr_write(out, "hr_any rest[] = {");
    for (size_t i = first; i < value->arg_count; i++) {
        write_any(out, value->args[i]);
        hr_write(out, ", ");
    }
    hr_write(out, "{0, 0}}; u8 has[] = {");
    for (size_t i = first; i < value->arg_count; i++) {
        write_validity(out, value->args[i]);
        hr_write(out, ", 0, ");
    }
    hr_write(out, "0}; const u32 operands[] = {");
    for (size_t i = first; i < value->arg_count; i++)
        hr_write(out, "%u, ", hr_operand_at(value->args[i], 2 * (u32)(i - first)));
    hr_write(out, "0}; hr_registers registers = {(u64 *)rest, has, 0, 1}; ");
}

static void write_call(hr_writer *out, const hr_value *value) {
    const hr_operation *operation = value->operation;
    size_t arg = 0, fixed = 0, parameter = 0;
    hr_write(out, HR_OPERATION_PREFIX "%s(", operation->name);
    for (size_t i = 0; i < operation->inputs.count; i++) {
        hr_operation_input input = operation->inputs.items[i];
        if (i) hr_write(out, ", ");
        switch (input.role) {
        case HR_TAKES_VALUE:
            if (strcmp(input.type, "hr_any") == 0)
                write_any(out, value->args[arg++]);
            else
                hr_write(out, "v%u", value->args[arg++]->number);
            break;
        case HR_TAKES_VARIABLE: hr_write(out, "&v%u", value->args[arg++]->number); break;
        case HR_TAKES_HAS: write_validity(out, value->args[arg - 1]); break;
        case HR_TAKES_THE_REST:
            hr_write(out, "hr_arguments_at(registers, operands, %zu)", value->arg_count - arg);
            break;
        case HR_TAKES_FIXED: hr_write(out, "(i64)%" PRIu64 "ull", (uint64_t)value->function.fixed[fixed++]); break;
        case HR_TAKES_PARAMETER: hr_write(out, "args->p%u", value->parameters[parameter++]->number); break;
        case HR_TAKES_CONTEXT: hr_write(out, "%s", input.type); break;
        }
    }
    hr_write(out, ")");
}

static void write_assignment(hr_writer *out, const hr_value *value) {
    const char *result = value->operation->result;
    if (value->operation->takes_the_rest) write_registers(out, value, value->operation->argument_count);
    if (strcmp(result, "void") != 0) hr_write(out, "v%u = ", value->number);
    if (strcmp(result, "void") != 0 && hr_type_is_whole(value->type))
        hr_write(out, "(%s)", value->type.id == HR_BOOLEAN ? "u8" : hr_type_spelling(value->type));
    if (strcmp(result, "hr_any") == 0) hr_write(out, "hr_%s_of_any", held_as(value->type));
    hr_write(out, "(");
    write_call(out, value);
    hr_write(out, ");");
}

static void write_value(hr_writer *out, const hr_value *value, const hr_value *raise) {
    hr_write(out, "      %s v%u = %s; bool k%u = true", hr_type_spelling(value->type), value->number,
             hr_type_is_text(value->type) ? "hr_str(0, 0)" : "0", value->number);
    for (size_t i = 0; i < value->arg_count; i++)
        if (hr_is_checked(value, i)) hr_write(out, " && k%u", value->args[i]->number);
    hr_write(out, "; if (k%u) { bool valid = true, failed = false; ", value->number);
    write_assignment(out, value);
    hr_write(out, " k%u = valid%s;", value->number, raise ? "" : " && !failed");
    if (raise) {
        hr_write(out, " if (failed) ");
        write_assignment(out, raise);
    }
    hr_write(out, " }\n");
}

static void write_statements(hr_writer *out, hr_statements statements, uint32_t first_number) {
    for (size_t i = 0; i < statements.count; i++) {
        hr_statement statement = statements.items[i];
        bool raises = i + 1 < statements.count && statements.items[i + 1].kind == HR_RAISE;
        switch (statement.kind) {
        case HR_EVALUATE:
            statement.value->number = first_number++;
            write_value(out, statement.value, raises ? statements.items[i + 1].value : NULL);
            break;
        case HR_RAISE: break;
        case HR_FILTER:
            hr_write(out, "      if (!(");
            write_validity(out, statement.value);
            hr_line(out, " && v%u)) break;", statement.value->number);
            break;
        }
    }
}

void hr_write_fused(const hr_generated *generated, hr_statements statements, const char *entry, hr_writer *source) {
    const hr_draft *draft = &generated->draft;
    hr_line(source, "#define HR_OVER_ARGUMENTS HR_UNROLL\ntypedef struct {\n  hr_launch_head head;");
    for (size_t i = 0; i < generated->parameters.count; i++) {
        const hr_parameter *parameter = generated->parameters.items[i];
        hr_line(source, "  %s p%zu[%zu];", parameter->type, i, hr_parameter_items(parameter));
    }
    hr_line(source, "} pipeline_args;\n\nHR_FN void pipeline_rows(const pipeline_args *args) {");
    hr_line(source, "  const hr_launch_head *head = &args->head;");
    for (size_t i = 0; i < draft->tallies.count; i++) {
        draft->tallies.items[i].value->number = (uint32_t)i;
        hr_line(source, "  u64 v%zu = 0;", i);
    }
    if (draft->cache_plan)
        hr_line(source, "  HR_SHARED hr_group_cache cache[1]; hr_cache_clear(cache, args->p%u);",
                draft->cache_plan->number);
    hr_line(source, "  for (u32 item = (u32)hr_grid_thread(); item < head->count; item += (u32)hr_grid_size()) {");
    hr_line(source, "    u32 row = hr_row_of_item(head, item);\n    do {");
    write_statements(source, statements, (uint32_t)draft->tallies.count);
    hr_line(source, "    } while (0);\n  }");
    for (size_t i = 0; i < draft->tallies.count; i++)
        hr_line(source, "  hr_add_to_counter(head->counters + %zu, v%zu);", draft->tallies.items[i].counter, i);
    if (draft->cache_plan)
        hr_line(source, "  hr_cache_flush(cache, args->p%u, args->p%u);", draft->cache_plan->number,
                draft->cache_table->number);
    hr_line(source, "}\n");
    if (hr_arguments_size(generated) <= HR_MAX_ARGUMENT_BYTES)
        hr_line(source, "HR_KERNEL(%s, pipeline_args) { pipeline_rows(args); }", entry);
    else
        hr_line(source, "HR_KERNEL(%s, hr_indirect_args) { pipeline_rows((const pipeline_args *)args->address); }",
                entry);
}
