/* A table's text, from the device to a file. */
#include "exec/table.h"
#include "primitives/primitives.h"
#include "scan/receive.h"

#include <unistd.h>

hr_status hr_table_append_text(hr_table *table, int file, hr_error *err) {
    if (!table || table->column_count != 1 || !hr_type_is_text(table->types[0]))
        return hr_fail(err, HR_INVALID, "only a table of one column of text can be appended to a file");
    int64_t position = lseek(file, 0, SEEK_END);
    if (position < 0) return hr_cannot_write(err);
    for (size_t i = 0; i < table->chunks.count; i++) {
        const hr_chunk *chunk = table->chunks.chunks[i];
        hr_scope scope = hr_scope_open(&table->run, err);
        hr_laid_text laid = hr_lay_end_to_end(&scope, chunk->columns, chunk->rows, NULL);
        hr_receive_into_file(&scope, laid.bytes, laid.size, file, position);
        HR_CHECK(hr_scope_close(&scope));
        position += laid.size;
    }
    return HR_OK;
}
