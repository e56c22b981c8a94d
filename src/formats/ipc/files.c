#include "formats/ipc/files.h"

#include "base/numbers.h"
#include "formats/ipc/fields.h"
#include "plan/builder.h"

enum { TRAILER_BYTES = 10, MOST_METADATA_BYTES = 256 << 20, BLOCK_WORDS = 3 };
enum { FOOTER_SCHEMA = 1, FOOTER_BATCHES = 3, SCHEMA_ENDIANNESS = 0, SCHEMA_FIELDS = 1 };
enum { MESSAGE_HEADER_KIND = 1, MESSAGE_HEADER, A_RECORD_BATCH };
enum { BATCH_ROWS, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_VIEWED_COUNTS };

typedef struct {
    const hr_file_list *list;
    hr_ipc_files *files;
    uint64_t signature; /* of the first file */
} survey;

/* One file, while it is read. */
typedef struct {
    survey *all;
    hr_ipc_file *file;
    bool is_first;
    hr_arena scratch;
    hr_hold tail, messages;
    hr_ipc_tally *before, whole; /* what precedes each scan column in a record batch; and all of one */
} reader;

static hr_status decline(const reader *self, const char *problem, hr_error *err) {
    return hr_fail(err, HR_UNSUPPORTED, "%s %s", self->file->path, problem);
}

static hr_status malformed(const reader *self, hr_error *err) {
    return decline(self, "is not a sound IPC file", err);
}

static bool lies_within(int64_t offset, int64_t size, int64_t end) {
    return offset >= 0 && size >= 0 && size <= end && offset <= end - size;
}

static hr_status read_bytes(reader *self, int64_t offset, int64_t size, hr_arena *arena, hr_bytes *out, hr_error *err) {
    const hr_ipc_file *file = self->file;
    if (size > MOST_METADATA_BYTES || !lies_within(offset, size, file->identity.size)) return malformed(self, err);
    uint8_t *bytes = hr_arena_alloc(arena, (size_t)size, 1);
    *out = (hr_bytes){bytes, (size_t)size};
    return bytes ? hr_read_range((hr_file_range){file->path, &file->identity, offset, size}, bytes, err)
                 : hr_no_memory(err);
}

static hr_status match_columns(reader *self, hr_bytes footer, hr_place fields, hr_error *err) {
    const hr_ipc_files *files = self->all->files;
    size_t count = hr_flat_count(footer, fields, 4);
    hr_ipc_tally *before = HR_NEW(&self->scratch, hr_ipc_tally, count);
    if (!before || !(self->before = HR_NEW(&self->scratch, hr_ipc_tally, files->column_count)))
        return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        before[i] = self->whole;
        if (!hr_ipc_count_field(footer, hr_flat_listed(footer, fields, i), 0, &self->whole))
            return malformed(self, err);
    }
    if (self->is_first) self->all->signature = self->whole.signature;
    if (self->all->signature != self->whole.signature) return decline(self, "differs from the first file", err);
    for (size_t i = 0, at = 0; i < files->column_count; i++) {
        hr_ipc_column *column = &files->columns[i];
        int bits = 0;
        for (size_t tried = 0; tried < count && !bits; tried++, at = (at + 1) % count) { /* they mostly come in order */
            hr_place field = hr_flat_listed(footer, fields, at);
            if (!hr_bytes_equal(hr_flat_string(footer, field, HR_FIELD_NAME), hr_bytes_of(column->name))) continue;
            bits = hr_ipc_value_bits(footer, field, column->type);
            self->before[i] = before[at];
        }
        if (self->is_first) column->value_bits = bits;
        if (!bits || bits != column->value_bits) return decline(self, "holds a column in another form", err);
    }
    return HR_OK;
}

/* The metadata of one record batch. */
typedef struct {
    hr_bytes bytes;
    hr_place nodes, buffers, viewed_counts;
    int64_t rows, body;
    bool is_sound;
} message;

static hr_ipc_buffer buffer_at(const reader *self, message *own, size_t index, int64_t least_size) {
    int64_t offset = hr_flat_word(own->bytes, own->buffers, 2 * index);
    int64_t size = hr_flat_word(own->bytes, own->buffers, 2 * index + 1);
    own->is_sound &= size >= least_size && lies_within(offset, size, self->file->identity.size - own->body);
    return own->is_sound ? (hr_ipc_buffer){own->body + offset, size} : (hr_ipc_buffer){0};
}

