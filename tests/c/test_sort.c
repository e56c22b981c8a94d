#include "host_table.h"

#include "exec/sort/compare.h"
#include "exec/sort/sort.h"

#include <math.h>
#include <stdio.h>

/* Enough to be sorted in rounds. */
static int64_t many_rows(const harness *test) {
    return hr_most_compared_rows(&test->run) + 2000;
}

typedef struct {
    const host_table *table;
    const hr_sort_column *keys;
    size_t key_count;
} ordering;

static double float_of(cell value) {
    return value.size == 4 ? *(const float *)value.bytes : *(const double *)value.bytes;
}

static int compare_cells(hr_type type, cell a, cell b) {
    if (hr_type_is_text(type)) {
        int order = memcmp(a.bytes, b.bytes, a.size < b.size ? a.size : b.size);
        return order ? order : (a.size > b.size) - (a.size < b.size);
    }
    if (hr_type_is_float(type)) {
        double x = float_of(a), y = float_of(b);
        return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
    }
    int sign_bit = hr_type_is_unsigned(type) ? 0 : 0x80;
    for (size_t i = a.size; i-- > 0; sign_bit = 0)
        if (a.bytes[i] != b.bytes[i]) return (a.bytes[i] ^ sign_bit) - (b.bytes[i] ^ sign_bit);
    return 0;
}

static int compare_rows(const void *left, const void *right, void *data) {
    const ordering *by = data;
    u32 a_row = *(const u32 *)left, b_row = *(const u32 *)right;
    for (const hr_sort_column *key = by->keys; key < by->keys + by->key_count; key++) {
        const host_column *column = &by->table->columns.items[key->column];
        cell a = column->cells[a_row], b = column->cells[b_row];
        if (!a.bytes != !b.bytes) return !a.bytes == key->nulls_last ? 1 : -1;
        int order = a.bytes ? compare_cells(column->type, a, b) : 0;
        if (order) return key->descending ? -order : order;
    }
    return (a_row > b_row) - (a_row < b_row);
}

static const u32 *expected_order(host_table *table, const hr_sort_column *keys, size_t key_count) {
    u32 *rows = table_alloc(table, table->rows, sizeof(u32));
    for (int64_t row = 0; row < table->rows; row++) rows[row] = (u32)row;
    qsort_r(rows, (size_t)table->rows, sizeof(u32), compare_rows, &(ordering){table, keys, key_count});
    return rows;
}

/* Sorts by every column, each in a random direction, and frees the table. Gives the launches that it took. */
static int64_t check_sort(harness *test, host_table *table) {
    hr_sort_column *keys = table_alloc(table, (int64_t)table->columns.count, sizeof *keys);
    for (size_t i = 0; i < table->columns.count; i++) keys[i] = (hr_sort_column){i, random_below(2), random_below(2)};
    hr_chunk *chunk = upload_rows(test, table, 0, table->rows);
    int64_t launches = test->counters.kernels_launched;
    hr_scope scope = harness_scope(test);
    const u32 *order = hr_sort_rows(&scope, chunk, keys, table->columns.count);
    ASSERT_OK(scope.status, &test->err);
    const u32 *expected = expected_order(table, keys, table->columns.count);
    assert_true(memcmp(download_array(&scope, table, order, table->rows * 4), expected, (size_t)table->rows * 4) == 0);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    hr_chunk_free(chunk);
    hr_arena_free(&table->arena);
    return test->counters.kernels_launched - launches;
}

static void sorts_every_type(void **state) {
    for (size_t i = 0; i < 2 * HR_COUNT_OF(EVERY_TYPE); i++) {
        host_table table = {.rows = i % 2 ? many_rows(*state) : 200};
        add_random_column(&table, EVERY_TYPE[i / 2], true, table.rows / 2);
        check_sort(*state, &table);
    }
}

