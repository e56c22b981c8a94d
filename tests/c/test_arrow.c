#include "host_arrow.h"

#include "interop/arrow/arrow.h"

static const hr_arrow_layout TEXT_LAYOUTS[] = {HR_ARROW_VIEWS, HR_ARROW_OFFSETS_32, HR_ARROW_OFFSETS_64};

typedef struct {
    int64_t chunks, largest_chunk;
} import_totals;

static import_totals check_chunks(harness *test, const hr_plan *plan, const host_table *table) {
    hr_source *source;
    ASSERT_OK(hr_arrow_open(&test->run, plan->source.data, &source, &test->err), &test->err);
    assert_int_equal(source->rows, table->rows);
    source->start(source);
    import_totals totals = {0};
    int64_t rows = 0;
    for (hr_chunk *chunk;; hr_chunk_free(chunk), totals.chunks++) {
        ASSERT_OK(source->next(source, &chunk, &test->err), &test->err);
        if (!chunk) break;
        assert_int_equal(chunk->column_count, table->columns.count);
        for (size_t i = 0; i < chunk->column_count; i++)
            assert_true(source->facts[i].nullable || !chunk->columns[i].valid.buffer);
        assert_chunk_holds(test, chunk, table, NULL, rows);
        rows += chunk->rows;
        totals.largest_chunk = hr_max(totals.largest_chunk, hr_chunk_bytes(chunk));
    }
    assert_int_equal(rows, table->rows);
    hr_source_close(source);
    return totals;
}

/* The first half of the columns come as structs, and the rest each in a stream of its own, with its own batches. */
static import_totals check_import(harness *test, host_table *table, hr_arrow_layout text_layout, int64_t batch_rows,
                                  int64_t chunk_bytes) {
    struct ArrowArrayStream *streams[2 * HR_COUNT_OF(EVERY_TYPE) + 1];
    const host_column *columns = table->columns.items;
    int64_t half = columns ? (int64_t)table->columns.count / 2 : 0;
    size_t count = 0;
    streams[count++] = &new_stream(table, columns, half, text_layout, batch_rows)->stream;
    for (size_t i = (size_t)half; columns && i < table->columns.count; i++)
        streams[count++] = &new_stream(table, &columns[i], 1, text_layout, batch_rows)->stream;
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = hr_plan_arrow(builder, streams, count, table->rows);
    ASSERT_OK(hr_builder_status(builder, &test->err), &test->err);
    test->run.chunk_bytes = chunk_bytes;
    import_totals totals = check_chunks(test, plan, table);
    hr_builder_free(builder);
    for (size_t i = 0; i < count; i++) assert_int_equal(((host_stream *)streams[i])->unreleased, 0);
    return totals;
}

static void imports_every_type_in_every_layout(void **state) {
    static const int64_t sizes[] = {0, 1, 9, 700};
    for (size_t i = 0; i < HR_COUNT_OF(sizes); i++) {
        host_table table = table_of_every_type(sizes[i]);
        for (size_t j = 0; j < HR_COUNT_OF(TEXT_LAYOUTS); j++) {
            assert_int_equal(check_import(*state, &table, TEXT_LAYOUTS[j], 0, HR_MIB).chunks, sizes[i] > 0);
            check_import(*state, &table, TEXT_LAYOUTS[j], 40, 20 * HR_KIB);
        }
        if (sizes[i] < 10) assert_int_equal(check_import(*state, &table, HR_ARROW_VIEWS, 2, 1).chunks, sizes[i]);
        hr_arena_free(&table.arena);
    }
}

static void threads_import_large_chunks_ahead(void **state) {
    host_table table = {.rows = 150000};
    add_random_column(&table, HR_TYPE(HR_BOOLEAN), true, 9);
    add_random_column(&table, HR_TYPE(HR_BINARY), true, 5000);
    add_random_column(&table, (hr_type){.id = HR_DECIMAL, .precision = 9}, true, 5000);
    add_random_column(&table, HR_TYPE(HR_INT16), false, 5000);
    assert_int_equal(check_import(*state, &table, HR_ARROW_VIEWS, 0, 64 * HR_MIB).chunks, 1);
    assert_in_range(check_import(*state, &table, HR_ARROW_OFFSETS_64, 30000, HR_MIB).chunks, 6, 9);
    hr_arena_free(&table.arena);
}

