#include "scan/receive.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/trace.h"
#include "scan/send.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { LEAST_MAPPED_BYTES = 4 << 20, POPULATE_FOR_WRITING = 23 /* older headers lack MADV_POPULATE_WRITE */ };

typedef struct {
    hr_backend *backend;
    int file;
    const uint8_t *device;
    int64_t start, end, piece_bytes; /* in the file, where pieces start at multiples of their size */
    uint8_t *mapped;                 /* optional: the file from the first such multiple */
} writing;

hr_status hr_cannot_write(hr_error *err) {
    char text[128];
    return hr_fail(err, HR_IO, "cannot write a file: %s", strerror_r(errno, text, sizeof text));
}

static int64_t base_of(const writing *self) {
    return self->start - self->start % self->piece_bytes;
}

/* Writes to one file take turns, and page faults do not, so a mapping takes bytes three times as fast. A fault cannot
 * report a full disk, so this is only for file systems that keep the room which they have promised. */
static uint8_t *map_file(const writing *self) {
    struct statfs system;
    if (self->end - self->start < LEAST_MAPPED_BYTES || fstatfs(self->file, &system) != 0) return NULL;
    if (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC && system.f_type != TMPFS_MAGIC)
        return NULL;
    if (fallocate(self->file, 0, self->start, self->end - self->start) != 0) return NULL;
    size_t size = (size_t)(self->end - base_of(self));
    uint8_t *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, self->file, base_of(self));
    if (mapped == MAP_FAILED) return NULL;
    (void)madvise(mapped, size, MADV_HUGEPAGE);
    return mapped;
}

static bool copy_to_mapping(uint8_t *piece, int64_t skipped, const void *bytes, int64_t size) {
    if (madvise(piece, (size_t)(skipped + size), POPULATE_FOR_WRITING) != 0) return false;
    memcpy(piece + skipped, bytes, (size_t)size);
    (void)madvise(piece, (size_t)(skipped + size), MADV_DONTNEED); /* or one thread would unmap them all */
    return true;
}

static hr_status write_piece(void *data, size_t index, hr_error *err) {
    const writing *self = data;
    int64_t offset = (int64_t)index * self->piece_bytes, boundary = base_of(self) + offset;
    int64_t start = hr_max(boundary, self->start), size = hr_min(boundary + self->piece_bytes, self->end) - start;
    hr_stage *stage;
    HR_CHECK(hr_stage_take(self->backend, &stage, err));
    hr_status status = hr_stage_receive(self->backend, stage, self->device + (start - self->start), size, err);
    if (status == HR_OK &&
        !(self->mapped && copy_to_mapping(self->mapped + offset, start - boundary, stage->bytes, size)) &&
        !hr_write_all_at(self->file, stage->bytes, size, start))
        status = hr_cannot_write(err);
    hr_stage_return(self->backend, stage);
    return status;
}

void hr_receive_into_file(hr_scope *scope, const uint8_t *device, int64_t size, int file, int64_t position) {
    const hr_run *run = scope->run;
    if (!size || !hr_scope_wait(scope)) return; /* other threads read it */
    int64_t start = hr_trace_begin(), piece_bytes = hr_next_power_of_two(hr_stretch_bytes(run, (double)size));
    writing self = {run->backend, file, device, position, position + size, piece_bytes};
    int64_t spanned = self.end - base_of(&self);
    self.mapped = map_file(&self);
    hr_scope_note(scope, hr_parallel_for(run->workers, (size_t)hr_divide_up(spanned, piece_bytes), write_piece, &self,
                                         scope->err));
    if (self.mapped) (void)munmap(self.mapped, (size_t)spanned);
    run->counters->bytes_to_host += size;
    HR_TRACE_END(start, "write %lld bytes", (long long)size);
}
