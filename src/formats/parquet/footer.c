#include "formats/parquet/footer.h"

#include "base/numbers.h"
#include "base/trace.h"
#include "formats/parquet/figures.h"
#include "formats/parquet/statistics.h"
#include "formats/parquet/tree.h"

#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 4, TRAILER_BYTES = 8, MAX_FOOTER_BYTES = 1 << 30 };

/* The least that these take in a footer, which keeps a false count from claiming much memory. */
enum { MIN_ELEMENT_BYTES = 3, MIN_CHUNK_BYTES = 12 };

/* A column that has pages of its own. */
typedef struct {
    hr_field *field; /* NULL unless it is readable */
    hr_statistics_trust trust;
} leaf;

/* The parts of the footer depend on later ones, so a first pass only finds where each starts. */
typedef struct {
    hr_footer *footer;
    hr_arena scratch;
    hr_thrift schema, groups, orders;
    hr_bytes writer;
    hr_statistics_trust *trusts; /* by leaf */
    bool is_encrypted, out_of_memory;
} parser;

static size_t bytes_left(const hr_thrift *reader) {
    return (size_t)(reader->end - reader->at);
}

static void *allocate(parser *state, hr_arena *arena, size_t count, size_t size) {
    void *items = hr_arena_alloc(arena, count, size);
    state->out_of_memory |= !items;
    return items;
}

/* What stays with the footer, and so counts in the cache. */
static void *allocate_held(parser *state, size_t count, size_t size) {
    void *items = allocate(state, &state->footer->summary.arena, count, size);
    if (items) state->footer->summary.held_bytes += (int64_t)(count * size);
    return items;
}

static void find_arrow_schema(parser *state, hr_thrift *reader) {
    for (size_t left = hr_thrift_structs(reader); left > 0; left--) {
        hr_bytes key = {0}, value = {0};
        HR_EACH_FIELD(reader, id) {
            switch (id) {
            case 1: key = hr_thrift_bytes(reader); break;
            case 2: value = hr_thrift_bytes(reader); break;
            default: hr_thrift_skip(reader);
            }
        }
        if (hr_bytes_equal(key, hr_bytes_of("ARROW:schema"))) state->footer->arrow_schema = value;
    }
}

static void note_and_skip(hr_thrift *reader, hr_thrift *part) {
    *part = *reader;
    hr_thrift_skip(reader);
}

static bool find_parts(parser *state, hr_thrift *reader) {
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 2:
            note_and_skip(reader, &state->schema);
            state->footer->stored_schema = (hr_bytes){state->schema.at, (size_t)(reader->at - state->schema.at)};
            break;
        case 4: note_and_skip(reader, &state->groups); break;
        case 5: find_arrow_schema(state, reader); break;
        case 6: state->writer = hr_thrift_bytes(reader); break;
        case 7: note_and_skip(reader, &state->orders); break;
        default: state->is_encrypted |= id == 8; hr_thrift_skip(reader);
        }
    }
    return !reader->failed && state->schema.at && state->groups.at;
}

/* It is decoded in place, and the stored bytes must stay as they are. */
static hr_bytes read_arrow_schema(parser *state) {
    uint8_t *text = allocate_held(state, state->footer->arrow_schema.size, 1);
    if (!text || !state->footer->arrow_schema.bytes) return (hr_bytes){0};
    return hr_open_arrow_schema(memcpy(text, state->footer->arrow_schema.bytes, state->footer->arrow_schema.size),
                                state->footer->arrow_schema.size);
}

