/* The interpreted tier: a program, whose values share as few registers as their lives allow. */
#include "codegen/arguments.h"
#include "codegen/tiers.h"
#include "kernels/interpreter/interpreter_abi.h"

/* By statement. A value's number is that of its statement, and tallies come after those. */
typedef struct {
    u32 operand;
    size_t last_use;
    size_t first_ending, next_ending; /* a list of the values whose last use this is, counted from one */
    size_t word;                      /* where its instruction is */
} life;

typedef struct {
    hr_graph *graph;
    hr_assembly *out;
    hr_statements statements;
    life *lives;
    u32 *places; /* of the parameters, and then of the constants */
    size_t parameter_count;
    HR_LIST(bool) is_taken;
} assembler;

static void note_use(assembler *self, const hr_value *value, size_t at) {
    self->lives[value->number].last_use = at;
}

static void find_lives(assembler *self) {
    for (size_t i = 0; i < self->statements.count; i++) {
        hr_statement statement = self->statements.items[i];
        if (statement.kind == HR_FILTER) {
            note_use(self, statement.value, i);
            continue;
        }
        for (size_t arg = 0; arg < statement.value->arg_count; arg++) note_use(self, statement.value->args[arg], i);
        statement.value->number = (uint32_t)i;
    }
    for (size_t i = 0; i < self->statements.count; i++) {
        if (!self->lives[i].last_use) continue;
        life *last = &self->lives[self->lives[i].last_use];
        self->lives[i].next_ending = last->first_ending;
        last->first_ending = i + 1;
    }
}

static void mark_registers(assembler *self, u32 operand, bool is_taken) {
    if (!operand || operand & HR_OPERAND_LITERAL) return;
    for (u32 i = 0; i <= HR_TAKES_TWO_WORDS(operand); i++) {
        size_t place = (operand >> HR_OPERAND_PLACE_SHIFT) + i;
        if (place == self->is_taken.count) HR_GRAPH_PUSH(self->graph, self->is_taken, false);
        if (place < self->is_taken.count) self->is_taken.items[place] = is_taken;
    }
}

static bool is_free(const assembler *self, size_t place) {
    return place >= self->is_taken.count || !self->is_taken.items[place];
}

static u32 take_registers(assembler *self, const hr_value *value) {
    u32 place = 0;
    while (!is_free(self, place) || (HR_TAKES_TWO_WORDS(hr_shape_of(value->type)) && !is_free(self, place + 1)))
        place++;
    mark_registers(self, hr_operand_at(value, place), true);
    return hr_operand_at(value, place);
}

static void free_ended(assembler *self, size_t at) {
    for (size_t ended = self->lives[at].first_ending; ended; ended = self->lives[ended - 1].next_ending)
        mark_registers(self, self->lives[ended - 1].operand, false);
}

static void put(assembler *self, size_t word) {
    HR_GRAPH_PUSH(self->graph, self->out->words, (u32)word);
}

static void put_operand(assembler *self, const hr_value *value) {
    put(self, self->lives[value->number].operand);
}

static void put_inputs(assembler *self, const hr_value *value) {
    size_t arg = 0, fixed = 0, parameter = 0;
    for (size_t i = 0; i < value->operation->inputs.count; i++) {
        hr_operand_role role = value->operation->inputs.items[i].role;
        if (role == HR_TAKES_VALUE || role == HR_TAKES_VARIABLE) put_operand(self, value->args[arg++]);
        if (role == HR_TAKES_PARAMETER) put(self, self->places[value->parameters[parameter++]->number]);
        if (role == HR_TAKES_THE_REST) put(self, value->arg_count - arg);
        while (role == HR_TAKES_THE_REST && arg < value->arg_count) put_operand(self, value->args[arg++]);
        if (role != HR_TAKES_FIXED) continue;
        put(self, (u32)value->function.fixed[fixed]);
        put(self, (u64)value->function.fixed[fixed++] >> 32);
    }
}

