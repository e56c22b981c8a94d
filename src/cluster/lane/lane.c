/* Carrying out orders, step by step. */
#include "cluster/lane/lane.h"
#include "base/trace.h"

#include <stdlib.h>

hr_status hr_lane_open(hr_context *context, hr_network *network, size_t index, size_t lane_count, hr_lane **out,
                       hr_error *err) {
    *out = NULL;
    if (index >= lane_count || lane_count > HR_MAX_LANES)
        return hr_fail(err, HR_INVALID, "there is no worker %zu among %zu", index, lane_count);
    hr_lane *lane = calloc(1, sizeof *lane);
    if (!lane) return hr_no_memory(err);
    *lane = (hr_lane){hr_context_retain(context), context->run, .index = index, .lane_count = lane_count,
                      .network = network};
    lane->run.counters = &lane->counters;
    pthread_rwlock_init(&lane->lock, NULL);
    *out = lane;
    return HR_OK;
}

static void free_stage(hr_stage_rows *rows) {
    for (size_t part = 0; rows && part < rows->part_count; part++) hr_pile_free(&rows->parts[part]);
    free(rows);
}

void hr_lane_close(hr_lane *lane) {
    if (!lane) return;
    hr_builder_free(lane->result_builder);
    for (size_t i = 0; i < lane->stage_count; i++) free_stage(lane->stages[i]);
    free((void *)lane->stages);
    hr_writer_free(&lane->report);
    hr_arena_free(&lane->arena);
    pthread_rwlock_destroy(&lane->lock);
    hr_context_close(lane->context);
    free(lane);
}

hr_status hr_lane_add_share(hr_lane *lane, void *name, const hr_plan *leaf, hr_error *err) {
    return HR_PUSH(&lane->arena, lane->shares, (hr_lane_share){name, leaf}) ? HR_OK : hr_no_memory(err);
}

/* Makes room for the stages that are new, and frees those that are no longer wanted. */
static hr_status update_stages(hr_lane *lane, hr_reader *orders, hr_error *err) {
    size_t count = hr_get_count(orders);
    if (count < lane->stage_count) return hr_fail(err, HR_INVALID, "worker %zu got orders out of turn", lane->index);
    hr_stage_rows **stages = (hr_stage_rows **)calloc(count + 1, sizeof *stages);
    if (!stages) return hr_no_memory(err);
    pthread_rwlock_wrlock(&lane->lock);
    for (size_t i = 0; i < count; i++) {
        bool is_wanted;
        HR_GET(orders, is_wanted);
        if (i < lane->stage_count && is_wanted) stages[i] = lane->stages[i];
        if (i < lane->stage_count && !is_wanted) free_stage(lane->stages[i]);
    }
    free((void *)lane->stages);
    lane->stages = stages;
    lane->stage_count = count;
    pthread_rwlock_unlock(&lane->lock);
    return HR_OK;
}

static hr_status make_stage(hr_lane *lane, const hr_lane_step *step, hr_error *err) {
    size_t count = step->head.column_count;
    hr_stage_rows *rows = calloc(1, sizeof *rows + count * sizeof *rows->facts);
    if (!rows) return hr_no_memory(err);
    bool is_split = step->head.split != HR_SPLIT_NONE;
    *rows = (hr_stage_rows){(hr_column_facts *)(rows + 1), count, is_split ? lane->lane_count : 1, is_split};
    hr_status status = hr_run_stage(lane, step, rows, err);
    if (status == HR_OK) status = hr_report_parts(lane, rows, err);
    pthread_rwlock_wrlock(&lane->lock);
    free_stage(lane->stages[step->head.stage]);
    lane->stages[step->head.stage] = rows;
    pthread_rwlock_unlock(&lane->lock);
    return status;
}

static hr_status take_step(hr_lane *lane, hr_reader *orders, hr_error *err) {
    hr_status status;
    int64_t start = hr_trace_begin();
    hr_lane_step step = {.builder = hr_builder_new()};
    if (!step.builder) return hr_no_memory(err);
    HR_GET(orders, step.head);
    step.keys = hr_get_list(orders, &step.builder->arena, &step.key_count, sizeof *step.keys);
    orders->failed |= step.head.stage >= lane->stage_count;
    hr_lane_traffic earlier = lane->traffic;
    HR_TRY(hr_read_fragment(lane, orders, &step, err));
    if (step.head.kind == HR_STEP_COLLECTED_RESULT) lane->traffic = earlier;
    if (step.head.kind >= HR_STEP_RESULT) {
        hr_builder_free(lane->result_builder);
        lane->result_builder = step.builder;
        lane->result = step.plan;
        return HR_OK;
    }
    HR_TRY((step.head.kind == HR_STEP_SURVEY ? hr_run_survey : make_stage)(lane, &step, err));
    HR_TRACE_END(start, "stage %zu", step.head.stage);
done:
    hr_builder_free(step.builder);
    return status;
}

hr_status hr_lane_work(hr_lane *lane, const hr_coordinator *coordinator, const hr_message *orders,
                       const hr_courier *courier, const hr_watcher *watcher, hr_message *report, hr_error *err) {
    hr_reader reader = hr_reader_of(*orders);
    lane->coordinator = coordinator;
    lane->courier = courier;
    lane->watcher = watcher;
    hr_writer_free(&lane->report);
    HR_CHECK(update_stages(lane, &reader, err));
    for (size_t steps = hr_get_count(&reader); steps > 0; steps--) HR_CHECK(take_step(lane, &reader, err));
    if (lane->report.failed) return hr_no_memory(err);
    *report = (hr_message){lane->report.text, lane->report.size};
    return hr_reader_status(&reader, err);
}

const hr_plan *hr_lane_result(const hr_lane *lane) {
    return lane->result;
}

void hr_lane_statistics(const hr_lane *lane, hr_statistics *work, hr_lane_traffic *traffic) {
    const hr_counters *counters = &lane->counters;
    *work = (hr_statistics){counters->bytes_read,       counters->bytes_to_device,   counters->bytes_to_host,
                            counters->bytes_spilled,    counters->peak_device_bytes, counters->chunks,
                            counters->kernels_launched, counters->kernels_compiled};
    *traffic = lane->traffic;
}