static bool read_columns(parser *state, const hr_schema_element *elements, size_t count) {
    hr_footer *footer = state->footer;
    footer->fields = allocate_held(state, footer->field_count, sizeof *footer->fields);
    footer->leaves = (hr_field **)allocate_held(state, count, sizeof(hr_field *));
    hr_meaning *meanings = allocate(state, &state->scratch, count, sizeof *meanings);
    hr_bytes arrow = read_arrow_schema(state);
    hr_tree_reader tree = {elements,      0, count, NULL, &footer->summary.arena, &footer->summary.held_bytes,
                           footer->leaves};
    for (size_t i = 0; i < footer->field_count && !state->out_of_memory; i++) {
        size_t size, leaves;
        if (!hr_measure_column(&tree, &size, &leaves)) return false;
        if (arrow.bytes) hr_read_arrow_leaves(arrow, i, elements[tree.next].name, meanings, leaves);
        tree.meanings = arrow.bytes ? meanings : NULL;
        hr_read_column(&tree, &footer->fields[i]);
        state->out_of_memory |= tree.out_of_memory;
    }
    footer->leaf_count = tree.leaf_count;
    state->trusts = allocate(state, &state->scratch, tree.leaf_count, sizeof *state->trusts);
    return tree.next == count && !state->out_of_memory;
}

static bool read_schema(parser *state) {
    hr_thrift *reader = &state->schema;
    size_t count = hr_thrift_structs(reader);
    if (count == 0 || count > bytes_left(reader) / MIN_ELEMENT_BYTES) return false;
    hr_schema_element *elements = allocate(state, &state->scratch, count, sizeof *elements);
    for (size_t i = 0; elements && i < count && !reader->failed; i++) elements[i] = hr_read_schema_element(reader);
    if (!elements || reader->failed || (size_t)elements->children >= count) return false;
    state->footer->field_count = (size_t)elements->children;
    return read_columns(state, elements + 1, count - 1);
}

static bool read_orders(parser *state) {
    enum { ORDER_OF_TYPE = 1 };
    hr_bytes old_writer = hr_bytes_of("parquet-cpp version");
    bool orders_decimals =
        state->writer.size < old_writer.size || memcmp(state->writer.bytes, old_writer.bytes, old_writer.size) != 0;
    if (!state->orders.at || hr_thrift_structs(&state->orders) != state->footer->leaf_count)
        return !state->orders.failed;
    for (size_t i = 0; i < state->footer->leaf_count; i++)
        state->trusts[i] = (hr_statistics_trust){hr_thrift_member(&state->orders) == ORDER_OF_TYPE, orders_decimals};
    return !state->orders.failed;
}

static void read_text_bytes(hr_thrift *reader, hr_column_chunk *chunk) {
    HR_EACH_FIELD(reader, id) {
        if (id == 1)
            chunk->text_bytes = hr_thrift_integer(reader);
        else
            hr_thrift_skip(reader);
    }
}

static void read_chunk_metadata(parser *state, const leaf *column, hr_column_chunk *chunk) {
    hr_thrift *reader = &state->groups;
    int64_t physical = -1, codec = -1, dictionary_start = 0;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 1: physical = hr_thrift_integer(reader); break;
        case 4: codec = hr_thrift_integer(reader); break;
        case 5: chunk->value_count = hr_thrift_integer(reader); break;
        case 6: chunk->unpacked_size = hr_thrift_integer(reader); break;
        case 7: chunk->size = hr_thrift_integer(reader); break;
        case 9: chunk->start = hr_thrift_integer(reader); break;
        case 11: dictionary_start = hr_thrift_integer(reader); break;
        case 12:
            if (column->field->parent)
                hr_thrift_skip(reader);
            else
                hr_read_statistics(reader, column->field, column->trust, chunk);
            break;
        case 16: read_text_bytes(reader, chunk); break;
        default: hr_thrift_skip(reader);
        }
    }
    if (dictionary_start > 0 && (dictionary_start < chunk->start || chunk->start == 0)) chunk->start = dictionary_start;
    chunk->codec = codec >= 0 && codec < HR_CODEC_UNKNOWN ? (hr_codec)codec : HR_CODEC_UNKNOWN;
    chunk->is_sound = physical == column->field->physical && chunk->start >= MAGIC_BYTES && chunk->size > 0 &&
                      chunk->size <= state->footer->summary.identity.size - chunk->start;
}

