/* A table by Arrow's C device interface. A stream of the plain kind holds the schema, and passes each batch on. */
#include "exec/table.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/stream.h"
#include "interop/device/loan.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    struct ArrowArrayStream plain;
    hr_table *table;
    size_t next;
    bool is_whole, has_given;
    hr_error error;
} device_stream;

static int get_schema(struct ArrowDeviceArrayStream *stream, struct ArrowSchema *out) {
    device_stream *self = stream->private_data;
    int failure = self->plain.get_schema(&self->plain, out);
    if (failure) hr_error_set(&self->error, "%s", self->plain.get_last_error(&self->plain));
    return failure;
}

/* The batch is finished before it is given, so it has no event to wait for. */
static int get_next(struct ArrowDeviceArrayStream *stream, struct ArrowDeviceArray *out) {
    device_stream *self = stream->private_data;
    const hr_chunk_list *chunks = &self->table->chunks;
    hr_dl_device device = hr_device_of(self->table->context);
    *out = (struct ArrowDeviceArray){.device_id = device.kind == HR_DL_CPU ? -1 : device.ordinal,
                                     .device_type = device.kind};
    if (self->next == chunks->count && (self->has_given || !self->is_whole)) return 0;
    size_t count = self->is_whole ? chunks->count : 1;
    hr_status status = hr_arrow_lend(self->table, self->next, count, &self->plain, &self->error);
    if (status != HR_OK) return status == HR_NO_MEMORY ? ENOMEM : EIO;
    self->next += count;
    self->has_given = true;
    return self->plain.get_next(&self->plain, &out->array);
}

static const char *get_last_error(struct ArrowDeviceArrayStream *stream) {
    return ((device_stream *)stream->private_data)->error.message;
}

static void release_stream(struct ArrowDeviceArrayStream *stream) {
    device_stream *self = stream->private_data;
    self->plain.release(&self->plain);
    hr_table_free(self->table);
    free(self);
    stream->release = NULL;
}

hr_status hr_table_to_device_stream(hr_table *table, const char *const *names, const char *const *zones,
                                    struct ArrowDeviceArrayStream *out, hr_error *err) {
    *out = (struct ArrowDeviceArrayStream){0};
    device_stream *self = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    hr_status status = hr_host_stream_open(table->types, names, zones, table->column_count, &self->plain, err);
    if (status != HR_OK) {
        free(self);
        return status;
    }
    self->table = hr_table_retain(table);
    *out = (struct ArrowDeviceArrayStream){
        hr_device_of(table->context).kind, get_schema, get_next, get_last_error, release_stream, self};
    return HR_OK;
}

hr_status hr_table_to_device_array(hr_table *table, const char *const *names, const char *const *zones,
                                   struct ArrowSchema *schema, struct ArrowDeviceArray *out, hr_error *err) {
    struct ArrowDeviceArrayStream stream;
    *schema = (struct ArrowSchema){0};
    *out = (struct ArrowDeviceArray){0};
    HR_CHECK(hr_table_to_device_stream(table, names, zones, &stream, err));
    ((device_stream *)stream.private_data)->is_whole = true;
    int failure = get_schema(&stream, schema);
    if (!failure && (failure = get_next(&stream, out))) schema->release(schema);
    hr_status status =
        failure ? hr_fail(err, failure == ENOMEM ? HR_NO_MEMORY : HR_DEVICE, "%s", get_last_error(&stream)) : HR_OK;
    release_stream(&stream);
    return status;
}
