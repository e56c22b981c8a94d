#include "exec/chunk_list.h"

#include <stdlib.h>

hr_status hr_chunk_list_add(hr_chunk_list *list, hr_chunk *chunk, hr_error *err) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 8;
        hr_chunk **chunks = realloc(list->chunks, capacity * sizeof(hr_chunk *));
        if (!chunks) {
            hr_chunk_free(chunk);
            return hr_no_memory(err);
        }
        list->chunks = chunks;
        list->capacity = capacity;
    }
    list->chunks[list->count++] = chunk;
    list->rows += chunk->rows;
    return HR_OK;
}

void hr_chunk_list_free(hr_chunk_list *list) {
    for (size_t i = 0; i < list->count; i++) hr_chunk_free(list->chunks[i]);
    free(list->chunks);
    *list = (hr_chunk_list){0};
}

hr_status hr_chunk_list_drain(hr_chunk_list *list, const hr_query *query, hr_source *source, hr_error *err) {
    hr_status status = HR_OK;
    while (!query->dry) {
        hr_chunk *chunk;
        HR_TRY(source->next(source, &chunk, err));
        if (!chunk) break;
        HR_TRY(hr_chunk_list_add(list, chunk, err));
    }
done:
    hr_source_close(source);
    return status;
}

typedef struct {
    hr_source source;
    const hr_chunk_list *list;
    size_t next;
    hr_cleanup done;
    const size_t *picked; /* NULL for all columns */
    size_t picked_count;
} list_reader;

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    list_reader *reader = (list_reader *)source;
    *out = NULL;
    if (reader->next == reader->list->count) return HR_OK;
    const hr_chunk *chunk = reader->list->chunks[reader->next++];
    const size_t *picked = reader->picked;
    *out = picked ? hr_chunk_new(reader->picked_count, chunk->rows) : hr_chunk_slice(chunk, 0, chunk->rows);
    for (size_t i = 0; *out && picked && i < reader->picked_count; i++)
        (*out)->columns[i] = hr_column_share(&chunk->columns[picked[i]]);
    return *out ? HR_OK : hr_no_memory(err);
}

static void close_reader(hr_source *source) {
    list_reader *reader = (list_reader *)source;
    if (reader->done.release) reader->done.release(reader->done.data);
}

hr_source *hr_chunk_list_source(hr_query *query, const hr_chunk_list *list, const hr_column_facts *facts,
                                hr_cleanup done) {
    list_reader *reader = HR_GRAPH_NEW(&query->graph, list_reader, 1);
    if (!reader) return NULL;
    *reader =
        (list_reader){{.next = next_chunk, .close = close_reader, .rows = list->rows, .facts = facts}, list, 0, done};
    return &reader->source;
}

hr_source *hr_chunk_list_columns(hr_query *query, const hr_chunk_list *list, const hr_column_facts *facts,
                                 const size_t *columns, size_t count, hr_cleanup done) {
    hr_column_facts *own = HR_GRAPH_NEW(&query->graph, hr_column_facts, count);
    list_reader *reader = own ? (list_reader *)hr_chunk_list_source(query, list, own, done) : NULL;
    if (!reader) return NULL;
    for (size_t i = 0; i < count; i++) own[i] = facts[columns[i]];
    reader->picked = columns;
    reader->picked_count = count;
    return &reader->source;
}
