/* The kernels that run any pipeline with no compiler. A thread takes one row at a time through the program, and a
 * warp's lanes keep in step: one whose row has left waits for the others. Lanes that drifted apart would take turns.
 *
 * hr_apply_light and hr_apply_any are generated from the table of operations (backend/compile/operations.c). Most
 * programs need only the first, whose kernel takes fewer registers. */
#pragma once

#include "kernels/interpreter/interpreter_abi.h"
#include "kernels/operations/operation.h"
#include "kernels/operators/group_states.h"

typedef struct {
    const hr_launch_head *head;
    hr_registers registers; /* whose literals are the parameters */
    hr_group_cache *cache;
    const u32 *program, *instruction;
    u32 row, item;
    bool has_row; /* that no filter has dropped */
    bool skips;   /* the next instruction, which raises a failure that this lane did not have */
} hr_machine;

typedef struct {
    hr_any value;
    bool valid, failed;
} hr_outcome;

HR_FN i64 hr_fixed_at(const u32 *words) {
    return (i64)((u64)words[1] << 32 | words[0]);
}

HR_FN hr_any hr_any_of_float(f64 value, u32 shape) {
    return HR_WIDTH_OF(shape) == 4 ? hr_any_of_f32((f32)value) : hr_any_of_f64(value);
}

HR_FN void hr_set_operand(hr_registers registers, u32 operand, hr_any value) {
    u64 *word = registers.words + (operand >> HR_OPERAND_PLACE_SHIFT) * registers.stride;
    word[0] = value.low;
    if (HR_TAKES_TWO_WORDS(operand)) word[registers.stride] = value.high;
}

HR_FN const hr_cache_plan *hr_cache_plan_of(const hr_interpreter_args *args, hr_machine machine) {
    return (const hr_cache_plan *)(machine.registers.literals + args->cache_plan);
}

HR_FN hr_machine hr_start_machine(const hr_interpreter_args *args, u64 *shared) {
    hr_machine machine;
    u32 count = args->register_count;
    u64 *words = args->far_registers ? args->far_registers + (u64)hr_block() * HR_REGISTER_WORDS(count, HR_BLOCK)
                                     : shared + (args->has_cache ? sizeof(hr_group_cache) / sizeof(u64) : 0);
    const u64 *parameters = args->parameters ? args->parameters : args->inline_parameters;
    hr_registers registers = {words + hr_thread(), (u8 *)(words + count * HR_BLOCK) + hr_thread(), parameters,
                              HR_BLOCK};
    machine.head = &args->head;
    machine.registers = registers;
    machine.cache = (hr_group_cache *)shared;
    machine.program = (const u32 *)(parameters + args->program);
    for (u32 i = 0; i < args->tally_count; i++) registers.words[i * HR_BLOCK] = 0;
    if (args->has_cache) hr_cache_clear(machine.cache, hr_cache_plan_of(args, machine));
    return machine;
}

HR_FN void hr_stop_machine(const hr_interpreter_args *args, hr_machine machine) {
    for (u32 i = 0; i < args->tally_count; i++)
        hr_add_to_counter(args->head.counters + machine.program[i], machine.registers.words[i * HR_BLOCK]);
    if (args->has_cache)
        hr_cache_flush(machine.cache, hr_cache_plan_of(args, machine),
                       (const hr_group_table *)(machine.registers.literals + args->cache_table));
}

HR_FN void hr_start_row(const hr_interpreter_args *args, hr_machine *machine, u32 item) {
    bool has_row = item < args->head.count;
    machine->item = item;
    machine->row = has_row ? hr_row_of_item(&args->head, item) : 0;
    machine->has_row = has_row;
    machine->skips = false;
    machine->instruction = machine->program + args->tally_count;
}

/* False once none of the warp's lanes has a row left. */
HR_FN bool hr_follow_filter(hr_machine *machine) {
    u32 condition = machine->instruction[HR_RESULT_WORD];
    machine->has_row = machine->has_row && hr_operand_is_valid(machine->registers, condition) &&
                       hr_operand_word(machine->registers, condition, 0);
    machine->instruction += HR_INSTRUCTION_HEAD;
    return hr_ballot(machine->has_row) != 0;
}

HR_FN hr_outcome hr_check_operands(hr_machine machine) {
    const u32 *words = machine.instruction;
    u32 size = words[HR_LENGTH_WORD] % (1 << HR_LENGTH_BITS);
    hr_outcome outcome = {{0, 0}, true, false};
    HR_NO_UNROLL
    for (u32 left = words[HR_OPERATION_WORD] >> HR_OPERATION_BITS; left; left--)
        outcome.valid &= hr_operand_is_valid(machine.registers, words[size - left]);
    return outcome;
}

HR_FN void hr_keep_outcome(hr_machine *machine, hr_outcome outcome) {
    u32 raising = machine->instruction[HR_LENGTH_WORD] >> HR_LENGTH_BITS, result = machine->instruction[HR_RESULT_WORD];
    if (!result) return;
    if (HR_WIDTH_OF(result) % 8) outcome.value.low = hr_extend(outcome.value.low, result);
    hr_set_operand(machine->registers, result, outcome.value);
    if (result & HR_OPERAND_NULLABLE)
        machine->registers.valid[(result >> HR_OPERAND_PLACE_SHIFT) * HR_BLOCK] =
            outcome.valid && (raising || !outcome.failed);
}

HR_FN void hr_step(hr_machine *machine, bool failed) {
    u32 size = machine->instruction[HR_LENGTH_WORD], raising = size >> HR_LENGTH_BITS;
    hr_reconverge();
    bool raises = raising && hr_ballot(failed);
    machine->skips = raises && !failed;
    machine->instruction += size % (1 << HR_LENGTH_BITS) + (raises ? 0 : raising);
}

#define HR_INTERPRET(apply)                                                                                            \
    HR_SHARED u64 shared[HR_INTERPRETER_SHARED_WORDS];                                                                 \
    hr_machine machine = hr_start_machine(args, shared);                                                               \
    for (u32 first = (u32)hr_grid_thread() - hr_lane(); first < args->head.count; first += (u32)hr_grid_size()) {      \
        hr_start_row(args, &machine, first + hr_lane());                                                               \
        for (u32 operation; (operation = machine.instruction[HR_OPERATION_WORD] % (1 << HR_OPERATION_BITS));) {        \
            if (operation < HR_FIRST_OPERATION) {                                                                      \
                if (hr_follow_filter(&machine)) continue;                                                              \
                break;                                                                                                 \
            }                                                                                                          \
            hr_outcome outcome = {{0, 0}, false, false};                                                               \
            if (machine.has_row && !machine.skips) {                                                                   \
                outcome = hr_check_operands(machine);                                                                  \
                if (outcome.valid) outcome = apply(machine, operation);                                                \
                hr_keep_outcome(&machine, outcome);                                                                    \
            }                                                                                                          \
            hr_step(&machine, outcome.failed);                                                                         \
        }                                                                                                              \
    }                                                                                                                  \
    hr_stop_machine(args, machine)

HR_KERNEL(hr_interpret_light, hr_interpreter_args) {
    HR_INTERPRET(hr_apply_light);
}

HR_KERNEL(hr_interpret_heavy, hr_interpreter_args) {
    HR_INTERPRET(hr_apply_any);
}