static void few_rows_take_two_launches_and_no_download(void **state) {
    harness *test = *state;
    static const int64_t sizes[] = {0, 1, 2, 33, 256, 257, 1500};
    for (size_t i = 0; i < HR_COUNT_OF(sizes); i++) {
        host_table table = {.rows = sizes[i]};
        add_random_column(&table, HR_TYPE(HR_STRING), true, 9);
        add_random_column(&table, HR_TYPE(HR_INT32), true, 50);
        int64_t downloaded = test->counters.bytes_to_host;
        assert_in_range(check_sort(test, &table), 0, sizes[i] > 256 ? 2 : 1);
        assert_int_equal(test->counters.bytes_to_host - downloaded, sizes[i] * 4); /* the check's own */
    }
}

static void merging_sorts_any_number_of_rows(void **state) {
    harness *test = *state;
    host_table table = {.rows = HR_SMALL_SORT_ROWS + 777};
    add_random_column(&table, HR_TYPE(HR_STRING), true, 3000);
    const hr_sort_column key = {0, true};
    hr_chunk *chunk = upload_rows(test, &table, 0, table.rows);
    hr_scope scope = harness_scope(test);
    u32 *order = hr_scratch_rows(&scope, table.rows);
    hr_merge_sort(&scope, hr_pin_sort_keys(&scope, chunk, &key, 1), NULL, table.rows, order);
    assert_memory_equal(download_array(&scope, &table, order, table.rows * 4), expected_order(&table, &key, 1),
                        table.rows * 4);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    hr_chunk_free(chunk);
    hr_arena_free(&table.arena);
}

static void zeros_tie_and_nans_are_greatest(void **state) {
    const double values[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1e-45, -1e-45, 1.5, -1.5};
    for (int i = 0; i < 4; i++) {
        host_table table = {.rows = i % 2 ? many_rows(*state) : 100};
        cell *cells = add_column(&table, HR_TYPE(i / 2 ? HR_FLOAT32 : HR_FLOAT64), false);
        for (int64_t row = 0; row < table.rows; row++) {
            double value = values[random_below(HR_COUNT_OF(values))];
            cells[row] = i / 2 ? new_cell(&table, &(float){(float)value}, 4) : new_cell(&table, &value, 8);
        }
        check_sort(*state, &table);
    }
}

static void later_keys_break_ties(void **state) {
    for (int i = 0; i < 6; i++) {
        host_table table = {.rows = many_rows(*state) * (i ? 1 : 5)};
        for (int key = 0; key < 7; key++)
            add_random_column(&table, EVERY_TYPE[random_below(HR_COUNT_OF(EVERY_TYPE))], random_below(2),
                              1 + random_below(key < 6 ? 4 : 3000));
        check_sort(*state, &table);
    }
}

static void rows_keep_their_order_when_no_key_differs(void **state) {
    for (int keys = 0; keys < 12; keys += 11) {
        host_table table = {.rows = many_rows(*state)};
        for (int key = 0; key < keys; key++) add_random_column(&table, EVERY_TYPE[key + 8], false, 1);
        assert_in_range(check_sort(*state, &table), 1, 7);
    }
}

static void a_narrow_range_around_zero_takes_one_pass(void **state) {
    host_table table = {.rows = many_rows(*state)};
    cell *cells = add_column(&table, HR_TYPE(HR_INT64), false);
    for (int64_t row = 0; row < table.rows; row++)
        cells[row] = new_cell(&table, &(int64_t){(random_below(200) - 100) * 1024}, 8);
    assert_in_range(check_sort(*state, &table), 1, 7);
}

static cell padded_text(host_table *table, char first, char padding, int64_t size, int64_t number) {
    char *text = memset(table_alloc(table, size + 24, 1), padding, (size_t)size);
    text[0] = first;
    int digits = number < 0 ? 0 : snprintf(text + size, 24, "%lld", (long long)number);
    return (cell){(const u8 *)text, (size_t)(size + digits)};
}

static void each_group_skips_its_own_long_prefix(void **state) {
    host_table table = {.rows = 2 * many_rows(*state)};
    cell *cells = add_column(&table, HR_TYPE(HR_STRING), true);
    for (int64_t row = 1; row < table.rows; row++) {
        int64_t group = random_below(20);
        cells[row] = padded_text(&table, (char)('a' + group), '-', 40 + 37 * group, random_below(300));
    }
    add_random_column(&table, HR_TYPE(HR_INT8), false, 3);
    assert_in_range(check_sort(*state, &table), 1, 100);
}

