/* The pointers in a plan node's own fields, listed once for all that look at a node, rewrite it, or read it back. */
#pragma once

#include "plan/plan.h"

typedef struct hr_operand_visitor hr_operand_visitor;
struct hr_operand_visitor {
    /* A reader sets *expr, and a writer leaves it untouched. It may be NULL. */
    void (*expr)(hr_operand_visitor *visitor, const hr_expr **expr);

    /* Gives the array to go on with: a writer's is the same, and a reader's is its own, or NULL on failure. */
    void *(*array)(hr_operand_visitor *visitor, const void *items, size_t count, size_t size);
    bool is_reader;
    size_t input; /* which of the node's inputs the expression reads */
};

/* The `array` of a visitor that only looks. */
void *hr_same_array(hr_operand_visitor *visitor, const void *items, size_t count, size_t size);

/* False, having visited nothing, for a node that can run only in the process that made it. */
bool hr_visit_operands(hr_plan *plan, hr_operand_visitor *visitor);
