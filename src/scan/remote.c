#include "scan/remote.h"

#include "base/numbers.h"
#include "base/process.h"
#include "base/trace.h"
#include "base/waits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    TAIL_BYTES = 64 << 10,     /* most footers fit */
    WIDEST_GAP = 1 << 20,      /* that is cheaper to fetch than to ask around */
    LONGEST_REQUEST = 8 << 20, /* one connection is slow, so long ranges take several */
    REQUESTS_OF_A_HOLD = 32,
    BUCKETS = 1024
};

/* One request's bytes. Holds that want the same range share it, and the first to lock it fetches it. */
typedef struct hr_held_part {
    LIST_ENTRY(hr_held_part) in_bucket; /* these two are under the table's lock */
    size_t users;
    pthread_mutex_t lock;
    hr_fetch fetch; /* it has no bytes until it is fetched */
    int64_t offset, size;
    hr_file_identity identity;
    char path[];
} part;

static const hr_byte_source *_Atomic source;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(bucket, hr_held_part) table[BUCKETS];

void hr_set_byte_source(const hr_byte_source *given) {
    source = given;
}

bool hr_is_remote(const char *path) {
    return source && path[0] != '/' && strstr(path, "://");
}

size_t hr_readers_for(const char *path) {
    return hr_is_remote(path) ? HR_MOST_WAITS : (size_t)hr_core_count();
}

static struct bucket *bucket_of(const char *path) {
    return &table[hr_hash_of_path(path) % BUCKETS];
}

static bool is_of_file(const part *own, hr_file_range range) {
    return hr_same_identity(&own->identity, range.identity) && strcmp(own->path, range.path) == 0;
}

/* With a new user: the part that is just that range, or else any that has its first byte. */
static part *find_part(hr_file_range range, bool is_exact) {
    pthread_mutex_lock(&table_lock);
    part *own;
    LIST_FOREACH(own, bucket_of(range.path), in_bucket) {
        bool fits = is_exact ? own->offset == range.offset && own->size == range.size
                             : own->offset <= range.offset && range.offset < own->offset + own->size;
        if (fits && is_of_file(own, range)) break;
    }
    if (own) own->users++;
    pthread_mutex_unlock(&table_lock);
    return own;
}

/* It takes over `fetched`, unless memory runs out. */
static part *add_part(hr_file_range range, hr_fetch fetched) {
    size_t path_size = strlen(range.path) + 1;
    part *own = malloc(sizeof *own + path_size);
    if (!own) return NULL;
    *own = (part){.users = 1, PTHREAD_MUTEX_INITIALIZER, fetched, range.offset, range.size, *range.identity};
    memcpy(own->path, range.path, path_size);
    pthread_mutex_lock(&table_lock);
    LIST_INSERT_HEAD(bucket_of(range.path), own, in_bucket);
    pthread_mutex_unlock(&table_lock);
    return own;
}

static void release_bytes(hr_fetch *fetch) {
    if (fetch->holder) source->release(fetch->holder);
    *fetch = (hr_fetch){0};
}

static void release_part(part *own) {
    pthread_mutex_lock(&table_lock);
    bool was_last = --own->users == 0;
    if (was_last) LIST_REMOVE(own, in_bucket);
    pthread_mutex_unlock(&table_lock);
    if (!was_last) return;
    release_bytes(&own->fetch);
    free(own);
}

void hr_hold_release(hr_hold *hold) {
    while (hold->count) release_part(hold->parts[--hold->count]);
    free((void *)hold->parts);
    hold->parts = NULL;
}

static hr_status ask(void *data, size_t index, hr_error *err) {
    (void)index;
    hr_fetch *fetch = data;
    hr_error why = {0};
    int64_t start = hr_trace_begin();
    fetch->why = &why;
    bool has_come = source->fetch(fetch);
    HR_TRACE_END(start, "fetch %lld bytes", (long long)fetch->size);
    return has_come ? HR_OK : hr_fail(err, HR_IO, "cannot read %s: %s", fetch->path, why.message);
}

