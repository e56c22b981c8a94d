/* Host memory for results and spills. Touching fresh pages is slower than the link, so freed ones are kept for a few
 * seconds, for the next ones. They belong to the process, since a result outlives its context. Safe from any thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct hr_pages {
    uint8_t *bytes; /* aligned to 64 at least */
    int64_t size;
    bool is_fresh; /* its pages have never been touched */
    atomic_size_t references;
    void (*free)(struct hr_pages *pages); /* optional, for memory of another kind */
} hr_pages;

/* A mapping of its own, which the caller unmaps. NULL when memory runs out. */
uint8_t *hr_map_huge_pages(int64_t size);

/* The caller has one reference. NULL when memory runs out. */
hr_pages *hr_pages_new(int64_t size);
hr_pages *hr_pages_retain(hr_pages *pages);

/* Accepts NULL. */
void hr_pages_release(hr_pages *pages);

/* For a thread that is about to fill these bytes: one call is cheaper than a fault for each page. */
void hr_pages_prepare(const hr_pages *pages, int64_t start, int64_t size);

/* Gives the system the pages that have been idle since the last sweep, and returns how many bytes are still kept. A
 * thread of the library does this every ten seconds. */
int64_t hr_pages_sweep(void);
