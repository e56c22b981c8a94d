#include "codegen/tiers.h"

typedef struct {
    hr_generated *generated;
    hr_graph *graph;
    uint32_t id;
    bool follows_hints;
    hr_statements statements;
} scheduler;

static void note_parameter(scheduler *self, hr_parameter *parameter) {
    if (!parameter || parameter->schedule == self->id) return;
    parameter->schedule = self->id;
    parameter->number = (uint32_t)self->generated->parameters.count;
    HR_GRAPH_PUSH(self->graph, self->generated->parameters, parameter);
}

static int64_t failure_code(scheduler *self, hr_value *value) {
    size_t index = 0;
    while (index < self->generated->failures.count && self->generated->failures.items[index] != value) index++;
    if (index == self->generated->failures.count) HR_GRAPH_PUSH(self->graph, self->generated->failures, value);
    return (int64_t)index + 1;
}

/* Where its failure applies. NULL if it has none of its own. */
static hr_value *guard_of(const scheduler *self, const hr_value *value) {
    if (value->function.failure == HR_OK) return NULL;
    return value->guard ? value->guard : hr_value_truth(self->graph);
}

static hr_value *raising(scheduler *self, hr_value *value) {
    hr_value *guard = guard_of(self, value);
    int64_t code = failure_code(self, value);
    if (!value->function.quoted) return HR_VALUE(self->graph, guard->type, {HR_OP("raise", code)}, HR_ARGS(guard));
    hr_value *quoted = value->args[value->function.quoted - 1];
    hr_function quoting = {HR_OP("raise_quoting", code, hr_shape_of(quoted->type)), .nulls = HR_NULL_NEVER};
    return HR_VALUE(self->graph, guard->type, quoting, HR_ARGS(guard, quoted));
}

static void add_value(scheduler *self, hr_value *value) {
    value->schedule = self->id;
    for (size_t i = 0; i < value->operation->parameter_count; i++) note_parameter(self, value->parameters[i]);
    self->generated->uses_scratch |= value->operation->uses_scratch;
    if (value->operation->uses_scratch)
        self->generated->scratch_row_bytes += value->facts.row_bytes + (double)(value->function.parts * sizeof(u64));
    HR_GRAPH_PUSH(self->graph, self->statements, (hr_statement){HR_EVALUATE, value});
    if (guard_of(self, value))
        HR_GRAPH_PUSH(self->graph, self->statements, (hr_statement){HR_RAISE, raising(self, value)});
}

typedef struct {
    hr_value *value;
    size_t next_input;
} visit;

/* Values chain across plan nodes without limit, so this keeps a stack of its own. */
static void add_with_inputs(scheduler *self, hr_value *root) {
    hr_graph *graph = self->graph;
    HR_LIST(visit) stack = {0};
    HR_GRAPH_PUSH(graph, stack, (visit){root});
    while (stack.count && !graph->failed) {
        visit *top = &stack.items[stack.count - 1];
        size_t index = top->next_input++;
        if (index > top->value->arg_count) {
            add_value(self, top->value);
            stack.count--;
            continue;
        }
        hr_value *input = index < top->value->arg_count ? top->value->args[index] : guard_of(self, top->value);
        if (input && input->schedule != self->id) HR_GRAPH_PUSH(graph, stack, (visit){input});
    }
}

static void add_steps(scheduler *self, const hr_steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        hr_step step = steps->items[i];
        if (step.is_hint && !self->follows_hints) continue;
        if (step.value->schedule != self->id) add_with_inputs(self, step.value);
        if (step.filters) HR_GRAPH_PUSH(self->graph, self->statements, (hr_statement){HR_FILTER, step.value});
    }
}

hr_statements hr_schedule(hr_generated *generated, bool follows_hints) {
    const hr_draft *draft = &generated->draft;
    scheduler self = {generated, draft->graph, ++draft->graph->schedules, follows_hints};
    for (size_t i = 0; i < generated->parameters.count; i++) {
        generated->parameters.items[i]->schedule = self.id;
        generated->parameters.items[i]->number = (uint32_t)i;
    }
    note_parameter(&self, draft->cache_plan);
    note_parameter(&self, draft->cache_table);
    for (size_t i = 0; i < draft->tallies.count; i++) draft->tallies.items[i].value->schedule = self.id;
    add_steps(&self, &draft->steps);
    return self.statements;
}
