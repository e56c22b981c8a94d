/* A consumer may move a child out of its parent and release the two in any order, on any thread. So every struct that
 * is handed out counts as a reference to the memory that they share. */
#include "interop/arrow/stream.h"

#include "base/arena.h"
#include "base/numbers.h"
#include "interop/arrow/format.h"
#include "kernels/column_abi.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    hr_host_batch *children;
} column_array;

static void release_column_array(struct ArrowArray *array) {
    const column_array *column = array->private_data;
    array->release = NULL;
    hr_pages_release(column->pages);
    hr_host_batch_release(column->children);
    drop_reference(column->batch);
}

int64_t hr_heap_segments(int64_t heap_bytes, int64_t *sizes) {
    int64_t count = hr_divide_up(heap_bytes, (int64_t)1 << HR_SEGMENT_BITS);
    for (int64_t i = 0; sizes && i < count; i++) sizes[i] = hr_min(heap_bytes - (i << HR_SEGMENT_BITS), UINT32_MAX);
    return count;
}

hr_status hr_host_batch_set(hr_host_batch *batch, size_t index, const hr_host_column *column, hr_error *err) {
    int64_t segments = hr_heap_segments(column->heap_bytes, NULL);
    column_array *owner = HR_NEW(&batch->arena, column_array, 1);
    const void **buffers = HR_NEW(&batch->arena, const void *, (size_t)segments + 3);
    int64_t *sizes = HR_NEW(&batch->arena, int64_t, (size_t)segments);
    if (!owner || !buffers || !sizes) {
        hr_host_batch_release(column->children);
        return hr_no_memory(err);
    }

    buffers[0] = column->nulls ? column->validity : NULL;
    buffers[1] = column->values;
    for (int64_t i = 0; i < segments; i++) buffers[2 + i] = column->heap + (i << HR_SEGMENT_BITS);
    hr_heap_segments(column->heap_bytes, sizes);
    buffers[2 + segments] = column->segment_sizes ? column->segment_sizes : sizes;
    owner->batch = batch;
    owner->pages = hr_pages_retain(column->pages);
    owner->children = column->children;
    owner->array = (struct ArrowArray){.length = batch->rows,
                                       .null_count = column->nulls,
                                       .n_buffers = column->is_text ? segments + 3 : 2 - column->is_struct,
                                       .n_children = column->children ? (int64_t)column->children->column_count : 0,
                                       .buffers = buffers,
                                       .children = column->children ? column->children->columns : NULL,
                                       .release = release_column_array,
                                       .private_data = owner};
    batch->references++;
    batch->columns[index] = &owner->array;
    return HR_OK;
}

typedef struct field {
    const char *name, *format;
    struct field *children;
    size_t child_count;
} field;

typedef struct {
    hr_arena arena;
    field whole;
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

/* False when memory runs out. */
static bool describe(schema_memory *memory, const field *described, struct ArrowSchema *out) {
    struct ArrowSchema **children = HR_NEW(&memory->arena, struct ArrowSchema *, described->child_count);
    *out = (struct ArrowSchema){.format = hr_arena_string(&memory->arena, described->format),
                                .name = hr_arena_string(&memory->arena, described->name),
                                .flags = ARROW_FLAG_NULLABLE,
                                .n_children = (int64_t)described->child_count,
                                .children = children,
                                .release = release_schema,
                                .private_data = memory};
    memory->references++;
    for (size_t i = 0; children && i < described->child_count; i++) {
        children[i] = HR_NEW(&memory->arena, struct ArrowSchema, 1);
        if (!children[i] || !describe(memory, &described->children[i], children[i])) return false;
    }
    return children && out->format && out->name;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    host_stream *self = stream->private_data;
    schema_memory *memory = calloc(1, sizeof *memory);
    if (memory && describe(memory, &self->whole, out)) {
        out->flags = 0;
        return 0;
    }
    if (memory) hr_arena_free(&memory->arena);
    free(memory);
    out->release = NULL;
    self->last_error = "out of host memory";
    return ENOMEM;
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

/* Those that have yet to be used. */
typedef struct {
    const char *const *names, *const *zones;
} labels;

static const char *format_of(hr_arena *arena, hr_type type, labels *next) {
    const char *zone = type.id == HR_DATETIME && next->zones ? *next->zones++ : NULL;
    hr_arrow_format plain = hr_arrow_format_of(type);
    size_t size = sizeof plain.text + (zone ? strlen(zone) : 0);
    char *format = HR_NEW(arena, char, size);
    if (format) (void)snprintf(format, size, "%s%s", plain.text, zone ? zone : "");
    return format;
}

static hr_status add_children(hr_arena *arena, field *parent, const hr_type *types, hr_type nested, size_t count,
                              labels *next, hr_error *err) {
    if (!(parent->children = HR_NEW(arena, field, count))) return hr_no_memory(err);
    parent->child_count = count;
    for (field *child = parent->children; child < parent->children + count; child++) {
        size_t index = (size_t)(child - parent->children);
        hr_type type = types ? types[index] : hr_type_child(nested, index);
        const char *name = nested.id == HR_LIST_TYPE ? "item" : next->names ? *next->names++ : NULL;
        if (!name) return hr_fail(err, HR_INVALID, "%s %zu has no name", types ? "column" : "a struct's field", index);
        *child = (field){hr_arena_string(arena, name), format_of(arena, type, next)};
        if (!child->name || !child->format) return hr_no_memory(err);
        if (hr_type_is_nested(type))
            HR_CHECK(add_children(arena, child, NULL, type, hr_type_child_count(type), next, err));
    }
    return HR_OK;
}

hr_status hr_host_stream_open(const hr_type *types, const char *const *names, const char *const *zones,
                              size_t column_count, struct ArrowArrayStream *out, hr_error *err) {
    *out = (struct ArrowArrayStream){0};
    host_stream *self = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    self->whole = (field){"", "+s"};
    hr_status status = add_children(&self->arena, &self->whole, types, HR_TYPE(HR_STRUCT_TYPE), column_count,
                                    &(labels){names, zones}, err);
    if (status != HR_OK) release_stream(out);
    return status;
}

void hr_host_stream_append(struct ArrowArrayStream *stream, hr_host_batch *batch) {
    host_stream *self = stream->private_data;
    *(self->first ? &self->last->next : &self->first) = batch;
    self->last = batch;
}