static void read_chunk(parser *state, const leaf *column, size_t group) {
    hr_thrift *reader = &state->groups;
    if (!column->field) {
        hr_thrift_skip(reader);
        return;
    }
    if (column->field->as_stored) {
        hr_thrift start = *reader;
        read_chunk(state, &(leaf){column->field->as_stored, column->trust}, group);
        *reader = start;
    }
    hr_column_chunk *chunk = &column->field->chunks[group];
    *chunk = (hr_column_chunk){.value_count = -1, .null_count = -1, .text_bytes = -1};
    HR_EACH_FIELD(reader, id) {
        if (id == 3)
            read_chunk_metadata(state, column, chunk);
        else
            hr_thrift_skip(reader);
    }
}

static bool read_group(parser *state, size_t group) {
    hr_thrift *reader = &state->groups;
    int64_t rows = -1;
    bool has_chunks = false;
    HR_EACH_FIELD(reader, id) {
        if (id == 1) {
            has_chunks = true;
            if (hr_thrift_structs(reader) != state->footer->leaf_count) return false;
            for (size_t i = 0; i < state->footer->leaf_count; i++)
                read_chunk(state, &(leaf){state->footer->leaves[i], state->trusts[i]}, group);
        } else if (id == 3) {
            rows = hr_thrift_integer(reader);
        } else {
            hr_thrift_skip(reader);
        }
    }
    state->footer->group_rows[group] = rows;
    return !reader->failed && has_chunks;
}

static bool read_groups(parser *state) {
    hr_footer *footer = state->footer;
    size_t count = footer->group_count = hr_thrift_structs(&state->groups);
    if (state->groups.failed || count * state->footer->leaf_count > bytes_left(&state->groups) / MIN_CHUNK_BYTES)
        return false;
    footer->group_rows = allocate_held(state, count, sizeof *footer->group_rows);
    for (size_t i = 0; i < footer->leaf_count; i++)
        for (hr_field *field = footer->leaves[i]; field; field = field->as_stored)
            field->chunks = allocate_held(state, count, sizeof(hr_column_chunk));
    if (state->out_of_memory) return false;
    for (size_t group = 0; group < count; group++)
        if (!read_group(state, group)) return false;
    return true;
}

static int compare_names(const void *left, const void *right) {
    hr_bound a = {.text = (*(const hr_field *const *)left)->name},
             b = {.text = (*(const hr_field *const *)right)->name};
    return hr_compare_bounds(HR_TYPE(HR_BINARY), &a, &b);
}

static bool sort_names(parser *state) {
    hr_footer *footer = state->footer;
    footer->by_name = (const hr_field **)allocate_held(state, footer->field_count, sizeof *footer->by_name);
    if (!footer->by_name) return false;
    for (size_t i = 0; i < footer->field_count; i++) footer->by_name[i] = &footer->fields[i];
    qsort((void *)footer->by_name, footer->field_count, sizeof *footer->by_name, compare_names);
    return true;
}

static hr_status decline_encrypted(const char *path, hr_error *err) {
    return hr_fail(err, HR_UNSUPPORTED, "%s is encrypted", path);
}

static hr_status parse(hr_footer *footer, hr_shared_file *file, hr_bytes bytes, hr_error *err) {
    enum { ARENA_SLACK = 16 << 10 };
    footer->stored = bytes;
    footer->summary.held_bytes = (int64_t)bytes.size + ARENA_SLACK;
    parser state = {.footer = footer};
    hr_thrift reader = hr_thrift_open(bytes.bytes, bytes.size);
    bool is_sound = find_parts(&state, &reader) && read_schema(&state) && read_orders(&state) && read_groups(&state) &&
                    sort_names(&state);
    hr_arena_free(&state.scratch);
    if (state.out_of_memory) return hr_no_memory(err);
    if (!is_sound) return hr_fail(err, HR_CORRUPT, "%s has a malformed Parquet footer", file->path);
    return state.is_encrypted ? decline_encrypted(file->path, err) : hr_reconcile_figures(footer, file, err);
}

