/* A whole Parquet file, scanned and exported: page headers, levels and encodings. It never runs on a GPU.
 *
 * Nothing reads the file's leading magic, so changes to it choose where pages are decompressed and which rows are read.
 */
#include "input_file.h"

#include "plan/builder.h"

enum { MAX_COLUMNS = 3, MAX_ROWS = 1 << 16 }; /* a few honest bytes can hold billions of rows */

static hr_context *context_for(bool on_host) {
    static hr_context *contexts[2];
    const hr_option options[] = {
        {"device", "cpu"}, {"device_limit", "64MiB"}, {"cache", "false"}, {"decompress", on_host ? "host" : "auto"}};
    hr_error err;
    if (!contexts[on_host]) ASSERT_OK(hr_context_open(options, HR_COUNT_OF(options), &contexts[on_host], &err), &err);
    return contexts[on_host];
}

static void scan_column(hr_context *context, const char *path, const hr_field *field, int64_t offset) {
    hr_error err;
    hr_table *table;
    struct ArrowArrayStream stream;
    hr_builder *builder = hr_builder_new();
    const char *name = hr_builder_format(builder, "%.*s", (int)field->name.size, (const char *)field->name.bytes);
    hr_parquet_scan scan = {&path, 1, &(hr_scan_column){HR_FROM_FILE, field->type, name}, 1, offset, MAX_ROWS};
    hr_status status = hr_execute(context, hr_plan_parquet(builder, &scan), &table, &err);
    size_t parts = hr_type_parts(field->type);
    const char **names = hr_builder_alloc(builder, parts, sizeof(const char *));
    for (size_t i = 0; i < parts; i++) names[i] = name;
    if (status == HR_OK) status = hr_table_export(table, names, &stream, &err);
    if (status == HR_OK)
        stream.release(&stream);
    else if (status != HR_CORRUPT && status != HR_UNSUPPORTED && status != HR_NO_MEMORY)
        fail_msg("%s", err.message);
    hr_table_free(table);
    hr_builder_free(builder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = save_input(bytes, size);
    hr_footer *footer = read_footer(path);
    for (size_t i = 0; footer && i < footer->field_count && i < MAX_COLUMNS; i++)
        if (footer->fields[i].is_readable)
            scan_column(context_for(bytes[0] != 'P'), path, &footer->fields[i], bytes[1] ^ 'A');
    hr_file_summary_release(footer);
    return 0;
}
