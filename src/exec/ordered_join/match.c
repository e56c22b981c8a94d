/* The search of an as-of join's table, as code for the left side's own kernel. */
#include "exec/ordered_join/table.h"

enum { ROW_COUNT, ON, GROUP_COUNT, SLOT_MASK, SLOTS, STARTS, BOUND_COUNT, BOUNDS, GUIDE, FIRST_KEY };

static const char *element(hr_graph *graph, hr_type type, size_t parameter, const char *index) {
    return hr_plain_load_code(graph, type, hr_graph_format(graph, "@%zu", parameter), index);
}

/* An expression that is negative, zero or positive as `held` compares with an argument. */
static const char *comparison(hr_graph *graph, hr_type type, const char *held, size_t arg) {
    if (hr_type_is_text(type)) return hr_graph_format(graph, "hr_str_compare(%s, $%zu)", held, arg);
    if (hr_type_is_float(type))
        return hr_graph_format(graph, "hr_sort_compare_words(hr_rank_f64(%s), hr_rank_f64($%zu))", held, arg);
    return hr_graph_format(graph, "(i32)(%s > $%zu) - (i32)(%s < $%zu)", held, arg, held, arg);
}

/* Raises `low` to the first element below `high` of which "element - value `test` 0" does not hold. */
static const char *bisection(hr_graph *graph, hr_type type, size_t parameter, const char *test) {
    return hr_graph_format(graph,
                           "while (low < high) { u32 at = low + (high - low) / 2; "
                           "if (%s %s 0) low = at + 1; else high = at; }",
                           comparison(graph, type, element(graph, type, parameter, "at"), 0), test);
}

/* As hr_asof_hash. */
static const char *hashed(hr_graph *graph, const char *hash, hr_type type, size_t arg) {
    if (hr_type_is_text(type)) return hr_graph_format(graph, "hr_hash_str(%s, $%zu)", hash, arg);
    if (hr_type_is_float(type)) return hr_graph_format(graph, "hr_hash_word(%s, hr_rank_f64($%zu))", hash, arg);
    int bits = hr_type_width(type) < 8 ? 8 * hr_type_width(type) : 64;
    return hr_graph_format(graph, "hr_hash_word(%s, (u%d)$%zu)", hash, bits, arg);
}

/* Sets `first` and `end` to the rows of the arguments' keys, and `low` and `high` to those that are left to search. */
static const char *narrowing(hr_graph *graph, hr_values operands) {
    if (operands.count == 1) return "high = end = (u32)@0;";
    const char *hash = "0", *differs = "0";
    for (size_t i = 1; i < operands.count; i++) {
        hr_type type = operands.items[i]->type;
        hash = hashed(graph, hash, type, i);
        differs = hr_graph_format(graph, "%s || %s != 0", differs,
                                  comparison(graph, type, element(graph, type, FIRST_KEY + i - 1, "group"), i));
    }
    return hr_graph_format(
        graph,
        "u32 group = 0; const u32 *starts = (const u32 *)@5.values, *guide = (const u32 *)@8.values; "
        "for (u64 slot = %s; @2; slot++) { group = ((const u32 *)@4.values)[slot & @3]; if (!group--) break; "
        "if (%s) continue; first = starts[group]; end = group + 1 < @2 ? starts[group + 1] : (u32)@0; break; } "
        "if (end) { high = (u32)@6; %s high = low < @6 ? guide[low * (u32)@2 + group] : end; "
        "low = low ? guide[(low - 1) * (u32)@2 + group] : first; }",
        hash, differs, bisection(graph, operands.items[0]->type, BOUNDS, "<="));
}

hr_value *hr_asof_match(hr_graph *graph, hr_asof_table *table, hr_values operands) {
    hr_asof_search search = table->search;
    size_t count = search.key_count ? FIRST_KEY + search.key_count : GROUP_COUNT;
    hr_parameter **parameters = HR_GRAPH_NEW(graph, hr_parameter *, FIRST_KEY + search.key_count);
    if (graph->failed) return &graph->placeholder;
    parameters[ROW_COUNT] = HR_PARAMETER(graph, u64, &table->row_count);
    parameters[ON] = hr_column_parameter(graph, &table->columns[table->on]);
    parameters[GROUP_COUNT] = HR_PARAMETER(graph, u64, &table->group_count);
    parameters[SLOT_MASK] = HR_PARAMETER(graph, u64, &table->slot_mask);
    parameters[SLOTS] = hr_column_parameter(graph, &table->slots);
    parameters[STARTS] = hr_column_parameter(graph, &table->starts);
    parameters[BOUND_COUNT] = HR_PARAMETER(graph, u64, &table->bound_count);
    parameters[BOUNDS] = hr_column_parameter(graph, &table->bounds);
    parameters[GUIDE] = hr_column_parameter(graph, &table->guide);
    for (size_t i = 0; i < search.key_count; i++)
        parameters[FIRST_KEY + i] = hr_column_parameter(graph, &table->keys[i]);
    const char *code =
        hr_graph_format(graph, "u32 first = 0, end = 0, low = 0, high = 0; %s %s %s", narrowing(graph, operands),
                        bisection(graph, operands.items[0]->type, ON, search.forward == search.strict ? "<=" : "<"),
                        search.forward ? "?r = low < end; $r = low;" : "?r = low > first; $r = low - 1;");
    return hr_value_new(
        graph,
        &(hr_recipe){
            HR_TYPE(HR_UINT32), {.code = code, .adds_nulls = true}, operands.items, operands.count, parameters, count});
}
