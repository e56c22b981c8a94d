#include "backend/ring.h"

#include "base/numbers.h"
#include "base/pages.h"
#include "base/trace.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SLOTS_PER_CORE = 3, POLL_NANOSECONDS = 40000, BUSY_NANOSECONDS = 2000000 };

typedef struct slot {
    hr_stage stage;
    struct slot *next;
    hr_fence *sent;
} slot;

/* Slots that were mapped and pinned as one. */
typedef struct block {
    struct block *next;
    uint8_t *bytes;
    int count;
    slot slots[];
} block;

/* A slot is idle, held by a thread, or being sent. */
struct hr_ring {
    pthread_mutex_t lock;
    slot *idle, *sending; /* the oldest copy is first */
    block *blocks;
    int count, limit;
    _Atomic int64_t last_taken;
};

hr_ring *hr_ring_new(void) {
    hr_ring *ring = calloc(1, sizeof *ring);
    if (!ring) return NULL;
    pthread_mutex_init(&ring->lock, NULL);
    ring->limit = SLOTS_PER_CORE * hr_core_count();
    return ring;
}

static void free_block(block *freed) {
    if (freed && freed->bytes) (void)munmap(freed->bytes, (size_t)freed->count * HR_STAGE_BYTES);
    free(freed);
}

void hr_ring_free(hr_backend *backend) {
    hr_ring *ring = backend->ring;
    if (!ring) return;
    for (slot *sent = ring->sending; sent; sent = sent->next) backend->ops->free_fence(backend, sent->sent);
    for (block *freed = ring->blocks, *next; freed; freed = next) {
        next = freed->next;
        if (backend->ops->unpin) backend->ops->unpin(backend, freed->bytes);
        free_block(freed);
    }
    pthread_mutex_destroy(&ring->lock);
    free(ring);
}

bool hr_ring_is_busy(const hr_ring *ring) {
    return hr_nanoseconds() - ring->last_taken < BUSY_NANOSECONDS;
}

/* Copies end out of order, since one may be queued behind a long kernel. */
static slot *take_ready_slot(hr_backend *backend) {
    hr_ring *ring = backend->ring;
    slot **link = ring->idle ? &ring->idle : &ring->sending;
    while (*link && (*link)->sent && !backend->ops->has_passed(backend, (*link)->sent)) link = &(*link)->next;
    slot *ready = *link;
    if (!ready) return NULL;
    *link = ready->next;
    if (ready->sent) backend->ops->free_fence(backend, ready->sent);
    ready->sent = NULL;
    return ready;
}

static hr_status touch_slot(void *bytes, size_t index, hr_error *err) {
    (void)err;
    memset((uint8_t *)bytes + index * HR_STAGE_BYTES, 0, HR_STAGE_BYTES);
    return HR_OK;
}

/* Pinning pages that have been touched takes the driver a tenth of the time of allocating them. */
static hr_status pin_block(hr_backend *backend, hr_workers *workers, block *added, hr_error *err) {
    int64_t size = (int64_t)added->count * HR_STAGE_BYTES;
    if (!(added->bytes = hr_map_huge_pages(size))) return hr_no_memory(err);
    if (!backend->ops->pin) return HR_OK;
    (void)madvise(added->bytes, (size_t)size, MADV_DONTFORK); /* a copy on write would part it from the device */
    HR_CHECK(workers ? hr_parallel_for(workers, (size_t)added->count, touch_slot, added->bytes, err)
                     : touch_slot(added->bytes, 0, err));
    return backend->ops->pin(backend, added->bytes, size, err);
}

/* The ring has counted them already. The caller holds them all. One slot needs no workers. */
static hr_status add_slots(hr_backend *backend, hr_workers *workers, int count, slot **out, hr_error *err) {
    int64_t start = hr_trace_begin();
    hr_ring *ring = backend->ring;
    block *added = calloc(1, sizeof *added + (size_t)count * sizeof(slot));
    if (added) added->count = count;
    hr_status status = added ? pin_block(backend, workers, added, err) : hr_no_memory(err);
    pthread_mutex_lock(&ring->lock);
    if (status == HR_OK) {
        for (int i = 0; i < count; i++)
            added->slots[i].stage = (hr_stage){added->bytes + (size_t)i * HR_STAGE_BYTES, HR_STAGE_BYTES};
        added->next = ring->blocks;
        ring->blocks = added;
        *out = added->slots;
    } else {
        ring->count -= count;
        free_block(added);
    }
    pthread_mutex_unlock(&ring->lock);
    HR_TRACE_END(start, "pin %d slots", count);
    return status;
}

void hr_stage_expect(hr_backend *backend, hr_workers *workers, int64_t bytes) {
    if (!backend->ops->pin || hr_backend_check_process(backend, NULL) != HR_OK) return;
    hr_ring *ring = backend->ring;
    pthread_mutex_lock(&ring->lock);
    int count = (int)hr_max(hr_min(bytes / HR_STAGE_BYTES, ring->limit) - ring->count, 0);
    ring->count += count;
    pthread_mutex_unlock(&ring->lock);
    slot *added;
    hr_error ignored;
    if (!count || add_slots(backend, workers, count, &added, &ignored) != HR_OK) return;
    for (int i = 0; i < count; i++) hr_stage_return(backend, &added[i].stage);
}

