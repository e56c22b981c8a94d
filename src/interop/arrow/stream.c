/* A consumer may move a child out of its parent and release the two in any order, on any thread. So every struct that
 * is handed out counts as a reference to the memory that they share. */
#include "interop/arrow/stream.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "interop/arrow/format.h"
#include "kernels/column_abi.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

struct hr_host_batch {
    atomic_size_t references;
    hr_host_batch *next;
    hr_arena arena;
    int64_t rows;
    size_t column_count;
    struct ArrowArray **columns;
    const void *no_validity;
};

hr_host_batch *hr_host_batch_new(size_t column_count, int64_t rows) {
    hr_host_batch *batch = calloc(1, sizeof *batch);
    if (!batch) return NULL;
    atomic_init(&batch->references, 1);
    batch->rows = rows;
    batch->column_count = column_count;
    batch->columns = HR_NEW(&batch->arena, struct ArrowArray *, column_count);
    if (batch->columns) return batch;
    free(batch);
    return NULL;
}

static void drop_reference(hr_host_batch *batch) {
    if (--batch->references > 0) return;
    hr_arena_free(&batch->arena);
    free(batch);
}

void hr_host_batch_release(hr_host_batch *batch) {
    if (!batch) return;
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i] && batch->columns[i]->release) batch->columns[i]->release(batch->columns[i]);
    drop_reference(batch);
}

static void release_batch_array(struct ArrowArray *array) {
    array->release = NULL;
    hr_host_batch_release(array->private_data);
}

/* A column that is kept holds only its own pages, not those of the whole result. */
typedef struct {
    struct ArrowArray array;
    hr_host_batch *batch;
    hr_pages *pages;
} column_array;

static void release_column_array(struct ArrowArray *array) {
    const column_array *column = array->private_data;
    array->release = NULL;
    hr_pages_release(column->pages);
    drop_reference(column->batch);
}

hr_status hr_host_batch_set(hr_host_batch *batch, size_t index, const hr_host_column *column, hr_error *err) {
    int64_t segment_bytes = (int64_t)1 << HR_SEGMENT_BITS, segments = hr_divide_up(column->heap_bytes, segment_bytes);
    column_array *owner = HR_NEW(&batch->arena, column_array, 1);
    const void **buffers = HR_NEW(&batch->arena, const void *, (size_t)segments + 3);
    int64_t *sizes = HR_NEW(&batch->arena, int64_t, (size_t)segments);
    if (!owner || !buffers || !sizes) return hr_no_memory(err);

    buffers[0] = column->nulls ? column->validity : NULL;
    buffers[1] = column->values;
    for (int64_t i = 0; i < segments; i++) {
        buffers[2 + i] = column->heap + i * segment_bytes;
        sizes[i] = hr_min(column->heap_bytes - i * segment_bytes, UINT32_MAX);
    }
    buffers[2 + segments] = sizes;
    owner->batch = batch;
    owner->pages = hr_pages_retain(column->pages);
    owner->array = (struct ArrowArray){.length = batch->rows,
                                       .null_count = column->nulls,
                                       .n_buffers = column->is_text ? segments + 3 : 2,
                                       .buffers = buffers,
                                       .release = release_column_array,
                                       .private_data = owner};
    batch->references++;
    batch->columns[index] = &owner->array;
    return HR_OK;
}

typedef struct {
    const char *name;
    hr_arrow_format format;
} field;

typedef struct {
    hr_arena arena;
    field *fields;
    size_t field_count;
    hr_host_batch *first, *last;
    const char *last_error;
} host_stream;

typedef struct {
    atomic_size_t references;
    hr_arena arena;
} schema_memory;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    schema_memory *memory = schema->private_data;
    schema->release = NULL;
    if (--memory->references > 0) return;
    hr_arena_free(&memory->arena);
    free(memory);
}

static struct ArrowSchema *new_field_schema(schema_memory *memory, const field *described) {
    struct ArrowSchema *schema = HR_NEW(&memory->arena, struct ArrowSchema, 1);
    if (!schema) return NULL;
    *schema = (struct ArrowSchema){.format = hr_arena_string(&memory->arena, described->format.text),
                                   .name = hr_arena_string(&memory->arena, described->name),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema,
                                   .private_data = memory};
    return schema->format && schema->name ? schema : NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    host_stream *self = stream->private_data;
    schema_memory *memory = calloc(1, sizeof *memory);
    struct ArrowSchema **children = memory ? HR_NEW(&memory->arena, struct ArrowSchema *, self->field_count) : NULL;
    for (size_t i = 0; children && i < self->field_count; i++) {
        children[i] = new_field_schema(memory, &self->fields[i]);
        if (!children[i]) children = NULL;
    }
    if (!children) {
        if (memory) hr_arena_free(&memory->arena);
        free(memory);
        self->last_error = "out of host memory";
        return ENOMEM;
    }
    atomic_init(&memory->references, self->field_count + 1);
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .n_children = (int64_t)self->field_count,
                                .children = children,
                                .release = release_schema,
                                .private_data = memory};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    host_stream *self = stream->private_data;
    hr_host_batch *batch = self->first;
    *out = (struct ArrowArray){0};
    if (!batch) return 0;
    self->first = batch->next;
    *out = (struct ArrowArray){.length = batch->rows,
                               .n_buffers = 1,
                               .n_children = (int64_t)batch->column_count,
                               .buffers = &batch->no_validity,
                               .children = batch->columns,
                               .release = release_batch_array,
                               .private_data = batch};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((host_stream *)stream->private_data)->last_error;
}

static void release_stream(struct ArrowArrayStream *stream) {
    host_stream *self = stream->private_data;
    while (self->first) {
        hr_host_batch *batch = self->first;
        self->first = batch->next;
        hr_host_batch_release(batch);
    }
    hr_arena_free(&self->arena);
    free(self);
    stream->release = NULL;
}

hr_status hr_host_stream_open(const hr_type *types, const char *const *names, size_t column_count,
                              struct ArrowArrayStream *out, hr_error *err) {
    *out = (struct ArrowArrayStream){0};
    for (size_t i = 0; i < column_count; i++)
        if (!names || !names[i]) return hr_fail(err, HR_INVALID, "column %zu has no name", i);
    host_stream *self = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    self->field_count = column_count;
    self->fields = HR_NEW(&self->arena, field, column_count);
    for (size_t i = 0; self->fields && i < column_count; i++) {
        self->fields[i] = (field){hr_arena_string(&self->arena, names[i]), hr_arrow_format_of(types[i])};
        if (!self->fields[i].name) self->fields = NULL;
    }
    if (self->fields) return HR_OK;
    release_stream(out);
    return hr_no_memory(err);
}

void hr_host_stream_append(struct ArrowArrayStream *stream, hr_host_batch *batch) {
    host_stream *self = stream->private_data;
    *(self->first ? &self->last->next : &self->first) = batch;
    self->last = batch;
}
