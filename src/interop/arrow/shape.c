#include "interop/arrow/shape.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 64 };

static hr_status read_shape(hr_shape *shape, const struct ArrowSchema *schema, int depth, hr_error *err) {
    const char *format = schema->format;
    if (depth == MAX_NESTING) return hr_fail(err, HR_UNSUPPORTED, "a type nested more than %d deep", MAX_NESTING);
    if (strcmp(format, "n") == 0) {
        *shape = (hr_shape){HR_SHAPE_NULL, .width = 1};
    } else if (strcmp(format, "+s") == 0) {
        shape->kind = HR_SHAPE_STRUCT;
    } else if (schema->n_children == 1 && (strcmp(format, "+l") == 0 || strcmp(format, "+L") == 0)) {
        *shape = (hr_shape){HR_SHAPE_LIST, .layout = format[1] == 'l' ? HR_ARROW_OFFSETS_32 : HR_ARROW_OFFSETS_64};
    } else if (schema->n_children == 1 && strncmp(format, "+w:", 3) == 0 && format[3] != '-') {
        *shape = (hr_shape){HR_SHAPE_ARRAY, .array_size = strtol(format + 3, NULL, 10)};
    } else if (!schema->dictionary && hr_arrow_parse_format(format, &shape->type, &shape->layout)) {
        shape->width = hr_type_is_text(shape->type) ? 0 : (size_t)hr_type_width(shape->type);
        return HR_OK;
    } else {
        return hr_fail(err, HR_UNSUPPORTED, "a nested value with the Arrow format '%s'%s", format,
                       schema->dictionary ? " and a dictionary" : "");
    }
    shape->children = calloc((size_t)schema->n_children + 1, sizeof *shape->children);
    if (!shape->children) return hr_no_memory(err);
    shape->child_count = schema->n_children;
    for (int64_t i = 0; i < shape->child_count; i++)
        HR_CHECK(read_shape(&shape->children[i], schema->children[i], depth + 1, err));
    return HR_OK;
}

hr_status hr_shape_read(hr_shape *shape, const struct ArrowSchema *schema, hr_error *err) {
    return read_shape(shape, schema, 0, err);
}

void hr_shape_free(hr_shape *shape) {
    for (int64_t i = 0; i < shape->child_count; i++) hr_shape_free(&shape->children[i]);
    free(shape->children);
    hr_writer_free(&shape->validity);
    hr_writer_free(&shape->values);
    hr_writer_free(&shape->heap);
}

void hr_append_bit(hr_writer *bitmap, int64_t index, bool bit) {
    if (index % 8 == 0) hr_write_bytes(bitmap, "", 1);
    if (!bitmap->failed) ((uint8_t *)bitmap->text)[index / 8] |= (uint8_t)(bit << (index % 8));
}

void hr_shape_add_row(hr_shape *shape, bool valid) {
    hr_append_bit(&shape->validity, shape->rows++, valid);
    shape->nulls += !valid;
}

/* What an exported array owns. */
typedef struct {
    const void *buffers[4];
    int64_t heap_size;
    char *memory[3];
    struct ArrowArray **pointers, children[];
} holdings;

static void release_array(struct ArrowArray *array) {
    holdings *own = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (own->children[i].release) own->children[i].release(&own->children[i]);
    for (size_t i = 0; i < 3; i++) free(own->memory[i]);
    free((void *)own->pointers);
    free(own);
    array->release = NULL;
}

static int64_t buffer_count(const hr_shape *shape) {
    if (shape->kind != HR_SHAPE_FLAT) return shape->kind == HR_SHAPE_NULL ? 0 : shape->kind == HR_SHAPE_LIST ? 2 : 1;
    return shape->layout == HR_ARROW_VIEWS ? 4 : shape->width ? 2 : 3;
}

/* Moves the shape's buffers to `array`, which the caller releases if it can be. False if memory ran out at any time. */
static bool export_array(hr_shape *shape, struct ArrowArray *array) {
    static const int64_t first_offset = 0;
    size_t count = (size_t)shape->child_count;
    holdings *own = calloc(1, sizeof *own + count * sizeof(struct ArrowArray));
    if (!own) return false;
    own->pointers = (struct ArrowArray **)calloc(count + 1, sizeof *own->pointers);
    own->heap_size = (int64_t)shape->heap.size;
    *array = (struct ArrowArray){shape->rows,  shape->nulls,  0,    buffer_count(shape), shape->child_count,
                                 own->buffers, own->pointers, NULL, release_array,       own};
    bool whole = own->pointers != NULL;
    hr_writer *parts[] = {&shape->validity, &shape->values, &shape->heap};
    for (size_t i = 0; i < 3; i++) {
        whole &= !parts[i]->failed;
        own->memory[i] = parts[i]->text;
        own->buffers[i] = parts[i]->text ? (const void *)parts[i]->text : &first_offset;
        *parts[i] = (hr_writer){0};
    }
    if (!shape->nulls) own->buffers[0] = NULL;
    own->buffers[3] = &own->heap_size;
    for (size_t i = 0; whole && i < count; i++) {
        own->pointers[i] = &own->children[i];
        whole = export_array(&shape->children[i], &own->children[i]);
    }
    return whole;
}

/* A stream of one array. */
typedef struct {
    struct ArrowArrayStream like;
    struct ArrowArray array;
} converted;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    struct ArrowArrayStream *like = &((converted *)stream->private_data)->like;
    if (like->release) return like->get_schema(like, out);
    *out = (struct ArrowSchema){"Z", "", .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    converted *self = stream->private_data;
    *out = self->array;
    self->array.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    converted *self = stream->private_data;
    if (self->like.release) self->like.release(&self->like);
    if (self->array.release) self->array.release(&self->array);
    free(self);
    stream->release = NULL;
}

static hr_status read_stream_shape(struct ArrowArrayStream *stream, hr_shape *shape, hr_error *err) {
    struct ArrowSchema schema = {0};
    if (stream->get_schema(stream, &schema) != 0) return hr_fail(err, HR_INVALID, "an Arrow stream gave no schema");
    hr_status status = hr_shape_read(shape, &schema, err);
    if (schema.release) schema.release(&schema);
    return status;
}

hr_status hr_convert_stream(struct ArrowArrayStream *input, struct ArrowArrayStream *like, hr_batch_converter *convert,
                            struct ArrowArrayStream *out, hr_error *err) {
    hr_status status = HR_OK;
    hr_shape from = {0}, to = {0};
    converted *self = calloc(1, sizeof *self);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, self ? release_stream : NULL, self};
    if (!self) HR_TRY(hr_no_memory(err));
    if (!input->release || (like && !like->release)) HR_TRY(hr_fail(err, HR_INVALID, "an Arrow stream was released"));
    if (like) {
        self->like = *like;
        like->release = NULL;
    }
    HR_TRY(read_stream_shape(input, &from, err));
    HR_TRY(read_stream_shape(out, &to, err));
    for (;;) {
        struct ArrowArray batch = {0};
        if (input->get_next(input, &batch) != 0) HR_TRY(hr_fail(err, HR_INVALID, "an Arrow stream failed"));
        if (!batch.release) break;
        hr_status outcome = convert(&from, &batch, &to, err);
        batch.release(&batch);
        HR_TRY(outcome);
    }
    if (!export_array(&to, &self->array)) HR_TRY(hr_no_memory(err));
done:
    hr_shape_free(&from);
    hr_shape_free(&to);
    if (input->release) input->release(input);
    if (like && like->release) like->release(like);
    if (status != HR_OK && out->release) out->release(out);
    return status;
}