static void texts_that_differ_only_in_size_take_bounded_rounds(void **state) {
    for (int i = 0; i < 2; i++) {
        host_table table = {.rows = many_rows(*state) + (i ? 0 : 2000)};
        cell *cells = add_column(&table, HR_TYPE(HR_BINARY), false);
        for (int64_t row = 0; row < table.rows; row++)
            cells[row] = padded_text(&table, 'a', i ? '\0' : 'a', 1 + random_below(i ? 100 : 700), -1);
        assert_in_range(check_sort(*state, &table), 1, 550);
    }
}

/* A table's rows, uploaded a chunk at a time. */
typedef struct {
    hr_source source;
    harness *test;
    const host_table *table;
    int64_t row, chunk_rows, failing_row;
    bool closed;
} table_source;

static hr_status next_rows(hr_source *source, hr_chunk **out, hr_error *err) {
    table_source *self = (table_source *)source;
    int64_t rows = hr_min(self->chunk_rows, self->table->rows - self->row);
    if (self->failing_row && self->row >= self->failing_row) return hr_fail(err, HR_IO, "the input broke");
    *out = rows ? upload_rows(self->test, self->table, self->row, rows) : NULL;
    self->row += rows;
    return HR_OK;
}

static void close_rows(hr_source *source) {
    ((table_source *)source)->closed = true;
}

static table_source source_of(harness *test, const host_table *table, int64_t chunk_rows) {
    return (table_source){{.next = next_rows, .close = close_rows, .rows = table->rows}, test, table, 0, chunk_rows};
}

/* Gives the largest chunk's bytes. */
static int64_t check_source(harness *test, host_table *table, int64_t chunk_rows, const hr_sort_request *request) {
    const u32 *expected = expected_order(table, request->keys, request->key_count);
    table_source input = source_of(test, table, chunk_rows);
    hr_source *sorted;
    ASSERT_OK(hr_sort_open(&test->run, &input.source, request, &sorted, &test->err), &test->err);
    int64_t rows = 0, largest = 0;
    for (hr_chunk *chunk;; hr_chunk_free(chunk)) {
        ASSERT_OK(sorted->next(sorted, &chunk, &test->err), &test->err);
        if (!chunk) break;
        assert_int_equal(chunk->column_count, request->output_count);
        assert_chunk_holds(test, chunk, table, expected, rows);
        rows += chunk->rows;
        largest = hr_max(largest, hr_chunk_bytes(chunk));
    }
    assert_int_equal(rows, hr_min(table->rows, request->limit));
    hr_source_close(sorted);
    assert_true(input.closed);
    return largest;
}

/* Row numbers, to show the order of ties; then a key with many ties, one that ascends, and text. */
static host_table table_to_cut(int64_t rows) {
    host_table table = {.rows = rows};
    cell *numbers = add_column(&table, HR_TYPE(HR_INT64), false);
    for (int64_t row = 0; row < rows; row++) numbers[row] = new_cell(&table, &row, 8);
    add_random_column(&table, HR_TYPE(HR_INT16), true, 5);
    add_random_column(&table, HR_TYPE(HR_STRING), true, rows / 3 + 1);
    return table;
}

static void top_k_is_stable_for_any_limit(void **state) {
    static const int64_t limits[] = {0, 1, 100, 2500, HR_ALL_ROWS};
    static const hr_sort_column keys[] = {{0, true}, {1, false, true}, {2, true}};
    host_table table = table_to_cut(30000), empty = table_to_cut(0);
    for (size_t i = 0; i < HR_COUNT_OF(limits); i++) {
        for (size_t key = 0; key < HR_COUNT_OF(keys); key++)
            check_source(*state, &table, key == 1 ? 20000 : 11000, &(hr_sort_request){&keys[key], 1, 2, limits[i]});
        check_source(*state, &empty, 1, &(hr_sort_request){keys, 1, 3, limits[i]});
    }
    check_source(*state, &table, 77, &(hr_sort_request){&keys[1], 2, 3, 40});
    hr_arena_free(&table.arena);
    hr_arena_free(&empty.arena);
}

