/* A new version of a column after a small write. Buffers are immutable, so a chunk that changed is copied on the
 * device, which costs far less than sending it again. */
#include "base/numbers.h"
#include "exec/table.h"
#include "interop/mirror/mirror.h"

typedef struct {
    const u8 *bytes;
    const hr_mirror_range *ranges;
    size_t count;
} changes;

/* Gives the column a buffer of its own with the same values, and gives their address. */
static u8 *copy_values(hr_scope *scope, hr_column *column, int64_t bytes) {
    hr_span old = column->values;
    const u8 *from = hr_scope_pin(scope, old.buffer);
    column->values = (hr_span){0};
    u8 *to = hr_scope_alloc(scope, bytes, &column->values.buffer);
    if (to) hr_scope_copy(scope, to, from + old.offset, bytes);
    hr_buffer_release(old.buffer);
    return to;
}

/* The column holds the bytes `held` of the whole array. */
static hr_status patch_column(const hr_run *run, hr_column *column, hr_mirror_range held, const changes *changed,
                              hr_error *err) {
    hr_scope scope = hr_scope_open(run, err);
    u8 *values = NULL;
    for (size_t i = 0; i < changed->count && scope.status == HR_OK; i++) {
        int64_t start = hr_max(changed->ranges[i].start, held.start), end = hr_min(changed->ranges[i].end, held.end);
        if (start >= end) continue;
        if (!values) values = copy_values(&scope, column, held.end - held.start);
        if (values) hr_scope_upload(&scope, values + (start - held.start), changed->bytes + start, end - start);
    }
    if (values) hr_scope_wait(&scope); /* any thread may read the table next */
    return hr_scope_close(&scope);
}

hr_status hr_private_mirror_patch(const hr_table *table, const void *bytes, const hr_mirror_range *changed,
                                  size_t count, hr_table **out, hr_error *err) {
    *out = NULL;
    if (!table->column_count || hr_type_is_text(table->types[0]))
        return hr_fail(err, HR_INVALID, "the table does not start with a column of fixed width");
    HR_CHECK(hr_private_mirror_pick(&(hr_mirror_column){(hr_table *)table}, 1, 0, table->chunks.rows, out, err));
    hr_table *patched = *out;
    patched->facts[0].bounded = false;
    hr_status status = HR_OK;
    hr_mirror_range held = {0};
    for (size_t i = 0; i < patched->chunks.count; i++) {
        hr_chunk *chunk = patched->chunks.chunks[i];
        held = (hr_mirror_range){held.end, held.end + chunk->rows * hr_type_width(table->types[0])};
        HR_TRY(patch_column(&patched->run, &chunk->columns[0], held, &(changes){bytes, changed, count}, err));
    }
    return HR_OK;
done:
    hr_table_free(patched);
    *out = NULL;
    return status;
}
