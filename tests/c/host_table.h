/* Tables in host memory, as the reference for chunks on the device. */
#pragma once

#include "harness.h"

#include "base/arena.h"

/* A value as stored, or text. NULL bytes are a null. */
typedef struct {
    const u8 *bytes;
    size_t size;
} cell;

typedef struct {
    hr_type type;
    bool nullable;
    cell *cells;
} host_column;

typedef struct {
    hr_arena arena;
    int64_t rows;
    HR_LIST(host_column) columns;
} host_table;

static const hr_type EVERY_TYPE[] = {{HR_BOOLEAN},
                                     {HR_INT8},
                                     {HR_INT16},
                                     {HR_INT32},
                                     {HR_INT64},
                                     {HR_UINT8},
                                     {HR_UINT16},
                                     {HR_UINT32},
                                     {HR_UINT64},
                                     {HR_FLOAT32},
                                     {HR_FLOAT64},
                                     {HR_STRING},
                                     {HR_BINARY},
                                     {HR_DATE},
                                     {HR_TIME},
                                     {HR_DATETIME, HR_MICROSECONDS},
                                     {HR_DURATION, HR_NANOSECONDS},
                                     {.id = HR_DECIMAL, .precision = 18, .scale = 2},
                                     {.id = HR_DECIMAL, .precision = 38, .scale = 9}};