static hr_status fill_part(part *own, bool is_on_own_thread, hr_error *err) {
    hr_status status = HR_OK;
    pthread_mutex_lock(&own->lock);
    if (own->fetch.bytes) goto done;
    own->fetch = (hr_fetch){own->path, own->offset, own->size};
    HR_TRY(is_on_own_thread ? ask(&own->fetch, 0, err) : hr_parallel_waits(1, 1, ask, &own->fetch, err));
    if (own->fetch.version != own->identity.inode || own->fetch.file_size != own->identity.size)
        HR_TRY(hr_fail(err, HR_IO, "%s changed while it was being read", own->path));
    if (own->fetch.size != own->size || !own->fetch.bytes)
        HR_TRY(hr_fail(err, HR_IO, "cannot read %s: a reply was cut short", own->path));
done:
    if (status != HR_OK) release_bytes(&own->fetch);
    pthread_mutex_unlock(&own->lock);
    return status;
}

static hr_status fill_held_part(void *hold, size_t index, hr_error *err) {
    return fill_part(((hr_hold *)hold)->parts[index], true, err);
}

static int compare_ranges(const void *left, const void *right) {
    const hr_file_range *a = left, *b = right;
    if (a->identity != b->identity) return (uintptr_t)a->identity < (uintptr_t)b->identity ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Gives how many ranges are left. */
static size_t merge_remote_ranges(hr_file_range *ranges, size_t count) {
    size_t remote = 0, merged = 0;
    for (size_t i = 0; i < count; i++)
        if (ranges[i].size > 0 && hr_is_remote(ranges[i].path)) ranges[remote++] = ranges[i];
    if (remote) qsort(ranges, remote, sizeof *ranges, compare_ranges);
    for (const hr_file_range *next = ranges; next < ranges + remote; next++) {
        hr_file_range *last = merged ? &ranges[merged - 1] : NULL;
        if (last && last->identity == next->identity && next->offset <= last->offset + last->size + WIDEST_GAP)
            last->size = hr_max(last->size, next->offset + next->size - last->offset);
        else
            ranges[merged++] = *next;
    }
    return merged;
}

hr_status hr_hold_ranges(hr_file_range *ranges, size_t count, hr_hold *out, hr_error *err) {
    size_t requests = 0;
    *out = (hr_hold){0};
    if (!(count = merge_remote_ranges(ranges, count))) return HR_OK;
    for (size_t i = 0; i < count; i++) requests += (size_t)hr_divide_up(ranges[i].size, LONGEST_REQUEST);
    if (!(out->parts = (part **)calloc(requests, sizeof(part *)))) return hr_no_memory(err);
    for (hr_file_range *left = ranges; left < ranges + count; left++) {
        for (int64_t step = hr_divide_up(left->size, hr_divide_up(left->size, LONGEST_REQUEST)); left->size > 0;
             left->offset += step, left->size -= step) {
            hr_file_range request = {left->path, left->identity, left->offset, hr_min(step, left->size)};
            part *own = find_part(request, true);
            if (!own && !(own = add_part(request, (hr_fetch){0}))) return hr_no_memory(err);
            out->parts[out->count++] = own;
        }
    }
    return hr_parallel_waits(out->count, REQUESTS_OF_A_HOLD, fill_held_part, out, err);
}

hr_status hr_remote_identify(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err) {
    hr_fetch fetch = {path, -1, tail ? TAIL_BYTES : 1};
    if (hr_parallel_waits(1, 1, ask, &fetch, err) != HR_OK) return HR_UNSUPPORTED;
    *out = (hr_file_identity){.inode = fetch.version,
                              fetch.file_size,
                              (int64_t)fetch.version,
                              .writers = fetch.may_be_cached ? HR_NO_WRITER : HR_HAS_WRITER};
    if (tail && fetch.size == hr_min(TAIL_BYTES, out->size) && (tail->parts = (part **)malloc(sizeof(part *))))
        tail->count =
            (*tail->parts = add_part((hr_file_range){path, out, out->size - fetch.size, fetch.size}, fetch)) != NULL;
    if (!tail || !tail->count) release_bytes(&fetch);
    return HR_OK;
}

hr_status hr_remote_read(hr_file_range range, void *to, hr_error *err) {
    if (range.size > range.identity->size - range.offset)
        return hr_fail(err, HR_CORRUPT, "%s is truncated", range.path);
    for (int64_t size; range.size > 0; range.offset += size, range.size -= size, to = (char *)to + size) {
        part *own = find_part(range, false);
        if (!own && !(own = add_part(range, (hr_fetch){0}))) return hr_no_memory(err);
        hr_status status = fill_part(own, false, err);
        size = hr_min(range.size, own->offset + own->size - range.offset);
        if (status == HR_OK) memcpy(to, (const char *)own->fetch.bytes + (range.offset - own->offset), (size_t)size);
        release_part(own);
        HR_CHECK(status);
    }
    return HR_OK;
}
