/* Slices. One from the start stops its input as soon as it has its rows; one from the end keeps only the last chunks.
 */
#include "base/numbers.h"
#include "exec/chunk_list.h"
#include "exec/lower.h"

typedef struct {
    hr_source source;
    hr_source *input;
    int64_t skip, take; /* `skip` is negative until a slice from the end has seen the end */
    hr_chunk_list tail;
    size_t tail_start; /* the chunks before it have been taken or freed */
} slicer;

static void close_input(slicer *slice) {
    hr_source_close(slice->input);
    slice->input = NULL;
}

static hr_chunk *take_from_tail(slicer *slice) {
    if (slice->tail_start == slice->tail.count) return NULL;
    hr_chunk *chunk = slice->tail.chunks[slice->tail_start];
    slice->tail.chunks[slice->tail_start++] = NULL;
    slice->tail.rows -= chunk->rows;
    return chunk;
}

static hr_status read_to_end(slicer *slice, hr_error *err) {
    for (;;) {
        hr_chunk *chunk;
        HR_CHECK(slice->input->next(slice->input, &chunk, err));
        if (!chunk) break;
        HR_CHECK(hr_chunk_list_add(&slice->tail, chunk, err));
        while (slice->tail.rows - slice->tail.chunks[slice->tail_start]->rows + slice->skip >= 0)
            hr_chunk_free(take_from_tail(slice));
    }
    close_input(slice);
    hr_slice_bounds(slice->skip, slice->take, slice->tail.rows, &slice->skip, &slice->take);
    return HR_OK;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    slicer *slice = (slicer *)source;
    *out = NULL;
    if (slice->skip < 0) HR_CHECK(read_to_end(slice, err));
    while (slice->take > 0 && !*out) {
        hr_chunk *chunk = take_from_tail(slice);
        if (slice->input) HR_CHECK(slice->input->next(slice->input, &chunk, err));
        if (!chunk) break;
        int64_t skipped = hr_min(slice->skip, chunk->rows), taken = hr_min(slice->take, chunk->rows - skipped);
        slice->skip -= skipped;
        slice->take -= taken;
        if (taken) *out = hr_chunk_slice(chunk, skipped, taken);
        hr_chunk_free(chunk);
        if (taken && !*out) return hr_no_memory(err);
    }
    return HR_OK;
}

static void close_slice(hr_source *source) {
    slicer *slice = (slicer *)source;
    close_input(slice);
    hr_chunk_list_free(&slice->tail);
}

hr_status hr_lower_slice(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                         hr_error *err) {
    hr_pipeline *input;
    slicer *slice = HR_GRAPH_NEW(&query->graph, slicer, 1);
    if (!slice) return hr_no_memory(err);
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    HR_DESCRIBE(input, "slice");
    HR_CHECK(hr_materialize(input, hr_pipeline_pick(input, demand->needed, plan->column_count), HR_AS_STORED,
                            &slice->input, err));
    slice->source = (hr_source){.next = next_chunk, .close = close_slice, .facts = slice->input->facts};
    slice->skip = plan->slice.offset;
    slice->take = plan->slice.length;
    HR_CHECK(hr_pipeline_open(query, &slice->source, plan->types, demand->needed, plan->column_count, out, err));
    hr_pipeline_follow(*out, input, "the slice");
    return HR_OK;
}
