#include "scan/ranges.h"

#include "base/numbers.h"
#include "base/waits.h"
#include "plan/builder.h"
#include "scan/send.h"

#include <string.h>

hr_status hr_identify_for_scans(const char *path, hr_file_identity *out, hr_hold *tail, hr_error *err) {
    HR_CHECK(hr_identify_file(path, out, tail, err));
    if (!hr_identity_is_settled(out, false)) out->writers = HR_HAS_WRITER;
    return HR_OK;
}

hr_status hr_read_range(hr_file_range range, void *to, hr_error *err) {
    hr_shared_file shared;
    hr_shared_file_init(&shared, range.path, false);
    shared.identity = *range.identity;
    hr_status status = hr_shared_file_enter(&shared, err);
    if (status == HR_OK) {
        hr_status outcome = hr_shared_file_read(&shared, to, range.offset, range.size, err);
        status = hr_shared_file_leave(&shared, HR_OK, err) == HR_OK ? outcome : HR_UNSUPPORTED;
    }
    hr_shared_file_close(&shared);
    return status;
}

typedef struct {
    const hr_placed_range *ranges, *end;
    hr_stretch_to_send *stretches;
    const hr_placed_range **firsts; /* of each stretch */
} sending;

static hr_status write_stretch(const void *data, size_t index, uint8_t *to, hr_error *err) {
    const sending *self = data;
    int64_t first = self->stretches[index].position, end = first + self->stretches[index].size;
    for (const hr_placed_range *own = self->firsts[index]; own < self->end && own->position < end; own++) {
        int64_t from = hr_max(first, own->position), skipped = from - own->position;
        hr_file_range part = {own->range.path, own->range.identity, own->range.offset + skipped,
                              hr_min(end - from, own->range.size - skipped)};
        if (own->bytes)
            memcpy(to + (from - first), own->bytes + skipped, (size_t)part.size);
        else if (part.size)
            HR_CHECK(hr_read_range(part, to + (from - first), err));
    }
    return HR_OK;
}

static hr_status hold_ranges(const sending *self, hr_arena *arena, hr_hold *hold, hr_error *err) {
    size_t count = 0;
    hr_file_range *wanted = HR_NEW(arena, hr_file_range, (size_t)(self->end - self->ranges));
    if (!wanted) return hr_no_memory(err);
    for (const hr_placed_range *own = self->ranges; own < self->end; own++)
        if (!own->bytes) wanted[count++] = own->range;
    return hr_hold_ranges(wanted, count, hold, err);
}

void hr_send_ranges(hr_scope *scope, uint8_t *device, const hr_placed_range *ranges, size_t count) {
    if (!count || scope->status != HR_OK) return;
    int64_t size = hr_end_of_parts(ranges, count);
    int64_t step = hr_stretch_bytes(scope->run, (double)size);
    size_t steps = (size_t)hr_divide_up(size, step);
    hr_arena arena = {0};
    hr_hold hold = {0};
    sending self = {ranges, ranges + count, HR_NEW(&arena, hr_stretch_to_send, steps),
                    HR_NEW(&arena, const hr_placed_range *, steps)};
    if (!self.stretches || !self.firsts) {
        hr_scope_note(scope, hr_no_memory(scope->err));
    } else if (hr_scope_note(scope, hold_ranges(&self, &arena, &hold, scope->err))) {
        for (size_t i = 0; i < steps; i++) {
            self.stretches[i] = (hr_stretch_to_send){(int64_t)i * step, hr_min(step, size - (int64_t)i * step)};
            while (ranges->position + ranges->range.size <= self.stretches[i].position) ranges++;
            self.firsts[i] = ranges;
        }
        hr_send_stretches(scope, device, self.stretches, steps, write_stretch, &self);
        scope->run->counters->bytes_read += size;
        scope->run->counters->bytes_to_device += size;
    }
    hr_hold_release(&hold);
    hr_arena_free(&arena);
}

typedef struct {
    hr_task survey;
    void *data;
} later_files;

static hr_status survey_later_file(void *data, size_t index, hr_error *err) {
    const later_files *self = data;
    return self->survey(self->data, index + 1, err);
}

bool hr_survey_files(hr_builder *builder, const hr_file_list *files, hr_task survey, void *data) {
    for (size_t i = 0; i < files->count; i++)
        if (!hr_builder_accepts(builder, files->paths) || !hr_builder_accepts(builder, files->paths[i])) return false;
    if (!files->count) return true;
    hr_error err;
    hr_status status = survey(data, 0, &err);
    if (status == HR_OK)
        status = hr_parallel_waits(files->count - 1, hr_readers_for(*files->paths), survey_later_file,
                                   &(later_files){survey, data}, &err);
    return status == HR_OK || hr_builder_fail(builder, status, "%s", err.message);
}
