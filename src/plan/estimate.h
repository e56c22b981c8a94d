/* Guesses at the size of each node's result. They choose strategies, and never affect an answer. */
#pragma once

#include "memory/source.h"
#include "plan/plan.h"

/* Filters leave these as they are: they describe the values that the column draws from. */
typedef struct {
    double domain;      /* how many distinct values it may hold */
    double origin_rows; /* the rows of the table that it comes from */
    hr_column_facts facts;
} hr_column_estimate;

typedef struct {
    double rows;
    hr_column_estimate *columns;
} hr_estimate;

/* Each of these two fills out->columns, which has room for the node's columns. */
void hr_estimate_source(const hr_plan *plan, const hr_source *source, hr_estimate *out);
void hr_estimate_node(const hr_plan *plan, const hr_estimate *const *inputs, hr_estimate *out);

double hr_estimate_join_rows(const hr_join *join, const hr_estimate *left, const hr_estimate *right);

/* How many distinct combinations of `keys` there may be. */
double hr_estimate_domain(const hr_estimate *input, const hr_expr *const *keys, size_t count);

/* Whether `keys` look like the primary key of the table that they come from. */
bool hr_estimate_unique(const hr_estimate *input, const hr_expr *const *keys, size_t count);
