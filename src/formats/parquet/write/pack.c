/* Compresses a leaf's pages, and lays them end to end behind their headers. */
#include "base/numbers.h"
#include "formats/parquet/page_headers.h"
#include "formats/parquet/write/leaf.h"
#include "primitives/primitives.h"

#include <stdlib.h>

/* More blocks than run at once, so that the device evens out their work. */
enum { SHARE_OF_ROOM = 16, BLOCKS_FOR_A_PLACE = 2 };

typedef struct {
    hr_leaf_job *job;
    hr_writer headers;
    HR_LIST(size_t) header_ends;
} packer;

static int64_t room_for(const hr_piece *piece) {
    return hr_round_up(piece->size + HR_PIECE_SLACK, sizeof(u64));
}

/* Texts such as identifiers mostly have one size. */
static u16 stride_of(const hr_written_leaf *leaf, const hr_made_page *page) {
    if (page->is_coded || leaf->stored_as != HR_AS_TEXT) return (u16)(page->is_coded ? 1 : leaf->stored_width);
    return (u16)hr_clamp((page->size + page->entries / 2) / hr_max(page->entries, 1), 1, UINT16_MAX);
}

static void cut_page(hr_leaf_job *job, const hr_made_page *page) {
    u16 stride = stride_of(job->leaf, page);
    int64_t count = hr_max(hr_divide_up(page->size, HR_PIECE_BYTES), 1);
    for (int64_t i = 0; i < count; i++) {
        int64_t start = page->size * i / count, end = page->size * (i + 1) / count;
        HR_JOB_PUSH(
            job, job->pieces,
            (hr_piece){page->bytes + start, (u8 *)page->bytes + start, (u32)(end - start), stride, i + 1 == count});
    }
}

void hr_cut_pieces(hr_leaf_job *job) {
    for (size_t i = 0; i < job->pages.count && job->scope.status == HR_OK; i++) cut_page(job, &job->pages.items[i]);
    if (!(job->packed_sizes = hr_job_memory(job, job->pieces.count, sizeof *job->packed_sizes))) return;
    int64_t total = 0;
    for (size_t i = 0; i < job->pieces.count; i++) {
        job->packed_sizes[i] = job->pieces.items[i].size;
        total += room_for(&job->pieces.items[i]);
    }
    u8 *output = job->layout->codec == HR_CODEC_NONE ? NULL : hr_scope_scratch(&job->scope, total);
    for (size_t i = 0; output && i < job->pieces.count; output += room_for(&job->pieces.items[i++]))
        job->pieces.items[i].output = output;
    hr_scope_wait(&job->scope);
}

typedef struct {
    const hr_piece *piece;
    u32 *packed_size;
    int64_t cost;
} queued_piece;

static int costlier_first(const void *left, const void *right) {
    const queued_piece *a = left, *b = right;
    return (a->cost < b->cost) - (a->cost > b->cost);
}

static void compress(hr_scope *scope, hr_codec codec, const hr_piece *pieces, u32 *sizes, int64_t count) {
    int64_t longest = 1;
    for (int64_t i = 0; i < count; i++) longest = hr_max(longest, pieces[i].size);
    hr_compress_args args = {hr_scope_put(scope, pieces, count * (int64_t)sizeof *pieces),
                             hr_scope_scratch(scope, count * (int64_t)sizeof *sizes), .count = (u32)count,
                             (u32)hr_round_up(longest, 16)};
    int64_t block_bytes = (int64_t)HR_WORK_PER_BYTE * args.longest;
    int64_t blocks =
        hr_clamp(hr_pool_room(scope->run->pool) / SHARE_OF_ROOM / block_bytes, 1,
                 hr_min(count, BLOCKS_FOR_A_PLACE * hr_backend_facts(scope->run->backend)->resident_blocks));
    args.work = hr_scope_scratch(scope, blocks * block_bytes);
    if (codec == HR_CODEC_ZSTD)
        HR_LAUNCH_BLOCKS(scope, hr_compress_zstd, blocks, args);
    else
        HR_LAUNCH_BLOCKS(scope, hr_compress_snappy, blocks, args);
    hr_scope_download(scope, sizes, args.sizes, count * (int64_t)sizeof *sizes);
}

void hr_compress_pieces(hr_scope *scope, hr_leaf_job *jobs, size_t count) {
    if (jobs->layout->codec == HR_CODEC_NONE) return;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += jobs[i].pieces.count;
    queued_piece *queue = HR_NEW(&jobs->arena, queued_piece, total), *next = queue;
    hr_piece *pieces = HR_NEW(&jobs->arena, hr_piece, total);
    u32 *sizes = HR_NEW(&jobs->arena, u32, total);
    if (!queue || !pieces || !sizes) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    for (const hr_leaf_job *job = jobs; job < jobs + count; job++) {
        int64_t weight = job->leaf->stored_as == HR_AS_TEXT ? 2 : 1; /* it has more matches to weigh */
        for (size_t i = 0; i < job->pieces.count; i++)
            *next++ = (queued_piece){&job->pieces.items[i], &job->packed_sizes[i], weight * job->pieces.items[i].size};
    }
    qsort(queue, total, sizeof *queue, costlier_first);
    for (size_t i = 0; i < total; i++) pieces[i] = *queue[i].piece;
    compress(scope, jobs->layout->codec, pieces, sizes, (int64_t)total);
    for (size_t i = 0; i < total; i++) *queue[i].packed_size = sizes[i];
}

