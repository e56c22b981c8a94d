#include "host_table.h"

#include "primitives/primitives.h"

static void prefix_sums_pass_32_bits(void **state) {
    static const int64_t counts[] = {0, 1, 1023, 8192, 8193, 70001};
    for (size_t i = 0; i < HR_COUNT_OF(counts); i++) {
        host_table memory = {0};
        int64_t count = counts[i];
        u32 *values = table_alloc(&memory, count, sizeof(u32));
        for (int64_t at = 0; at < count; at++) values[at] = (u32)random_word();
        hr_scope scope = harness_scope(*state);
        u64 *device = hr_scope_scratch(&scope, (count + 1) * 8), expected = 0;
        hr_prefix_sum(&scope, hr_scope_put(&scope, values, count * 4), count, device);
        const u64 *sums = (const u64 *)download_array(&scope, &memory, device, (count + 1) * 8);
        for (int64_t at = 0; at < count; expected += values[at++]) assert_int_equal(sums[at], expected);
        assert_int_equal(sums[count], expected);
        ASSERT_OK(hr_scope_close(&scope), scope.err);
        hr_arena_free(&memory.arena);
    }
}

/* The flags start `skip` bytes into an allocation, with set flags on both sides. */
static void check_selection(harness *test, int64_t count, int64_t skip, int percent) {
    host_table memory = {0};
    u8 *flags = memset(table_alloc(&memory, skip + count + 40, 1), 1, (size_t)(skip + count + 40));
    u32 *expected = table_alloc(&memory, count, sizeof(u32));
    int64_t expected_count = 0;
    for (int64_t row = 0; row < count; row++) {
        flags[skip + row] = random_below(100) < percent;
        if (flags[skip + row]) expected[expected_count++] = (u32)row;
    }
    hr_scope scope = harness_scope(test);
    const u8 *device = hr_scope_put(&scope, flags, skip + count + 40);
    const u32 *rows = expected;
    assert_int_equal(hr_select_rows(&scope, device + skip, count, &rows), expected_count);
    if (expected_count == 0 || expected_count == count)
        assert_null(rows);
    else
        assert_memory_equal(download_array(&scope, &memory, rows, expected_count * 4), expected, expected_count * 4);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    hr_arena_free(&memory.arena);
}

static void selects_rows_at_any_alignment_and_density(void **state) {
    static const int64_t counts[] = {0, 1, 15, 17, 32, 33, 4097, 32768, 32769, 300001};
    static const int percents[] = {0, 1, 50, 99, 100};
    for (size_t i = 0; i < HR_COUNT_OF(counts); i++)
        for (size_t j = 0; j < HR_COUNT_OF(percents); j++) {
            check_selection(*state, counts[i], 0, percents[j]);
            check_selection(*state, counts[i], 1 + random_below(31), percents[j]);
        }
}

static void adopts_loose_text(void **state) {
    harness *test = *state;
    host_table table = {.rows = 3000};
    cell *cells = add_random_column(&table, HR_TYPE(HR_STRING), false, 500);
    cells[7] = new_cell(&table, memset(table_alloc(&table, 9001, 1), 'x', 9001), 9001);
    int64_t long_bytes = long_bytes_of(cells, table.rows), used = 0;
    hr_scope scope = harness_scope(test);
    u8 *text = table_alloc(&table, long_bytes, 1), *loose_text = hr_scope_scratch(&scope, long_bytes);
    hr_view *views = table_alloc(&table, table.rows, sizeof(hr_view));
    for (int64_t row = 0; row < table.rows; row++) {
        const u8 *address = loose_text + used;
        views[row] = view_of_cell(cells[row], text, &used);
        if (views[row].size > HR_INLINE_BYTES) memcpy((u8 *)&views[row] + 8, (const void *)&address, sizeof address);
    }
    hr_scope_upload(&scope, loose_text, text, long_bytes);
    hr_column column;
    hr_view *device = hr_scope_new_column(&scope, HR_TYPE(HR_STRING), table.rows, false, &column).values;
    hr_scope_upload(&scope, device, views, table.rows * (int64_t)sizeof(hr_view));
    hr_adopt_text(&scope, &(hr_loose_text){&column, device, long_bytes}, 1, table.rows);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_column_holds(test, &column, table.rows, &table.columns.items[0], NULL, 0);
    hr_column_release(&column);
    hr_arena_free(&table.arena);
}

/* Gives the result's bytes. */
static int64_t check_gather(harness *test, host_table *table, const hr_chunk *chunk, int64_t count) {
    u32 *rows = table_alloc(table, count, sizeof(u32));
    for (int64_t i = 0; i < count; i++) rows[i] = (u32)random_below(table->rows);
    hr_scope scope = harness_scope(test);
    hr_chunk *gathered = hr_chunk_gather(&scope, chunk, hr_scope_put(&scope, rows, count * 4), count);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(gathered->rows, count);
    assert_chunk_holds(test, gathered, table, rows, 0);
    int64_t bytes = hr_chunk_bytes(gathered);
    hr_chunk_free(gathered);
    return bytes;
}

static void gathers_every_type_and_only_the_text_it_needs(void **state) {
    host_table table = table_of_every_type(2500);
    hr_chunk *chunk = upload_rows(*state, &table, 0, table.rows);
    assert_int_equal(check_gather(*state, &table, chunk, 0), 0);
    assert_in_range(check_gather(*state, &table, chunk, 1), 1, 600);
    check_gather(*state, &table, chunk, 1100);
    check_gather(*state, &table, chunk, 5000);
    hr_chunk_free(chunk);
    hr_arena_free(&table.arena);
}

