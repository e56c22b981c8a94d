/* Whole queries on a device whose memory another program takes while they run. */
#include "harness.h"

#include "backend/target.h"
#include "exec/context.h"

enum { ROWS = 400000, KEY_FACTOR = 1000003 };

/* The CPU target, with a capacity that drops once `calm_allocations` have been made. */
static struct {
    hr_target_ops ops;
    _Atomic int64_t capacity, held, calm_allocations;
    int64_t later_capacity;
} card;

static hr_status allocate(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    if (card.calm_allocations-- == 0) card.capacity = card.later_capacity;
    if (card.held + bytes > card.capacity) return hr_fail(err, HR_NO_MEMORY, "the card is full");
    card.held += bytes;
    return hr_cpu_ops.alloc(backend, bytes, out, err);
}

static void release(hr_backend *backend, void *memory, int64_t bytes) {
    card.held -= bytes;
    hr_cpu_ops.free(backend, memory, bytes);
}

static hr_status measure(hr_backend *backend, int64_t held, int64_t *out, hr_error *err) {
    (void)backend, (void)held, (void)err;
    *out = card.capacity;
    return HR_OK;
}

static hr_context *open_card(int64_t calm_allocations, int64_t later_capacity) {
    hr_context *context;
    hr_error err;
    assert_int_equal(unsetenv("HEADRACE_WARP_MODE"), 0);
    ASSERT_OK(hr_context_open(&(hr_option){"device", "cpu"}, 1, &context, &err), &err);
    card.ops = hr_cpu_ops;
    card.ops.alloc = allocate;
    card.ops.free = release;
    card.ops.capacity = measure;
    card.capacity = HR_GIB;
    card.calm_allocations = calm_allocations;
    card.later_capacity = later_capacity;
    context->run.backend->ops = &card.ops;
    return context;
}

static int64_t keys[ROWS];

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    (void)stream;
    *out = (struct ArrowSchema){.format = "l", .release = release_schema};
    return 0;
}

static int give_keys(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    static const void *buffers[] = {NULL, keys};
    *out = (struct ArrowArray){ROWS, .n_buffers = 2, .buffers = buffers};
    out->release = stream->private_data ? NULL : release_array;
    stream->private_data = keys;
    return 0;
}

/* A group for each row, whose table is pinned and so cannot be evicted. */
static const hr_plan *distinct_keys(hr_builder *builder) {
    for (int64_t i = 0; i < ROWS; i++) keys[i] = i * KEY_FACTOR;
    struct ArrowArrayStream stream = {give_schema, give_keys, .release = release_stream}, *streams = &stream;
    const hr_plan *rows = hr_plan_arrow(builder, &streams, 1, ROWS);
    const hr_expr *key = hr_expr_column(builder, rows, 0);
    return hr_plan_group_by(builder, rows, &key, 1, NULL, 0, false);
}

static hr_status count_whole(hr_context *context, const hr_plan *plan, int64_t *rows, hr_error *err) {
    hr_table *table;
    HR_CHECK(hr_execute(context, plan, &table, err));
    *rows = hr_table_rows(table);
    hr_table_free(table);
    return HR_OK;
}

static hr_status count_streamed(hr_context *context, const hr_plan *plan, int64_t *rows, hr_error *err) {
    hr_status status;
    hr_cursor *cursor;
    HR_CHECK(hr_cursor_open(context, plan, NULL, &cursor, err));
    *rows = 0;
    for (hr_table *table; (status = hr_cursor_next(cursor, &table, err)) == HR_OK && table; hr_table_free(table))
        *rows += hr_table_rows(table);
    hr_cursor_close(cursor);
    return status;
}

static void a_query_is_planned_again_for_what_is_left(void **state) {
    (void)state;
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = distinct_keys(builder);
    for (int calm = 0; calm < 8; calm++) {
        hr_context *context = open_card(calm, 2 * HR_MIB);
        hr_error err;
        int64_t rows = 0;
        ASSERT_OK((calm % 2 ? count_streamed : count_whole)(context, plan, &rows, &err), &err);
        assert_int_equal(rows, ROWS);
        assert_in_range(hr_pool_limit(context->run.pool), HR_MIB, 2 * HR_MIB);
        hr_context_close(context);
        assert_int_equal(card.held, 0);
    }
    hr_builder_free(builder);
}

static void a_full_card_fails_the_query_and_not_the_next(void **state) {
    (void)state;
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = distinct_keys(builder);
    hr_context *context = open_card(2, 1000);
    hr_error err;
    int64_t rows = 0;
    ASSERT_FAILS(count_whole(context, plan, &rows, &err), HR_NO_MEMORY, &err, "stop what else is using it");
    card.capacity = HR_GIB;
    ASSERT_OK(count_whole(context, plan, &rows, &err), &err);
    assert_int_equal(rows, ROWS);
    hr_context_close(context);
    hr_builder_free(builder);
}

int main(void) {
    const test_case tests[] = {TEST_CASE(a_query_is_planned_again_for_what_is_left),
                               TEST_CASE(a_full_card_fails_the_query_and_not_the_next)};
    return RUN_TESTS(tests, NULL, NULL);
}
