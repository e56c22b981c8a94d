#include "formats/parquet/columns.h"

typedef struct {
    hr_survey *survey;
    HR_LIST(hr_scan_column) columns;
    size_t column, path[HR_MOST_NESTING];
    bool out_of_memory;
} leaf_lister;

static void add_leaf(leaf_lister *self, hr_type type, size_t depth) {
    hr_arena *arena = &self->survey->arena;
    hr_leaves *leaves = &self->survey->leaves[self->column];
    hr_leaf leaf = {leaves->count ? self->columns.count : self->column,
                    hr_arena_copy(arena, self->path, depth, sizeof *self->path)};
    if (!leaf.path || (leaves->count && !HR_PUSH(arena, self->columns, self->columns.items[self->column])) ||
        !HR_PUSH(arena, *leaves, leaf)) {
        self->out_of_memory = true;
        return;
    }
    self->columns.items[leaf.column].type = type;
}

/* A list or struct of which no child is used still needs one leaf, whose levels say where it is null. */
static void add_leaves(leaf_lister *self, hr_type type, const bool *used, size_t depth) {
    size_t count = hr_type_child_count(type), before = self->survey->leaves[self->column].count;
    if (count == 0) add_leaf(self, type, depth);
    const bool *marks = used ? used + 1 : NULL;
    for (size_t i = 0; i < count; i++) {
        self->path[depth] = i;
        if (!marks || *marks) add_leaves(self, hr_type_child(type, i), marks, depth + 1);
        if (marks) marks += hr_type_parts(hr_type_child(type, i));
    }
    if (count == 0 || self->survey->leaves[self->column].count > before || !used) return;
    self->path[depth] = 0;
    add_leaves(self, hr_type_child(type, 0), used + 1, depth + 1);
}

hr_status hr_list_leaves(hr_survey *survey, const bool *const *used_parts, hr_error *err) {
    const hr_parquet_scan *asked = survey->scan = survey->asked;
    leaf_lister self = {survey};
    hr_parquet_scan *scan = hr_arena_copy(&survey->arena, asked, 1, sizeof *asked);
    survey->leaves = HR_NEW(&survey->arena, hr_leaves, asked->column_count);
    self.out_of_memory = !scan || !survey->leaves;
    for (size_t i = 0; i < asked->column_count; i++)
        self.out_of_memory |= !HR_PUSH(&survey->arena, self.columns, asked->columns[i]);
    for (; self.column < asked->column_count && !self.out_of_memory; self.column++)
        if (hr_type_is_nested(asked->columns[self.column].type))
            add_leaves(&self, asked->columns[self.column].type, used_parts ? used_parts[self.column] : NULL, 0);
    if (self.out_of_memory || !scan) return hr_no_memory(err);
    scan->columns = self.columns.items;
    scan->column_count = self.columns.count;
    survey->scan = scan;
    return HR_OK;
}

/* True if every release of Polars gives the two one type. The names of a list's items do not count. */
static bool fields_agree(const hr_field *a, const hr_field *b) {
    if (!a || !b) return a == b;
    bool agree = a->child_count == b->child_count && a->is_list == b->is_list && hr_type_equal(a->type, b->type) &&
                 hr_bytes_equal(a->time_zone, b->time_zone) &&
                 (a->type.id != HR_STRING || a->is_dictionary == b->is_dictionary) &&
                 (a->type.id != HR_BOOLEAN || a->physical == b->physical) && fields_agree(a->as_stored, b->as_stored);
    for (size_t i = 0; agree && i < a->child_count; i++)
        agree = (a->is_list || hr_bytes_equal(a->children[i].name, b->children[i].name)) &&
                fields_agree(&a->children[i], &b->children[i]);
    return agree;
}

/* NULL unless it has that type in either of its readings. */
static const hr_field *read_as(const hr_field *field, hr_type type) {
    if (hr_type_is_flat(type)) {
        if (field->as_stored && hr_type_equal(field->as_stored->type, type)) field = field->as_stored;
        return field->is_readable && hr_type_equal(field->type, type) ? field : NULL;
    }
    bool fits = field->is_list == (type.id == HR_LIST_TYPE) && field->child_count == hr_type_child_count(type);
    for (size_t i = 0; fits && i < field->child_count; i++) fits = read_as(&field->children[i], hr_type_child(type, i));
    return fits ? field : NULL;
}

static hr_status match_column(const hr_survey *survey, hr_scan_file *file, size_t index, hr_error *err) {
    const hr_scan_column *column = &survey->asked->columns[index];
    const char *path = file->shared.path;
    const hr_field *field = hr_footer_find(file->footer, hr_bytes_of(column->name));
    if (!field) return hr_fail(err, HR_UNSUPPORTED, "%s lacks the column '%s', or has two", path, column->name);
    if (!(file->fields[index] = read_as(field, column->type)))
        return hr_fail(err, HR_UNSUPPORTED, "%s does not hold the column '%s' as %s", path, column->name,
                       hr_type_name(column->type).text);
    if (!fields_agree(field, hr_footer_find(survey->files->footer, field->name)))
        return hr_fail(err, HR_UNSUPPORTED, "%s and %s give the column '%s' different types", path,
                       survey->files->shared.path, column->name);
    for (size_t i = 0; i < survey->leaves[index].count; i++) {
        hr_leaf leaf = survey->leaves[index].items[i];
        const hr_field *found = field;
        while (found->child_count) found = &found->children[*leaf.path++];
        file->fields[leaf.column] = read_as(found, survey->scan->columns[leaf.column].type);
    }
    return HR_OK;
}

/* Where files differ, Polars casts, fills in nulls or fails, according to options that the plan does not carry. */
hr_status hr_match_columns(hr_survey *survey, hr_scan_file *file, hr_error *err) {
    const hr_parquet_scan *scan = survey->asked;
    const hr_scan_file *first = survey->files;
    if (scan->same_columns && !hr_footers_have_same_names(file->footer, first->footer))
        return hr_fail(err, HR_UNSUPPORTED, "%s and %s have different columns", file->shared.path, first->shared.path);
    file->fields = HR_NEW(&survey->arena, const hr_field *, survey->scan->column_count);
    if (!file->fields) return hr_no_memory(err);
    for (size_t i = 0; i < scan->column_count; i++)
        if (scan->columns[i].kind == HR_FROM_FILE) HR_CHECK(match_column(survey, file, i, err));
    return HR_OK;
}
