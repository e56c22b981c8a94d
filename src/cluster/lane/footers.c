/* Reading this lane's share of a scan's footers, and passing footers to the lanes that scan their files. */
#include "base/numbers.h"
#include "cluster/lane/stream.h"
#include "formats/parquet/survey.h"
#include "scan/remote.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3;
    return (hash + size) * 0x9E3779B97F4A7C15;
}

static uint64_t hash_field(uint64_t hash, const hr_field *field) {
    if (!field) return hash;
    if (field->parent && !field->parent->is_list) hash = hash_bytes(hash, field->name.bytes, field->name.size);
    hash =
        hash_bytes(hash_bytes(hash, &field->type, sizeof field->type), field->time_zone.bytes, field->time_zone.size);
    for (size_t i = 0; i < field->child_count; i++) hash = hash_field(hash, &field->children[i]);
    return hash_field(hash, field->as_stored);
}

/* Each survey holds its files to its first, and the coordinator holds those first files to each other. */
static uint64_t schema_hash(const hr_parquet_scan *scan, const hr_footer *footer) {
    uint64_t hash = 0;
    for (size_t i = 0; scan->same_columns && i < footer->field_count; i++)
        hash = hash_bytes(hash, footer->by_name[i]->name.bytes, footer->by_name[i]->name.size);
    for (size_t i = 0; i < scan->column_count; i++) {
        if (scan->columns[i].kind != HR_FROM_FILE) continue;
        hash = hash_field(hash, hr_footer_find(footer, hr_bytes_of(scan->columns[i].name)));
    }
    return hash;
}

static void report_file(hr_lane *lane, const hr_footer *footer) {
    hr_file_stamp stamp = {footer->summary.identity.size, footer->summary.identity.modified, lane->index};
    HR_PUT(&lane->report, stamp);
    hr_put_size(&lane->report, footer->group_count);
    for (size_t group = 0; group < footer->group_count; group++) {
        hr_part_size size = {footer->group_rows[group], 1};
        for (size_t i = 0; i < footer->leaf_count; i++)
            if (footer->leaves[i] && footer->leaves[i]->chunks[group].is_sound)
                size.bytes += footer->leaves[i]->chunks[group].size;
        HR_PUT(&lane->report, size);
    }
}

hr_status hr_run_survey(hr_lane *lane, const hr_lane_step *step, hr_error *err) {
    const hr_expr *predicate = step->plan->kind == HR_PLAN_FILTER ? step->plan->predicate : NULL;
    const hr_parquet_scan *scan = &(predicate ? step->plan->inputs[0] : step->plan)->parquet;
    hr_survey survey;
    hr_status status = hr_survey_open(&survey, &lane->run, scan, NULL, predicate, err);
    if (status == HR_OK) {
        hr_survey_head head = {survey.file_count ? schema_hash(scan, survey.files[0].footer) : 0, survey.rows};
        HR_PUT(&lane->report, head);
        hr_put_list(&lane->report, survey.facts, scan->column_count, sizeof *survey.facts);
        hr_put_size(&lane->report, survey.file_count);
        for (size_t i = 0; i < survey.file_count; i++) report_file(lane, survey.files[i].footer);
    }
    hr_survey_close(&survey);
    return status;
}

/* One that is no longer cached is sent as empty, and the other lane reads the file itself. */
void hr_send_footer(hr_lane *lane, const char *path, hr_outflow *flow) {
    hr_file_identity identity;
    if (!hr_scope_note(&flow->scope, hr_identify_file(path, &identity, NULL, flow->scope.err))) return;
    hr_footer *footer = hr_scan_cache_find_file(lane->run.scan_cache, path, &identity);
    int64_t head[] = {footer ? (int64_t)footer->stored.size : 0, identity.modified};
    hr_send(flow, head, sizeof head);
    if (footer) hr_send(flow, footer->stored.bytes, head[0]);
    hr_file_summary_release(footer);
}

static hr_status fetch_footer(hr_lane *lane, const char *path, const hr_file_identity *identity, size_t peer,
                              hr_error *err) {
    hr_inflow flow = {lane, hr_scope_open(&lane->run, err), {true, {.lane = peer}}, path};
    int64_t head[2];
    hr_receive(&flow, head, sizeof head);
    if (head[0] == 0 || head[1] != identity->modified) return hr_inflow_close(&flow);
    uint8_t *bytes = malloc((size_t)head[0]);
    if (!bytes) return hr_no_memory(err);
    hr_receive(&flow, bytes, head[0]);
    hr_footer *footer = NULL;
    hr_status status = hr_inflow_close(&flow);
    hr_shared_file file;
    hr_shared_file_init(&file, path, false);
    file.identity = *identity;
    if (status == HR_OK) status = hr_footer_parse(&file, (hr_bytes){bytes, (size_t)head[0]}, &footer, err);
    hr_shared_file_close(&file);
    if (status == HR_OK) footer = hr_scan_cache_keep_file(lane->run.scan_cache, path, &footer->summary);
    hr_file_summary_release(footer);
    free(bytes);
    return status;
}

hr_status hr_obtain_footer(hr_lane *lane, const char *path, hr_file_stamp stamp, hr_error *err) {
    hr_file_identity identity;
    if (hr_is_remote(path)) return HR_OK; /* the scan checks the stamps of many at once */
    HR_CHECK(hr_identify_file(path, &identity, NULL, err));
    /* Machines may have their own copies of a file, made at different times. */
    bool is_same = identity.modified == stamp.modified, is_own = stamp.surveyor == lane->index;
    if (identity.size != stamp.size || (is_own && !is_same))
        return hr_fail(err, HR_IO, "%s changed while it was being read, or differs between workers", path);
    if (is_own || !is_same) return HR_OK;
    hr_footer *cached = hr_scan_cache_find_file(lane->run.scan_cache, path, &identity);
    bool is_missing = !cached;
    hr_file_summary_release(cached);
    if (!is_missing || !hr_identity_is_settled(&identity, true)) return HR_OK;
    return fetch_footer(lane, path, &identity, stamp.surveyor, err);
}
