/* A Parquet footer: its Thrift, its schema and statistics, and the Arrow schema inside it. The input has no trailer. */
#include "input_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    hr_writer file = {0};
    hr_write(&file, "PAR1");
    hr_write_bytes(&file, bytes, size);
    hr_write_bytes(&file, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    hr_write(&file, "PAR1");
    hr_footer *footer = read_footer(save_input((const uint8_t *)file.text, file.size));
    for (size_t i = 0; footer && i < footer->field_count; i++) {
        const hr_field *field = &footer->fields[i], *found = hr_footer_find(footer, field->name);
        assert_true(!found || found == field);
        assert_true(!field->is_readable || hr_type_is_valid(field->type));
    }
    hr_file_summary_release(footer);
    hr_writer_free(&file);
    return 0;
}
