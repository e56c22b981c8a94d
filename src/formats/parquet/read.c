/* The first stage of a load. Its bytes are laid end to end in one device buffer, and every core fills slots of the
 * pinned ring with stretches of that. Most column chunks fit a slot, and their headers are read there in passing. */
#include "base/numbers.h"
#include "base/trace.h"
#include "formats/parquet/host_codecs.h"
#include "formats/parquet/load.h"
#include "scan/remote.h"
#include "scan/send.h"

#include <stdlib.h>
#include <string.h>

enum { TASK_ALIGNMENT = 256 };

/* One block unpacks a page, and a batch has too few of these to fill the device. A core of the host is quicker. */
enum { LARGE_PAGE_BYTES = 8 << 20 };

/* Bytes of a file, on their way to the buffer. */
typedef struct {
    hr_extent *extent;
    int64_t offset, size; /* the size is that in the buffer */
    int64_t position;
    hr_page *page; /* set if the host decompresses it */
    bool lists_pages;
} stretch;

typedef struct {
    hr_load *load;
    const hr_run *run;
    HR_LIST(hr_extent *) sought;
    HR_LIST(stretch) stretches;
    /* A task is the stretches of one slot, side by side. A page that the host decompresses may exceed a slot, alone. */
    HR_LIST(hr_stretch_to_send) tasks;
    HR_LIST(size_t) first_stretches; /* of each task */
    int64_t size, task_bytes;
    u8 *device;
    bool out_of_memory;
} reading;

static bool may_have_large_page(const hr_extent *extent) {
    return extent->chunk->codec != HR_CODEC_NONE && extent->chunk->unpacked_size > LARGE_PAGE_BYTES &&
           hr_host_reads(extent->chunk->codec);
}

/* Its pages count once they have been found. */
static bool is_for_host(const hr_load *load, const hr_extent *extent) {
    if (load->routes.by_codec[extent->chunk->codec] == HR_ON_HOST) return true;
    if (!may_have_large_page(extent)) return false;
    HR_EACH_PAGE(extent, page) {
        if (page->size > LARGE_PAGE_BYTES) return true;
    }
    return false;
}

static hr_status seek_extent(void *data, size_t index, hr_error *err) {
    const reading *state = data;
    hr_loader *loader = state->load->loader;
    const hr_load_request *request = state->load->request;
    hr_extent *extent = state->sought.items[index];
    hr_shared_file *file = &extent->piece->file->shared;
    hr_bookmark *shared =
        &loader->bookmarks[request->columns[(size_t)(extent - state->load->extents) % request->column_count]];
    pthread_mutex_lock(&loader->lock);
    hr_bookmark bookmark = *shared;
    pthread_mutex_unlock(&loader->lock);
    HR_CHECK(hr_shared_file_enter(file, err));
    HR_CHECK(hr_shared_file_leave(file, hr_seek_pages(extent, &bookmark, err), err));
    pthread_mutex_lock(&loader->lock);
    if (!hr_is_whole(extent)) *shared = bookmark;
    pthread_mutex_unlock(&loader->lock);
    return HR_OK;
}

/* Finds beforehand the pages of those extents that will not pass through one slot as they are. */
static hr_status seek_extents(reading *state, hr_error *err) {
    hr_load *load = state->load;
    int64_t start = hr_trace_begin();
    for (hr_extent *extent = load->extents; extent < load->extents + load->extent_count; extent++) {
        bool fits_slot = hr_is_whole(extent) && extent->chunk->size <= HR_STAGE_BYTES;
        if (fits_slot && !is_for_host(load, extent) && !may_have_large_page(extent)) continue;
        if (!HR_PUSH(&load->arena, state->sought, extent)) return hr_no_memory(err);
    }
    HR_CHECK(hr_parallel_for(state->run->workers, state->sought.count, seek_extent, state, err));
    if (state->sought.count) HR_TRACE_END(start, "parquet seek the pages of %zu column chunks", state->sought.count);
    return HR_OK;
}

