/* A format for printing and parsing dates and times. */
#include "harness.h"

#include "base/types.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const hr_type types[] = {{HR_DATE}, {HR_TIME}, {HR_DATETIME, HR_MICROSECONDS}};
    for (size_t i = 0; i < 2 * HR_COUNT_OF(types); i++) {
        hr_builder *builder = hr_builder_new();
        const hr_expr *format = hr_expr_literal(builder, HR_TYPE(HR_STRING), bytes, size);
        const hr_expr *sample = hr_expr_literal(builder, types[i / 2], NULL, 0);
        const hr_expr *call = i % 2 ? hr_expr_call(builder, "strftime", (const hr_expr *[]){sample, format}, 2)
                                    : hr_expr_call(builder, "strptime", (const hr_expr *[]){format, format, sample}, 3);
        assert_int_equal(hr_builder_status(builder, NULL), call ? HR_OK : HR_UNSUPPORTED);
        hr_builder_free(builder);
    }
    return 0;
}
