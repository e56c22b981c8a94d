#include "formats/parquet/survey.h"

#include "base/numbers.h"
#include "base/waits.h"
#include "formats/parquet/columns.h"
#include "formats/parquet/prune.h"
#include "scan/cache.h"
#include "scan/remote.h"

/* Up to here, a scan keeps its files open, and checks cached footers without waking other threads. */
enum { FEW_FILES = 48 };

typedef struct {
    const hr_survey *survey;
    hr_scan_file *files;
} footer_wave;

static hr_status find_cached_footer(const hr_survey *survey, hr_scan_file *file, hr_hold *tail, hr_error *err) {
    const char *path = file->shared.path;
    HR_CHECK(hr_identify_file(path, &file->shared.identity, tail, err));
    if (survey->scan->stamps && hr_is_remote(path) &&
        survey->scan->stamps[file->index] != file->shared.identity.modified)
        return hr_fail(err, HR_IO, "%s changed while it was being read", path);
    file->footer = hr_scan_cache_find_file(survey->run->scan_cache, path, &file->shared.identity);
    return HR_OK;
}

static hr_status fetch_footer(void *data, size_t index, hr_error *err) {
    hr_status status = HR_OK;
    const footer_wave *wave = data;
    const hr_run *run = wave->survey->run;
    hr_scan_file *file = &wave->files[index];
    hr_hold tail = {0};
    if (!file->footer) HR_TRY(find_cached_footer(wave->survey, file, &tail, err));
    if (file->footer) goto done;
    bool may_keep = run->scan_cache && hr_identity_is_settled(&file->shared.identity, run->cache);
    HR_TRY(hr_footer_read(&file->shared, &run->counters->bytes_read, &file->footer, err));
    if (may_keep) file->footer = hr_scan_cache_keep_file(run->scan_cache, file->shared.path, &file->footer->summary);
done:
    hr_hold_release(&tail);
    return status;
}

static hr_status add_files(hr_survey *survey, size_t count, hr_error *err) {
    footer_wave wave = {survey, survey->files + survey->file_count};
    for (size_t i = 0; i < count; i++) {
        size_t index = wave.files[i].index = survey->file_count++;
        hr_shared_file_init(&wave.files[i].shared, survey->scan->paths[index], survey->scan->path_count <= FEW_FILES);
    }
    if (hr_is_remote(wave.files->shared.path)) return hr_parallel_waits(count, HR_MOST_WAITS, fetch_footer, &wave, err);
    bool all_cached = count <= FEW_FILES;
    for (size_t i = 0; all_cached && i < count; i++) {
        HR_CHECK(find_cached_footer(survey, &wave.files[i], NULL, err));
        all_cached = wave.files[i].footer != NULL;
    }
    return all_cached ? HR_OK : hr_parallel_for(survey->run->workers, count, fetch_footer, &wave, err);
}

/* The first rows of many files need only the first footers. */
static hr_status read_footers(hr_survey *survey, int64_t *rows, hr_error *err) {
    const hr_parquet_scan *scan = survey->scan;
    int64_t needed;
    if (scan->offset < 0 || __builtin_add_overflow(scan->offset, scan->length, &needed)) needed = HR_ALL_ROWS;
    *rows = 0;
    while (survey->file_count < scan->path_count && *rows < needed) {
        size_t first = survey->file_count, count = scan->path_count - first;
        HR_CHECK(add_files(survey, needed == HR_ALL_ROWS || count <= first ? count : first + 1, err));
        for (size_t i = first; i < survey->file_count; i++)
            if (__builtin_add_overflow(*rows, survey->files[i].footer->rows, rows))
                return hr_fail(err, HR_CORRUPT, "%s claims too many rows", scan->paths[i]);
    }
    return HR_OK;
}

static hr_status choose_pieces(hr_survey *survey, int64_t all_rows, const hr_expr *predicate, hr_error *err) {
    int64_t first, count, position = 0;
    hr_slice_bounds(survey->scan->offset, survey->scan->length, all_rows, &first, &count);
    const hr_pruner *pruner = hr_pruner_new(&survey->arena, survey->scan, predicate);
    for (size_t i = 0; i < survey->file_count; i++) {
        hr_scan_file *file = &survey->files[i];
        HR_CHECK(hr_match_columns(survey, file, err));
        for (size_t group = 0; group < file->footer->group_count; group++) {
            int64_t rows = file->footer->group_rows[group], skipped = hr_clamp(first - position, 0, rows);
            hr_piece piece = {file, group, skipped, hr_clamp(first + count - position, 0, rows) - skipped, position};
            position += rows;
            if (piece.rows == 0 || !hr_piece_may_pass(pruner, survey->scan, &piece)) continue;
            if (!HR_PUSH(&survey->arena, survey->pieces, piece)) return hr_no_memory(err);
            survey->rows += piece.rows;
        }
    }
    return HR_OK;
}

/* A dictionary hides the text's size, which not every writer states. The bounds are at least a sample. */
static double text_bytes_of(const hr_piece *piece, const hr_column_chunk *chunk) {
    if (chunk->text_bytes >= 0) return (double)chunk->text_bytes * hr_piece_share(piece);
    double sampled = chunk->is_bounded ? (double)(chunk->low.text.size + chunk->high.text.size) / 2 : 0;
    double stored = (double)chunk->unpacked_size * hr_piece_share(piece);
    return stored > sampled * (double)piece->rows ? stored : sampled * (double)piece->rows;
}

