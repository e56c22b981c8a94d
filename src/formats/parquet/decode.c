/* The last stage of a load: the columns are allocated, and each page is described to the kernel that decodes it.
 *
 * A text column whose pages all use dictionaries keeps its codes, into those dictionaries laid end to end. Any other
 * column is plain, and so is a nested column's leaf. */
#include "base/numbers.h"
#include "formats/parquet/nesting.h"

enum { ALIGNMENT = 16 };

/* Each list has a launch of its own. */
typedef enum { DICTIONARIES, COMMON_PAGES, RARE_PAGES, LISTS } page_list;

/* Where the next piece of a column goes. */
typedef struct {
    u8 *values, *valid, *dictionary;
    u8 *repetitions, *definitions; /* of a leaf that has such levels */
    int64_t rows;                  /* in all; of a leaf, its entries */
    u32 width, first_code;
    bool keeps_codes;
} column_cursor;

typedef struct {
    hr_load *load;
    hr_device_page *pages;
    size_t starts[LISTS + 1], counts[LISTS];
    column_cursor *firsts; /* by column */
    hr_level_page *level_pages;
    hr_level_args levels;
} decoding;

typedef struct {
    int64_t entries, rows;
    double text_bytes;
    bool only_codes;
} column_outline;

static page_list list_of(const hr_page *page) {
    bool is_common =
        page->encoding == HR_PAGE_PLAIN || page->encoding == HR_PAGE_DICTIONARY || page->encoding == HR_PAGE_RLE;
    return page->is_dictionary ? DICTIONARIES : is_common ? COMMON_PAGES : RARE_PAGES;
}

/* The pages of a column with lists are taken whole. */
static int64_t rows_taken(const hr_extent *extent, const hr_page *page) {
    const hr_piece *piece = extent->piece;
    if (extent->field->repetition) return page->count;
    return hr_min(page->first_row + page->count, piece->first + piece->rows) - hr_max(page->first_row, piece->first);
}

static column_outline outline_column(const hr_load *load, size_t column) {
    column_outline outline = {.only_codes = true};
    for (size_t i = 0; i < load->request->piece_count; i++) {
        const hr_extent *extent = hr_load_extent(load, i, column);
        HR_EACH_PAGE(extent, page) {
            if (page->is_dictionary) {
                outline.entries += page->count;
                continue;
            }
            const hr_page *text = page->encoding == HR_PAGE_DICTIONARY ? extent->pages : page;
            outline.rows += rows_taken(extent, page);
            outline.only_codes &= page->encoding == HR_PAGE_DICTIONARY;
            if (text->count) outline.text_bytes += (double)rows_taken(extent, page) * text->size / text->count;
        }
    }
    return outline;
}

static column_cursor allocate_column(hr_load *load, size_t index) {
    hr_scope *scope = &load->scope;
    hr_decoded_column *out = hr_load_output(load, index);
    hr_column *column = &out->column;
    column_outline outline = outline_column(load, index);
    int64_t rows = outline.rows, width = hr_type_width(column->type);
    bool is_text = hr_type_is_text(column->type);
    const hr_extent *first = hr_load_extent(load, 0, index);
    if (rows > HR_MAX_CHUNK_ROWS)
        hr_scope_note(scope, hr_extent_fail(first, HR_UNSUPPORTED, "has 2^31 values or more", scope->err));
    column_cursor cursor = {.rows = rows, .width = (u32)width};
    if (first->field->parent) cursor.definitions = hr_scope_zeros(scope, rows);
    if (first->field->repetition) cursor.repetitions = hr_scope_scratch(scope, rows);
    cursor.keeps_codes =
        is_text && !first->field->parent && outline.only_codes && outline.entries > 0 && outline.entries <= rows;
    if (is_text) out->text_bytes_per_row = outline.text_bytes / (double)rows;
    if (load->loader->survey->facts[load->request->columns[index]].nullable)
        cursor.valid = hr_scope_alloc(scope, rows, &column->valid.buffer);
    if (cursor.keeps_codes) {
        column->encoding = HR_DICTIONARY;
        column->code_width = outline.entries <= 1 << 8 ? 1 : outline.entries <= 1 << 16 ? 2 : 4;
        cursor.width = (u32)column->code_width;
        cursor.dictionary = hr_scope_alloc(scope, outline.entries * width, &column->values.buffer);
        cursor.values = hr_scope_alloc(scope, rows * column->code_width, &column->codes.buffer);
    } else {
        if (outline.entries) cursor.dictionary = hr_scope_scratch(scope, outline.entries * width);
        cursor.values = hr_scope_alloc(scope, rows * width, &column->values.buffer);
    }
    return cursor;
}