static void top_k_holds_little_even_when_every_row_is_a_new_best(void **state) {
    (void)state;
    harness *test = harness_with_limit(128 * HR_KIB);
    host_table table = table_to_cut(30000);
    check_source(test, &table, 300, &(hr_sort_request){&(hr_sort_column){0, true}, 1, 3, 50});
    assert_true(test->counters.bytes_to_host < 32 * HR_KIB); /* nothing was evicted */
    hr_arena_free(&table.arena);
    harness_close(test);
}

static void chunks_stay_small_when_long_texts_sort_together(void **state) {
    (void)state;
    harness *test = harness_with_limit(HR_GIB);
    test->run.chunk_bytes = 16 * HR_KIB;
    host_table table = {.rows = 2000};
    cell *cells = add_column(&table, HR_TYPE(HR_STRING), false);
    for (int64_t row = 0; row < table.rows; row++)
        cells[row] = padded_text(&table, row % 20 ? 'a' : 'z', '.', row % 20 ? 1 : 3000, row);
    int64_t largest = check_source(test, &table, 500, &(hr_sort_request){&(hr_sort_column){0}, 1, 1, HR_ALL_ROWS});
    assert_in_range(largest, 8 * HR_KIB, 24 * HR_KIB);
    hr_arena_free(&table.arena);
    harness_close(test);
}

static harness *harness_with_small_chunks(int64_t device_bytes, int64_t host_bytes) {
    harness *test = harness_open(harness_target(), &(hr_limits){device_bytes, host_bytes});
    test->run.chunk_bytes = device_bytes / 16;
    return test;
}

static int64_t table_bytes(const host_table *table) {
    int64_t bytes = 0;
    for (const host_column *column = table->columns.items; column < table->columns.items + table->columns.count;
         column++)
        bytes += table->rows * (hr_type_width(column->type) + column->nullable) +
                 (hr_type_is_text(column->type) ? long_bytes_of(column->cells, table->rows) : 0);
    return bytes;
}

static void sorts_ten_times_the_limit_whatever_the_skew(void **state) {
    (void)state;
    static const hr_sort_column keys[] = {{0}, {0, true}, {3}, {1, true, true}, {2}};
    host_table table = table_to_cut(30000);
    cell *mostly_one_value = add_random_column(&table, HR_TYPE(HR_FLOAT64), true, 1000);
    for (int64_t row = 0; row < table.rows; row++)
        if (random_below(4)) mostly_one_value[row] = new_cell(&table, &(double){0}, 8);
    for (size_t key = 0; key < HR_COUNT_OF(keys); key++) {
        int64_t limit = table_bytes(&table) / 10;
        harness *test = harness_with_small_chunks(limit, key % 2 ? limit : HR_GIB);
        check_source(test, &table, 170, &(hr_sort_request){&keys[key], key == 3 ? 2 : 1, 3, HR_ALL_ROWS});
        assert_in_range(test->counters.peak_device_bytes, 1, limit);
        assert_true(test->counters.bytes_spilled > 8 * limit);
        harness_close(test);
    }
    hr_arena_free(&table.arena);
}

static void shuffled_rows_are_spilled_only_once(void **state) {
    (void)state;
    host_table table = {.rows = 60000};
    add_random_column(&table, HR_TYPE(HR_INT64), false, table.rows);
    for (int i = 0; i < 3; i++) add_random_column(&table, (hr_type){.id = HR_DECIMAL, .precision = 38}, false, 100);
    harness *test = harness_with_small_chunks(HR_MIB, HR_GIB);
    check_source(test, &table, 1000, &(hr_sort_request){&(hr_sort_column){0}, 1, 4, HR_ALL_ROWS});
    assert_in_range(test->counters.bytes_spilled, 1, table_bytes(&table) * 5 / 4);
    harness_close(test);
    hr_arena_free(&table.arena);
}

static void sorts_long_text_past_the_limit(void **state) {
    (void)state;
    host_table table = {.rows = 4000};
    cell *cells = add_column(&table, HR_TYPE(HR_STRING), true);
    for (int64_t row = 1; row < table.rows; row++) {
        bool is_long = row % 16 == 0; /* these sort together, so ranges of equal rows differ greatly in bytes */
        cells[row] = padded_text(&table, is_long ? 'm' : "az"[row % 2], '.', is_long ? 9000 : 3, random_below(500));
    }
    add_random_column(&table, HR_TYPE(HR_INT32), false, table.rows);
    harness *test = harness_with_small_chunks(192 * HR_KIB, HR_GIB);
    check_source(test, &table, 16, &(hr_sort_request){&(hr_sort_column){0}, 1, 2, HR_ALL_ROWS});
    harness_close(test);
    hr_arena_free(&table.arena);
}

