#include "base/pages.h"

#include "base/host_memory.h"
#include "base/numbers.h"
#include "base/process.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum {
    ALIGNMENT = 64,
    HUGE_PAGE_BYTES = 2 << 20,
    MIN_MAPPED_BYTES = 2 * HUGE_PAGE_BYTES, /* malloc reuses smaller blocks well enough */
    MAX_IDLE_SPANS = 256,
    IDLE_SHARE_OF_MEMORY = 8,
    SWEEP_SECONDS = 10,
    POPULATE_FOR_WRITING = 23 /* MADV_POPULATE_WRITE, which older headers lack */
};

typedef struct {
    uint8_t *start;
    int64_t size;
    bool has_seen_sweep;
} span;

/* No two idle spans adjoin. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    span spans[MAX_IDLE_SPANS];
    int count;
    int64_t bytes, most_bytes;
    pthread_t sweeper;
    bool has_sweeper, stopping;
} idle = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void lock_idle(void) {
    pthread_mutex_lock(&idle.lock);
}

static void unlock_idle(void) {
    pthread_mutex_unlock(&idle.lock);
}

static void unmap(uint8_t *start, int64_t size) {
    if (size) (void)munmap(start, (size_t)size);
}

static span remove_span(int index) {
    span removed = idle.spans[index];
    idle.spans[index] = idle.spans[--idle.count];
    idle.bytes -= removed.size;
    return removed;
}

int64_t hr_pages_sweep(void) {
    span stale[MAX_IDLE_SPANS];
    int count = 0;
    lock_idle();
    for (int i = idle.count; i-- > 0;) {
        if (idle.spans[i].has_seen_sweep)
            stale[count++] = remove_span(i);
        else
            idle.spans[i].has_seen_sweep = true;
    }
    int64_t kept = idle.bytes;
    unlock_idle();
    for (int i = 0; i < count; i++) unmap(stale[i].start, stale[i].size);
    return kept;
}

static void *sweep_until_stopped(void *unused) {
    lock_idle();
    while (!idle.stopping) {
        struct timespec deadline = {.tv_sec = time(NULL) + SWEEP_SECONDS};
        if (idle.count == 0) {
            pthread_cond_wait(&idle.changed, &idle.lock);
        } else if (pthread_cond_timedwait(&idle.changed, &idle.lock, &deadline) != 0) {
            unlock_idle();
            hr_pages_sweep();
            lock_idle();
        }
    }
    unlock_idle();
    return unused;
}

static void resume_in_child(void) {
    idle.has_sweeper = false;
    pthread_cond_init(&idle.changed, NULL);
    unlock_idle();
    hr_pages_sweep();
    hr_pages_sweep();
}

__attribute__((constructor)) static void start_keeping_pages(void) {
    idle.stopping = pthread_atfork(lock_idle, unlock_idle, resume_in_child) != 0;
}

/* The library's code may be about to be unloaded. */
__attribute__((destructor)) static void stop_keeping_pages(void) {
    lock_idle();
    idle.stopping = true;
    pthread_cond_signal(&idle.changed);
    unlock_idle();
    if (idle.has_sweeper) pthread_join(idle.sweeper, NULL);
}

static bool has_room_for(int64_t size) {
    if (!idle.most_bytes) idle.most_bytes = hr_host_memory_now().total / IDLE_SHARE_OF_MEMORY;
    if (idle.stopping || idle.count == MAX_IDLE_SPANS || idle.bytes + size > idle.most_bytes) return false;
    if (!idle.has_sweeper) idle.has_sweeper = hr_thread_start(&idle.sweeper, sweep_until_stopped, NULL, NULL) == HR_OK;
    return idle.has_sweeper;
}

static void add_span(span added) {
    if (idle.count == 0) pthread_cond_signal(&idle.changed);
    for (int i = idle.count; i-- > 0;) {
        span other = idle.spans[i];
        if (other.start + other.size != added.start && added.start + added.size != other.start) continue;
        if (other.start < added.start) added.start = other.start;
        added.size += remove_span(i).size;
    }
    idle.spans[idle.count++] = added;
    idle.bytes += added.size;
}

/* From the smallest idle span that is large enough; NULL if none is. */
static uint8_t *take_idle(int64_t size) {
    uint8_t *start = NULL;
    int best = -1;
    lock_idle();
    for (int i = 0; i < idle.count; i++)
        if (idle.spans[i].size >= size && (best < 0 || idle.spans[i].size < idle.spans[best].size)) best = i;
    if (best >= 0) {
        span *taken = &idle.spans[best];
        start = taken->start;
        taken->start += size;
        taken->size -= size;
        idle.bytes -= size;
        if (taken->size == 0) remove_span(best);
    }
    unlock_idle();
    return start;
}

/* Mappings are placed downward, so keeping the top of this one tends to make it adjoin the last. */
uint8_t *hr_map_huge_pages(int64_t size) {
    uint8_t *mapped =
        mmap(NULL, (size_t)(size + HUGE_PAGE_BYTES), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    int64_t after = (int64_t)((uintptr_t)mapped % HUGE_PAGE_BYTES), before = HUGE_PAGE_BYTES - after;
    unmap(mapped, before);
    unmap(mapped + before + size, after);
    (void)madvise(mapped + before, (size_t)size, MADV_HUGEPAGE); /* only a hint */
    return mapped + before;
}

hr_pages *hr_pages_new(int64_t size) {
    hr_pages *pages = calloc(1, sizeof *pages);
    if (!pages) return NULL;
    atomic_init(&pages->references, 1);
    pages->size = hr_round_up(hr_max(size, 1), size < MIN_MAPPED_BYTES ? ALIGNMENT : HUGE_PAGE_BYTES);
    if (pages->size < MIN_MAPPED_BYTES) {
        pages->bytes = aligned_alloc(ALIGNMENT, (size_t)pages->size);
    } else {
        pages->bytes = take_idle(pages->size);
        pages->is_fresh = !pages->bytes;
        if (pages->is_fresh) pages->bytes = hr_map_huge_pages(pages->size);
    }
    if (pages->bytes) return pages;
    free(pages);
    return NULL;
}

hr_pages *hr_pages_retain(hr_pages *pages) {
    pages->references++;
    return pages;
}

void hr_pages_release(hr_pages *pages) {
    if (!pages || --pages->references > 0) return;
    if (pages->free) {
        pages->free(pages);
        return;
    }
    if (pages->size < MIN_MAPPED_BYTES) {
        free(pages->bytes);
    } else {
        lock_idle();
        bool is_kept = has_room_for(pages->size);
        if (is_kept) add_span((span){pages->bytes, pages->size});
        unlock_idle();
        if (!is_kept) unmap(pages->bytes, pages->size);
    }
    free(pages);
}

void hr_pages_prepare(const hr_pages *pages, int64_t start, int64_t size) {
    if (pages->is_fresh) (void)madvise(pages->bytes + start, (size_t)size, POPULATE_FOR_WRITING); /* only a hint */
}
