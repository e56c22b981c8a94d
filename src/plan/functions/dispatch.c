#include "plan/functions/functions.h"

#include "base/numbers.h"
#include "base/writer.h"

#include <string.h>

static const hr_function_entry *find_entry(const char *name) {
    static const hr_function_entry *const families[] = {
        hr_logic_functions,    hr_arithmetic_functions, hr_lookup_functions, hr_maths_functions, hr_rounding_functions,
        hr_calendar_functions, hr_text_functions,       hr_nested_functions, hr_item_functions,  hr_json_functions,
        hr_word_functions,     hr_byte_functions,       hr_csv_functions,
    };
    for (size_t i = 0; i < HR_COUNT_OF(families); i++)
        for (const hr_function_entry *entry = families[i]; entry->name; entry++)
            if (strcmp(entry->name, name) == 0) return entry;
    return NULL;
}

const hr_expr *hr_expr_call(hr_builder *builder, const char *name, const hr_expr *const *args, size_t count) {
    if (!hr_builder_accepts(builder, name) || (count && !hr_builder_accepts(builder, args))) return NULL;
    for (size_t i = 0; i < count; i++)
        if (!hr_builder_accepts(builder, args[i])) return NULL;
    const hr_function_entry *entry = find_entry(name);
    if (!entry) return hr_builder_fail(builder, HR_INVALID, "there is no function named %s", name);
    if (count < entry->min_args || count > entry->max_args)
        return hr_builder_fail(builder, HR_INVALID, "%s does not take %zu arguments", name, count);
    hr_call call = {builder, entry, args, count};
    for (size_t i = 0; i < count && !entry->takes_nested; i++)
        if (hr_type_is_nested(args[i]->type)) return hr_call_reject(&call);
    return entry->resolve(&call);
}

const hr_expr *hr_call_reject(const hr_call *call) {
    enum { MAX_LISTED = 8 };
    hr_writer types = {0};
    for (size_t i = 0; i < call->count && i < MAX_LISTED; i++)
        hr_write(&types, "%s%s", i ? ", " : "", hr_type_name(call->args[i]->type).text);
    hr_builder_fail(call->builder, HR_INVALID, "%s does not take (%s%s)", call->entry->name, hr_writer_text(&types),
                    call->count > MAX_LISTED ? ", ..." : "");
    hr_writer_free(&types);
    return NULL;
}

const hr_expr *hr_call_apply(const hr_call *call, hr_function function, hr_type result) {
    function.name = call->entry->name;
    return hr_expr_apply(call->builder, &function, result, call->args, call->count);
}

bool hr_call_is_uniform(const hr_call *call) {
    for (size_t i = 1; i < call->count; i++)
        if (!hr_type_equal(call->args[i]->type, call->args[0]->type)) return false;
    return true;
}

int64_t hr_ticks_per_day(hr_type type) {
    static const int64_t per_second[] = {
        [HR_MILLISECONDS] = 1000, [HR_MICROSECONDS] = 1000000, [HR_NANOSECONDS] = 1000000000};
    if (type.id == HR_DATE) return 1;
    return 86400 * per_second[type.id == HR_TIME ? HR_NANOSECONDS : type.unit];
}
