#include "exec/emit.h"

#include "base/numbers.h"
#include "kernels/tables/move_abi.h"
#include "primitives/children.h"
#include "primitives/primitives.h"

/* Compile time grows faster than a kernel's length, and a kernel pins all that it writes. */
enum { WINDOW_CHUNKS = 2 };
_Static_assert((int)HR_COLUMNS_PER_KERNEL <= HR_MOVES_PER_LAUNCH, "one launch adopts a kernel's text");

typedef struct hr_emit_kernel {
    hr_generated kernel;
    size_t count, columns[HR_COLUMNS_PER_KERNEL];
    hr_output outputs[HR_COLUMNS_PER_KERNEL];
} emit_kernel;

static void attach_children(hr_scope *scope, hr_emitter *emitter, size_t index, hr_chunk *chunk) {
    const hr_column *origin = hr_follow_path(emitter->values.items[index]->origin);
    if (!origin || scope->status != HR_OK) return;
    hr_column *column = &chunk->columns[index];
    column->children = hr_children_share(origin->children);
    if (emitter->layout == HR_COMPACT) emitter->child_bytes += hr_trim_children(scope, column, chunk->rows);
}

static hr_status write_columns(hr_emitter *emitter, emit_kernel *part, hr_row_set rows, hr_chunk *chunk,
                               hr_error *err) {
    hr_scope scope = hr_scope_open(emitter->pipeline->query->run, err);
    for (size_t i = 0; i < part->count; i++) {
        const hr_value *value = emitter->values.items[part->columns[i]];
        hr_column_writer writer = hr_scope_new_column(&scope, value->type, rows.count, value->facts.nullable,
                                                      &chunk->columns[part->columns[i]]);
        part->outputs[i] = (hr_output){writer.values, writer.valid};
    }
    u64 long_bytes[HR_COLUMNS_PER_KERNEL] = {0};
    hr_generated_launch(&scope, &part->kernel, rows, long_bytes);
    hr_loose_text loose[HR_COLUMNS_PER_KERNEL];
    size_t loose_count = 0;
    for (size_t i = 0, text = 0; i < part->count && scope.status == HR_OK; i++) {
        hr_column *column = &chunk->columns[part->columns[i]];
        int64_t bytes = hr_type_is_text(column->type) ? (int64_t)long_bytes[text++] : 0;
        if (bytes) loose[loose_count++] = (hr_loose_text){column, part->outputs[i].values, bytes};
    }
    hr_adopt_text(&scope, loose, loose_count, rows.count);
    for (size_t i = 0; i < part->count; i++) attach_children(&scope, emitter, part->columns[i], chunk);
    return hr_scope_close(&scope);
}

static hr_status write_window(hr_emitter *emitter, hr_row_set rows, hr_chunk **out, hr_error *err) {
    emitter->child_bytes = 0;
    hr_status status = HR_OK;
    hr_pipeline *pipeline = emitter->pipeline;
    hr_chunk *chunk = hr_chunk_new(emitter->values.count, rows.count);
    hr_chunk *window = emitter->selected ? NULL : hr_chunk_slice(pipeline->chunk, rows.first, rows.count);
    if (!chunk || (!emitter->selected && !window)) HR_TRY(hr_no_memory(err));
    for (size_t i = 0; window && i < emitter->values.count; i++)
        if (emitter->passes_through[i])
            chunk->columns[i] = hr_column_share(&window->columns[emitter->values.items[i]->column - pipeline->inputs]);
    for (size_t i = 0; i < emitter->kernels.count; i++)
        HR_TRY(write_columns(emitter, emitter->kernels.items[i], rows, chunk, err));
    *out = chunk;
    chunk = NULL;
done:
    hr_chunk_free(window);
    hr_chunk_free(chunk);
    return status;
}

void hr_draft_store(hr_draft *draft, hr_value *value, const hr_output *output) {
    hr_graph *graph = draft->graph;
    hr_parameter *to = HR_PARAMETER(graph, hr_output, output);
    hr_value *args[] = {value, NULL};
    hr_function store = {HR_OP("store", hr_shape_of(value->type), value->facts.nullable), .nulls = HR_NULL_NEVER};
    if (hr_type_is_text(value->type)) {
        store = (hr_function){HR_OP("store_text", value->facts.nullable), .nulls = HR_NULL_NEVER};
        args[1] = hr_draft_tally(draft, hr_draft_counters(draft, 1));
    }
    hr_draft_run(draft, HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), store, args, args[1] ? 2 : 1, HR_PARAMETERS(to)));
}

