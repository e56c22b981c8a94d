/* Writing a step's plans as one lane is to run them. */
#pragma once

#include "cluster/planner/planner.h"
#include "plan/id_map.h"

typedef struct {
    const hr_plan *plan;
    uint32_t fragment, number;
} hr_written;

typedef struct {
    hr_written *exprs, *plans; /* by id */
    uint32_t fragment, expr_count, plan_count;
    size_t lane;
    hr_writer *out;
    hr_builder *builder;
    hr_id_map types; /* the nested ones that this fragment has defined */
} hr_fragment_writer;

/* Once the planner's builder has all its nodes. False when memory runs out. */
bool hr_fragment_writer_init(hr_fragment_writer *writer, hr_planner *planner);
void hr_write_fragment(hr_fragment_writer *writer, const hr_cut *cut, size_t lane, hr_writer *out);
