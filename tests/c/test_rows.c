/* Aggregates and windows inside expressions, as a C program asks for them. */
#include "host_arrow.h"

enum { ROWS = 6 };

static const int64_t KEYS[ROWS] = {1, 2, 1, 2, 1, 3}, VALUES[ROWS] = {30, 5, 10, 7, 20, 1};

typedef struct {
    host_table table;
    hr_builder *builder;
    const hr_plan *plan;
    const hr_expr *value;
    const hr_rows *all, *by_key;
} sample;

static int open_sample(void **state) {
    static sample self;
    self = (sample){.table.rows = ROWS, .builder = hr_builder_new()};
    struct ArrowArrayStream *streams[2];
    for (size_t column = 0; column < 2; column++) {
        cell *cells = add_column(&self.table, HR_TYPE(HR_INT64), false);
        for (size_t row = 0; row < ROWS; row++)
            cells[row] = new_cell(&self.table, &(column ? VALUES : KEYS)[row], sizeof(int64_t));
        streams[column] = &new_stream(&self.table, &self.table.columns.items[column], 1, 0, 0)->stream;
    }
    self.plan = hr_plan_arrow(self.builder, streams, 2, ROWS);
    const hr_expr *key = hr_expr_column(self.builder, self.plan, 0);
    self.value = hr_expr_column(self.builder, self.plan, 1);
    self.all = hr_rows_of(self.builder, self.plan);
    self.by_key = hr_rows_over(self.builder, self.all, &key, 1, NULL, 0);
    *state = &self;
    return 0;
}

static int close_sample(void **state) {
    sample *self = *state;
    hr_builder_free(self->builder);
    hr_arena_free(&self->table.arena);
    return 0;
}

static void assert_last_column(const sample *self, const hr_plan *plan, const int64_t *expected, int64_t count) {
    hr_error err;
    hr_context *context;
    hr_table *table;
    struct ArrowArrayStream stream;
    ASSERT_OK(hr_builder_status(self->builder, &err), &err);
    ASSERT_OK(hr_context_open(&(hr_option){"device", "cpu"}, 1, &context, &err), &err);
    ASSERT_OK(hr_execute(context, plan, &table, &err), &err);
    assert_int_equal(hr_table_rows(table), count);
    ASSERT_OK(hr_table_export(table, (const char *[]){"a", "b"}, &stream, &err), &err);
    for (struct ArrowArray batch; stream.get_next(&stream, &batch) == 0 && batch.release; batch.release(&batch)) {
        const struct ArrowArray *column = batch.children[batch.n_children - 1];
        const int64_t *values = (const int64_t *)column->buffers[1] + column->offset;
        for (int64_t row = 0; row < batch.length && count > 0; row++, count--)
            assert_int_equal(values[row], *expected++);
    }
    assert_int_equal(count, 0);
    stream.release(&stream);
    hr_table_free(table);
    hr_context_close(context);
}

static const hr_expr *aggregate(const sample *self, const hr_rows *rows, hr_aggregate_kind kind, const hr_expr *input) {
    return hr_expr_aggregate(self->builder, rows, &(hr_aggregate){kind, .input = input});
}

static const hr_expr *above_least(const sample *self) {
    const hr_expr *operands[] = {self->value, aggregate(self, self->by_key, HR_AGG_MIN, self->value)};
    return hr_expr_call(self->builder, "subtract", operands, 2);
}

static void an_aggregate_is_an_operand(void **state) {
    const sample *self = *state;
    const hr_expr *above = above_least(self);
    assert_false(hr_expr_is_row_wise(above));
    assert_last_column(self, hr_plan_select(self->builder, self->all, &above, 1), (int64_t[]){20, 0, 0, 2, 10, 0},
                       ROWS);
}

static void a_window_reads_an_aggregate(void **state) {
    const sample *self = *state;
    hr_window_function sum = {HR_WINDOW_SUM, above_least(self), .frame = {HR_FRAME_ROWS, HR_FRAME_START, 0}};
    const hr_expr *total = hr_expr_window(self->builder, self->by_key, &sum, NULL, 0, false);
    assert_last_column(self, hr_plan_select(self->builder, self->all, &total, 1), (int64_t[]){20, 0, 20, 2, 30, 0},
                       ROWS);
}

static void a_group_has_a_quantile(void **state) {
    const sample *self = *state;
    const hr_expr *middle = hr_expr_quantile(self->builder, self->by_key, self->value, 0.5, HR_QUANTILE_HIGHER);
    assert_last_column(self, hr_plan_reduce(self->builder, self->by_key, &middle, 1, true), (int64_t[]){20, 7, 1}, 3);
}

static void a_group_that_a_step_empties_is_still_there(void **state) {
    const sample *self = *state;
    const hr_rows *sorted = hr_rows_sort(self->builder, self->by_key, &(hr_sort_key){self->value}, 1);
    const hr_expr *rest = aggregate(self, hr_rows_slice(self->builder, sorted, 1, 2), HR_AGG_SUM, self->value);
    assert_last_column(self, hr_plan_reduce(self->builder, self->by_key, &rest, 1, true), (int64_t[]){50, 7, 0}, 3);
}

static void a_projection_takes_no_aggregate(void **state) {
    const sample *self = *state;
    const hr_expr *above = above_least(self);
    hr_error err;
    assert_null(hr_plan_project(self->builder, self->plan, &above, 1));
    assert_int_equal(hr_builder_status(self->builder, &err), HR_INVALID);
}

static void a_group_has_no_value_of_one_row(void **state) {
    const sample *self = *state;
    hr_error err;
    assert_null(hr_plan_reduce(self->builder, self->by_key, &self->value, 1, false));
    ASSERT_FAILS(hr_builder_status(self->builder, &err), HR_INVALID, &err, "rows that it has no value for");
}

#define ON_SAMPLE(test) TEST_CASE_WITH(test, open_sample, close_sample)

int main(void) {
    const test_case tests[] = {
        ON_SAMPLE(an_aggregate_is_an_operand),      ON_SAMPLE(a_window_reads_an_aggregate),
        ON_SAMPLE(a_group_has_a_quantile),          ON_SAMPLE(a_group_that_a_step_empties_is_still_there),
        ON_SAMPLE(a_projection_takes_no_aggregate), ON_SAMPLE(a_group_has_no_value_of_one_row)};
    return RUN_TESTS(tests, NULL, NULL);
}