static bool is_leaf(const hr_survey *survey, size_t column) {
    return column >= survey->asked->column_count || survey->leaves[column].count;
}

static hr_status tally_chunks(hr_survey *survey, size_t column, hr_error *err) {
    bool is_text = hr_type_is_text(survey->scan->columns[column].type);
    double text_bytes = 0, unpacked_bytes = 0, entries = 0;
    for (size_t i = 0; i < survey->pieces.count; i++) {
        const hr_piece *piece = &survey->pieces.items[i];
        const hr_column_chunk *chunk = hr_piece_chunk(piece, column);
        if (!chunk->is_sound)
            return hr_fail(err, HR_CORRUPT, "%s: the footer's account of column '%s' in row group %zu is malformed",
                           piece->file->shared.path, survey->scan->columns[column].name, piece->group);
        double share = hr_piece_share(piece);
        survey->stored_bytes[chunk->codec] += (double)chunk->size * share;
        unpacked_bytes += (double)chunk->unpacked_size * share;
        if (is_text) text_bytes += text_bytes_of(piece, chunk);
        entries += hr_piece_entries(piece, column);
    }
    if (is_leaf(survey, column)) {
        double bytes = entries * (hr_type_width(survey->scan->columns[column].type) + 1) + text_bytes;
        survey->facts[column] = (hr_column_facts){true, .row_bytes = bytes / (double)hr_max(survey->rows, 1)};
        return HR_OK;
    }
    /* Plain text spends four bytes on each length alone. */
    survey->facts[column].repetitive = is_text && unpacked_bytes < (double)survey->rows * sizeof(u32);
    if (text_bytes > (double)survey->rows * HR_INLINE_BYTES)
        survey->facts[column].row_bytes += text_bytes / (double)survey->rows;
    return HR_OK;
}

/* Ones that the footer does not count. */
static bool may_hide_nulls(const hr_run *run, const hr_field *field) {
    return field && (field->conversion.is_time || (field->is_optional && !run->trusts_statistics));
}

static hr_column_facts facts_of(const hr_survey *survey, size_t column) {
    const hr_scan_column *wanted = &survey->scan->columns[column];
    hr_column_facts facts = {.bounded = hr_type_is_whole(wanted->type), .low = INT64_MAX, .high = INT64_MIN};
    for (size_t i = 0; i < survey->pieces.count; i++) {
        const hr_piece *piece = &survey->pieces.items[i];
        hr_value_range range = hr_piece_range(survey->scan, piece, column);
        facts.nullable |= range.may_hold_nulls || may_hide_nulls(survey->run, piece->file->fields[column]);
        if (!facts.bounded || !range.may_hold_values) continue;
        facts.bounded = range.is_bounded && range.high.whole <= INT64_MAX;
        facts.low = hr_min(facts.low, (int64_t)range.low.whole);
        facts.high = hr_max(facts.high, (int64_t)range.high.whole);
    }
    if (!facts.bounded || facts.low > facts.high) {
        facts.bounded = wanted->type.id == HR_BOOLEAN;
        facts.low = 0;
        facts.high = facts.bounded;
    }
    facts.is_hearsay = wanted->kind == HR_FROM_FILE;
    int width = hr_type_width(wanted->type);
    bool may_narrow = hr_type_is_text(wanted->type) || (survey->run->cache && width > 1);
    facts.encoded = wanted->kind == HR_PER_FILE || (wanted->kind == HR_FROM_FILE && may_narrow);
    facts.row_bytes = width + facts.nullable;
    if (wanted->kind == HR_PER_FILE && hr_type_is_text(wanted->type) && survey->file_count)
        facts.row_bytes += (double)wanted->values[0]->literal.size;
    return facts;
}

hr_status hr_survey_open(hr_survey *survey, const hr_run *run, const hr_parquet_scan *asked,
                         const bool *const *used_parts, const hr_expr *predicate, hr_error *err) {
    *survey = (hr_survey){run, asked};
    HR_CHECK(hr_list_leaves(survey, used_parts, err));
    const hr_parquet_scan *scan = survey->scan;
    survey->files = HR_NEW(&survey->arena, hr_scan_file, scan->path_count);
    survey->facts = HR_NEW(&survey->arena, hr_column_facts, scan->column_count);
    if (!survey->files || !survey->facts) return hr_no_memory(err);
    int64_t all_rows;
    HR_CHECK(read_footers(survey, &all_rows, err));
    HR_CHECK(choose_pieces(survey, all_rows, predicate, err));
    for (size_t i = 0; i < scan->column_count; i++) {
        survey->facts[i] = facts_of(survey, i);
        if (scan->columns[i].kind == HR_FROM_FILE) HR_CHECK(tally_chunks(survey, i, err));
    }
    for (size_t i = 0; i < asked->column_count; i++)
        for (size_t k = 0; k < survey->leaves[i].count; k++)
            survey->facts[i].row_bytes +=
                k ? survey->facts[survey->leaves[i].items[k].column].row_bytes : sizeof(hr_range);
    return HR_OK;
}

void hr_survey_close(hr_survey *survey) {
    for (size_t i = 0; i < survey->file_count; i++) {
        hr_shared_file_close(&survey->files[i].shared);
        hr_file_summary_release(survey->files[i].footer);
    }
    hr_arena_free(&survey->arena);
}
