/* A pipeline's program, for the kernels that interpret it.
 *
 * An instruction is these words, then one for each operand and each parameter's place and two for each fixed number, in
 * the order of its operation's signature, and last the operands whose null makes its result null. Any number of
 * arguments come after their count. */
#pragma once

#include "kernels/operators/pipeline_abi.h"

enum {
    HR_OPERATION_WORD, /* its number; and above HR_OPERATION_BITS, how many operands are checked for nulls */
    HR_LENGTH_WORD,    /* its own words; and above HR_LENGTH_BITS, those of a next one that runs only if it fails */
    HR_RESULT_WORD,    /* an operand, or zero for none */
    HR_INSTRUCTION_HEAD
};

enum { HR_OPERATION_BITS = 10, HR_LENGTH_BITS = 24 };

/* A filter drops the row unless the operand in place of its result holds. */
enum { HR_END_OF_ROW, HR_FILTER_ROW, HR_FIRST_OPERATION };

enum { HR_INTERPRETER_SHARED_WORDS = 6144, HR_INLINE_PROGRAM_WORDS = 480 };

/* Places count words from the start of the parameters, which the program follows. */
typedef struct {
    hr_launch_head head;
    const u64 *parameters; /* NULL if they are inline */
    u64 *far_registers;    /* NULL if they fit in shared memory */
    u32 register_count, program;
    u32 tally_count; /* the first registers; the program starts with the counter of each */
    u32 has_cache, cache_plan, cache_table;
    u64 inline_parameters[HR_INLINE_PROGRAM_WORDS];
} hr_interpreter_args;

/* For each thread, a register takes a word and a byte of validity. */
#define HR_REGISTER_WORDS(count, threads) ((count) * (threads) + ((count) * (threads) + 7) / 8)
