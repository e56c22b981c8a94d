#include "memory/host_tier.h"

#include "base/host_memory.h"
#include "base/numbers.h"
#include "base/pages.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16 << 10, MAX_SLAB_BLOCKS = 4096, SLABS_IN_LIMIT = 16, NANOSECONDS_BETWEEN_CHECKS = 200000000 };

/* The rest of the available memory is left for the result, and for the program. */
static const double AUTOMATIC_SHARE = 0.5;

/* It is in the tier's list exactly when it has a free block, and is freed when all are. */
typedef struct hr_slab {
    struct hr_slab *next, **link;
    hr_pages *pages;
    int block_count, free_count;
    uint16_t free_blocks[];
} slab;

typedef struct {
    slab *slab;
    uint8_t *bytes;
} block;

/* The last block has what is left over, and no slab: it lies at the end of this allocation. */
struct hr_host_copy {
    int64_t size;
    block blocks[];
};

void hr_host_tier_open(hr_host_tier *tier, int64_t limit) {
    *tier = (hr_host_tier){.limit = limit, .is_automatic = limit < 0};
    pthread_mutex_init(&tier->lock, NULL);
}

void hr_host_tier_close(hr_host_tier *tier) {
    pthread_mutex_destroy(&tier->lock);
}

static void list_slab(hr_host_tier *tier, slab *listed) {
    listed->link = &tier->slabs_with_room;
    listed->next = tier->slabs_with_room;
    if (listed->next) listed->next->link = &listed->next;
    tier->slabs_with_room = listed;
}

static void unlist_slab(const slab *listed) {
    *listed->link = listed->next;
    if (listed->next) listed->next->link = listed->link;
}

static slab *add_slab(hr_host_tier *tier) {
    int count = (int)hr_clamp(tier->limit / SLABS_IN_LIMIT / BLOCK_BYTES, 1, MAX_SLAB_BLOCKS);
    slab *added = malloc(sizeof *added + (size_t)count * sizeof *added->free_blocks);
    hr_pages *pages = added ? hr_pages_new((int64_t)count * BLOCK_BYTES) : NULL;
    if (!pages) {
        free(added);
        return NULL;
    }
    *added = (slab){.pages = pages, .block_count = count, .free_count = count};
    for (int i = 0; i < count; i++) added->free_blocks[i] = (uint16_t)(count - 1 - i);
    list_slab(tier, added);
    return added;
}

static bool take_block(hr_host_tier *tier, block *out) {
    slab *from = tier->slabs_with_room ? tier->slabs_with_room : add_slab(tier);
    if (!from) return false;
    *out = (block){from, from->pages->bytes + (int64_t)from->free_blocks[--from->free_count] * BLOCK_BYTES};
    if (from->free_count == 0) unlist_slab(from);
    return true;
}

/* From the last on, so that they are taken again in order. */
static void return_blocks(hr_host_tier *tier, const block *blocks, int64_t count) {
    while (count-- > 0) {
        slab *to = blocks[count].slab;
        if (to->free_count == 0) list_slab(tier, to);
        to->free_blocks[to->free_count++] = (uint16_t)((blocks[count].bytes - to->pages->bytes) / BLOCK_BYTES);
        if (to->free_count < to->block_count) continue;
        unlist_slab(to);
        hr_pages_release(to->pages);
        free(to);
    }
}

static bool has_room_for(hr_host_tier *tier, int64_t bytes) {
    if (tier->is_automatic && hr_nanoseconds() >= tier->next_check) {
        tier->limit = (int64_t)(AUTOMATIC_SHARE * (double)(hr_host_memory_now().available + tier->used));
        tier->next_check = hr_nanoseconds() + NANOSECONDS_BETWEEN_CHECKS;
    }
    return bytes <= tier->limit - tier->used;
}

static hr_host_copy *take_copy(hr_host_tier *tier, int64_t bytes) {
    int64_t count = bytes / BLOCK_BYTES;
    hr_host_copy *copy = malloc(sizeof *copy + (size_t)(count + 1) * sizeof(block) + (size_t)(bytes % BLOCK_BYTES));
    if (!copy) return NULL;
    for (int64_t i = 0; i < count; i++) {
        if (take_block(tier, &copy->blocks[i])) continue;
        return_blocks(tier, copy->blocks, i);
        free(copy);
        return NULL;
    }
    copy->blocks[count] = (block){NULL, (uint8_t *)&copy->blocks[count + 1]};
    tier->used += copy->size = bytes;
    return copy;
}

hr_host_copy *hr_host_copy_new(hr_host_tier *tier, int64_t bytes) {
    pthread_mutex_lock(&tier->lock);
    hr_host_copy *copy = has_room_for(tier, bytes) ? take_copy(tier, bytes) : NULL;
    pthread_mutex_unlock(&tier->lock);
    return copy;
}

void hr_host_copy_free(hr_host_tier *tier, hr_host_copy *copy) {
    pthread_mutex_lock(&tier->lock);
    return_blocks(tier, copy->blocks, copy->size / BLOCK_BYTES);
    tier->used -= copy->size;
    pthread_mutex_unlock(&tier->lock);
    free(copy);
}

/* The first stretch of these bytes that is contiguous in memory. */
static int64_t find_stretch(const hr_host_copy *copy, int64_t offset, int64_t bytes, block *start) {
    const block *at = &copy->blocks[offset / BLOCK_BYTES];
    *start = (block){at->slab, at->bytes + offset % BLOCK_BYTES};
    int64_t length = BLOCK_BYTES - offset % BLOCK_BYTES;
    for (; length < bytes && at[1].slab == at->slab && at[1].bytes == at->bytes + BLOCK_BYTES; at++)
        length += BLOCK_BYTES;
    return hr_min(length, bytes);
}

void hr_host_copy_write(hr_host_copy *copy, int64_t offset, const void *from, int64_t bytes) {
    for (int64_t done = 0, length; done < bytes; done += length) {
        block to;
        length = find_stretch(copy, offset + done, bytes - done, &to);
        memcpy(to.bytes, (const char *)from + done, (size_t)length);
    }
}

void hr_host_copy_read(const hr_host_copy *copy, int64_t offset, void *to, int64_t bytes) {
    for (int64_t done = 0, length; done < bytes; done += length) {
        block from;
        length = find_stretch(copy, offset + done, bytes - done, &from);
        memcpy((char *)to + done, from.bytes, (size_t)length);
    }
}
