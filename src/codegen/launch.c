/* Launching a generated kernel. */
#include "base/numbers.h"
#include "codegen/arguments.h"
#include "codegen/failure.h"
#include "codegen/interpret.h"
#include "codegen/tiers.h"

#include <stdlib.h>
#include <string.h>

/* The words that a launch reads back, ahead of the kernel's own counters. */
enum {
    FAILURE_WORD,
    SCRATCH_WORD,
    QUOTATION_WORD,
    FIRST_COUNTER = QUOTATION_WORD + sizeof(hr_quotation) / sizeof(u64)
};

enum { TEXT_ALIGNMENT = 16, FIRST_SCRATCH_BYTES_PER_ROW = 16, WAVES = 4, ROWS_PER_THREAD = 16 };

static int64_t constant_bytes(const hr_parameter *parameter) {
    return parameter->kind == HR_PARAMETER_TEXT ? hr_round_up((int64_t)parameter->size + 1, TEXT_ALIGNMENT) : 0;
}

static void upload_constants(hr_scope *scope, hr_generated *generated) {
    hr_graph *graph = generated->draft.graph;
    int64_t total = 0, offset = 0;
    for (size_t i = 0; i < generated->parameters.count; i++) total += constant_bytes(generated->parameters.items[i]);
    if (total == 0) return;
    u8 *bytes = HR_GRAPH_NEW(graph, u8, (size_t)total);
    HR_GRAPH_PUSH(graph, graph->constants, NULL);
    if (graph->failed) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    for (size_t i = 0; i < generated->parameters.count; i++) {
        const hr_parameter *parameter = generated->parameters.items[i];
        if (parameter->kind == HR_PARAMETER_TEXT) memcpy(bytes + offset, parameter->data, parameter->size);
        offset += constant_bytes(parameter);
    }
    hr_scope_upload(scope, hr_scope_alloc(scope, total, &generated->constants), bytes, total);
    graph->constants.items[graph->constants.count - 1] = generated->constants;
}

/* With no children, no row has one to load. */
static hr_device_column pin_child(hr_scope *scope, const hr_column_path *path) {
    const hr_column *child = hr_follow_path(path);
    if (child && !child->values.buffer)
        hr_scope_note(scope, hr_fail(scope->err, HR_INVALID, "a field is used that its scan has left out"));
    return child ? hr_scope_pin_column(scope, child) : (hr_device_column){0};
}

static void pack_parameters(hr_scope *scope, hr_generated *generated, u8 *packed) {
    if (!generated->constants) upload_constants(scope, generated);
    const u8 *constants = hr_scope_pin(scope, generated->constants);
    for (size_t i = 0; i < generated->parameters.count && scope->status == HR_OK; i++) {
        const hr_parameter *parameter = generated->parameters.items[i];
        if (parameter->kind == HR_PARAMETER_COLUMNS) {
            for (size_t item = 0; item < hr_parameter_items(parameter); item++)
                ((hr_device_column *)packed)[item] =
                    hr_scope_pin_column(scope, (const hr_column *)parameter->data + item);
        } else if (parameter->kind == HR_PARAMETER_CHILD) {
            *(hr_device_column *)packed = pin_child(scope, parameter->data);
        } else if (parameter->kind == HR_PARAMETER_TEXT) {
            memcpy(packed, &(str){constants, (u32)parameter->size}, sizeof(str));
            constants += constant_bytes(parameter);
        } else {
            memcpy(packed, parameter->data, parameter->size);
        }
        packed += hr_parameter_size(parameter);
    }
}

/* A generated kernel's registers may let fewer blocks run at once than the device's best. Several waves of shorter
 * blocks keep the last, partly filled wave from costing much. */
static int64_t blocks_for(const hr_scope *scope, int64_t rows) {
    const hr_device_facts *device = hr_backend_facts(scope->run->backend);
    int64_t one_wave = hr_scope_blocks(scope, rows);
    if (device->target != HR_TARGET_CUDA) return one_wave;
    return hr_clamp(rows / ((int64_t)device->block_threads * ROWS_PER_THREAD), one_wave, WAVES * one_wave);
}