static inline u64 random_word(void) {
    static u64 state = 0x2545F4914F6CDD1DULL;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static inline int64_t random_below(int64_t end) {
    return (int64_t)(random_word() % (u64)end);
}

static inline void *table_alloc(host_table *table, int64_t count, size_t size) {
    void *memory = hr_arena_alloc(&table->arena, (size_t)count, size);
    assert_non_null(memory);
    return memory;
}

static inline cell new_cell(host_table *table, const void *bytes, size_t size) {
    return (cell){memcpy(table_alloc(table, 1, size), bytes, size), size};
}

/* Its cells start null. */
static inline cell *add_column(host_table *table, hr_type type, bool nullable) {
    host_column column = {type, nullable, table_alloc(table, table->rows, sizeof(cell))};
    assert_true(HR_PUSH(&table->arena, table->columns, column));
    return column.cells;
}

static inline cell random_cell(host_table *table, hr_type type) {
    u8 bytes[48];
    bool is_text = hr_type_is_text(type);
    size_t size = (size_t)(is_text ? random_below(sizeof bytes) : hr_type_width(type));
    for (size_t i = 0; i < size; i++) bytes[i] = (u8)(is_text ? (u64) "\0ab~"[random_below(4)] : random_word());
    if (type.id == HR_BOOLEAN) bytes[0] &= 1;
    return new_cell(table, bytes, size);
}

/* Its rows draw on `distinct` values, and a fifth of them are null if it is nullable. */
static inline cell *add_random_column(host_table *table, hr_type type, bool nullable, int64_t distinct) {
    cell *cells = add_column(table, type, nullable), *values = table_alloc(table, distinct, sizeof(cell));
    for (int64_t i = 0; i < distinct; i++) values[i] = random_cell(table, type);
    for (int64_t row = 0; row < table->rows; row++)
        if (!nullable || random_below(5)) cells[row] = values[random_below(distinct)];
    return cells;
}

/* Each type, with nulls and without. */
static inline host_table table_of_every_type(int64_t rows) {
    host_table table = {.rows = rows};
    for (size_t i = 0; i < 2 * HR_COUNT_OF(EVERY_TYPE); i++)
        add_random_column(&table, EVERY_TYPE[i / 2], i % 2, rows / 2 + 1);
    return table;
}

static inline int64_t long_bytes_of(const cell *cells, int64_t rows) {
    int64_t bytes = 0;
    for (int64_t row = 0; row < rows; row++) bytes += cells[row].size > HR_INLINE_BYTES ? (int64_t)cells[row].size : 0;
    return bytes;
}

/* Appends long text to the heap. */
static inline hr_view view_of_cell(cell value, u8 *heap, int64_t *heap_size) {
    hr_view view = {.size = (u32)value.size};
    if (value.size) memcpy((u8 *)&view + 4, value.bytes, value.size > HR_INLINE_BYTES ? 4 : value.size);
    if (value.size <= HR_INLINE_BYTES) return view;
    view.offset = (u32)*heap_size;
    memcpy(heap + *heap_size, value.bytes, value.size);
    *heap_size += (int64_t)value.size;
    return view;
}

static inline void upload_column(hr_scope *scope, const host_column *column, int64_t first, int64_t rows,
                                 hr_column *out) {
    host_table memory = {0};
    const cell *cells = column->cells + first;
    int64_t width = hr_type_width(column->type), heap_size = 0;
    u8 *values = table_alloc(&memory, rows, (size_t)width), *valid = table_alloc(&memory, rows, 1);
    u8 *heap = table_alloc(&memory, long_bytes_of(cells, rows), 1);
    for (int64_t row = 0; row < rows; row++) {
        u8 *value = values + row * width;
        valid[row] = cells[row].bytes != NULL;
        if (hr_type_is_text(column->type))
            *(hr_view *)value = view_of_cell(valid[row] ? cells[row] : (cell){(const u8 *)"junk", 1 + (size_t)row % 4},
                                             heap, &heap_size);
        else if (valid[row])
            memcpy(value, cells[row].bytes, (size_t)width);
        else
            memset(value, (int)(row % 2), (size_t)width); /* a null row's value must not matter */
    }
    hr_column_writer writer = hr_scope_new_column(scope, column->type, rows, column->nullable, out);
    hr_scope_upload(scope, writer.values, values, rows * width);
    if (column->nullable) hr_scope_upload(scope, writer.valid, valid, rows);
    if (heap_size) hr_scope_upload(scope, hr_scope_alloc(scope, heap_size, &out->heap.buffer), heap, heap_size);
    hr_arena_free(&memory.arena);
}

static inline hr_chunk *upload_rows(harness *test, const host_table *table, int64_t first, int64_t rows) {
    hr_chunk *chunk = hr_chunk_new(table->columns.count, rows);
    assert_non_null(chunk);
    for (size_t i = 0; i < table->columns.count; i++) {
        hr_scope scope = harness_scope(test);
        upload_column(&scope, &table->columns.items[i], first, rows, &chunk->columns[i]);
        ASSERT_OK(hr_scope_close(&scope), &test->err);
    }
    return chunk;
}

static inline void assert_view_holds(const u8 *bytes, const u8 *heap, int64_t heap_size, cell expected) {
    hr_view view;
    memcpy(&view, bytes, sizeof view);
    assert_int_equal(view.size, expected.size);
    u8 inlined[HR_INLINE_BYTES] = {0};
    bool is_long = expected.size > HR_INLINE_BYTES;
    if (expected.bytes) memcpy(inlined, expected.bytes, is_long ? 4 : expected.size);
    assert_memory_equal(bytes + 4, inlined, is_long ? 4 : HR_INLINE_BYTES);
    if (!is_long) return;
    assert_non_null(expected.bytes);
    assert_int_equal(view.segment, 0);
    assert_true((int64_t)view.offset + view.size <= heap_size);
    assert_memory_equal(heap + view.offset, expected.bytes, expected.size);
}

static inline const u8 *download_array(hr_scope *scope, host_table *memory, const void *device, int64_t bytes) {
    u8 *host = table_alloc(memory, bytes, 1);
    if (device && !hr_scope_download(scope, host, device, bytes)) fail_msg("%s", scope->err->message);
    return host;
}

static inline void assert_column_holds(harness *test, const hr_column *column, int64_t count,
                                       const host_column *expected, const u32 *rows, int64_t first) {
    host_table memory = {0};
    hr_scope scope = harness_scope(test);
    hr_device_column device = hr_scope_pin_column(&scope, column);
    int64_t width = hr_type_width(column->type), heap_size = hr_buffer_size(column->heap.buffer) - column->heap.offset;
    const u8 *values = download_array(&scope, &memory, device.values, count * width);
    const u8 *valid = download_array(&scope, &memory, device.valid, count);
    const u8 *heap = download_array(&scope, &memory, device.heap, heap_size);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_true(hr_type_equal(column->type, expected->type));
    for (int64_t i = 0; i < count; i++) {
        cell value = expected->cells[rows ? rows[first + i] : first + i];
        assert_int_equal(!device.valid || valid[i], value.bytes != NULL);
        if (hr_type_is_text(column->type))
            assert_view_holds(values + i * width, heap, heap_size, value);
        else if (value.bytes)
            assert_memory_equal(values + i * width, value.bytes, value.size);
    }
    hr_arena_free(&memory.arena);
}

/* The chunk is the table's leading columns at `rows[first]` onward, or at row `first` onward if `rows` is NULL. */
static inline void assert_chunk_holds(harness *test, const hr_chunk *chunk, const host_table *table, const u32 *rows,
                                      int64_t first) {
    if (!chunk) fail_msg("%s", test->err.message);
    for (size_t i = 0; chunk && i < chunk->column_count; i++)
        assert_column_holds(test, &chunk->columns[i], chunk->rows, &table->columns.items[i], rows, first);
}

static inline harness *harness_with_limit(int64_t device_bytes) {
    return harness_open(harness_target(), &(hr_limits){.device_bytes = device_bytes, .host_bytes = HR_GIB});
}
