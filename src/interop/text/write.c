/* A table's text, from the device to a file. Every core fetches a piece through the pinned ring, and writes it. */
#include "base/files.h"
#include "base/numbers.h"
#include "exec/table.h"
#include "primitives/primitives.h"
#include "scan/send.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    hr_backend *backend;
    int file;
    int64_t position; /* in the file */
    const uint8_t *text;
    int64_t size, piece_bytes;
} writing;

static hr_status cannot_write(hr_error *err) {
    char text[128];
    return hr_fail(err, HR_IO, "cannot write a file: %s", strerror_r(errno, text, sizeof text));
}

static hr_status write_piece(void *data, size_t index, hr_error *err) {
    const writing *self = data;
    int64_t offset = (int64_t)index * self->piece_bytes, size = hr_min(self->piece_bytes, self->size - offset);
    hr_stage *stage;
    HR_CHECK(hr_stage_take(self->backend, &stage, err));
    hr_status status = hr_stage_receive(self->backend, stage, self->text + offset, size, err);
    if (status == HR_OK && !hr_write_all_at(self->file, stage->bytes, size, self->position + offset))
        status = cannot_write(err);
    hr_stage_return(self->backend, stage);
    return status;
}

static hr_status write_chunk(const hr_run *run, const hr_chunk *chunk, writing *self, hr_error *err) {
    hr_scope scope = hr_scope_open(run, err);
    hr_laid_text laid = hr_lay_end_to_end(&scope, chunk->columns, chunk->rows, NULL);
    self->text = laid.bytes;
    self->size = laid.size;
    self->piece_bytes = hr_stretch_bytes(run, (double)laid.size);
    if (hr_scope_wait(&scope)) /* other threads read it */
        hr_scope_note(&scope, hr_parallel_for(run->workers, (size_t)hr_divide_up(laid.size, self->piece_bytes),
                                              write_piece, self, err));
    run->counters->bytes_to_host += laid.size;
    self->position += laid.size;
    return hr_scope_close(&scope);
}

hr_status hr_table_append_text(hr_table *table, int file, hr_error *err) {
    if (!table || table->column_count != 1 || !hr_type_is_text(table->types[0]))
        return hr_fail(err, HR_INVALID, "only a table of one column of text can be appended to a file");
    writing self = {table->run.backend, file, lseek(file, 0, SEEK_END)};
    if (self.position < 0) return cannot_write(err);
    for (size_t i = 0; i < table->chunks.count; i++)
        HR_CHECK(write_chunk(&table->run, table->chunks.chunks[i], &self, err));
    return HR_OK;
}
