/* Handing a stage's parts to their readers. Another lane gets the columns' facts and the number of chunks, and then for
 * each chunk its rows and its columns. A column is the sizes of its buffers, their bytes as they lie on the device, and
 * its children. */
#include "base/numbers.h"
#include "base/process.h"
#include "base/trace.h"
#include "cluster/lane/stream.h"
#include "exec/lower.h"
#include "exec/partition/stash.h"

#include <stdlib.h>

typedef struct {
    int64_t values, valid, heap, child_rows;
} column_sizes;

typedef struct {
    hr_stage_rows *stage;
    size_t first, end;
    bool is_copied;
} held_parts;

/* Takes the lock, which the caller gives back. */
static hr_status find_parts(hr_lane *lane, hr_part_name name, held_parts *out, hr_error *err) {
    pthread_rwlock_rdlock(&lane->lock);
    hr_stage_rows *stage = name.stage < lane->stage_count ? lane->stages[name.stage] : NULL;
    if (!stage || (name.part != HR_ALL_PARTS && name.part >= stage->part_count))
        return hr_fail(err, HR_INVALID, "worker %zu does not hold the rows of stage %zu", lane->index, name.stage);
    *out = name.part == HR_ALL_PARTS ? (held_parts){stage, 0, stage->part_count}
                                     : (held_parts){stage, name.part, name.part + 1, name.is_copied};
    return HR_OK;
}

static void end_reading(held_parts held) {
    for (size_t part = held.first; held.stage->is_read_once && !held.is_copied && part < held.end; part++)
        hr_pile_free(&held.stage->parts[part]);
}

static void send_columns(hr_outflow *flow, const hr_chunk *chunk) {
    for (const hr_column *column = chunk->columns; column < chunk->columns + chunk->column_count; column++) {
        column_sizes sizes = {column->values.buffer ? chunk->rows * hr_type_width(column->type) : 0,
                              column->valid.buffer ? chunk->rows : 0,
                              column->heap.buffer ? hr_buffer_size(column->heap.buffer) - column->heap.offset : 0,
                              column->children ? column->children->rows : 0};
        hr_send(flow, &sizes, sizeof sizes);
        hr_send_span(flow, column->values, sizes.values);
        hr_send_span(flow, column->valid, sizes.valid);
        hr_send_span(flow, column->heap, sizes.heap);
        if (sizes.child_rows) send_columns(flow, column->children);
    }
}

static void send_held(hr_outflow *flow, held_parts held) {
    size_t chunk_count = 0;
    for (size_t part = held.first; part < held.end; part++) chunk_count += held.stage->parts[part].list.count;
    hr_send(flow, held.stage->facts, (int64_t)(held.stage->column_count * sizeof *held.stage->facts));
    hr_send(flow, &chunk_count, sizeof chunk_count);
    for (size_t part = held.first; part < held.end; part++) {
        const hr_chunk_list *list = &held.stage->parts[part].list;
        for (size_t i = 0; i < list->count && hr_outflow_is_open(flow); i++) {
            hr_send(flow, &list->chunks[i]->rows, sizeof(int64_t));
            send_columns(flow, list->chunks[i]);
        }
    }
}

void hr_send_parts(hr_lane *lane, hr_part_name name, hr_outflow *flow) {
    held_parts held = {0};
    if (hr_scope_note(&flow->scope, find_parts(lane, name, &held, flow->scope.err)) && held.stage)
        send_held(flow, held);
    if (hr_outflow_end(flow) && held.stage) end_reading(held);
    pthread_rwlock_unlock(&lane->lock);
}

hr_status hr_report_parts(hr_lane *lane, hr_stage_rows *rows, hr_error *err) {
    int64_t most = hr_most_enclosed(lane->lane_count);
    hr_parcel room = {malloc((size_t)most), most};
    hr_status status = room.bytes ? HR_OK : hr_no_memory(err);
    for (size_t part = 0; part < rows->part_count && status == HR_OK; part++) {
        hr_part_size size = {rows->parts[part].list.rows, rows->parts[part].bytes};
        hr_outflow flow = {hr_scope_open(&lane->run, err), &room};
        if (size.rows && size.bytes < most) send_held(&flow, (held_parts){rows, part, part + 1});
        HR_PUT(&lane->report, size);
        hr_put_list(&lane->report, room.bytes, hr_outflow_is_open(&flow) ? (size_t)flow.position : 0, 1);
        status = hr_scope_close(&flow.scope);
    }
    free(room.bytes);
    return status;
}

/* The data of a leaf. It is only read, so the plan can run again. */
typedef struct {
    const hr_type *types;
    size_t column_count, part_count;
    hr_pile *parts;
    hr_column_facts *facts, *more_facts;
    int64_t rows;
} received_rows;

static void add_facts(received_rows *rows, const hr_column_facts *more, int64_t more_rows) {
    for (size_t i = 0; more_rows && i < rows->column_count; i++) {
        if (rows->rows == 0) rows->facts[i] = more[i];
        hr_merge_facts(&rows->facts[i], more[i], (double)more_rows / (double)(rows->rows + more_rows));
    }
    rows->rows += more_rows;
}

static hr_chunk *new_chunk(hr_inflow *flow, size_t column_count, int64_t rows) {
    hr_chunk *chunk = hr_chunk_new(column_count, rows);
    if (!chunk) hr_scope_note(&flow->scope, hr_no_memory(flow->scope.err));
    return chunk;
}