/* What a codec wants before the pieces. */
static void write_preamble(hr_writer *out, hr_codec codec, uint32_t size) {
    static const uint8_t zstd[] = {0x28, 0xB5, 0x2F, 0xFD, 0x80, 0x38}; /* a size of 4 bytes; a window of 128 KiB */
    if (codec == HR_CODEC_SNAPPY) hr_write_varint(out, size);
    if (codec != HR_CODEC_ZSTD) return;
    hr_write_bytes(out, zstd, sizeof zstd);
    hr_write_bytes(out, &size, sizeof size);
}

static void write_header(hr_writer *out, const hr_made_page *page, int64_t stored_size) {
    hr_thrift_writer header = {out};
    hr_thrift_put_i32(&header, 1, page->is_dictionary ? HR_DICTIONARY_PAGE : HR_DATA_PAGE);
    hr_thrift_put_i32(&header, 2, page->size);
    hr_thrift_put_i32(&header, 3, stored_size);
    hr_thrift_writer details = hr_thrift_put_struct(&header, page->is_dictionary ? 7 : 5);
    hr_thrift_put_i32(&details, 1, page->entries);
    hr_thrift_put_i32(&details, 2, page->is_coded ? HR_PAGE_DICTIONARY : HR_PAGE_PLAIN);
    for (int levels = 3; !page->is_dictionary && levels <= 4; levels++)
        hr_thrift_put_i32(&details, levels, HR_PAGE_RLE);
    hr_thrift_end(&details);
    hr_thrift_end(&header);
}

/* Gives the size of all the chunks. */
static int64_t write_headers(packer *self) {
    hr_leaf_job *job = self->job;
    hr_writer preamble = {0};
    int64_t total = 0;
    for (size_t i = 0, piece = 0; i < job->pages.count; i++) {
        const hr_made_page *page = &job->pages.items[i];
        hr_made_chunk *chunk = &job->chunks[page->group];
        preamble.size = 0;
        write_preamble(&preamble, job->layout->codec, (uint32_t)page->size);
        int64_t stored_size = (int64_t)preamble.size, earlier = (int64_t)self->headers.size;
        do stored_size += self->job->packed_sizes[piece];
        while (!self->job->pieces.items[piece++].is_last);
        write_header(&self->headers, page, stored_size);
        int64_t header_size = (int64_t)self->headers.size - earlier;
        hr_write_bytes(&self->headers, hr_writer_text(&preamble), preamble.size);
        HR_JOB_PUSH(job, self->header_ends, self->headers.size);
        if (!chunk->size) chunk->offset = total;
        if (page->is_dictionary) chunk->dictionary_size = header_size + stored_size;
        chunk->size += header_size + stored_size;
        chunk->unpacked_size += header_size + page->size;
        total += header_size + stored_size;
    }
    if (preamble.failed || self->headers.failed) hr_scope_note(&job->scope, hr_no_memory(job->scope.err));
    hr_writer_free(&preamble);
    return total;
}

static void join_pages(packer *self, u8 *to) {
    hr_scope *scope = &self->job->scope;
    const u8 *headers = hr_scope_put(scope, self->headers.text, (int64_t)self->headers.size);
    size_t count = self->header_ends.count + self->job->pieces.count;
    hr_page_transfer *copies = hr_job_memory(self->job, count, sizeof *copies), *next = copies;
    if (!copies) return;
    for (size_t page = 0, piece = 0, start = 0; page < self->header_ends.count;
         start = self->header_ends.items[page++]) {
        *next++ = (hr_page_transfer){headers + start, .input_size = (u32)(self->header_ends.items[page] - start)};
        do
            *next++ =
                (hr_page_transfer){self->job->pieces.items[piece].output, .input_size = self->job->packed_sizes[piece]};
        while (!self->job->pieces.items[piece++].is_last);
    }
    for (size_t i = 0; i < count; to += copies[i++].input_size) copies[i].output = to;
    hr_transfer_args args = {hr_scope_put(scope, copies, (int64_t)(count * sizeof *copies)), (u32)count};
    HR_LAUNCH_BLOCKS(scope, hr_copy_pages, args.count, args);
}

void hr_pack_pages(hr_leaf_job *job, hr_buffer **out) {
    packer self = {job};
    join_pages(&self, hr_scope_alloc(&job->scope, write_headers(&self), out));
    hr_scope_wait(&job->scope);
    hr_writer_free(&self.headers);
}
