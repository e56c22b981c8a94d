#include "formats/parquet/tree.h"

#include <string.h>

bool hr_measure_column(const hr_tree_reader *reader, size_t *elements, size_t *leaves) {
    *elements = *leaves = 0;
    for (int64_t pending = 1; pending > 0; ++*elements) {
        if (reader->next + *elements == reader->count) return false;
        const hr_schema_element *element = &reader->elements[reader->next + *elements];
        *leaves += element->physical >= 0;
        pending += element->children - 1;
    }
    return true;
}

static hr_field *new_fields(hr_tree_reader *reader, size_t count) {
    hr_field *fields = HR_NEW(reader->arena, hr_field, count);
    reader->out_of_memory |= !fields;
    *reader->held_bytes += (int64_t)(count * sizeof *fields);
    return fields;
}

/* Its leaves are still counted, since a row group lists them. */
static void skip_element(hr_tree_reader *reader) {
    size_t elements, leaves;
    (void)hr_measure_column(reader, &elements, &leaves);
    reader->next += elements;
    reader->leaf_count += leaves;
    if (reader->meanings) reader->meanings += leaves;
}

/* A leaf of nothing but nulls is Boolean, and is read only inside a list or a struct. */
static void read_leaf(hr_tree_reader *reader, const hr_schema_element *element, hr_field *field) {
    hr_field place = *field;
    *field = hr_field_of(element, reader->meanings ? reader->meanings++ : NULL);
    field->is_readable &= place.parent || field->type.id != HR_BOOLEAN || field->physical == HR_PHYSICAL_BOOLEAN;
    hr_field stored = hr_field_as_stored(element, field);
    if (stored.is_readable && (field->as_stored = new_fields(reader, 1))) *field->as_stored = stored;
    for (hr_field *each = field; each; each = each->as_stored) {
        each->parent = place.parent;
        each->definition = place.definition;
        each->repetition = place.repetition;
    }
    reader->leaves[reader->leaf_count++] = field->is_readable ? field : NULL;
}

static bool has_suffix(hr_bytes name, hr_bytes stem, const char *suffix) {
    return name.size == stem.size + strlen(suffix) && memcmp(name.bytes, stem.bytes, stem.size) == 0 &&
           memcmp(name.bytes + stem.size, suffix, strlen(suffix)) == 0;
}

/* The format's rules for older writers, which left out the group between a list and its item. */
static bool only_wraps_item(const hr_schema_element *list, const hr_schema_element *repeated) {
    return list->meaning.kind == HR_MEANS_LIST && repeated->children == 1 && !repeated[1].is_repeated &&
           !hr_bytes_equal(repeated->name, hr_bytes_of("array")) && !has_suffix(repeated->name, list->name, "_tuple");
}

static void read_element(hr_tree_reader *reader, hr_field *field, int depth);
static void read_content(hr_tree_reader *reader, hr_field *field, int depth);

static hr_field *add_children(hr_tree_reader *reader, hr_field *group, size_t count) {
    group->children = new_fields(reader, count);
    group->child_count = group->children ? count : 0;
    for (size_t i = 0; i < group->child_count; i++)
        group->children[i] = (hr_field){.parent = group,
                                        .definition = group->definition + group->is_list,
                                        .repetition = group->repetition + group->is_list};
    return group->children;
}

/* The next element is repeated. */
static void read_list(hr_tree_reader *reader, hr_field *list, bool is_wrapped, int depth) {
    list->is_list = true;
    hr_field *item = add_children(reader, list, 1);
    reader->next += is_wrapped;
    if (item) (is_wrapped ? read_element : read_content)(reader, item, depth + 1);
}

/* The next element, whatever its repetition. */
static void read_content(hr_tree_reader *reader, hr_field *field, int depth) {
    const hr_schema_element *element = &reader->elements[reader->next];
    field->name = element->name;
    if (element->children && depth >= HR_MOST_NESTING) {
        skip_element(reader);
        return;
    }
    reader->next++;
    if (element->physical >= 0) read_leaf(reader, element, field);
    bool is_annotated = element->meaning.kind == HR_MEANS_LIST || element->meaning.kind == HR_MEANS_MAP;
    if (is_annotated && element->children == 1 && element[1].is_repeated) {
        read_list(reader, field, only_wraps_item(element, element + 1), depth);
    } else if (element->children && add_children(reader, field, (size_t)element->children)) {
        for (size_t i = 0; i < field->child_count && !reader->out_of_memory; i++)
            read_element(reader, &field->children[i], depth + 1);
    }
}

static void read_element(hr_tree_reader *reader, hr_field *field, int depth) {
    const hr_schema_element *element = &reader->elements[reader->next];
    field->name = element->name;
    field->is_optional = element->is_optional;
    field->definition += element->is_optional;
    if (element->is_repeated && depth >= HR_MOST_NESTING)
        skip_element(reader);
    else if (element->is_repeated)
        read_list(reader, field, false, depth);
    else
        read_content(reader, field, depth);
}

void hr_read_column(hr_tree_reader *reader, hr_field *field) {
    read_element(reader, field, 0);
}
