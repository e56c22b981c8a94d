/* Runs this query on a Parquet file, and prints the result:
 *
 *     SELECT product, sum(price * quantity), count(*) FROM file WHERE quantity > 0 GROUP BY product ORDER BY 2 DESC
 *
 * The file has the columns product (String), price (Float64) and quantity (Int64). README.md says how to build it. */
#include <headrace.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PRODUCT, PRICE, QUANTITY, FILE_COLUMNS };
enum { RESULT_PRODUCT, RESULT_REVENUE, RESULT_SALES, RESULT_COLUMNS };

/* No call is checked here: the builder remembers its first failure. */
static const hr_plan *build_plan(hr_builder *builder, const char *path) {
    const hr_type text = {.id = HR_STRING}, float64 = {.id = HR_FLOAT64}, int64 = {.id = HR_INT64};
    const hr_scan_column columns[FILE_COLUMNS] = {
        [PRODUCT] = {.kind = HR_FROM_FILE, .type = text, .name = "product"},
        [PRICE] = {.kind = HR_FROM_FILE, .type = float64, .name = "price"},
        [QUANTITY] = {.kind = HR_FROM_FILE, .type = int64, .name = "quantity"},
    };
    const hr_parquet_scan scan = {
        .paths = &path, .path_count = 1, .columns = columns, .column_count = FILE_COLUMNS, .length = HR_ALL_ROWS};
    const hr_plan *rows = hr_plan_parquet(builder, &scan);

    const int64_t zero = 0;
    const hr_expr *compared[] = {hr_expr_column(builder, rows, QUANTITY),
                                 hr_expr_literal(builder, int64, &zero, sizeof zero)};
    const hr_plan *sales = hr_plan_filter(builder, rows, hr_expr_call(builder, "gt", compared, 2));

    const hr_expr *product = hr_expr_column(builder, sales, PRODUCT);
    const hr_expr *factors[] = {
        hr_expr_column(builder, sales, PRICE),
        hr_expr_cast(builder, hr_expr_column(builder, sales, QUANTITY), float64, HR_CAST_STRICT),
    };
    const hr_aggregate aggregates[] = {
        {.kind = HR_AGG_SUM, .input = hr_expr_call(builder, "multiply", factors, 2)},
        {.kind = HR_AGG_LEN},
    };
    const hr_plan *totals = hr_plan_group_by(builder, sales, &product, 1, aggregates, 2, false);

    const hr_sort_key key = {.value = hr_expr_column(builder, totals, RESULT_REVENUE), .descending = true};
    return hr_plan_sort(builder, totals, &key, 1);
}

/* Arrow's string view. Short text starts at `head` and runs on over the fields after it. */
typedef struct {
    int32_t size;
    char head[4];
    int32_t buffer, offset;
} text_view;

enum { INLINE_BYTES = 12, VALIDITY_BUFFER = 0, VALUE_BUFFER = 1, FIRST_TEXT_BUFFER = 2 };

static void print_text(const struct ArrowArray *column, int64_t row) {
    int64_t at = column->offset + row;
    const uint8_t *valid = column->buffers[VALIDITY_BUFFER];
    if (valid && !(valid[at / 8] >> (at % 8) & 1)) {
        printf("null");
        return;
    }
    const text_view *view = (const text_view *)column->buffers[VALUE_BUFFER] + at;
    const char *bytes = view->size <= INLINE_BYTES
                            ? (const char *)view + offsetof(text_view, head)
                            : (const char *)column->buffers[FIRST_TEXT_BUFFER + view->buffer] + view->offset;
    printf("%.*s", (int)view->size, bytes);
}

/* Sums and counts are never null. */
static void print_batch(const struct ArrowArray *batch) {
    const struct ArrowArray *revenue = batch->children[RESULT_REVENUE], *sales = batch->children[RESULT_SALES];
    const double *revenues = (const double *)revenue->buffers[VALUE_BUFFER] + revenue->offset;
    const int64_t *counts = (const int64_t *)sales->buffers[VALUE_BUFFER] + sales->offset;
    for (int64_t row = batch->offset; row < batch->offset + batch->length; row++) {
        print_text(batch->children[RESULT_PRODUCT], row);
        printf("\t%.2f\t%" PRId64 "\n", revenues[row], counts[row]);
    }
}

static hr_status print_table(hr_table *table, hr_error *err) {
    const char *const names[RESULT_COLUMNS] = {"product", "revenue", "sales"};
    struct ArrowArrayStream stream;
    hr_status status = hr_table_export(table, names, &stream, err);
    if (status != HR_OK) return status;
    printf("%s\t%s\t%s\n", names[RESULT_PRODUCT], names[RESULT_REVENUE], names[RESULT_SALES]);
    struct ArrowArray batch;
    int failure;
    while ((failure = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        print_batch(&batch);
        batch.release(&batch);
    }
    stream.release(&stream);
    if (failure) (void)snprintf(err->message, sizeof err->message, "cannot read the result: %s", strerror(failure));
    return failure ? HR_IO : HR_OK;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        (void)fprintf(stderr, "usage: %s FILE.parquet [cuda | cuda:N | cpu]\n", argv[0]);
        return 2;
    }
    const hr_option device = {"device", argc == 3 ? argv[2] : "cuda"};
    hr_error err;
    hr_context *context = NULL;
    hr_table *table = NULL;
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = build_plan(builder, argv[1]);

    hr_status status = hr_builder_status(builder, &err);
    if (status == HR_OK) status = hr_context_open(&device, 1, &context, &err);
    if (status == HR_OK) status = hr_execute(context, plan, &table, &err);
    if (status == HR_OK) status = print_table(table, &err);
    if (status != HR_OK) (void)fprintf(stderr, "%s\n", err.message);

    hr_table_free(table);
    hr_context_close(context);
    hr_builder_free(builder);
    return status == HR_OK ? 0 : 1;
}