/* Literals and constants are read where they lie, with no instruction. Zero for any other value. */
static u32 literal_operand(assembler *self, const hr_value *value) {
    if (value->is_literal) return hr_operand_at(value, self->places[value->parameters[0]->number]) | HR_OPERAND_LITERAL;
    if (strcmp(value->operation->name, "constant") != 0 || !hr_type_is_whole(value->type)) return 0;
    u32 place = self->places[self->parameter_count] + (u32)self->out->constants.count;
    HR_GRAPH_PUSH(self->graph, self->out->constants, (u64)value->function.fixed[0]);
    return hr_operand_at(value, place) | HR_OPERAND_LITERAL;
}

static void put_operation(assembler *self, size_t at) {
    hr_value *value = self->statements.items[at].value;
    life *own = &self->lives[at];
    size_t checks = 0;
    if (!(own->operand = literal_operand(self, value))) {
        for (size_t i = 0; i < HR_INSTRUCTION_HEAD; i++) put(self, 0);
        put_inputs(self, value);
        for (size_t i = 0; i < value->arg_count; checks += hr_is_checked(value, i++))
            if (hr_is_checked(value, i)) put_operand(self, value->args[i]);
    }
    value->number = (uint32_t)at;
    if (own->operand || self->graph->failed) return;
    free_ended(self, at); /* an operation has read its operands before its result is written */
    if (own->last_use) own->operand = take_registers(self, value);
    u32 *words = self->out->words.items + own->word, size = (u32)(self->out->words.count - own->word);
    words[HR_OPERATION_WORD] = value->operation->number | (u32)checks << HR_OPERATION_BITS;
    words[HR_LENGTH_WORD] = size;
    words[HR_RESULT_WORD] = own->operand;
    if (self->statements.items[at].kind == HR_RAISE)
        self->out->words.items[self->lives[at - 1].word + HR_LENGTH_WORD] |= size << HR_LENGTH_BITS;
    self->out->is_heavy |= value->operation->is_heavy;
    self->out->operation_count++;
}

static void put_filter(assembler *self, size_t at) {
    put(self, HR_FILTER_ROW);
    put(self, 0);
    put(self, self->lives[self->statements.items[at].value->number].operand);
    free_ended(self, at);
}

void hr_assemble(hr_generated *generated) {
    const hr_draft *draft = &generated->draft;
    hr_graph *graph = draft->graph;
    assembler self = {graph, &generated->assembly, hr_schedule(generated, false)};
    size_t count = self.statements.count;
    self.parameter_count = generated->parameters.count;
    self.lives = HR_GRAPH_NEW(graph, life, count + draft->tallies.count);
    self.places = HR_GRAPH_NEW(graph, u32, self.parameter_count + 1);
    if (graph->failed) return;
    for (size_t i = 0; i < self.parameter_count; i++)
        self.places[i + 1] = self.places[i] + (u32)(hr_parameter_size(generated->parameters.items[i]) / sizeof(u64));
    for (size_t i = 0; i < draft->tallies.count; i++) {
        hr_tally tally = draft->tallies.items[i];
        tally.value->number = (uint32_t)(count + i);
        self.lives[count + i].operand = take_registers(&self, tally.value);
        put(&self, tally.counter);
    }
    find_lives(&self);
    for (size_t i = 0; i < count; i++) {
        self.lives[i].word = self.out->words.count;
        (self.statements.items[i].kind == HR_FILTER ? put_filter : put_operation)(&self, i);
    }
    for (size_t i = 0; i < HR_INSTRUCTION_HEAD; i++) put(&self, HR_END_OF_ROW);
    if (graph->failed) return;
    self.out->register_count = (u32)self.is_taken.count;
    if (!draft->cache_plan) return;
    self.out->cache_plan = self.places[draft->cache_plan->number];
    self.out->cache_table = self.places[draft->cache_table->number];
}
