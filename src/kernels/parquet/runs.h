/* The hybrid of repeated and bit-packed runs that holds levels, dictionary indexes and booleans.
 *
 * Only the headers must be read in order. One thread lists a stretch of them from a copy in shared memory, and then
 * every thread looks its own values up in that list. */
#pragma once

#include "kernels/parquet/bytes.h"

enum { HR_RUNS_LISTED = 256, HR_RUNS_STAGED = 2048 };

typedef struct {
    u32 starts[HR_RUNS_LISTED + 1];
    u32 payloads[HR_RUNS_LISTED]; /* the repeated value, or where the packed ones lie */
    u32 count, next_header;
    bool is_packed[HR_RUNS_LISTED];
    u8 staged[HR_RUNS_STAGED];
} hr_run_list;

/* Each thread has its own. */
typedef struct {
    hr_run_list *list; /* in shared memory */
    const u8 *data;
    u32 size, width, at;
    u32 first, end; /* the values that the list covers */
    u32 current;    /* the run of the latest value that this thread asked for */
} hr_run_reader;

HR_FN hr_run_reader hr_runs_open(hr_run_list *list, const u8 *data, u32 size, u32 width) {
    hr_run_reader reader;
    reader.list = list;
    reader.data = data;
    reader.size = size;
    reader.width = width;
    reader.at = reader.first = reader.end = reader.current = 0;
    return reader;
}

/* Stops at anything malformed, so that the next call lists nothing. */
HR_FN void hr_runs_list(const hr_run_reader *reader, u32 staged, u32 wanted) {
    hr_run_list *list = reader->list;
    u32 at = reader->at, end = reader->end, count = 0, value_size = (reader->width + 7) / 8;
    while (count < HR_RUNS_LISTED && end < wanted && at < reader->size) {
        bool is_staged = at - reader->at + 16 <= staged;
        const u8 *bytes = is_staged ? list->staged + (at - reader->at) : reader->data + at;
        u32 used = 0, left = reader->size - at, payload = 0;
        u64 header = hr_read_varint(bytes, left, &used), length = header >> 1;
        if (used == HR_BAD_POSITION || header >> 32) break;
        if (header & 1) {
            u64 packed_size = length * reader->width;
            payload = at + used;
            /* Some writers leave out the padding of the last run. */
            length = packed_size <= left - used ? length * 8 : (u64)(left - used) * 8 / reader->width;
            used = packed_size <= left - used ? used + (u32)packed_size : left;
        } else {
            if (value_size > left - used) break;
            for (u32 i = 0; i < value_size; i++) payload |= (u32)bytes[used++] << 8 * i;
        }
        at += used;
        if (length == 0) continue;
        list->starts[count] = end;
        list->payloads[count] = payload;
        list->is_packed[count++] = header & 1;
        end = length < wanted - end ? end + (u32)length : wanted;
    }
    list->starts[count] = end;
    list->count = count;
    list->next_header = at;
}

/* Moves on to the next stretch of the first `wanted` values. False if there is none. The whole block calls. */
HR_FN bool hr_runs_advance(hr_run_reader *reader, u32 wanted) {
    hr_run_list *list = reader->list;
    u32 staged = hr_lesser_u32(reader->size - reader->at, HR_RUNS_STAGED);
    for (u32 i = hr_thread(); i < staged; i += HR_BLOCK) list->staged[i] = reader->data[reader->at + i];
    hr_barrier();
    if (hr_thread() == 0) hr_runs_list(reader, staged, wanted);
    hr_barrier();
    reader->at = list->next_header;
    reader->first = reader->end;
    reader->end = list->starts[list->count];
    reader->current = 0;
    return reader->end > reader->first;
}

/* A thread's indexes must rise. */
HR_FN u32 hr_runs_value(hr_run_reader *reader, u32 index) {
    const hr_run_list *list = reader->list;
    u32 run = reader->current;
    if (index >= list->starts[run + 1]) {
        for (u32 past = list->count; past - run > 1;) {
            u32 middle = (run + past) / 2;
            if (list->starts[middle] <= index)
                run = middle;
            else
                past = middle;
        }
        reader->current = run;
    }
    if (!list->is_packed[run]) return list->payloads[run];
    return (u32)hr_unpack_bits(reader->data + list->payloads[run], index - list->starts[run], reader->width);
}
