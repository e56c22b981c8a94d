/* The table of operations, which is read from their declarations in the kernel library (kernels/README.md). */
#pragma once

#include "backend/compile/definitions.h"
#include "base/writer.h"

#define HR_OPERATION_PREFIX "hr_op_"

typedef enum {
    HR_TAKES_VALUE,     /* the next argument */
    HR_TAKES_VARIABLE,  /* the next argument, which it may change */
    HR_TAKES_HAS,       /* whether the latest argument is not null */
    HR_TAKES_THE_REST,  /* all further arguments */
    HR_TAKES_FIXED,     /* the next fixed number */
    HR_TAKES_PARAMETER, /* the next parameter of the launch */
    HR_TAKES_CONTEXT    /* what both tiers have under one name */
} hr_operand_role;

typedef struct {
    hr_operand_role role;
    const char *type; /* without const or star; for the context, the expression that gives it */
} hr_operation_input;

typedef struct {
    const char *name, *result; /* the name lacks its prefix */
    HR_LIST(hr_operation_input) inputs;
    uint32_t number;
    size_t argument_count, parameter_count;
    bool is_heavy, is_inexact, takes_the_rest, uses_scratch;
} hr_operation;

typedef struct {
    HR_LIST(hr_operation *) list; /* by number: the light ones first */
    hr_names by_name;
} hr_operations;

/* False when memory runs out. */
bool hr_read_operations(hr_arena *arena, const hr_definitions *definitions, hr_operations *out);

/* The dialect functions by which the interpreter applies an operation, given its number. */
void hr_write_dispatch(const hr_operations *operations, hr_writer *out);