static hr_device_page describe_bytes(const hr_load *load, const hr_extent *extent, const hr_page *page) {
    bool has_levels = extent->field->definition && !page->is_dictionary;
    return (hr_device_page){.data = page->data,
                            .levels = page->stored + page->level_offset,
                            .failure = load->failure,
                            .heap_offset = (u64)page->heap_offset,
                            .size = page->size - hr_page_levels_end(page),
                            .level_size = page->level_size,
                            .count = page->count,
                            .take = page->count,
                            .encoding = page->encoding,
                            .level_layout = !has_levels          ? HR_LEVELS_NONE
                                            : page->is_version_2 ? HR_LEVELS_APART
                                                                 : HR_LEVELS_LEADING,
                            .extent = (u32)(extent - load->extents),
                            .conversion = extent->field->conversion};
}

static void describe_levels(decoding *state, const hr_extent *extent, const hr_page *page, column_cursor *cursor,
                            hr_device_page *described) {
    bool is_first = page == extent->pages + extent->pages->is_dictionary;
    state->level_pages[state->levels.count] = (hr_level_page){described->data,
                                                              {page->stored, page->level_offset},
                                                              {described->levels, page->level_size},
                                                              cursor->repetitions,
                                                              cursor->definitions,
                                                              cursor->valid,
                                                              described->failure,
                                                              described->size,
                                                              described->skip,
                                                              described->take,
                                                              extent->field->repetition,
                                                              extent->field->definition,
                                                              described->level_layout,
                                                              described->extent,
                                                              is_first && extent->piece->first == 0};
    described->level_layout = HR_LEVELS_KNOWN;
    described->levels = (const u8 *)(state->levels.known + state->levels.count++);
    cursor->definitions += described->take;
    if (cursor->repetitions) cursor->repetitions += described->take;
}

static void describe_extent(decoding *state, const hr_extent *extent, column_cursor *cursor) {
    u32 entries = extent->pages->is_dictionary ? extent->pages->count : 0;
    HR_EACH_PAGE(extent, page) {
        page_list list = list_of(page);
        hr_device_page *described = &state->pages[state->starts[list] + state->counts[list]++];
        *described = describe_bytes(state->load, extent, page);
        described->values = page->is_dictionary ? cursor->dictionary : cursor->values;
        if (page->is_dictionary) continue;
        described->valid = cursor->valid;
        described->dictionary = cursor->keeps_codes ? NULL : cursor->dictionary;
        described->dictionary_count = entries;
        described->first_code = cursor->first_code;
        described->skip = extent->field->repetition ? 0 : (u32)hr_max(extent->piece->first - page->first_row, 0);
        described->take = (u32)rows_taken(extent, page);
        described->conversion.width = cursor->width;
        if (state->level_pages && extent->field->parent && extent->field->definition)
            describe_levels(state, extent, page, cursor, described);
        cursor->values += (size_t)described->take * cursor->width;
        if (cursor->valid) cursor->valid += described->take;
    }
    if (entries) cursor->dictionary += (size_t)entries * extent->field->conversion.width;
    cursor->first_code += entries;
}