/* How many buffers the first so many columns of views point into. */
static size_t viewed_buffers(const message *own, size_t columns) {
    size_t total = 0;
    for (size_t i = 0; i < columns; i++)
        total += (size_t)hr_clamp(hr_flat_word(own->bytes, own->viewed_counts, i), 0, INT32_MAX);
    return total;
}

static bool read_array(reader *self, message *own, size_t index, hr_ipc_array *out) {
    const hr_ipc_column *column = &self->all->files->columns[index];
    hr_ipc_tally before = self->before[index];
    size_t viewed = viewed_buffers(own, before.viewed), first = before.buffers + viewed;
    bool is_text = hr_type_is_text(column->type), has_offsets = hr_ipc_has_offsets(column);
    own->is_sound &= hr_flat_word(own->bytes, own->nodes, 2 * before.nodes) == own->rows;
    if (hr_flat_word(own->bytes, own->nodes, 2 * before.nodes + 1))
        out->valid = buffer_at(self, own, first, hr_divide_up(own->rows, 8));
    out->values = buffer_at(self, own, first + 1, hr_divide_up((own->rows + has_offsets) * column->value_bits, 8));
    out->text_count = has_offsets ? 1 : is_text ? viewed_buffers(own, before.viewed + 1) - viewed : 0;
    hr_ipc_buffer *texts = HR_NEW(&self->file->arena, hr_ipc_buffer, out->text_count);
    for (size_t i = 0; texts && i < out->text_count; i++) texts[i] = buffer_at(self, own, first + 2 + i, 0);
    return (out->texts = texts) != NULL;
}

static hr_status add_batch(reader *self, hr_bytes stored, int64_t offset, hr_error *err) {
    size_t prefix = hr_flat_load(stored, 0, 4) == UINT32_MAX ? 8 : 4, columns = self->all->files->column_count;
    if (stored.size < prefix) return malformed(self, err);
    hr_bytes bytes = {stored.bytes + prefix, stored.size - prefix};
    hr_place root = hr_flat_root(bytes), batch = hr_flat_child(bytes, root, MESSAGE_HEADER);
    message own = {bytes,
                   hr_flat_child(bytes, batch, BATCH_NODES),
                   hr_flat_child(bytes, batch, BATCH_BUFFERS),
                   hr_flat_child(bytes, batch, BATCH_VIEWED_COUNTS),
                   hr_flat_number(bytes, batch, BATCH_ROWS, 8, 0),
                   offset + (int64_t)stored.size,
                   true};
    if (hr_flat_member(bytes, batch, BATCH_COMPRESSION)) return decline(self, "is compressed", err);
    if (hr_flat_number(bytes, root, MESSAGE_HEADER_KIND, 1, 0) != A_RECORD_BATCH ||
        !lies_within(0, own.rows, (int64_t)1 << 48) || hr_flat_count(bytes, own.nodes, 16) != self->whole.nodes ||
        hr_flat_count(bytes, own.viewed_counts, 8) != self->whole.viewed ||
        hr_flat_count(bytes, own.buffers, 16) != self->whole.buffers + viewed_buffers(&own, self->whole.viewed))
        return malformed(self, err);
    if (!own.rows) return HR_OK;
    hr_ipc_records records = {8 * offset, own.rows, HR_NEW(&self->file->arena, hr_ipc_array, columns)};
    for (size_t i = 0; i < columns; i++)
        if (!records.arrays || !read_array(self, &own, i, &records.arrays[i])) return hr_no_memory(err);
    if (!own.is_sound) return malformed(self, err);
    return HR_PUSH(&self->file->arena, self->file->batches, records) ? HR_OK : hr_no_memory(err);
}

