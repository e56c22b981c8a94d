/* From a draft's steps to statements, and from those to a fused kernel's source or to a program for the interpreter. */
#pragma once

#include "codegen/draft.h"

typedef enum {
    HR_EVALUATE,
    HR_RAISE, /* evaluates its value if the one before has failed */
    HR_FILTER /* drops the row unless its value holds */
} hr_statement_kind;

typedef struct {
    hr_statement_kind kind;
    hr_value *value;
} hr_statement;

typedef HR_LIST(hr_statement) hr_statements;

/* Lists each value before its first use. It also numbers the kernel's parameters and failures, in the same way each
 * time. Those numbers hold until the graph's next schedule. Tallies have no statement. */
hr_statements hr_schedule(hr_generated *generated, bool follows_hints);

void hr_write_fused(const hr_generated *generated, hr_statements statements, const char *entry, hr_writer *source);

/* Fills its assembly. Check the graph afterwards. */
void hr_assemble(hr_generated *generated);
