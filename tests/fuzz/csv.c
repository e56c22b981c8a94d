/* A count of fields in one byte, and then a CSV record. */
#include "host_functions.h"

#include "kernels/operations/csv.h"
#include "kernels/operations/lists.h"

enum { SCRATCH_BYTES = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static _Alignas(16) u8 scratch[SCRATCH_BYTES], wanted[UINT8_MAX + 1];
    if (size == 0 || bytes[0] == 0) return 0;
    u64 used = 0;
    hr_launch_state launch = {scratch, SCRATCH_BYTES, &used};
    str record = padded_copy(bytes + 1, size - 1, size % 8);
    u32 count = bytes[0], total = count - 1;
    bool failed, valid;
    str spans = hr_op_csv_fields(&launch, record, hr_str(memset(wanted, 1, count), count), count, ',', '"', &failed);
    for (u32 i = 0; i < count; i++) {
        str field = hr_op_text_of_span(record, spans, i, &valid);
        assert_true(hr_op_csv_unquote(&launch, field, '"').size <= field.size);
        total += field.size;
    }
    if (!failed) assert_int_equal(total, record.size - (record.bytes[record.size - 1] == '\r'));
    free_copy(record, size % 8);
    return 0;
}