static cell long_text(host_table *table, int64_t size) {
    u8 *bytes = table_alloc(table, size, 1);
    for (int64_t i = 0; i < size; i++) bytes[i] = (u8)random_word();
    return (cell){bytes, (size_t)size};
}

static void long_text_that_no_sample_sees_still_makes_small_chunks(void **state) {
    host_table table = {.rows = 5000};
    cell *cells = add_random_column(&table, HR_TYPE(HR_BINARY), false, 3);
    for (int64_t row = 100; row < 300; row++) cells[row] = long_text(&table, 3000);
    assert_in_range(check_import(*state, &table, HR_ARROW_VIEWS, 0, 32 * HR_KIB).largest_chunk, 1, 40 * HR_KIB);
    cells[4000] = long_text(&table, 2 * HR_STAGE_BYTES + 5);
    check_import(*state, &table, HR_ARROW_OFFSETS_32, 999, 32 * HR_KIB);
    hr_arena_free(&table.arena);
}

static void a_table_without_columns_keeps_its_rows(void **state) {
    host_table table = {.rows = 1000};
    assert_true(check_import(*state, &table, HR_ARROW_VIEWS, 300, HR_KIB).chunks > 1);
    hr_arena_free(&table.arena);
}

/* The first failure in planning the stream and reading its first chunk. */
static hr_status try_import(harness *test, host_stream *stream, int64_t rows) {
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = hr_plan_arrow(builder, &(struct ArrowArrayStream *){&stream->stream}, 1, rows);
    hr_source *source = NULL;
    hr_chunk *chunk = NULL;
    hr_status status;
    test->run.chunk_bytes = 16 * HR_MIB;
    HR_TRY(hr_builder_status(builder, &test->err));
    HR_TRY(hr_arrow_open(&test->run, plan->source.data, &source, &test->err));
    source->start(source);
    HR_TRY(source->next(source, &chunk, &test->err));
done:
    hr_chunk_free(chunk);
    hr_source_close(source);
    hr_builder_free(builder);
    assert_int_equal(stream->unreleased, 0);
    return status;
}

static void bad_streams_get_clear_errors(void **state) {
    harness *test = *state;
    host_table table = {.rows = 10};
    add_random_column(&table, HR_TYPE(HR_INT64), false, 3);
    host_stream *streams[6];
    for (int i = 0; i < 6; i++) streams[i] = new_stream(&table, table.columns.items, 1, HR_ARROW_VIEWS, 0);
    ASSERT_FAILS(try_import(test, streams[0], 11), HR_INVALID, &test->err, "10 rows, not 11");
    streams[1]->fails = true;
    ASSERT_FAILS(try_import(test, streams[1], 10), HR_INVALID, &test->err, "the producer broke");
    streams[2]->schema.format = "+r";
    ASSERT_FAILS(try_import(test, streams[2], 10), HR_UNSUPPORTED, &test->err, "'+r'");
    streams[3]->schema.dictionary = &streams[0]->schema;
    ASSERT_FAILS(try_import(test, streams[3], 10), HR_UNSUPPORTED, &test->err, "dictionary");
    streams[4]->schema.format = "u";
    ASSERT_FAILS(try_import(test, streams[4], 10), HR_INVALID, &test->err, "does not fit its schema");
    streams[5]->schema.format = "d:9,2,64";
    ASSERT_FAILS(try_import(test, streams[5], 10), HR_UNSUPPORTED, &test->err, "d:9,2,64");
    hr_arena_free(&table.arena);
}

static void bad_values_get_clear_errors(void **state) {
    harness *test = *state;
    static const int64_t too_small[] = {5, 5};
    for (int64_t rows = 100; rows <= 100000; rows *= 1000) {
        host_table table = {.rows = rows};
        add_random_column(&table, HR_TYPE(HR_STRING), false, 50)[rows - 1] = long_text(&table, 99);
        add_random_column(&table, (hr_type){.id = HR_DECIMAL, .precision = 38}, false, 50);
        host_stream *text = new_stream(&table, &table.columns.items[0], 1, HR_ARROW_VIEWS, 0);
        for (size_t i = 0; i < text->batches.count; i++) text->batches.items[i].buffers[4] = too_small;
        ASSERT_FAILS(try_import(test, text, rows), HR_INVALID, &test->err, "outside its buffers");
        host_stream *decimals = new_stream(&table, &table.columns.items[1], 1, HR_ARROW_VIEWS, 0);
        decimals->schema.format = "d:18,0";
        ASSERT_FAILS(try_import(test, decimals, rows), HR_UNSUPPORTED, &test->err, "more digits");
        hr_arena_free(&table.arena);
    }
}