static void make_room_for_levels(decoding *state) {
    hr_load *load = state->load;
    size_t pages = 0;
    for (size_t i = 0; i < load->extent_count; i++)
        pages += load->extents[i].field->parent ? load->extents[i].page_count : 0;
    if (pages == 0) return;
    state->level_pages = hr_load_alloc(load, pages, sizeof *state->level_pages);
    state->levels.known = hr_scope_scratch(&load->scope, (int64_t)(pages * sizeof(hr_known_levels)));
    state->levels.rows_by_extent = hr_scope_zeros(&load->scope, (int64_t)(load->extent_count * sizeof(u32)));
}

static void describe_pages(decoding *state) {
    hr_load *load = state->load;
    const hr_load_request *request = load->request;
    for (size_t i = 0; i < load->extent_count; i++)
        HR_EACH_PAGE(&load->extents[i], page) state->starts[list_of(page) + 1]++;
    for (size_t list = 0; list < LISTS; list++) state->starts[list + 1] += state->starts[list];
    state->pages = hr_load_alloc(load, state->starts[LISTS], sizeof *state->pages);
    state->firsts = hr_load_alloc(load, request->column_count, sizeof *state->firsts);
    make_room_for_levels(state);
    for (size_t column = 0; column < request->column_count; column++) {
        column_cursor cursor = allocate_column(load, column);
        if (load->scope.status != HR_OK) return;
        state->firsts[column] = cursor;
        for (size_t i = 0; i < request->piece_count; i++)
            describe_extent(state, hr_load_extent(load, i, column), &cursor);
    }
}

static const hr_device_page *upload_pages(hr_load *load, const hr_device_page *pages, size_t count) {
    return hr_scope_put(&load->scope, pages, (int64_t)(count * sizeof *pages));
}

static void give_room_for_lengths(hr_load *load, hr_device_page *pages, size_t count) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (pages[i].encoding == HR_PAGE_DELTA_LENGTHS || pages[i].encoding == HR_PAGE_DELTA_PREFIXES)
            total += 2 * (int64_t)pages[i].count;
    u32 *room = total ? hr_scope_scratch(&load->scope, total * (int64_t)sizeof *room) : NULL;
    for (size_t i = 0; room && i < count; i++) {
        if (pages[i].encoding != HR_PAGE_DELTA_LENGTHS && pages[i].encoding != HR_PAGE_DELTA_PREFIXES) continue;
        pages[i].lengths = room;
        room += 2 * (size_t)pages[i].count;
    }
}

/* The bytes that each page expands to. Only the device can tell for arrays that share prefixes. */
static u64 *measure_pages(hr_load *load, const hr_device_page *pages, size_t count) {
    u64 *sizes = hr_load_alloc(load, count, sizeof *sizes);
    bool has_prefixes = false;
    for (size_t i = 0; i < count; i++) has_prefixes |= pages[i].encoding == HR_PAGE_DELTA_PREFIXES;
    if (has_prefixes) {
        int64_t bytes = (int64_t)(count * sizeof *sizes);
        hr_decode_args args = {upload_pages(load, pages, count), (u32)count, hr_scope_zeros(&load->scope, bytes)};
        HR_LAUNCH_BLOCKS(&load->scope, hr_decode_rare_pages, args.count, args);
        if (hr_load_check(load)) hr_scope_download(&load->scope, sizes, args.expanded_sizes, bytes);
    }
    if (load->scope.status != HR_OK) return NULL;
    for (size_t i = 0; i < count; i++)
        if (pages[i].encoding == HR_PAGE_STREAM_SPLIT) sizes[i] = pages[i].size;
    return sizes;
}

/* The scope still holds the old heap, so pages in it stay where they are. Gives the offset of the new room. */
static int64_t grow_heap(hr_scope *scope, hr_span *heap, int64_t bytes, u8 **room) {
    hr_buffer *old = heap->buffer;
    int64_t offset = hr_buffer_size(old);
    u8 *grown = hr_scope_alloc(scope, offset + bytes, &heap->buffer);
    hr_scope_copy(scope, grown, hr_scope_pin(scope, old), offset);
    hr_buffer_release(old);
    *room = grown ? grown + offset : NULL;
    return offset;
}

