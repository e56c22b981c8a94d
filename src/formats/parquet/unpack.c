/* The second stage of a load. Pages of text are decompressed straight into their column's heap, where views will point
 * at them, and other pages into scratch memory. */
#include "base/numbers.h"
#include "formats/parquet/load.h"
#include "formats/parquet/zstd.h"

enum { PAGE_ALIGNMENT = 16 };

static u32 data_size(const hr_page *page) {
    return page->size - hr_page_levels_end(page);
}

static bool goes_to_heap(const hr_extent *extent, const hr_page *page) {
    return hr_type_is_text(extent->field->type) &&
           (page->encoding == HR_PAGE_PLAIN || page->encoding == HR_PAGE_DELTA_LENGTHS);
}

/* Lays out the column's pages that go to its heap, or else those that go to scratch, from `offset` on. Gives the end.
 */
static int64_t place_column(hr_load *load, size_t column, bool in_heap, const u8 *base, int64_t offset) {
    for (size_t i = 0; i < load->request->piece_count; i++) {
        const hr_extent *extent = hr_load_extent(load, i, column);
        HR_EACH_PAGE(extent, page) {
            if (goes_to_heap(extent, page) != in_heap) continue;
            page->data = page->stored + hr_page_levels_end(page);
            if (!in_heap && !page->is_compressed) continue;
            if (base) page->data = base + offset;
            page->heap_offset = offset;
            offset += hr_round_up(data_size(page), PAGE_ALIGNMENT);
        }
    }
    return offset;
}

void hr_place_pages(hr_load *load) {
    size_t columns = load->scope.status == HR_OK ? load->request->column_count : 0;
    int64_t scratch_bytes = 0, placed = 0;
    for (size_t i = 0; i < columns; i++) {
        scratch_bytes = place_column(load, i, false, NULL, scratch_bytes);
        int64_t heap_bytes = place_column(load, i, true, NULL, 0);
        hr_span *heap = &hr_load_output(load, i)->column.heap;
        if (heap_bytes) place_column(load, i, true, hr_scope_alloc(&load->scope, heap_bytes, &heap->buffer), 0);
    }
    const u8 *scratch = scratch_bytes ? hr_scope_scratch(&load->scope, scratch_bytes) : NULL;
    for (size_t i = 0; scratch && i < columns; i++) placed = place_column(load, i, false, scratch, placed);
}

/* Checksums come first, then each codec's pages; those under HR_CODEC_NONE are only copied. */
enum { CHECKSUMS = HR_CODEC_COUNT, LISTS };

typedef struct {
    hr_page_transfer *transfers; /* NULL while the lists are only counted */
    size_t starts[LISTS], counts[LISTS];
} transfer_lists;

static void add_transfer(transfer_lists *lists, size_t list, hr_page_transfer transfer) {
    if (lists->transfers) lists->transfers[lists->starts[list] + lists->counts[list]] = transfer;
    lists->counts[list]++;
}

static void list_transfers(const hr_load *load, transfer_lists *lists) {
    for (u32 i = 0; i < load->extent_count; i++) {
        const hr_extent *extent = &load->extents[i];
        HR_EACH_PAGE(extent, page) {
            u32 levels = hr_page_levels_end(page);
            if (page->has_checksum)
                add_transfer(lists, CHECKSUMS,
                             (hr_page_transfer){page->stored, NULL, page->stored_size, 0, i, page->checksum});
            if (page->data == page->stored + levels || data_size(page) == 0) continue;
            add_transfer(lists, page->is_compressed ? extent->chunk->codec : HR_CODEC_NONE,
                         (hr_page_transfer){page->stored + levels, (u8 *)page->data, page->stored_size - levels,
                                            data_size(page), i});
        }
    }
}

void hr_unpack_pages(hr_load *load) {
    hr_scope *scope = &load->scope;
    transfer_lists lists = {0};
    size_t total = 0;
    if (scope->status == HR_OK) list_transfers(load, &lists);
    for (size_t i = 0; i < LISTS; i++) {
        lists.starts[i] = total;
        total += lists.counts[i];
        lists.counts[i] = 0;
    }
    if (total == 0 || !(lists.transfers = hr_load_alloc(load, total, sizeof *lists.transfers))) return;
    list_transfers(load, &lists);
    const hr_page_transfer *device = hr_scope_put(scope, lists.transfers, (int64_t)(total * sizeof *device));
    for (size_t i = LISTS; device && i-- > 0;) {
        hr_transfer_args work = {device + lists.starts[i], (u32)lists.counts[i], load->failure};
        if (work.count == 0) continue;
        if (i == CHECKSUMS) {
            HR_LAUNCH_BLOCKS(scope, hr_verify_pages, work.count, work);
        } else if (i == HR_CODEC_NONE) {
            HR_LAUNCH_BLOCKS(scope, hr_copy_pages, work.count, work);
        } else if (i == HR_CODEC_ZSTD) {
            hr_zstd_decompress(scope, &work);
        } else {
            HR_LAUNCH_BLOCKS(scope, hr_decompress_snappy_pages, work.count, work);
        }
    }
}
