/* Placing the nodes that planning does not look into. */
#include "exec/cluster/planner/planner.h"

hr_placed hr_place_other(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    hr_placed *gathered = HR_PLANNER_NEW(planner, hr_placed, plan->input_count);
    if (!gathered) return HR_PENDING;
    bool any_spread = false;
    for (size_t i = 0; i < plan->input_count; i++) {
        any_spread |= inputs[i].is_spread;
        gathered[i] = hr_gather(planner, inputs[i], NULL);
    }
    if (any_spread) HR_EXPLAIN(planner, "gather on one worker, which spills as it needs to");
    return hr_placed_like(planner, plan, gathered);
}
