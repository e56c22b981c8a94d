#include "exec/table.h"

#include <stdlib.h>
#include <string.h>

hr_status hr_table_new(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err) {
    size_t count = plan->column_count;
    hr_table *table = calloc(1, sizeof *table + count * (sizeof *table->facts + sizeof *table->types));
    if (!table) return hr_no_memory(err);
    table->references = 1;
    table->context = hr_context_retain(context);
    table->run = context->run;
    table->run.chunk_bytes = hr_chunk_bytes_within(context->run.chunk_bytes, hr_pool_limit(context->run.pool));
    table->run.counters = &table->counters;
    table->column_count = count;
    table->facts = (hr_column_facts *)(table + 1);
    table->types = memcpy(table->facts + count, plan->types, count * sizeof *table->types);
    *out = table;
    return HR_OK;
}

hr_table *hr_table_retain(hr_table *table) {
    table->references++;
    return table;
}

void hr_table_free(hr_table *table) {
    if (!table || --table->references > 0) return;
    hr_chunk_list_free(&table->chunks);
    hr_writer_free(&table->operators);
    hr_context_close(table->context);
    free(table);
}

int64_t hr_table_rows(const hr_table *table) {
    return table->chunks.rows;
}

int64_t hr_table_bytes(const hr_table *table) {
    int64_t bytes = 0;
    for (size_t i = 0; i < table->chunks.count; i++) bytes += hr_chunk_bytes(table->chunks.chunks[i]);
    return bytes;
}

hr_type hr_table_column_type(const hr_table *table, size_t index) {
    return index < table->column_count ? table->types[index] : (hr_type){0};
}

void hr_table_statistics(const hr_table *table, hr_statistics *out) {
    const hr_counters *counters = &table->counters;
    *out = (hr_statistics){.bytes_read = counters->bytes_read,
                           .bytes_to_device = counters->bytes_to_device,
                           .bytes_to_host = counters->bytes_to_host,
                           .bytes_spilled = counters->bytes_spilled,
                           .peak_device_bytes = counters->peak_device_bytes,
                           .chunks = counters->chunks,
                           .kernels_launched = counters->kernels_launched,
                           .kernels_compiled = counters->kernels_compiled};
}

const char *hr_table_operators(const hr_table *table) {
    return table->operators.failed ? "" : hr_writer_text(&table->operators);
}

static void release_table(void *table) {
    hr_table_free(table);
}

const hr_plan *hr_plan_table(hr_builder *builder, hr_table *table) {
    if (!hr_builder_accepts(builder, table)) return NULL;
    if (!hr_builder_keep(builder, release_table, hr_table_retain(table))) return NULL;
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_TABLE, NULL, 0, table->types, table->column_count);
    if (plan) plan->table = table;
    return plan;
}

hr_status hr_table_open(hr_query *query, const hr_table *table, hr_source **out, hr_error *err) {
    *out = query->dry || table->run.pool == query->run->pool
               ? hr_chunk_list_source(query, &table->chunks, table->facts, (hr_cleanup){0})
               : hr_foreign_table_source(query, table);
    return *out ? HR_OK : hr_no_memory(err);
}