static void narrow_rows_and_large_limits_pass_the_budget_too(void **state) {
    (void)state;
    static const int64_t limits[] = {HR_ALL_ROWS, 45000};
    host_table table = {.rows = 100000};
    add_random_column(&table, HR_TYPE(HR_INT8), false, 200);
    add_random_column(&table, HR_TYPE(HR_UINT8), false, 200);
    harness *test = harness_with_small_chunks(256 * HR_KIB, HR_GIB);
    for (size_t i = 0; i < HR_COUNT_OF(limits); i++)
        check_source(test, &table, 30000, &(hr_sort_request){&(hr_sort_column){1}, 1, 2, limits[i]});
    check_source(test, &table, 30000, &(hr_sort_request){NULL, 0, 2, HR_ALL_ROWS});
    harness_close(test);
    hr_arena_free(&table.arena);
}

/* Gives the first chunk's status, and closes the sort with rows still to come. */
static hr_status abandon_sort(harness *test, const host_table *table, int64_t chunk_rows, int64_t failing_row) {
    table_source input = source_of(test, table, chunk_rows);
    input.failing_row = failing_row;
    hr_sort_request request = {(hr_sort_column[]){{2}, {0}}, 2, 3, HR_ALL_ROWS};
    hr_source *sorted;
    hr_chunk *chunk;
    ASSERT_OK(hr_sort_open(&test->run, &input.source, &request, &sorted, &test->err), &test->err);
    hr_status status = sorted->next(sorted, &chunk, &test->err);
    assert_int_equal(chunk != NULL, status == HR_OK);
    hr_chunk_free(chunk);
    hr_source_close(sorted);
    harness_close(test);
    return status;
}

static void failures_leak_nothing(void **state) {
    (void)state;
    host_table table = table_to_cut(3000);
    assert_int_equal(abandon_sort(harness_with_limit(HR_GIB), &table, 100, 2000), HR_IO);
    assert_int_equal(abandon_sort(harness_with_small_chunks(64 * HR_KIB, HR_GIB), &table, 100, 2000), HR_IO);
    int failures = 0;
    hr_status status = HR_NO_MEMORY;
    for (int64_t limit = 6 * HR_KIB; status == HR_NO_MEMORY && limit < 64 * HR_KIB; limit += 512, failures++)
        status = abandon_sort(harness_with_small_chunks(limit, HR_GIB), &table, 100, 0);
    assert_int_equal(status, HR_OK);
    assert_true(failures > 3);
    hr_arena_free(&table.arena);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE(sorts_every_type),
        TEST_CASE(few_rows_take_two_launches_and_no_download),
        TEST_CASE(merging_sorts_any_number_of_rows),
        TEST_CASE(zeros_tie_and_nans_are_greatest),
        TEST_CASE(later_keys_break_ties),
        TEST_CASE(rows_keep_their_order_when_no_key_differs),
        TEST_CASE(a_narrow_range_around_zero_takes_one_pass),
        TEST_CASE(each_group_skips_its_own_long_prefix),
        TEST_CASE(texts_that_differ_only_in_size_take_bounded_rounds),
        TEST_CASE(top_k_is_stable_for_any_limit),
        TEST_CASE(top_k_holds_little_even_when_every_row_is_a_new_best),
        TEST_CASE(chunks_stay_small_when_long_texts_sort_together),
        TEST_CASE(sorts_ten_times_the_limit_whatever_the_skew),
        TEST_CASE(shuffled_rows_are_spilled_only_once),
        TEST_CASE(sorts_long_text_past_the_limit),
        TEST_CASE(narrow_rows_and_large_limits_pass_the_budget_too),
        TEST_CASE(failures_leak_nothing),
    };
    return RUN_TESTS(tests, harness_setup, harness_teardown);
}