static void a_bounded_gather_takes_the_leading_rows(void **state) {
    host_table table = table_of_every_type(1000);
    hr_chunk *chunk = upload_rows(*state, &table, 0, table.rows);
    hr_scope scope = harness_scope(*state);
    hr_chunk *some = hr_chunk_gather_within(&scope, chunk, NULL, table.rows, 50000);
    hr_chunk *one = hr_chunk_gather_within(&scope, chunk, NULL, table.rows, 1);
    ASSERT_OK(hr_scope_close(&scope), scope.err);
    assert_chunk_holds(*state, some, &table, NULL, 0);
    assert_in_range(hr_chunk_bytes(some), 25000, 50000);
    assert_int_equal(one->rows, 1);
    hr_chunk_free(one);
    hr_chunk_free(some);
    hr_chunk_free(chunk);
    hr_arena_free(&table.arena);
}

static void a_wide_gather_takes_few_launches(void **state) {
    harness *test = *state;
    host_table table = {.rows = 20};
    for (size_t i = 0; i < 2000; i++) add_random_column(&table, EVERY_TYPE[i % HR_COUNT_OF(EVERY_TYPE)], i % 2, 20);
    hr_chunk *chunk = upload_rows(test, &table, 0, table.rows);
    int64_t launches = test->counters.kernels_launched;
    check_gather(test, &table, chunk, 9);
    assert_in_range(test->counters.kernels_launched - launches, 1, 60);
    hr_chunk_free(chunk);
    hr_arena_free(&table.arena);
}

static hr_chunk *concat_all(harness *test, hr_chunk **parts, size_t count, const host_table *table) {
    hr_scope scope = harness_scope(test);
    hr_chunk *whole = hr_chunk_concat(&scope, parts, count);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(whole->rows, table->rows);
    assert_chunk_holds(test, whole, table, NULL, 0);
    return whole;
}

static void concatenates_many_uploads_and_slices(void **state) {
    host_table table = table_of_every_type(1500);
    hr_chunk *source = upload_rows(*state, &table, 0, table.rows), *parts[400];
    size_t count = 0;
    for (int64_t first = 0, rows; first < table.rows; first += rows, count++) {
        rows = hr_min(count == 5 ? 1030 : random_below(12), table.rows - first);
        parts[count] = count % 3 ? hr_chunk_slice(source, first, rows) : upload_rows(*state, &table, first, rows);
    }
    hr_chunk *whole = concat_all(*state, parts, count, &table);
    assert_int_equal(hr_chunk_bytes(whole), hr_chunk_bytes(source));
    assert_ptr_equal(concat_all(*state, &whole, 1, &table), whole);
    hr_chunk_free(whole);
    hr_chunk_free(source);
    hr_arena_free(&table.arena);
}

static void a_part_without_validity_is_all_valid(void **state) {
    host_table table = {.rows = 100};
    cell *cells = add_random_column(&table, HR_TYPE(HR_INT16), false, 100);
    hr_chunk *parts[2] = {upload_rows(*state, &table, 0, 60)};
    table.columns.items[0].nullable = true;
    cells[77] = (cell){0};
    parts[1] = upload_rows(*state, &table, 60, 40);
    hr_chunk_free(concat_all(*state, parts, 2, &table));
    hr_arena_free(&table.arena);
}

static void works_on_chunks_larger_than_the_device(void **state) {
    (void)state;
    harness *test = harness_with_limit(512 * HR_KIB);
    host_table table = table_of_every_type(6000);
    hr_chunk *parts[6];
    for (int64_t i = 0; i < 6; i++) parts[i] = upload_rows(test, &table, i * 1000, 1000);
    hr_chunk *whole = concat_all(test, parts, 6, &table);
    assert_true(hr_chunk_bytes(whole) > 3 * hr_pool_limit(test->run.pool));
    check_gather(test, &table, whole, 2000);
    hr_chunk_free(whole);
    hr_arena_free(&table.arena);
    harness_close(test);
}

static void a_failed_concatenation_frees_its_parts(void **state) {
    (void)state;
    harness *test = harness_with_limit(64 * HR_KIB);
    host_table table = {.rows = 12000};
    add_random_column(&table, HR_TYPE(HR_INT64), false, 10);
    hr_chunk *parts[] = {upload_rows(test, &table, 0, 6000), upload_rows(test, &table, 6000, 6000)};
    hr_scope scope = harness_scope(test);
    assert_null(hr_chunk_concat(&scope, parts, 2));
    assert_int_equal(hr_scope_close(&scope), HR_NO_MEMORY);

    hr_chunk *tall[] = {hr_chunk_new(0, HR_MAX_CHUNK_ROWS), hr_chunk_new(0, 1)};
    scope = harness_scope(test);
    assert_null(hr_chunk_concat(&scope, tall, 2));
    ASSERT_FAILS(hr_scope_close(&scope), HR_UNSUPPORTED, &test->err, "2147483648 rows");
    hr_arena_free(&table.arena);
    harness_close(test);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE(prefix_sums_pass_32_bits),
        TEST_CASE(selects_rows_at_any_alignment_and_density),
        TEST_CASE(adopts_loose_text),
        TEST_CASE(gathers_every_type_and_only_the_text_it_needs),
        TEST_CASE(a_bounded_gather_takes_the_leading_rows),
        TEST_CASE(a_wide_gather_takes_few_launches),
        TEST_CASE(concatenates_many_uploads_and_slices),
        TEST_CASE(a_part_without_validity_is_all_valid),
        TEST_CASE(works_on_chunks_larger_than_the_device),
        TEST_CASE(a_failed_concatenation_frees_its_parts),
    };
    return RUN_TESTS(tests, harness_setup, harness_teardown);
}