/* The pages are of one column. Text expands into its heap, and anything else into scratch. */
static void give_room_to_expand(hr_load *load, hr_decoded_column *out, hr_device_page *pages, const u64 *sizes,
                                size_t count) {
    int64_t total = 0, offset = 0;
    for (size_t i = 0; i < count; i++) total += hr_round_up((int64_t)sizes[i], ALIGNMENT);
    if (total == 0) return;
    u8 *room;
    if (hr_type_is_text(out->column.type)) {
        offset = grow_heap(&load->scope, &out->column.heap, total, &room);
        out->text_bytes_per_row += (double)total / (double)load->request->rows;
    } else {
        room = hr_scope_scratch(&load->scope, total);
    }
    for (size_t i = 0; room && i < count; i++) {
        if (sizes[i] == 0) continue;
        pages[i].expanded = room;
        pages[i].heap_offset = (u64)offset;
        room += hr_round_up((int64_t)sizes[i], ALIGNMENT);
        offset += hr_round_up((int64_t)sizes[i], ALIGNMENT);
    }
}

static void decode_rare_pages(hr_load *load, hr_device_page *pages, size_t count) {
    size_t columns = load->request->column_count;
    give_room_for_lengths(load, pages, count);
    const u64 *sizes = measure_pages(load, pages, count);
    for (size_t first = 0, end = 0; sizes && first < count; first = end) {
        size_t column = pages[first].extent % columns;
        while (end < count && pages[end].extent % columns == column) end++;
        give_room_to_expand(load, hr_load_output(load, column), pages + first, sizes + first, end - first);
    }
    hr_decode_args args = {upload_pages(load, pages, count), (u32)count};
    HR_LAUNCH_BLOCKS(&load->scope, hr_decode_rare_pages, args.count, args);
}

static void nest_leaves(const decoding *state) {
    hr_load *load = state->load;
    u32 *rows = hr_load_alloc(load, load->extent_count, sizeof *rows);
    if (!hr_load_check(load)) return;
    hr_scope_download(&load->scope, rows, state->levels.rows_by_extent, (int64_t)(load->extent_count * sizeof *rows));
    for (size_t i = 0; i < load->request->column_count && load->scope.status == HR_OK; i++)
        if (hr_load_extent(load, 0, i)->field->parent)
            hr_nest_leaf(load, i, state->firsts[i].rows, state->firsts[i].repetitions, state->firsts[i].definitions,
                         rows);
}

/* Descriptions are sent before any kernel starts: a copy queued behind a kernel could hold up other threads' copies. */
void hr_decode_columns(hr_load *load) {
    decoding state = {load};
    hr_place_pages(load);
    if (load->scope.status == HR_OK) describe_pages(&state);
    const hr_device_page *device = upload_pages(load, state.pages, state.starts[RARE_PAGES]);
    if (state.levels.count)
        state.levels.pages =
            hr_scope_put(&load->scope, state.level_pages, state.levels.count * (int64_t)sizeof(hr_level_page));
    hr_unpack_pages(load);
    if (load->scope.status != HR_OK) return;
    if (state.levels.count) HR_LAUNCH_BLOCKS(&load->scope, hr_decode_levels, state.levels.count, state.levels);
    for (page_list list = DICTIONARIES; list < RARE_PAGES; list++) {
        hr_decode_args args = {device + state.starts[list], (u32)state.counts[list]};
        HR_LAUNCH_BLOCKS(&load->scope, hr_decode_pages, args.count, args);
    }
    if (state.counts[RARE_PAGES])
        decode_rare_pages(load, state.pages + state.starts[RARE_PAGES], state.counts[RARE_PAGES]);
    if (state.level_pages) nest_leaves(&state);
}
