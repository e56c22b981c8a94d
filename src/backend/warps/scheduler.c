#include "backend/warps/scheduler.h"

#include "backend/warps/fiber.h"
#include "base/environment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { THREADS = HR_WARP_MODE_BLOCK, LANES = HR_WARP_MODE_LANES, WARPS = THREADS / LANES };
enum { STACK_BYTES = 256 * 1024, GUARD_BYTES = 64 * 1024, CACHE_LINE_BYTES = 64 };
enum { MAX_SHARED_BYTES = 48 * 1024, MAX_PAUSES = 2 << 20, MAX_ATOMICS_IN_A_TURN = 8 };

typedef enum { READY, STOPPED, FINISHED } thread_state;

typedef struct {
    hr_fiber fiber;
    thread_state state;
    hr_stop_reason reason;
    u32 line, source_lane;
    u32 pauses; /* since the block's last barrier */
    u64 value, answer;
} thread;

struct hr_scheduler {
    hr_host_launch launch; /* first, so that a stopping thread finds the rest */
    const hr_kernel_call *call;
    const hr_host_module *module;
    hr_fiber home;
    char *stacks;
    u64 random;
    thread threads[THREADS];
};

static _Thread_local hr_scheduler *running;

hr_status hr_scheduler_new(hr_scheduler **out, hr_error *err) {
    *out = NULL;
    hr_scheduler *scheduler = calloc(1, sizeof *scheduler);
    if (!scheduler) return hr_no_memory(err);
    scheduler->stacks = mmap(NULL, (size_t)THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (scheduler->stacks == MAP_FAILED) {
        free(scheduler);
        return hr_no_memory(err);
    }
    for (size_t i = 0; i < THREADS; i++) (void)mprotect(scheduler->stacks + i * STACK_BYTES, GUARD_BYTES, PROT_NONE);
    const char *seed = hr_setting("HEADRACE_WARP_SEED");
    scheduler->random = seed ? strtoull(seed, NULL, 10) : 0;
    *out = scheduler;
    return HR_OK;
}

void hr_scheduler_free(hr_scheduler *scheduler) {
    if (scheduler) (void)munmap(scheduler->stacks, (size_t)THREADS * STACK_BYTES);
    free(scheduler);
}

static u32 random_below(hr_scheduler *scheduler, u32 bound) {
    scheduler->random = scheduler->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (u32)((scheduler->random >> 32) * bound >> 32);
}

/* Visits 0 .. count - 1 by a stride that shares no factor with the count. */
typedef struct {
    u32 at, stride, count;
} shuffled;

static u32 common_factor(u32 a, u32 b) {
    return b ? common_factor(b, a % b) : a;
}

static shuffled shuffle(hr_scheduler *scheduler, u32 count) {
    shuffled order = {random_below(scheduler, count), random_below(scheduler, count), count};
    while (common_factor(order.stride, count) != 1) order.stride++;
    return order;
}

static u32 next_of(shuffled *order) {
    order->at += order->stride;
    if (order->at >= order->count) order->at -= order->count;
    return order->at;
}

HR_ON_FIBER static u64 stop(hr_host_launch *launch, hr_stop_reason reason, u32 line, u64 value, u32 lane) {
    hr_scheduler *scheduler = (hr_scheduler *)launch;
    thread *self = &scheduler->threads[launch->thread];
    self->state = STOPPED;
    self->reason = reason;
    self->line = line;
    self->value = value;
    self->source_lane = lane;
    hr_fiber_switch(&self->fiber, &scheduler->home);
    return self->answer;
}

HR_ON_FIBER static void run_thread(void) {
    hr_scheduler *scheduler = running;
    thread *self = &scheduler->threads[scheduler->launch.thread];
    scheduler->module->run(&scheduler->launch);
    self->state = FINISHED;
    hr_fiber_switch(&self->fiber, &scheduler->home);
}

static void describe(const hr_scheduler *scheduler, const thread *stopped, hr_writer *out) {
    static const char *const doing[] = {
        [HR_AT_BARRIER] = "waits at a barrier",
        [HR_AT_WARP_BARRIER] = "waits at a warp barrier",
        [HR_AT_BALLOT] = "waits at a ballot",
        [HR_AT_MATCH] = "waits at a match",
        [HR_AT_SHUFFLE] = "waits at a shuffle",
        [HR_AT_PAUSE] = "spins without end",
        [HR_AT_ATOMIC] = "is at an atomic",
        [HR_AT_MISALIGNED] = "uses a misaligned address",
        [HR_AT_OUT_OF_BOUNDS] = "indexes an array out of bounds",
        [HR_AT_WIDE_SHIFT] = "shifts by the width or more",
        [HR_AT_OVERFLOW] = "overflows a signed integer, or a conversion from a float",
    };
    hr_write(out, "thread %d ", (int)(stopped - scheduler->threads));
    if (stopped->state == FINISHED) {
        hr_write(out, "has returned");
        return;
    }
    const char *text = scheduler->module->text;
    for (u32 line = 1; line < stopped->line && strchr(text, '\n'); line++) text = strchr(text, '\n') + 1;
    text += strspn(text, " ");
    hr_write(out, "%s in `%.*s`", doing[stopped->reason], (int)strcspn(text, "\n"), text);
}

/* `other` is a thread that the first should have met, or NULL. */
static hr_status fault(const hr_scheduler *scheduler, const thread *first, const thread *other, hr_error *err) {
    hr_writer text = {0};
    describe(scheduler, first, &text);
    if (other) {
        hr_write(&text, ", but ");
        describe(scheduler, other, &text);
    }
    hr_error_set(err, "%s %s in block %u: %s", scheduler->call->entry, other ? "diverges" : "faults",
                 scheduler->launch.block, hr_writer_text(&text));
    hr_writer_free(&text);
    return HR_DEVICE;
}

static hr_status check_meeting(const hr_scheduler *scheduler, const thread *threads, u32 count, const thread *first,
                               hr_error *err) {
    for (const thread *other = threads; other < threads + count; other++)
        if (other->state != STOPPED || other->reason != first->reason || other->line != first->line)
            return fault(scheduler, first, other, err);
    return HR_OK;
}

static u32 lanes_holding(const thread *lanes, u64 value) {
    u32 mask = 0;
    for (u32 lane = 0; lane < LANES; lane++) mask |= (u32)(lanes[lane].value == value) << lane;
    return mask;
}

static void exchange(thread *lanes) {
    hr_stop_reason reason = lanes->reason;
    u32 ballot = reason == HR_AT_BALLOT ? lanes_holding(lanes, 1) : 0;
    for (thread *lane = lanes; lane < lanes + LANES; lane++) {
        if (reason == HR_AT_SHUFFLE)
            lane->answer = lanes[lane->source_lane % LANES].value;
        else
            lane->answer = reason == HR_AT_MATCH ? lanes_holding(lanes, lane->value) : ballot;
        lane->state = READY;
    }
}

/* Gives each ready lane a turn. `yielded` is set if one has more to do before it meets the others. */
static hr_status run_lanes(hr_scheduler *scheduler, thread *lanes, bool *yielded, hr_error *err) {
    u32 flips = random_below(scheduler, LANES), stride = 2 * random_below(scheduler, LANES / 2) + 1;
    for (u32 turn = 0; turn < LANES; turn++) {
        thread *lane = &lanes[(turn * stride % LANES) ^ flips];
        if (lane->state != READY) continue;
        scheduler->launch.thread = (u32)(lane - scheduler->threads);
        scheduler->launch.atomics_until_stop = 1 + random_below(scheduler, MAX_ATOMICS_IN_A_TURN);
        hr_fiber_switch(&scheduler->home, &lane->fiber);
        if (lane->state == FINISHED) continue;
        if (lane->reason >= HR_AT_MISALIGNED || (lane->reason == HR_AT_PAUSE && ++lane->pauses > MAX_PAUSES))
            return fault(scheduler, lane, NULL, err);
        if (lane->reason != HR_AT_PAUSE && lane->reason != HR_AT_ATOMIC) continue;
        lane->state = READY;
        *yielded = true;
    }
    return HR_OK;
}

/* Goes on until a lane yields, or each has returned or waits for the block. */
static hr_status run_warp(hr_scheduler *scheduler, thread *lanes, bool *yielded, hr_error *err) {
    for (;;) {
        HR_CHECK(run_lanes(scheduler, lanes, yielded, err));
        const thread *first = lanes;
        while (first < lanes + LANES && (first->state == FINISHED || first->reason == HR_AT_BARRIER)) first++;
        if (*yielded || first == lanes + LANES) return HR_OK;
        HR_CHECK(check_meeting(scheduler, lanes, LANES, first, err));
        exchange(lanes);
    }
}

static hr_status run_to_barrier(hr_scheduler *scheduler, hr_error *err) {
    for (bool has_more = true; has_more;) {
        has_more = false;
        shuffled warps = shuffle(scheduler, WARPS);
        for (u32 turn = 0; turn < WARPS; turn++) {
            bool yielded = false;
            HR_CHECK(run_warp(scheduler, &scheduler->threads[next_of(&warps) * LANES], &yielded, err));
            has_more |= yielded;
        }
    }
    return HR_OK;
}

static hr_status run_block(hr_scheduler *scheduler, hr_error *err) {
    const hr_host_shared *shared = scheduler->module->shared;
    thread *threads = scheduler->threads;
    memset(shared->start, HR_POISON, (size_t)(shared->end - shared->start));
    /* Stacks that all ended at the same place in a page would share a few lines of the cache. */
    for (size_t i = 0; i < THREADS; i++)
        hr_fiber_start(&threads[i].fiber, scheduler->stacks + i * STACK_BYTES, STACK_BYTES - i * 5 * CACHE_LINE_BYTES,
                       run_thread);
    for (;;) {
        for (size_t i = 0; i < THREADS; i++) threads[i].state = READY, threads[i].pauses = 0;
        HR_CHECK(run_to_barrier(scheduler, err));
        const thread *first = threads;
        while (first < threads + THREADS && first->state == FINISHED) first++;
        if (first == threads + THREADS) return HR_OK;
        HR_CHECK(check_meeting(scheduler, threads, THREADS, first, err));
    }
}

hr_status hr_scheduler_run(hr_scheduler *scheduler, const hr_kernel_call *call, hr_error *err) {
    const hr_host_module *module = call->module;
    /* The prelude's own variable, with its padding, is not the kernel's. */
    if (module->shared->end - module->shared->start > MAX_SHARED_BYTES + CACHE_LINE_BYTES)
        return hr_fail(err, HR_DEVICE, "%s has more than 48 KiB of shared variables", call->entry);
    running = scheduler;
    scheduler->call = call;
    scheduler->module = module;
    scheduler->launch = (hr_host_launch){.args = call->args, .blocks = (u32)call->blocks, .stop = stop};
    shuffled blocks = shuffle(scheduler, (u32)call->blocks);
    for (u32 turn = 0; turn < blocks.count; turn++) {
        scheduler->launch.block = next_of(&blocks);
        HR_CHECK(run_block(scheduler, err));
    }
    return HR_OK;
}
