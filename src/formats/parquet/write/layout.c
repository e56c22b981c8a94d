#include "formats/parquet/write/layout.h"

#include "formats/parquet/schema.h"

#include <string.h>

enum { MAGIC_BYTES = 4, TRAILER_BYTES = 8 };

typedef struct {
    hr_file_layout *layout;
    hr_thrift schema;
    hr_leaf_step steps[HR_MOST_NESTING + 2];
    hr_bytes names[2 * (HR_MOST_NESTING + 2)];
    bool out_of_memory;
} walker;

static bool choose_storage(hr_written_leaf *leaf, const hr_schema_element *element, hr_type type) {
    bool is_decimal = type.id == HR_DECIMAL, is_number = is_decimal || hr_type_is_integer(type);
    leaf->physical = (hr_physical_type)element->physical;
    leaf->stored_as = hr_type_is_unsigned(type) ? HR_AS_UNSIGNED : hr_type_is_float(type) ? HR_AS_FLOAT : HR_AS_SIGNED;
    leaf->stored_width = leaf->physical == HR_PHYSICAL_INT64 || leaf->physical == HR_PHYSICAL_DOUBLE ? 8 : 4;
    if (is_decimal && (element->meaning.precision != type.precision || element->meaning.scale != type.scale))
        return false;
    switch (element->physical) {
    case HR_PHYSICAL_BOOLEAN:
        leaf->stored_as = HR_AS_BITS;
        leaf->stored_width = 1;
        return type.id == HR_BOOLEAN;
    case HR_PHYSICAL_INT32:
    case HR_PHYSICAL_INT64:
        if (element->meaning.kind == HR_MEANS_NULL) return type.id == HR_BOOLEAN;
        return is_decimal ||
               ((is_number || hr_type_is_temporal(type)) && hr_type_width(type) <= (int)leaf->stored_width);
    case HR_PHYSICAL_FLOAT: return type.id == HR_FLOAT32;
    case HR_PHYSICAL_DOUBLE: return type.id == HR_FLOAT64;
    case HR_PHYSICAL_BYTES: leaf->stored_as = HR_AS_TEXT; return hr_type_is_text(type);
    case HR_PHYSICAL_FIXED_BYTES:
        leaf->stored_as = HR_AS_BIG_ENDIAN;
        leaf->stored_width = (u32)element->length;
        return is_decimal && element->length > 0 && element->length <= (int64_t)sizeof(i128);
    default: return false;
    }
}

static bool add_leaf(walker *self, hr_written_leaf leaf, const hr_schema_element *element, hr_type type) {
    hr_arena *arena = &self->layout->arena;
    if (!choose_storage(&leaf, element, type)) return false;
    leaf.steps = hr_arena_copy(arena, self->steps, leaf.step_count, sizeof *leaf.steps);
    leaf.names = hr_arena_copy(arena, self->names, leaf.name_count, sizeof *leaf.names);
    self->out_of_memory = !leaf.steps || !leaf.names || !HR_PUSH(arena, self->layout->leaves, leaf);
    return !self->out_of_memory;
}

static bool walk_next(walker *self, hr_written_leaf above, hr_type type, size_t index);

/* `path` has the way down to the element. A map's repeated group is also the struct of its entries. */
static bool walk(walker *self, hr_written_leaf path, const hr_schema_element *element, hr_type type, size_t index) {
    self->names[path.name_count++] = element->name;
    self->steps[path.step_count++] = (hr_leaf_step){index, element->is_optional, type.id == HR_LIST_TYPE};
    path.most_definition += element->is_optional;
    if (hr_type_is_flat(type)) return add_leaf(self, path, element, type);
    if ((size_t)element->children != hr_type_child_count(type)) return false;
    if (type.id == HR_STRUCT_TYPE) {
        for (size_t i = 0; i < (size_t)element->children; i++)
            if (!walk_next(self, path, hr_type_child(type, i), i)) return false;
        return true;
    }
    hr_schema_element repeated = hr_read_schema_element(&self->schema);
    path.most_definition++;
    path.most_repetition++;
    if (!repeated.is_repeated) return false;
    if (element->meaning.kind == HR_MEANS_MAP) return walk(self, path, &repeated, hr_type_child(type, 0), 0);
    self->names[path.name_count++] = repeated.name;
    return repeated.children == 1 && walk_next(self, path, hr_type_child(type, 0), 0);
}

static bool walk_next(walker *self, hr_written_leaf above, hr_type type, size_t index) {
    hr_schema_element element = hr_read_schema_element(&self->schema);
    return !element.is_repeated && walk(self, above, &element, type, index);
}

static bool walk_schema(walker *self, const hr_type *types, size_t count) {
    bool fits = hr_thrift_structs(&self->schema) && (size_t)hr_read_schema_element(&self->schema).children == count;
    for (size_t i = 0; fits && i < count; i++) fits = walk_next(self, (hr_written_leaf){0}, types[i], i);
    return fits && count && !self->schema.failed;
}

static hr_bytes footer_of(hr_bytes file) {
    uint32_t size;
    if (file.size < MAGIC_BYTES + TRAILER_BYTES) return (hr_bytes){0};
    const uint8_t *trailer = file.bytes + file.size - TRAILER_BYTES;
    memcpy(&size, trailer, sizeof size);
    bool is_sound = !memcmp(trailer + sizeof size, "PAR1", MAGIC_BYTES) && size <= file.size - TRAILER_BYTES;
    return is_sound ? (hr_bytes){trailer - size, size} : (hr_bytes){0};
}

hr_status hr_lay_out_file(hr_file_layout *layout, hr_bytes empty_file, const hr_type *types, size_t count,
                          hr_error *err) {
    enum { SCHEMA = 2, ENCRYPTION = 8 };
    hr_bytes footer = footer_of(empty_file);
    if (!footer.size) return hr_fail(err, HR_INVALID, "the bytes that give the schema are not a Parquet file");
    layout->footer = (hr_bytes){hr_arena_copy(&layout->arena, footer.bytes, footer.size, 1), footer.size};
    if (!layout->footer.bytes) return hr_no_memory(err);
    walker self = {layout};
    bool fits = false;
    hr_thrift reader = hr_thrift_open(layout->footer.bytes, footer.size);
    HR_EACH_FIELD(&reader, id) {
        self.schema = reader;
        if (id == SCHEMA || id == ENCRYPTION) fits = id == SCHEMA && walk_schema(&self, types, count);
        hr_thrift_skip(&reader);
    }
    if (self.out_of_memory) return hr_no_memory(err);
    return fits && !reader.failed ? HR_OK : hr_fail(err, HR_UNSUPPORTED, "the columns do not fit the Parquet schema");
}
