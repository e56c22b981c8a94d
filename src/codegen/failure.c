#include "codegen/failure.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[HR_QUOTED_BYTES + 8];
} spelling;

/* With the fewest digits that give the number back. */
static spelling spell_float(double value, bool is_narrow) {
    spelling out;
    for (int digits = is_narrow ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if ((is_narrow ? strtof(out.text, NULL) : strtod(out.text, NULL)) == value) break;
    }
    return out;
}

static spelling spell_whole(i128 value, int scale) {
    spelling out = {0};
    char *start = out.text + sizeof out.text - 1;
    u128 rest = value < 0 ? 0 - (u128)value : (u128)value;
    for (int place = 0; rest > 0 || place <= scale; place++, rest /= 10) {
        if (place == scale && scale > 0) *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (value < 0) *--start = '-';
    memmove(out.text, start, strlen(start) + 1);
    return out;
}

static spelling spell(hr_type type, const hr_quotation *quotation) {
    if (hr_type_is_float(type)) {
        double value;
        memcpy(&value, quotation->words, sizeof value);
        return spell_float(value, type.id == HR_FLOAT32);
    }
    if (!hr_type_is_text(type))
        return spell_whole((i128)((u128)quotation->words[1] << 64 | quotation->words[0]), type.scale);
    spelling out;
    bool is_cut = quotation->size > HR_QUOTED_BYTES;
    (void)snprintf(out.text, sizeof out.text, "\"%.*s%s\"", is_cut ? HR_QUOTED_BYTES : (int)quotation->size,
                   (const char *)quotation->words, is_cut ? "..." : "");
    return out;
}

/* Of several failures with one status, the one that has its value at hand is reported. */
hr_status hr_report_failure(const hr_generated *generated, u64 code, const hr_quotation *quotation, hr_error *err) {
    const hr_function *failed = &generated->failures.items[code - 1]->function;
    const hr_value *quoting = quotation->code ? generated->failures.items[quotation->code - 1] : NULL;
    if (!quoting || quoting->function.failure != failed->failure)
        return hr_fail(err, failed->failure, "%s", failed->failure_message);
    hr_type type = quoting->args[quoting->function.quoted - 1]->type;
    return hr_fail(err, failed->failure, "%s for the value %s", quoting->function.failure_message,
                   spell(type, quotation).text);
}