static hr_status compile(hr_emitter *emitter, emit_kernel *part, hr_error *err) {
    hr_query *query = emitter->pipeline->query;
    hr_draft draft = {&query->graph};
    if (!emitter->selected && part == emitter->kernels.items[0]) hr_draft_steps(&draft, &emitter->pipeline->steps);
    /* A store might alias a later load, so all loads come first and can be in flight together. */
    for (size_t i = 0; i < part->count; i++) hr_draft_prefetch(&draft, emitter->values.items[part->columns[i]]);
    for (size_t i = 0; i < part->count; i++)
        hr_draft_store(&draft, emitter->values.items[part->columns[i]], &part->outputs[i]);
    return hr_draft_finish(&draft, query->run, "pipeline_emit", &part->kernel, err);
}

static emit_kernel *add_kernel(hr_emitter *emitter) {
    hr_graph *graph = &emitter->pipeline->query->graph;
    emit_kernel *part = HR_GRAPH_NEW(graph, emit_kernel, 1);
    if (part) HR_GRAPH_PUSH(graph, emitter->kernels, part);
    return part;
}

static void share_out_columns(hr_emitter *emitter) {
    hr_column_facts *facts = emitter->facts;
    emit_kernel *part = !emitter->selected && emitter->pipeline->steps.count ? add_kernel(emitter) : NULL;
    double row_bytes = 1;
    for (size_t i = 0; i < emitter->values.count; i++) {
        const hr_value *value = emitter->values.items[i];
        bool compact = !value->facts.encoded && !hr_type_is_indirect(value->type);
        facts[i] = value->facts;
        emitter->passes_through[i] =
            !emitter->selected && value->column && (compact || emitter->layout == HR_AS_STORED);
        if (emitter->passes_through[i]) continue;
        facts[i].encoded = facts[i].repetitive = false;
        row_bytes += facts[i].row_bytes;
        if (!part || part->count == HR_COLUMNS_PER_KERNEL) part = add_kernel(emitter);
        if (part) part->columns[part->count++] = i;
    }
    emitter->window_rows = emitter->usual_rows =
        hr_max(1, (int64_t)((double)(WINDOW_CHUNKS * emitter->pipeline->query->run->chunk_bytes) / row_bytes));
}

hr_status hr_emitter_open(hr_emitter *emitter, hr_pipeline *pipeline, hr_values values, hr_layout layout, bool selected,
                          hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    *emitter = (hr_emitter){pipeline,
                            values,
                            layout,
                            selected,
                            HR_GRAPH_NEW(graph, hr_column_facts, values.count),
                            HR_GRAPH_NEW(graph, bool, values.count)};
    if (graph->failed) return hr_no_memory(err);
    share_out_columns(emitter);
    for (size_t i = 0; i < emitter->kernels.count; i++) HR_CHECK(compile(emitter, emitter->kernels.items[i], err));
    return hr_query_status(pipeline->query, err);
}

static int64_t written_indirect_bytes(const hr_emitter *emitter, const hr_chunk *chunk) {
    int64_t bytes = emitter->child_bytes;
    for (size_t i = 0; i < chunk->column_count; i++)
        if (!emitter->passes_through[i]) bytes += hr_buffer_size(chunk->columns[i].heap.buffer);
    return bytes;
}

static void shrink_window(hr_emitter *emitter, int64_t rows) {
    emitter->window_rows = hr_max(rows, 1);
    for (size_t i = 0; i < emitter->kernels.count; i++) emitter->kernels.items[i]->kernel.scratch_bytes = 0;
}

/* How long text and lists are shows only once they are computed, so a window that turns out far too large is written
 * again. */
hr_status hr_emit(hr_emitter *emitter, hr_row_set *rows, hr_chunk **out, hr_error *err) {
    int64_t target = WINDOW_CHUNKS * emitter->pipeline->query->run->chunk_bytes;
    for (hr_row_set window = *rows;;) {
        window.count = hr_divide_up(rows->count, hr_divide_up(rows->count, emitter->window_rows));
        hr_status status = write_window(emitter, window, out, err);
        if (status == HR_NO_MEMORY && window.count > 1) {
            shrink_window(emitter, window.count / HR_WINDOW_SHRINKAGE);
            continue;
        }
        HR_CHECK(status);
        int64_t bytes = written_indirect_bytes(emitter, *out);
        if (bytes > 2 * target && window.count > 1) {
            hr_chunk_free(*out);
            *out = NULL;
            shrink_window(emitter, window.count / hr_max(bytes / target, 2));
            continue;
        }
        if (bytes < target / 2) emitter->window_rows = hr_min(2 * emitter->window_rows, emitter->usual_rows);
        *rows = hr_rows_after(*rows, window.count);
        return HR_OK;
    }
}
