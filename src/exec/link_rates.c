/* Times the link with no query in the way, for the floors that `headrace bench` reports. */
#include "exec/link_rates.h"

#include "base/numbers.h"
#include "base/process.h"
#include "exec/context.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first round also pins the ring and starts the threads, so the best one counts. */
enum { ROUNDS = 3, GPU_ROUND_BYTES = 1 << 30, CPU_ROUND_BYTES = 32 << 20 };

typedef struct {
    const hr_run *run;
    const char *path;
    int file;
    int64_t file_bytes, round_bytes;
    char *device, *host;
    _Atomic int64_t moved;
} transfer;

/* A file that is shorter than a round is read several times over. */
static hr_status send_piece(void *shared, size_t index, hr_error *err) {
    transfer *link = shared;
    int64_t start = (int64_t)index * HR_STAGE_BYTES;
    hr_stage *stage;
    HR_CHECK(hr_stage_take(link->run->backend, &stage, err));
    ssize_t size = pread(link->file, stage->bytes, HR_STAGE_BYTES, start % link->file_bytes);
    if (size <= 0) {
        hr_stage_return(link->run->backend, stage);
        return hr_fail(err, HR_IO, "cannot read %s", link->path);
    }
    link->moved += size;
    return hr_stage_send(link->run->backend, stage, link->device + start, size, err);
}

static hr_status receive_piece(void *shared, size_t index, hr_error *err) {
    transfer *link = shared;
    int64_t start = (int64_t)index * HR_STAGE_BYTES;
    link->moved += HR_STAGE_BYTES;
    return hr_backend_download(link->run->backend, link->host + start, link->device + start, HR_STAGE_BYTES, err);
}

static hr_status time_round(transfer *link, hr_task move_piece, double *best_rate, hr_error *err) {
    link->moved = 0;
    int64_t start = hr_nanoseconds();
    hr_status status =
        hr_parallel_for(link->run->workers, (size_t)(link->round_bytes / HR_STAGE_BYTES), move_piece, link, err);
    hr_error later; /* queued copies must end even after a failure, since their target is about to be freed */
    hr_status waited = hr_backend_wait_all(link->run->backend, status == HR_OK ? err : &later);
    double rate = 1e9 * (double)link->moved / (double)hr_max(hr_nanoseconds() - start, 1);
    if (rate > *best_rate) *best_rate = rate;
    return status == HR_OK ? waited : status;
}

/* A result lands in memory that was never touched, so each round gets its own. */
static hr_status time_download(transfer *link, double *best_rate, hr_error *err) {
    size_t size = (size_t)link->round_bytes;
    link->host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (link->host == MAP_FAILED) return hr_no_memory(err);
    (void)madvise(link->host, size, MADV_HUGEPAGE); /* only a hint */
    hr_status status = time_round(link, receive_piece, best_rate, err);
    munmap(link->host, size);
    return status;
}

static hr_status time_rounds(transfer *link, hr_link_rates *rates, hr_error *err) {
    hr_scope scope = hr_scope_open(link->run, err);
    link->device = hr_scope_zeros(&scope, link->round_bytes);
    for (int round = 0; round < ROUNDS && hr_scope_wait(&scope); round++)
        if (hr_scope_note(&scope, time_round(link, send_piece, &rates->to_device, err)))
            hr_scope_note(&scope, time_download(link, &rates->to_host, err));
    return hr_scope_close(&scope);
}

hr_status hr_private_link_rates(const char *device, const char *path, hr_link_rates *out, hr_error *err) {
    hr_status status = HR_OK;
    hr_context *context = NULL;
    struct stat about;
    *out = (hr_link_rates){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return hr_fail(err, HR_IO, "cannot open %s: %s", path, strerror(errno));
    if (fstat(file, &about) != 0 || about.st_size == 0) HR_TRY(hr_fail(err, HR_IO, "cannot read %s", path));
    HR_TRY(hr_context_open(&(hr_option){"device", device}, 1, &context, err));

    hr_counters counters = {0};
    hr_run run = context->run;
    run.counters = &counters;
    const hr_device_facts *facts = hr_backend_facts(run.backend);
    int64_t wanted = hr_min(facts->target == HR_TARGET_CUDA ? GPU_ROUND_BYTES : CPU_ROUND_BYTES, facts->free_bytes / 2);
    transfer link = {&run, path, file, about.st_size, hr_round_up(wanted, HR_STAGE_BYTES)};
    status = time_rounds(&link, out, err);
done:
    hr_context_close(context);
    close(file);
    return status;
}
