/* A JSON text. What is sound must stay so when compacted, and no operation may read outside any text. */
#include "host_functions.h"

#include "kernels/operations/json.h"
#include "plan/functions/text.h"

enum { SCRATCH_BYTES = 1 << 20, MOST_DEPTH = 6 };

static void convert(const hr_launch_state *launch, str value, str powers, int depth) {
    static const _Alignas(8) u8 name[8] = "a";
    bool valid, failed;
    hr_op_json_to_text(launch, value, powers);
    hr_op_json_to_integer(value, powers, &valid, HR_SHAPE(HR_HELD_SIGNED, 8));
    hr_op_json_to_float(value, powers, depth % 2);
    hr_op_json_text(launch, value, powers, &valid, &failed, depth % 2);
    hr_op_json_items(launch, value);
    static const _Alignas(8) u8 names[16] = {12, 0, 0, 0, 13, 0, 0, 0, 14, 0, 0, 0, 'a', 'b'};
    hr_op_json_members(launch, value, hr_str(names, 14));
    if (depth == MOST_DEPTH) return;
    str item = hr_op_json_item(value, depth % 3 - 1, &valid);
    if (valid) convert(launch, item, powers, depth + 1);
    str member = hr_op_json_member(value, hr_str(name, 1), &valid);
    if (valid) convert(launch, member, powers, depth + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static hr_builder *builder;
    static str powers;
    static _Alignas(16) u8 scratch[SCRATCH_BYTES];
    if (!builder) {
        const hr_expr *table = hr_powers_of_ten(builder = hr_builder_new());
        powers = hr_str(table->literal.bytes, (u32)table->literal.size);
    }
    u64 used = 0;
    hr_launch_state launch = {.scratch = scratch, .scratch_capacity = SCRATCH_BYTES, .scratch_used = &used};
    str text = padded_copy(bytes, size, size % 8), value;
    if (hr_check_json(text, &value) == HR_JSON_SOUND) {
        bool is_unsure = false;
        str compact = hr_json_compact(&launch, value, powers, false, &is_unsure);
        assert_int_not_equal(hr_check_json(compact, &(str){0}), HR_JSON_MALFORMED);
        assert_int_equal(hr_json_end_of_value(value, 0), value.size);
        convert(&launch, value, powers, 0);
    }
    convert(&launch, text, powers, 0);
    free_copy(text, size % 8);
    return 0;
}
