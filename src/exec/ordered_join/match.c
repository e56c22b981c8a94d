/* The search of an as-of join's table, within the left side's own kernel. */
#include "exec/ordered_join/table.h"

hr_value *hr_asof_match(hr_graph *graph, hr_asof_table *table, hr_values operands) {
    hr_asof_search search = table->search;
    hr_parameter *values = hr_column_parameter(graph, &table->columns[table->on]);
    hr_parameter *keys = search.key_count ? hr_columns_parameter(graph, table->keys, search.key_count) : values;
    hr_function function = {HR_OP("asof_search", search.forward, search.strict), .adds_nulls = true};
    return HR_VALUE(graph, HR_TYPE(HR_UINT32), function, operands.items, operands.count,
                    HR_PARAMETERS(HR_PARAMETER(graph, hr_asof_sizes, &table->sizes), values,
                                  hr_column_parameter(graph, &table->slots), hr_column_parameter(graph, &table->starts),
                                  hr_column_parameter(graph, &table->bounds), hr_column_parameter(graph, &table->guide),
                                  keys));
}