static hr_status read_bytes(const hr_shared_file *file, hr_arena *arena, hr_bytes *out, hr_error *err) {
    uint8_t trailer[TRAILER_BYTES] = {0};
    uint32_t size;
    int64_t end = file->identity.size - TRAILER_BYTES;
    if (end >= MAGIC_BYTES) HR_CHECK(hr_shared_file_read(file, trailer, end, TRAILER_BYTES, err));
    memcpy(&size, trailer, sizeof size);
    if (memcmp(trailer + sizeof size, "PARE", MAGIC_BYTES) == 0) return decline_encrypted(file->path, err);
    if (memcmp(trailer + sizeof size, "PAR1", MAGIC_BYTES) != 0 || size > end)
        return hr_fail(err, HR_CORRUPT, "%s is truncated, or is not a Parquet file", file->path);
    if (size > MAX_FOOTER_BYTES) return hr_fail(err, HR_UNSUPPORTED, "%s has a footer of over 1 GiB", file->path);
    uint8_t *bytes = hr_arena_alloc(arena, size, 1);
    *out = (hr_bytes){bytes, size};
    return bytes ? hr_shared_file_read(file, bytes, end - size, size, err) : hr_no_memory(err);
}

hr_status hr_footer_read(hr_shared_file *file, _Atomic int64_t *bytes_read, hr_footer **out, hr_error *err) {
    hr_status status;
    hr_bytes bytes = {0};
    int64_t start = hr_trace_begin();
    *out = NULL;
    hr_footer *footer = hr_file_summary_new(sizeof *footer, &file->identity);
    if (!footer) return hr_no_memory(err);
    HR_TRY(hr_shared_file_enter(file, err));
    HR_TRY(hr_shared_file_leave(file, read_bytes(file, &footer->summary.arena, &bytes, err), err));
    *bytes_read += (int64_t)bytes.size + TRAILER_BYTES;
    HR_TRY(parse(footer, file, bytes, err));
    HR_TRACE_END(start, "parquet footer of %zu bytes", bytes.size);
    *out = footer;
    footer = NULL;
done:
    hr_file_summary_release(footer);
    return status;
}

hr_status hr_footer_parse(hr_shared_file *file, hr_bytes stored, hr_footer **out, hr_error *err) {
    hr_footer *footer = *out = hr_file_summary_new(sizeof *footer, &file->identity);
    if (!footer) return hr_no_memory(err);
    stored.bytes = hr_arena_copy(&footer->summary.arena, stored.bytes, stored.size, 1);
    hr_status status = stored.bytes ? parse(footer, file, stored, err) : hr_no_memory(err);
    if (status != HR_OK) {
        hr_file_summary_release(footer);
        *out = NULL;
    }
    return status;
}

size_t hr_path_to(const hr_field *field, const hr_field *path[HR_MOST_NESTING + 1]) {
    size_t above = field->parent ? hr_path_to(field->parent, path) : 0;
    path[above] = field;
    return above + 1;
}

const hr_field *hr_footer_find(const hr_footer *footer, hr_bytes name) {
    const hr_field *wanted = &(hr_field){.name = name}, **first = footer->by_name;
    const hr_field **found = (const hr_field **)bsearch((const void *)&wanted, (const void *)first, footer->field_count,
                                                        sizeof *first, compare_names);
    if (!found) return NULL;
    bool is_repeated = (found > first && hr_bytes_equal(found[-1]->name, name)) ||
                       (found + 1 < first + footer->field_count && hr_bytes_equal(found[1]->name, name));
    return is_repeated ? NULL : *found;
}

bool hr_footers_have_same_names(const hr_footer *a, const hr_footer *b) {
    if (a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (!hr_bytes_equal(a->by_name[i]->name, b->by_name[i]->name)) return false;
    return true;
}