/* With `adjoins`, it continues the bytes of the stretch before. */
static void add_stretch(reading *state, stretch added, bool adjoins) {
    hr_arena *arena = &state->load->arena;
    const hr_stretch_to_send *last = state->tasks.count ? &state->tasks.items[state->tasks.count - 1] : NULL;
    if (!last || last->size + added.size > state->task_bytes) {
        if (!adjoins) state->size = hr_round_up(state->size, TASK_ALIGNMENT);
        state->out_of_memory |= !HR_PUSH(arena, state->tasks, (hr_stretch_to_send){state->size});
        state->out_of_memory |= !HR_PUSH(arena, state->first_stretches, state->stretches.count);
    }
    added.position = state->size;
    state->size += added.size;
    state->out_of_memory |= !HR_PUSH(arena, state->stretches, added);
    if (state->out_of_memory) return;
    state->tasks.items[state->tasks.count - 1].size += added.size;
}

/* Pages that lie side by side in the file. */
static void add_page_range(reading *state, hr_extent *extent, hr_page *first, hr_page *last) {
    int64_t size = last->offset + last->stored_size - first->offset;
    for (int64_t done = 0; done < size; done += state->task_bytes)
        add_stretch(state, (stretch){extent, first->offset + done, hr_min(size - done, state->task_bytes)}, done > 0);
    for (hr_page *page = first; page <= last; page++)
        page->position = state->size - size + page->offset - first->offset;
}

static void add_extent(reading *state, hr_extent *extent) {
    if (extent->page_count == 0) {
        add_stretch(state, (stretch){extent, extent->chunk->start, extent->chunk->size, .lists_pages = true}, false);
    } else if (is_for_host(state->load, extent)) {
        HR_EACH_PAGE(extent, page) {
            add_stretch(state, (stretch){extent, page->offset, page->size, .page = page}, false);
            page->position = state->size - page->size;
        }
    } else {
        hr_page *first = extent->pages;
        if (first->is_dictionary && !hr_is_whole(extent)) {
            add_page_range(state, extent, first, first);
            first++;
        }
        add_page_range(state, extent, first, &extent->pages[extent->page_count - 1]);
    }
}

static hr_status lay_out(reading *state, hr_error *err) {
    hr_load *load = state->load;
    double bytes = 0;
    for (size_t i = 0; i < load->extent_count; i++) {
        const hr_extent *extent = &load->extents[i];
        int64_t size = is_for_host(load, extent) ? extent->chunk->unpacked_size : extent->chunk->size;
        bytes += (double)size * hr_piece_share(extent->piece);
    }
    state->task_bytes = hr_stretch_bytes(state->run, bytes);
    for (size_t i = 0; i < load->extent_count; i++) add_extent(state, &load->extents[i]);
    return state->out_of_memory ? hr_no_memory(err) : HR_OK;
}

/* Afterwards the page is one that was stored uncompressed. */
static hr_status decompress_page(const stretch *part, uint8_t *to, hr_error *err) {
    hr_status status;
    hr_page *page = part->page;
    u32 levels = page->is_compressed ? hr_page_levels_end(page) : page->size;
    uint8_t *stored = malloc((size_t)page->stored_size + 1);
    if (!stored) return hr_no_memory(err);
    HR_TRY(hr_shared_file_read(&part->extent->piece->file->shared, stored, page->offset, page->stored_size, err));
    if (page->has_checksum && !hr_host_checksum_matches((hr_bytes){stored, page->stored_size}, page->checksum))
        HR_TRY(hr_extent_fail(part->extent, HR_CORRUPT, "has a page that does not match its checksum", err));
    memcpy(to, stored, levels);
    hr_bytes packed = {stored + levels, page->stored_size - levels};
    if (page->is_compressed &&
        !hr_host_decompress(part->extent->chunk->codec, packed, to + levels, page->size - levels))
        HR_TRY(hr_extent_fail(part->extent, HR_CORRUPT, "has a page that cannot be decompressed", err));
    page->stored_size = page->size;
    page->is_compressed = page->has_checksum = false;
done:
    free(stored);
    return status;
}