static bool bit_at(const u8 *bitmap, int64_t index) {
    return bitmap[index / 8] >> index % 8 & 1;
}

static void assert_value_holds(const struct ArrowArray *array, hr_type type, int64_t row, cell expected) {
    const u8 *values = array->buffers[1];
    if (hr_type_is_text(type)) {
        const int64_t *sizes = array->buffers[array->n_buffers - 1];
        assert_view_holds(values + row * 16, array->buffers[2], array->n_buffers > 3 ? sizes[0] : 0, expected);
    } else if (expected.bytes && type.id == HR_BOOLEAN) {
        assert_int_equal(bit_at(values, row), expected.bytes[0]);
    } else if (expected.bytes) {
        const u8 *value = values + row * (type.id == HR_DECIMAL ? 16 : hr_type_width(type));
        assert_memory_equal(value, expected.bytes, expected.size);
        for (size_t i = expected.size; type.id == HR_DECIMAL && i < 16; i++)
            assert_int_equal(value[i], value[7] < 0x80 ? 0 : 0xFF);
    }
}

static void assert_array_holds(const struct ArrowArray *array, const host_column *column, int64_t first) {
    int64_t nulls = 0;
    assert_int_equal(array->offset, 0);
    assert_int_equal((uintptr_t)array->buffers[1] % 64, 0);
    for (int64_t row = 0; row < array->length; row++) {
        cell expected = column->cells[first + row];
        nulls += !expected.bytes;
        assert_int_equal(!array->buffers[0] || bit_at(array->buffers[0], row), expected.bytes != NULL);
        assert_value_holds(array, column->type, row, expected);
    }
    assert_int_equal(array->null_count, nulls);
}

/* Odd chunks are slices of one upload, if `sliced`. It closes the harness, which the stream must outlive. */
static struct ArrowArrayStream export_table(harness *test, host_table *table, int64_t chunk_rows, bool sliced) {
    size_t width = table->columns.count, count = (size_t)hr_divide_up(table->rows, chunk_rows);
    hr_type *types = table_alloc(table, (int64_t)width, sizeof *types);
    const char **names = (const char **)table_alloc(table, (int64_t)width, sizeof *names);
    for (size_t i = 0; i < width; i++) {
        types[i] = table->columns.items[i].type;
        names[i] = i % 2 ? "odd" : "";
    }
    hr_chunk **chunks = (hr_chunk **)table_alloc(table, (int64_t)count, sizeof *chunks);
    hr_chunk *whole = sliced ? upload_rows(test, table, 0, table->rows) : NULL;
    for (size_t i = 0; i < count; i++) {
        int64_t first = (int64_t)i * chunk_rows, rows = hr_min(chunk_rows, table->rows - first);
        chunks[i] = whole && i % 2 ? hr_chunk_slice(whole, first, rows) : upload_rows(test, table, first, rows);
    }
    struct ArrowArrayStream stream;
    ASSERT_OK(hr_arrow_export(&test->run, NULL, chunks, count, types, names, width, false, &stream, &test->err),
              &test->err);
    for (size_t i = 0; i < count; i++) hr_chunk_free(chunks[i]);
    hr_chunk_free(whole);
    harness_close(test);
    return stream;
}

/* Releases the stream, and gives its batches' number. */
static int64_t check_stream(struct ArrowArrayStream stream, const host_table *table) {
    int64_t rows = 0, batches = 0;
    for (struct ArrowArray batch;; batch.release(&batch), batches++) {
        assert_int_equal(stream.get_next(&stream, &batch), 0);
        if (!batch.release) break;
        assert_int_equal(batch.n_children, table->columns.count);
        for (int64_t i = 0; i < batch.n_children; i++) {
            assert_int_equal(batch.children[i]->length, batch.length);
            assert_array_holds(batch.children[i], &table->columns.items[i], rows);
        }
        rows += batch.length;
    }
    assert_int_equal(rows, table->rows);
    stream.release(&stream);
    return batches;
}