/* A thread waits only for the device. When other threads hold every slot the ring grows, so it cannot deadlock. */
hr_status hr_stage_take(hr_backend *backend, hr_stage **out, hr_error *err) {
    *out = NULL;
    HR_CHECK(hr_backend_check_process(backend, err));
    hr_ring *ring = backend->ring;
    int64_t start = hr_trace_begin();
    ring->last_taken = hr_nanoseconds();
    for (;;) {
        pthread_mutex_lock(&ring->lock);
        slot *ready = take_ready_slot(backend);
        bool grow = !ready && (ring->count < ring->limit || !ring->sending);
        ring->count += grow;
        pthread_mutex_unlock(&ring->lock);
        if (grow) HR_CHECK(add_slots(backend, NULL, 1, &ready, err));
        if (ready) {
            *out = &ready->stage;
            HR_TRACE_IF_SLOW(start, 500, "wait for a slot");
            return HR_OK;
        }
        hr_sleep(POLL_NANOSECONDS);
    }
}

void hr_stage_return(hr_backend *backend, hr_stage *stage) {
    if (!stage) return;
    hr_ring *ring = backend->ring;
    slot *returned = (slot *)stage;
    pthread_mutex_lock(&ring->lock);
    slot **link = returned->sent ? &ring->sending : &ring->idle;
    while (returned->sent && *link) link = &(*link)->next;
    returned->next = *link;
    *link = returned;
    pthread_mutex_unlock(&ring->lock);
}

static hr_status check_fit(int64_t offset, int64_t bytes, hr_error *err) {
    if (offset >= 0 && bytes >= 0 && bytes <= HR_STAGE_BYTES - offset) return HR_OK;
    return hr_fail(err, HR_INVALID, "%lld bytes do not fit a staging slot", (long long)bytes);
}

hr_status hr_stage_post(hr_backend *backend, hr_stage *stage, int64_t offset, void *device, int64_t bytes,
                        hr_error *err) {
    HR_CHECK(check_fit(offset, bytes, err));
    return bytes ? backend->ops->copy(backend, device, (char *)stage->bytes + offset, bytes, HR_TO_DEVICE, err) : HR_OK;
}

hr_status hr_stage_fetch(hr_backend *backend, hr_stage *stage, int64_t offset, const void *device, int64_t bytes,
                         hr_error *err) {
    HR_CHECK(check_fit(offset, bytes, err));
    return bytes ? backend->ops->copy(backend, (char *)stage->bytes + offset, device, bytes, HR_TO_HOST, err) : HR_OK;
}

hr_status hr_stage_send(hr_backend *backend, hr_stage *stage, void *device, int64_t bytes, hr_error *err) {
    hr_status status;
    HR_TRY(hr_stage_post(backend, stage, 0, device, bytes, err));
    status = backend->ops->place_fence(backend, &((slot *)stage)->sent, err);
    if (status != HR_OK) (void)backend->ops->wait(backend, NULL);
done:
    hr_stage_return(backend, stage);
    return status;
}

hr_status hr_stage_receive(hr_backend *backend, hr_stage *stage, const void *device, int64_t bytes, hr_error *err) {
    HR_CHECK(hr_stage_fetch(backend, stage, 0, device, bytes, err));
    return backend->ops->wait(backend, err);
}

hr_status hr_backend_upload(hr_backend *backend, void *device, const void *host, int64_t bytes, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    if (bytes > 0 && bytes <= HR_SMALL_COPY_BYTES) return backend->ops->upload_small(backend, device, host, bytes, err);
    for (int64_t done = 0; done < bytes; done += HR_STAGE_BYTES) {
        int64_t piece = hr_min(bytes - done, HR_STAGE_BYTES);
        hr_stage *stage;
        HR_CHECK(hr_stage_take(backend, &stage, err));
        memcpy(stage->bytes, (const char *)host + done, (size_t)piece);
        HR_CHECK(hr_stage_send(backend, stage, (char *)device + done, piece, err));
    }
    return HR_OK;
}

static hr_status download_staged(hr_backend *backend, char *host, const char *device, int64_t bytes, hr_error *err) {
    hr_status status;
    hr_stage *stage;
    HR_TRY(hr_stage_take(backend, &stage, err));
    for (int64_t done = 0; done < bytes; done += HR_STAGE_BYTES) {
        int64_t piece = hr_min(bytes - done, HR_STAGE_BYTES);
        HR_TRY(hr_stage_receive(backend, stage, device + done, piece, err));
        memcpy(host + done, stage->bytes, (size_t)piece);
    }
done:
    hr_stage_return(backend, stage);
    return status;
}

hr_status hr_backend_download(hr_backend *backend, void *host, const void *device, int64_t bytes, hr_error *err) {
    if (bytes <= 0) return hr_backend_wait(backend, err);
    HR_CHECK(hr_backend_check_process(backend, err));
    int64_t start = hr_trace_begin();
    hr_status status = bytes <= HR_SMALL_COPY_BYTES ? backend->ops->download_small(backend, host, device, bytes, err)
                                                    : download_staged(backend, host, device, bytes, err);
    HR_TRACE_IF_SLOW(start, 100, "download %lld bytes", (long long)bytes);
    return status;
}
