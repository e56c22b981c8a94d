#include "memory/transfer.h"

#include "base/numbers.h"
#include "base/trace.h"

enum { MIN_PIECE_BYTES = 256 << 10 };

typedef struct {
    hr_pool *pool;
    const hr_buffer_batch *batch;
    int64_t piece_bytes;
} transfer;

/* What one piece holds of one buffer. */
typedef struct {
    hr_buffer *buffer;
    int64_t offset, slot_offset, bytes;
} part;

typedef hr_status part_step(hr_pool *pool, hr_stage *stage, part at, hr_error *err);

/* The buffers lie end to end, each at its cost, which keeps every copy aligned. */
static hr_status for_each_part(const transfer *job, size_t piece, hr_stage *stage, part_step *step, hr_error *err) {
    int64_t start = -(int64_t)piece * job->piece_bytes; /* of a buffer, from the piece's start */
    for (size_t i = 0; i < job->batch->count && start < job->piece_bytes; i++) {
        hr_buffer *buffer = job->batch->buffers[i];
        int64_t first = hr_max(start, 0), end = hr_min(start + buffer->size, job->piece_bytes);
        if (first < end) HR_CHECK(step(job->pool, stage, (part){buffer, first - start, first, end - first}, err));
        start += hr_buffer_cost(buffer);
    }
    return HR_OK;
}

static hr_status fetch_part(hr_pool *pool, hr_stage *stage, part at, hr_error *err) {
    return hr_stage_fetch(pool->backend, stage, at.slot_offset, (char *)at.buffer->device + at.offset, at.bytes, err);
}

static hr_status store_part(hr_pool *pool, hr_stage *stage, part at, hr_error *err) {
    char *staged = (char *)stage->bytes + at.slot_offset;
    if (!at.buffer->host)
        return hr_spill_file_write(&pool->spill, at.buffer->disk_offset + at.offset, staged, at.bytes, err);
    hr_host_copy_write(at.buffer->host, at.offset, staged, at.bytes);
    return HR_OK;
}

static hr_status post_part(hr_pool *pool, hr_stage *stage, part at, hr_error *err) {
    char *staged = (char *)stage->bytes + at.slot_offset;
    if (at.buffer->host)
        hr_host_copy_read(at.buffer->host, at.offset, staged, at.bytes);
    else
        HR_CHECK(hr_spill_file_read(&pool->spill, at.buffer->disk_offset + at.offset, staged, at.bytes, err));
    return hr_stage_post(pool->backend, stage, at.slot_offset, (char *)at.buffer->device + at.offset, at.bytes, err);
}

static hr_status move_piece(const transfer *job, size_t piece, part_step *queue, part_step *finish, hr_error *err) {
    hr_backend *backend = job->pool->backend;
    hr_stage *stage;
    HR_CHECK(hr_stage_take(backend, &stage, err));
    hr_status status = for_each_part(job, piece, stage, queue, err);
    hr_status waited = hr_backend_wait(backend, status == HR_OK ? err : NULL); /* some may be queued after a failure */
    if (status == HR_OK) status = waited;
    if (status == HR_OK && finish) status = for_each_part(job, piece, stage, finish, err);
    hr_stage_return(backend, stage);
    return status;
}

static hr_status move_piece_out(void *job, size_t piece, hr_error *err) {
    return move_piece(job, piece, fetch_part, store_part, err);
}

static hr_status move_piece_in(void *job, size_t piece, hr_error *err) {
    return move_piece(job, piece, post_part, NULL, err);
}

static hr_status move_batch(hr_pool *pool, const hr_buffer_batch *batch, hr_task move, hr_error *err) {
    int64_t share = hr_round_up(batch->cost / hr_workers_count(pool->workers), MIN_PIECE_BYTES);
    transfer job = {pool, batch, hr_clamp(share, MIN_PIECE_BYTES, HR_STAGE_BYTES)};
    return hr_parallel_for(pool->workers, (size_t)hr_divide_up(batch->cost, job.piece_bytes), move, &job, err);
}

void hr_discard_copy(hr_buffer *buffer) {
    hr_pool *pool = buffer->pool;
    if (buffer->host) hr_host_copy_free(&pool->host, buffer->host);
    if (buffer->disk_offset != HR_NOT_ON_DISK) hr_spill_file_discard(&pool->spill, buffer->disk_offset, buffer->size);
    buffer->host = NULL;
    buffer->disk_offset = HR_NOT_ON_DISK;
}

hr_status hr_transfer_out(hr_pool *pool, const hr_buffer_batch *batch, hr_error *err) {
    hr_status status;
    int64_t start = hr_trace_begin(), to_disk = 0;
    for (size_t i = 0; i < batch->count; i++) {
        hr_buffer *buffer = batch->buffers[i];
        if ((buffer->host = hr_host_copy_new(&pool->host, buffer->size))) continue;
        HR_TRY(hr_spill_file_extend(&pool->spill, buffer->size, &buffer->disk_offset, err));
        to_disk += buffer->size;
    }
    HR_TRY(move_batch(pool, batch, move_piece_out, err));
    HR_TRACE_END(start, "spill %lld bytes in %zu buffers, %lld to the disk", (long long)batch->cost, batch->count,
                 (long long)to_disk);
done:
    for (size_t i = 0; i < batch->count && status != HR_OK; i++) hr_discard_copy(batch->buffers[i]);
    return status;
}

hr_status hr_transfer_in(hr_pool *pool, const hr_buffer_batch *batch, hr_error *err) {
    int64_t start = hr_trace_begin();
    /* Other threads will copy, and the allocations are still in this one's queue. */
    if (batch->cost > MIN_PIECE_BYTES) HR_CHECK(hr_backend_wait(pool->backend, err));
    HR_CHECK(move_batch(pool, batch, move_piece_in, err));
    HR_TRACE_END(start, "restore %lld bytes in %zu buffers", (long long)batch->cost, batch->count);
    return HR_OK;
}
