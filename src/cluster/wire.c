#include "cluster/wire.h"

#include "base/numbers.h"

#include <string.h>

void hr_merge_facts(hr_column_facts *merged, hr_column_facts more, double weight) {
    merged->nullable |= more.nullable;
    merged->bounded &= more.bounded;
    merged->is_hearsay |= more.is_hearsay;
    merged->low = hr_min(merged->low, more.low);
    merged->high = hr_max(merged->high, more.high);
    merged->row_bytes += weight * (more.row_bytes - merged->row_bytes);
}

void hr_put_size(hr_writer *writer, size_t value) {
    HR_PUT(writer, value);
}

void hr_put_list(hr_writer *writer, const void *items, size_t count, size_t size) {
    hr_put_size(writer, count);
    if (count) hr_write_bytes(writer, items, count * size);
}

void hr_put_text(hr_writer *writer, const char *text) {
    hr_put_list(writer, text, text ? strlen(text) + 1 : 0, 1);
}

void hr_get(hr_reader *reader, void *to, size_t size) {
    reader->failed |= size > reader->left;
    if (reader->failed) {
        memset(to, 0, size);
    } else if (size) {
        memcpy(to, reader->next, size);
        reader->next += size;
        reader->left -= size;
    }
}

size_t hr_get_size(hr_reader *reader) {
    size_t value;
    HR_GET(reader, value);
    return value;
}

size_t hr_get_count(hr_reader *reader) {
    size_t count = hr_get_size(reader);
    reader->failed |= count > reader->left;
    return reader->failed ? 0 : count;
}

void *hr_get_list(hr_reader *reader, hr_arena *arena, size_t *count, size_t size) {
    *count = hr_get_count(reader);
    void *items = hr_arena_alloc(arena, *count, size);
    if (items) hr_get(reader, items, *count * size);
    reader->failed |= !items;
    if (reader->failed) *count = 0;
    return reader->failed ? NULL : items;
}

const char *hr_get_text(hr_reader *reader, hr_arena *arena) {
    size_t size;
    char *text = hr_get_list(reader, arena, &size, 1);
    if (size) text[size - 1] = '\0';
    return size ? text : NULL;
}

hr_status hr_reader_status(const hr_reader *reader, hr_error *err) {
    if (!reader->failed) return HR_OK;
    return hr_fail(err, HR_INVALID, "a message between workers is cut short, or there is no memory to read it");
}