static bool runs_fused(const hr_scope *scope, hr_generated *generated, int64_t rows) {
    if (generated->fused && (scope->run->tier == HR_FUSED || hr_kernel_is_ready(generated->fused))) return true;
    if (!generated->assembly.words.count) hr_assemble(generated);
    if (!generated->fused) return false;
    scope->run->counters->kernels_compiled +=
        hr_kernel_note_work(generated->fused, rows * generated->assembly.operation_count);
    return hr_kernel_is_ready(generated->fused);
}

static void launch_packed(hr_scope *scope, hr_generated *generated, const hr_launch_head *packed, size_t size) {
    int64_t blocks = blocks_for(scope, packed->count);
    if (!runs_fused(scope, generated, packed->count)) {
        if (generated->draft.graph->failed) hr_scope_note(scope, hr_no_memory(scope->err));
        if (scope->status == HR_OK) hr_launch_interpreter(scope, generated, packed, size, blocks);
        return;
    }
    if (size <= HR_MAX_ARGUMENT_BYTES) {
        hr_scope_launch(scope, generated->fused, blocks, packed, size);
        return;
    }
    hr_indirect_args indirect = {hr_scope_put(scope, packed, (int64_t)size)};
    hr_scope_launch(scope, generated->fused, blocks, &indirect, sizeof indirect);
}

/* Too little means a second launch, so it takes the whole estimate where memory allows. */
static int64_t first_scratch_bytes(const hr_scope *scope, const hr_generated *generated, int64_t rows) {
    enum { SHARE_OF_ROOM = 32 };
    double spare = (double)hr_pool_room(scope->run->pool) / SHARE_OF_ROOM,
           wanted = generated->scratch_row_bytes * (double)rows;
    return hr_max(rows * FIRST_SCRATCH_BYTES_PER_ROW, (int64_t)(wanted < spare ? wanted : spare));
}

/* Leaves the final launch's words in `report`. */
static void launch_and_report(hr_scope *scope, hr_generated *generated, hr_launch_head *head, size_t size,
                              u64 *report) {
    int64_t report_bytes = (int64_t)((FIRST_COUNTER + generated->draft.counter_count) * sizeof(u64));
    if (generated->uses_scratch && !generated->scratch_bytes)
        generated->scratch_bytes = first_scratch_bytes(scope, generated, head->count);
    for (;;) {
        u64 *words = hr_scope_zeros(scope, report_bytes);
        u8 *scratch = generated->uses_scratch ? hr_scope_scratch(scope, generated->scratch_bytes) : NULL;
        if (scope->status != HR_OK) return;
        head->launch = (hr_launch_state){scratch, (u64)generated->scratch_bytes, words + SCRATCH_WORD,
                                         words + FAILURE_WORD, (hr_quotation *)(words + QUOTATION_WORD)};
        head->counters = words + FIRST_COUNTER;
        launch_packed(scope, generated, head, size);
        if (!hr_scope_download(scope, report, words, report_bytes)) return;
        int64_t wanted = (int64_t)report[SCRATCH_WORD];
        if (wanted <= generated->scratch_bytes) return;
        generated->scratch_bytes = hr_max(wanted + wanted / 4, 2 * generated->scratch_bytes);
    }
}

void hr_generated_launch(hr_scope *scope, hr_generated *generated, hr_row_set rows, u64 *counters) {
    if (scope->status != HR_OK) return;
    size_t size = hr_arguments_size(generated);
    hr_launch_head *head = calloc(1, size + (FIRST_COUNTER + generated->draft.counter_count) * sizeof(u64));
    if (!head) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    u64 *report = (u64 *)head + size / sizeof(u64);
    *head = (hr_launch_head){.rows = rows.rows, .first = (u32)rows.first, .count = (u32)rows.count};
    pack_parameters(scope, generated, (u8 *)(head + 1));
    if (generated->draft.counter_count || generated->failures.count || generated->uses_scratch)
        launch_and_report(scope, generated, head, size, report);
    else
        launch_packed(scope, generated, head, size);
    if (scope->status == HR_OK && report[FAILURE_WORD])
        hr_scope_note(scope, hr_report_failure(generated, report[FAILURE_WORD],
                                               (hr_quotation *)(report + QUOTATION_WORD), scope->err));
    if (counters) memcpy(counters, report + FIRST_COUNTER, generated->draft.counter_count * sizeof(u64));
    free(head);
}