static hr_status add_batches(reader *self, hr_bytes footer, hr_place blocks, hr_error *err) {
    const hr_file_list *list = self->all->list;
    const hr_ipc_file *file = self->file;
    int64_t first = self->is_first ? list->first_byte : 0;
    int64_t end = file == &self->all->files->items[list->count - 1] && list->end_byte ? list->end_byte : INT64_MAX;
    size_t count = 0, listed = hr_flat_count(footer, blocks, BLOCK_WORDS * sizeof(int64_t));
    hr_file_range *messages = HR_NEW(&self->scratch, hr_file_range, listed);
    if (!messages) return hr_no_memory(err);
    if (!blocks || listed != hr_flat_load(footer, blocks, 4)) return malformed(self, err);
    for (int64_t i = 0, earliest = 0; i < (int64_t)listed; i++) {
        hr_file_range own = {file->path, &file->identity, hr_flat_word(footer, blocks, BLOCK_WORDS * (size_t)i),
                             (int32_t)hr_flat_word(footer, blocks, BLOCK_WORDS * (size_t)i + 1)};
        if (own.offset < earliest || !lies_within(own.offset, own.size, file->identity.size))
            return malformed(self, err);
        earliest = own.offset + own.size;
        if (own.offset >= first && own.offset < end) messages[count++] = own;
    }
    hr_file_range *held = hr_arena_copy(&self->scratch, messages, count, sizeof *messages);
    hr_status status = held ? hr_hold_ranges(held, count, &self->messages, err) : hr_no_memory(err);
    for (size_t i = 0; i < count && status == HR_OK; i++) {
        hr_arena arena = {0};
        hr_bytes stored;
        status = read_bytes(self, messages[i].offset, messages[i].size, &arena, &stored, err);
        if (status == HR_OK) status = add_batch(self, stored, messages[i].offset, err);
        hr_arena_free(&arena);
    }
    return status;
}

static hr_status read_file(reader *self, hr_error *err) {
    hr_bytes trailer, footer;
    HR_CHECK(hr_identify_for_scans(self->file->path, &self->file->identity, &self->tail, err));
    int64_t end = self->file->identity.size - TRAILER_BYTES;
    HR_CHECK(read_bytes(self, end, TRAILER_BYTES, &self->scratch, &trailer, err));
    int64_t size = (int64_t)hr_flat_load(trailer, 0, 4);
    if (memcmp(trailer.bytes + 4, "ARROW1", TRAILER_BYTES - 4) != 0) return malformed(self, err);
    HR_CHECK(read_bytes(self, end - size, size, &self->scratch, &footer, err));
    hr_place root = hr_flat_root(footer), schema = hr_flat_child(footer, root, FOOTER_SCHEMA);
    if (hr_flat_number(footer, schema, SCHEMA_ENDIANNESS, 2, 0)) return decline(self, "is big-endian", err);
    HR_CHECK(match_columns(self, footer, hr_flat_child(footer, schema, SCHEMA_FIELDS), err));
    return add_batches(self, footer, hr_flat_child(footer, root, FOOTER_BATCHES), err);
}

static hr_status survey_file(void *data, size_t index, hr_error *err) {
    survey *all = data;
    reader self = {all, &all->files->items[index], index == 0};
    self.file->path = hr_arena_string(&self.file->arena, all->list->paths[index]);
    hr_status status = self.file->path ? read_file(&self, err) : hr_no_memory(err);
    if (all->list->sizes) all->list->sizes[index] = self.file->identity.size;
    hr_hold_release(&self.tail);
    hr_hold_release(&self.messages);
    hr_arena_free(&self.scratch);
    return status;
}

static void free_files(void *data) {
    const hr_ipc_files *files = data;
    for (size_t i = 0; i < files->count; i++) hr_arena_free(&files->items[i].arena);
}

const hr_ipc_files *hr_survey_ipc_files(hr_builder *builder, const hr_file_list *list, const char *const *names,
                                        const hr_type *types, size_t column_count) {
    hr_ipc_files own = {hr_builder_alloc(builder, list->count, sizeof *own.items), list->count,
                        hr_builder_alloc(builder, column_count, sizeof *own.columns), column_count};
    hr_ipc_files *files = own.items && own.columns ? hr_builder_copy(builder, &own, 1, sizeof own) : NULL;
    if (!files || !hr_builder_keep(builder, free_files, files)) return NULL;
    for (size_t i = 0; i < column_count; i++) {
        if (!hr_builder_accepts(builder, names[i])) return NULL;
        own.columns[i] = (hr_ipc_column){types[i], hr_builder_format(builder, "%s", names[i])};
    }
    return builder->status == HR_OK && hr_survey_files(builder, list, survey_file, &(survey){list, files}) ? files
                                                                                                           : NULL;
}