static hr_status list_pages(const stretch *part, const uint8_t *bytes, hr_error *err) {
    HR_CHECK(hr_list_pages(part->extent, bytes, err));
    HR_EACH_PAGE(part->extent, page) page->position = part->position + page->offset - part->offset;
    return HR_OK;
}

/* The stretches are of one file. Neighbours in it take one system call. */
static hr_status read_stretches(const reading *state, const stretch *parts, size_t count, uint8_t *to, hr_error *err) {
    for (size_t first = 0, end; first < count; first = end) {
        const stretch *part = &parts[first];
        uint8_t *start = to + (part->position - parts->position);
        int64_t size = part->page ? part->page->stored_size : part->size;
        for (end = first + 1;
             !part->page && end < count && !parts[end].page && parts[end].offset == part->offset + size;)
            size += parts[end++].size;
        HR_CHECK(part->page ? decompress_page(part, start, err)
                            : hr_shared_file_read(&part->extent->piece->file->shared, start, part->offset, size, err));
        state->run->counters->bytes_read += size;
    }
    for (const stretch *part = parts; part < parts + count; part++)
        if (part->lists_pages) HR_CHECK(list_pages(part, to + (part->position - parts->position), err));
    return HR_OK;
}

static hr_status gather(const void *data, size_t task, uint8_t *to, hr_error *err) {
    const reading *state = data;
    const size_t *firsts = state->first_stretches.items;
    size_t count = (task + 1 < state->tasks.count ? firsts[task + 1] : state->stretches.count) - firsts[task];
    const stretch *parts = state->stretches.items + firsts[task];
    for (size_t first = 0, end = 0; first < count; first = end) {
        hr_scan_file *file = parts[first].extent->piece->file;
        while (end < count && parts[end].extent->piece->file == file) end++;
        HR_CHECK(hr_shared_file_enter(&file->shared, err));
        hr_status status =
            read_stretches(state, parts + first, end - first, to + (parts[first].position - parts->position), err);
        HR_CHECK(hr_shared_file_leave(&file->shared, status, err));
    }
    return HR_OK;
}

/* Where its pages lie is not known yet, so part of a row group takes whole column chunks too. */
static void hold_chunks(hr_load *load, hr_hold *hold) {
    hr_file_range *ranges = hr_load_alloc(load, load->extent_count, sizeof *ranges);
    for (size_t i = 0; ranges && i < load->extent_count; i++) {
        const hr_extent *extent = &load->extents[i];
        const hr_shared_file *file = &extent->piece->file->shared;
        ranges[i] = (hr_file_range){file->path, &file->identity, extent->chunk->start, extent->chunk->size};
    }
    if (ranges) hr_scope_note(&load->scope, hr_hold_ranges(ranges, load->extent_count, hold, load->scope.err));
}

static void send_pages(hr_load *load) {
    hr_scope *scope = &load->scope;
    reading state = {load, scope->run};
    if (scope->status != HR_OK || !hr_scope_note(scope, seek_extents(&state, scope->err)) ||
        !hr_scope_note(scope, lay_out(&state, scope->err)))
        return;
    int64_t start = hr_trace_begin();
    state.device = hr_scope_scratch(scope, state.size);
    hr_send_stretches(scope, state.device, state.tasks.items, state.tasks.count, gather, &state);
    if (scope->status != HR_OK) return;
    state.run->counters->bytes_to_device += state.size;
    for (size_t i = 0; i < load->extent_count; i++)
        HR_EACH_PAGE(&load->extents[i], page) page->stored = state.device + page->position;
    HR_TRACE_END(start, "parquet read %lld bytes in %zu slots", (long long)state.size, state.tasks.count);
}

void hr_read_pages(hr_load *load) {
    hr_hold hold = {0};
    hold_chunks(load, &hold);
    send_pages(load);
    hr_hold_release(&hold);
}
