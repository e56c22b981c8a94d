/* What an operation is made of. Each function `hr_op_<name>` that has one of these marks is a row of the table of
 * operations, and its declaration is its signature: kernels/README.md lists what its parameters may be. */
#pragma once

#include "kernels/column.h"
#include "kernels/operations/operation_abi.h"

#define HR_OPERATION HR_FN
#define HR_HEAVY_OPERATION HR_FN
#define HR_INEXACT_OPERATION HR_FN

typedef bool hr_has;
typedef i64 hr_fixed;
typedef bool hr_validity;
typedef bool hr_failure;
typedef u32 hr_row_index;
typedef u32 hr_item_index;
typedef u64 hr_launch_counter;

/* A value of any type: a whole number extended to a word or two, a float's bits, or text's address and size. */
typedef hr_word_pair hr_any;

HR_FN hr_any hr_any_of_words(u64 low, u64 high) {
    hr_any any = {low, high};
    return any;
}

HR_FN hr_any hr_any_of_i128(i128 value) {
    return hr_any_of_words((u64)value, (u64)(value >> 64));
}

HR_FN hr_any hr_any_of_f32(f32 value) {
    return hr_any_of_words(hr_bits_of_f32(value), 0);
}

HR_FN hr_any hr_any_of_f64(f64 value) {
    return hr_any_of_words(hr_bits_of_f64(value), 0);
}

HR_FN hr_any hr_any_of_str(str text) {
    return hr_any_of_words((u64)text.bytes, text.size);
}

HR_FN i128 hr_wide_of_words(u64 low, u64 high) {
    return (i128)((u128)high << 64 | low);
}

HR_FN i128 hr_i128_of_any(hr_any any) {
    return hr_wide_of_words(any.low, any.high);
}

HR_FN f32 hr_f32_of_any(hr_any any) {
    return hr_f32_of_bits((u32)any.low);
}

HR_FN f64 hr_f64_of_any(hr_any any) {
    return hr_f64_of_bits(any.low);
}

HR_FN str hr_str_of_any(hr_any any) {
    return hr_str((const u8 *)any.low, (u32)any.high);
}

HR_FN i128 hr_as_whole(hr_any any, u32 shape) {
    if (HR_WIDTH_OF(shape) == 16) return hr_i128_of_any(any);
    return HR_FAMILY_OF(shape) == HR_HELD_SIGNED ? (i128)(i64)any.low : (i128)any.low;
}

HR_FN f64 hr_as_float(hr_any any, u32 shape) {
    return HR_WIDTH_OF(shape) == 4 ? (f64)hr_f32_of_any(any) : hr_f64_of_any(any);
}

/* A whole number of at most a word, from its low bytes. */
HR_FN u64 hr_extend(u64 bits, u32 shape) {
    u32 unused = 64 - 8 * HR_WIDTH_OF(shape);
    return HR_FAMILY_OF(shape) == HR_HELD_SIGNED ? (u64)((i64)(bits << unused) >> unused) : bits << unused >> unused;
}

/* Where a thread has its values: word `place` is words[place * stride], and likewise its validity. */
typedef struct {
    u64 *words;
    u8 *valid;
    const u64 *literals;
    u32 stride;
} hr_registers;

HR_FN u64 hr_operand_word(hr_registers registers, u32 operand, u32 word) {
    u32 place = (operand >> HR_OPERAND_PLACE_SHIFT) + word;
    return *(operand & HR_OPERAND_LITERAL ? registers.literals + place : registers.words + place * registers.stride);
}

HR_FN hr_any hr_operand_pair(hr_registers registers, u32 operand) {
    return hr_any_of_words(hr_operand_word(registers, operand, 0), hr_operand_word(registers, operand, 1));
}

HR_FN hr_any hr_operand_value(hr_registers registers, u32 operand) {
    return hr_any_of_words(hr_operand_word(registers, operand, 0),
                           HR_TAKES_TWO_WORDS(operand) ? hr_operand_word(registers, operand, 1) : 0);
}

HR_FN bool hr_operand_is_valid(hr_registers registers, u32 operand) {
    return !(operand & HR_OPERAND_NULLABLE) || registers.valid[(operand >> HR_OPERAND_PLACE_SHIFT) * registers.stride];
}

/* Any number of arguments. In a fused kernel all but the values are constant, so an unrolled loop reads no memory. */
typedef struct {
    hr_registers registers;
    const u32 *operands;
    u32 count;
} hr_arguments;

/* Before a loop over them. A fused kernel's source defines it as HR_UNROLL. */
#define HR_OVER_ARGUMENTS HR_NO_UNROLL

HR_FN hr_arguments hr_arguments_at(hr_registers registers, const u32 *operands, u32 count) {
    hr_arguments arguments = {registers, operands, count};
    return arguments;
}

HR_FN hr_any hr_argument(hr_arguments arguments, u32 index) {
    return hr_operand_value(arguments.registers, arguments.operands[index]);
}

HR_FN bool hr_has_argument(hr_arguments arguments, u32 index) {
    return hr_operand_is_valid(arguments.registers, arguments.operands[index]);
}