static void receive_column(hr_inflow *flow, hr_type type, hr_column *column) {
    column_sizes sizes;
    hr_receive(flow, &sizes, sizeof sizes);
    column->type = type;
    column->values = hr_receive_span(flow, sizes.values);
    column->valid = hr_receive_span(flow, sizes.valid);
    column->heap = hr_receive_span(flow, sizes.heap);
    hr_chunk *children = column->children =
        sizes.child_rows ? new_chunk(flow, hr_type_child_count(type), sizes.child_rows) : NULL;
    for (size_t i = 0; children && i < children->column_count; i++)
        receive_column(flow, hr_type_child(type, i), &children->columns[i]);
}

static hr_chunk *receive_chunk(hr_inflow *flow, const received_rows *rows) {
    int64_t count;
    hr_receive(flow, &count, sizeof count);
    hr_chunk *chunk = new_chunk(flow, rows->column_count, count);
    for (size_t i = 0; chunk && i < rows->column_count; i++) receive_column(flow, rows->types[i], &chunk->columns[i]);
    return chunk;
}

static hr_status fetch(hr_lane *lane, hr_part part, received_rows *rows, hr_pile *pile, hr_error *err) {
    int64_t start = hr_nanoseconds(), span = hr_trace_begin();
    hr_inflow flow = {lane,
                      hr_scope_open(&lane->run, err),
                      {.name = part.name},
                      .parcel = {(void *)part.enclosure.bytes, (int64_t)part.enclosure.size}};
    size_t chunk_count;
    hr_receive(&flow, rows->more_facts, (int64_t)(rows->column_count * sizeof *rows->more_facts));
    hr_receive(&flow, &chunk_count, sizeof chunk_count);
    for (size_t i = 0; i < chunk_count && flow.scope.status == HR_OK; i++)
        hr_pile_add(&flow.scope, pile, receive_chunk(&flow, rows));
    if (flow.freight) lane->traffic.bytes_by_ucx += flow.request.offset;
    HR_CHECK(hr_inflow_close(&flow));
    add_facts(rows, rows->more_facts, pile->list.rows);
    lane->traffic.bytes_received += flow.request.offset;
    lane->traffic.nanoseconds_receiving += hr_nanoseconds() - start;
    HR_TRACE_END(span, "fetch %lld bytes from worker %zu", (long long)flow.request.offset, part.name.lane);
    return HR_OK;
}

static hr_status share_chunks(const hr_chunk_list *from, hr_chunk_list *to, hr_error *err) {
    for (size_t i = 0; i < from->count; i++) {
        hr_chunk *chunk = hr_chunk_slice(from->chunks[i], 0, from->chunks[i]->rows);
        HR_CHECK(chunk ? hr_chunk_list_add(to, chunk, err) : hr_no_memory(err));
    }
    return HR_OK;
}

static hr_status share(hr_lane *lane, hr_part part, received_rows *rows, hr_pile *pile, hr_error *err) {
    hr_status status;
    held_parts held;
    HR_TRY(find_parts(lane, part.name, &held, err));
    for (size_t i = held.first; i < held.end; i++) HR_TRY(share_chunks(&held.stage->parts[i].list, &pile->list, err));
    add_facts(rows, held.stage->facts, pile->list.rows);
    end_reading(held);
done:
    pthread_rwlock_unlock(&lane->lock);
    return status;
}

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_stash stash;
    size_t next;
} parts_source;

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    parts_source *self = (parts_source *)source;
    return hr_stash_take(&self->stash, self->run, &self->next, out, err);
}

static void close_source(hr_source *source) {
    hr_stash_close(&((parts_source *)source)->stash);
}

static hr_source *open_parts(hr_query *query, const void *data) {
    const received_rows *rows = data;
    parts_source *self = HR_GRAPH_NEW(&query->graph, parts_source, 1);
    if (!self) return NULL;
    *self = (parts_source){{.next = next_chunk, .close = close_source, .rows = rows->rows, .facts = rows->facts},
                           query->run};
    hr_error ignored;
    for (size_t i = 0; i < rows->part_count; i++)
        query->graph.failed |= share_chunks(&rows->parts[i].list, &self->stash.chunks, &ignored) != HR_OK;
    return &self->source;
}

static void free_parts(void *data) {
    received_rows *rows = data;
    for (size_t i = 0; i < rows->part_count; i++) hr_pile_free(&rows->parts[i]);
}

hr_status hr_plan_parts(hr_lane *lane, hr_builder *builder, const hr_type *types, size_t column_count,
                        const hr_part *parts, size_t count, const hr_plan **out, hr_error *err) {
    static const struct hr_source_kind kind = {open_parts};
    received_rows *rows = hr_builder_alloc(builder, 1, sizeof *rows);
    const hr_plan *plan =
        hr_plan_of_source(builder, (hr_plan_source){&kind, rows, "read a table"}, types, column_count);
    if (!plan || !rows) return hr_builder_status(builder, err);
    *rows = (received_rows){plan->types,
                            column_count,
                            count,
                            hr_builder_alloc(builder, count, sizeof *rows->parts),
                            hr_builder_alloc(builder, column_count, sizeof *rows->facts),
                            hr_builder_alloc(builder, column_count, sizeof *rows->facts)};
    HR_CHECK(hr_builder_status(builder, err));
    if (!hr_builder_keep(builder, free_parts, rows)) return hr_builder_status(builder, err);
    for (size_t i = 0; i < column_count; i++) rows->facts[i].row_bytes = hr_type_width(types[i]);
    /* Each lane starts at a different peer, so that they do not all queue at one. */
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = (turn + lane->index * count / lane->lane_count) % count;
        HR_CHECK((parts[i].name.lane == lane->index ? share : fetch)(lane, parts[i], rows, &rows->parts[i], err));
    }
    *out = plan;
    return HR_OK;
}