static void exports_small_chunks_as_one_batch(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{0, 1}, {1, 1}, {70, 1}, {100, 100}, {3000, 37}, {3000, 1100}};
    for (size_t i = 0; i < HR_COUNT_OF(shapes); i++) {
        host_table table = table_of_every_type(shapes[i][0]);
        struct ArrowArrayStream stream = export_table(harness_with_limit(HR_GIB), &table, shapes[i][1], true);
        assert_int_equal(check_stream(stream, &table), table.rows > 0);
        hr_arena_free(&table.arena);
    }
    host_table no_columns = {.rows = 50};
    assert_int_equal(check_stream(export_table(harness_with_limit(HR_GIB), &no_columns, 7, true), &no_columns), 1);
    hr_arena_free(&no_columns.arena);
}

static void exports_more_than_the_device_holds(void **state) {
    (void)state;
    host_table table = table_of_every_type(6000);
    assert_true(check_stream(export_table(harness_with_limit(128 * HR_KIB), &table, 250, false), &table) > 1);
    assert_true(check_stream(export_table(harness_with_limit(400 * HR_KIB), &table, 6000, false), &table) > 1);
    hr_arena_free(&table.arena);
}

static void a_large_export_leaves_nothing_of_the_last_one_in_reused_pages(void **state) {
    (void)state;
    for (int64_t rows = 140000; rows > 100000; rows -= 30011) {
        host_table table = {.rows = rows};
        add_random_column(&table, HR_TYPE(HR_STRING), true, 1000)[77] = long_text(&table, HR_STAGE_BYTES + 1);
        add_random_column(&table, HR_TYPE(HR_BOOLEAN), true, 9);
        check_stream(export_table(harness_with_limit(HR_GIB), &table, 50001, false), &table);
        hr_arena_free(&table.arena);
    }
}

static void children_outlive_their_parents_and_the_stream(void **state) {
    (void)state;
    host_table table = table_of_every_type(2000);
    struct ArrowArrayStream stream = export_table(harness_with_limit(128 * HR_KIB), &table, 250, false);
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_true(batch.length < table.rows);
    stream.release(&stream); /* with batches unread */

    enum { NULLABLE_TEXT = 23 };
    struct ArrowSchema field = *schema.children[NULLABLE_TEXT];
    struct ArrowArray array = *batch.children[NULLABLE_TEXT];
    schema.children[NULLABLE_TEXT]->release = NULL;
    batch.children[NULLABLE_TEXT]->release = NULL;
    schema.release(&schema);
    batch.release(&batch);
    assert_string_equal(field.format, "vu");
    assert_string_equal(field.name, "odd");
    assert_array_holds(&array, &table.columns.items[NULLABLE_TEXT], 0);
    field.release(&field);
    array.release(&array);
    assert_null(array.release);
    hr_arena_free(&table.arena);
}

static void a_small_export_takes_one_launch(void **state) {
    harness *test = *state;
    host_table table = {.rows = 100};
    add_random_column(&table, HR_TYPE(HR_STRING), true, 90);
    add_random_column(&table, HR_TYPE(HR_DATE), false, 90);
    hr_chunk *chunk = upload_rows(test, &table, 0, table.rows);
    int64_t launches = test->counters.kernels_launched;
    test->run.chunk_bytes = 16 * HR_MIB;
    struct ArrowArrayStream stream;
    const hr_type types[] = {HR_TYPE(HR_STRING), HR_TYPE(HR_DATE)};
    ASSERT_OK(
        hr_arrow_export(&test->run, NULL, &chunk, 1, types, (const char *[]){"a", "b"}, 2, false, &stream, &test->err),
        &test->err);
    assert_int_equal(test->counters.kernels_launched - launches, 1);
    check_stream(stream, &table);
    hr_chunk_free(chunk);
    hr_arena_free(&table.arena);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE(imports_every_type_in_every_layout),
        TEST_CASE(threads_import_large_chunks_ahead),
        TEST_CASE(long_text_that_no_sample_sees_still_makes_small_chunks),
        TEST_CASE(a_table_without_columns_keeps_its_rows),
        TEST_CASE(bad_streams_get_clear_errors),
        TEST_CASE(bad_values_get_clear_errors),
        TEST_CASE(exports_small_chunks_as_one_batch),
        TEST_CASE(exports_more_than_the_device_holds),
        TEST_CASE(a_large_export_leaves_nothing_of_the_last_one_in_reused_pages),
        TEST_CASE(children_outlive_their_parents_and_the_stream),
        TEST_CASE(a_small_export_takes_one_launch),
    };
    return RUN_TESTS(tests, harness_setup, harness_teardown);
}
