#include "formats/parquet/write/groups.h"

#include "base/numbers.h"
#include "base/trace.h"
#include "primitives/primitives.h"

enum { MARKS_IN_BATCH = 4096, ROWS_BETWEEN_MARKS = 64 };

typedef struct {
    const hr_run *run;
    const hr_file_layout *layout;
    const hr_chunk *rows;
    hr_row_groups *groups;
    hr_marks marks;
    hr_buffer **leaves;
    hr_leaf_job *jobs; /* of the leaves from `first_leaf` on */
    size_t first_leaf;
} batch;

/* Wide rows get a mark each, so that no page is far above its size. */
static bool place_marks(batch *self) {
    hr_row_groups *groups = self->groups;
    int64_t rows = self->rows->rows, row_bytes = hr_chunk_bytes(self->rows) / rows + 1;
    int64_t step =
        hr_max(rows / MARKS_IN_BATCH, hr_clamp(self->layout->page_bytes / 8 / row_bytes, 1, ROWS_BETWEEN_MARKS));
    u64 *marks = HR_NEW(&groups->arena, u64, (size_t)(rows / step) + groups->count + 1);
    size_t *of_group = HR_NEW(&groups->arena, size_t, groups->count + 1), count = 0;
    if (!marks || !of_group) return false;
    int64_t first = 0;
    for (size_t group = 0; group < groups->count; first += groups->rows[group++]) {
        of_group[group] = count;
        for (int64_t row = 0; row < groups->rows[group]; row += step) marks[count++] = (u64)first + (u64)row;
    }
    of_group[groups->count] = count;
    marks[count] = (u64)rows;
    self->marks = (hr_marks){marks, of_group, count + 1, groups->count};
    return true;
}

static hr_status end_step(hr_leaf_job *job, hr_error *err) {
    if (job->scope.status == HR_OK) return HR_OK;
    (void)!hr_backend_wait(job->scope.run->backend, NULL); /* its memory, and the rows, may be freed next */
    return hr_fail(err, job->scope.status, "%s", job->err.message);
}

static hr_status encode_leaf(void *data, size_t index, hr_error *err) {
    batch *self = data;
    hr_leaf_job *job = &self->jobs[index];
    int64_t start = hr_trace_begin();
    hr_find_entries(job, self->rows);
    hr_study_groups(job);
    hr_encode_pages(job);
    hr_cut_pieces(job);
    HR_TRACE_END(start, "parquet encode leaf %zu", self->first_leaf + index);
    return end_step(job, err);
}

static hr_status pack_leaf(void *data, size_t index, hr_error *err) {
    batch *self = data;
    hr_pack_pages(&self->jobs[index], &self->leaves[self->first_leaf + index]);
    HR_CHECK(end_step(&self->jobs[index], err));
    return hr_scope_close(&self->jobs[index].scope);
}

static hr_status encode_leaves(batch *self, size_t count, hr_error *err) {
    for (size_t i = 0, leaf = self->first_leaf; i < count; i++, leaf++)
        self->jobs[i] = (hr_leaf_job){hr_scope_open(self->run, &self->jobs[i].err), .layout = self->layout,
                                      &self->layout->leaves.items[leaf], &self->marks,
                                      .chunks = self->groups->chunks + leaf * self->groups->count};
    hr_scope scope = hr_scope_open(self->run, err);
    if (hr_scope_note(&scope, hr_parallel_for(self->run->workers, count, encode_leaf, self, err)))
        hr_compress_pieces(&scope, self->jobs, count);
    if (scope.status != HR_OK) (void)!hr_backend_wait(self->run->backend, NULL);
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK) status = hr_parallel_for(self->run->workers, count, pack_leaf, self, err);
    for (size_t i = 0; i < count; i++) {
        hr_scope_close(&self->jobs[i].scope);
        hr_arena_free(&self->jobs[i].arena);
    }
    return status;
}

/* `ends` has how far each group's bytes have been filled. */
static void deal_leaf(hr_scope *scope, const batch *self, size_t leaf, u8 **ends, hr_page_transfer *copies) {
    size_t count = self->groups->count;
    hr_scope work = hr_inner_scope_open(scope);
    const u8 *from = hr_scope_pin(&work, self->leaves[leaf]);
    for (size_t group = 0; from && group < count; group++) {
        const hr_made_chunk *chunk = &self->groups->chunks[leaf * count + group];
        copies[group] = (hr_page_transfer){from + chunk->offset, ends[group], (u32)chunk->size};
        ends[group] += chunk->size;
    }
    hr_transfer_args args = {hr_scope_put(&work, copies, (int64_t)(count * sizeof *copies)), (u32)count};
    HR_LAUNCH_BLOCKS(&work, hr_copy_pages, args.count, args);
    hr_inner_scope_close(scope, &work);
}

static hr_status interleave(const batch *self, hr_error *err) {
    hr_row_groups *groups = self->groups;
    size_t leaves = self->layout->leaves.count, count = groups->count;
    u8 **ends = HR_NEW(&groups->arena, u8 *, count);
    hr_page_transfer *copies = HR_NEW(&groups->arena, hr_page_transfer, count);
    if (!ends || !copies || !(groups->starts = HR_NEW(&groups->arena, int64_t, count + 1))) return hr_no_memory(err);
    for (size_t group = 0; group < count; group++) {
        groups->starts[group + 1] = groups->starts[group];
        for (size_t leaf = 0; leaf < leaves; leaf++)
            groups->starts[group + 1] += groups->chunks[leaf * count + group].size;
    }
    hr_scope scope = hr_scope_open(self->run, err);
    u8 *bytes = hr_scope_alloc(&scope, groups->starts[count], &groups->bytes);
    for (size_t group = 0; bytes && group < count; group++) ends[group] = bytes + groups->starts[group];
    for (size_t leaf = 0; leaf < leaves; leaf++) deal_leaf(&scope, self, leaf, ends, copies);
    hr_scope_wait(&scope);
    return hr_scope_close(&scope);
}

hr_status hr_encode_row_groups(const hr_run *run, const hr_file_layout *layout, const hr_chunk *rows, bool at_once,
                               hr_row_groups *out, hr_error *err) {
    size_t leaves = layout->leaves.count, together = at_once ? leaves : 1;
    batch self = {run,
                  layout,
                  rows,
                  out,
                  .leaves = HR_NEW(&out->arena, hr_buffer *, leaves),
                  HR_NEW(&out->arena, hr_leaf_job, together)};
    out->chunks = HR_NEW(&out->arena, hr_made_chunk, leaves * out->count);
    if (!self.leaves || !self.jobs || !out->chunks || !place_marks(&self)) return hr_no_memory(err);
    hr_status status = hr_backend_wait(run->backend, err); /* other threads read the rows */
    for (; self.first_leaf < leaves && status == HR_OK; self.first_leaf += together)
        status = encode_leaves(&self, together, err);
    if (status == HR_OK) status = interleave(&self, err);
    for (size_t i = 0; i < leaves; i++) hr_buffer_release(self.leaves[i]);
    return status;
}

void hr_row_groups_free(hr_row_groups *groups) {
    hr_buffer_release(groups->bytes);
    hr_arena_free(&groups->arena);
}
