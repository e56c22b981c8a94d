/* A whole IPC file, scanned and exported. Nothing reads its leading magic, so a change to that chooses tiny chunks. */
#include "input_file.h"

static hr_context *context_for(bool is_tiny) {
    static hr_context *contexts[2];
    const hr_option options[] = {{"device", "cpu"},
                                 {"device_limit", "64MiB"},
                                 {"cache", "false"},
                                 {"target_partition_size", is_tiny ? "256" : "4MiB"}};
    hr_error err;
    if (!contexts[is_tiny]) ASSERT_OK(hr_context_open(options, HR_COUNT_OF(options), &contexts[is_tiny], &err), &err);
    return contexts[is_tiny];
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const names[] = {"word", "flag", "int32"};
    static const hr_type types[] = {{HR_STRING}, {HR_BOOLEAN}, {HR_INT32}};
    const char *path = save_input(bytes, size);
    hr_error err;
    hr_table *table = NULL;
    struct ArrowArrayStream stream;
    hr_builder *builder = hr_builder_new();
    const hr_plan *plan = hr_plan_ipc_scan(builder, &(hr_file_list){&path, 1}, names, types, HR_COUNT_OF(names));
    hr_status status = hr_builder_status(builder, &err);
    if (status == HR_OK) status = hr_execute(context_for(bytes[0] != 'A'), plan, &table, &err);
    if (status == HR_OK) status = hr_table_export(table, names, &stream, &err);
    if (status == HR_OK)
        stream.release(&stream);
    else if (status != HR_UNSUPPORTED && status != HR_NO_MEMORY)
        fail_msg("%s", err.message);
    hr_table_free(table);
    hr_builder_free(builder);
    return 0;
}
