#include "formats/text/unpacking.h"

#include "base/numbers.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCKS_AHEAD = 32, LONGEST_READ = 8 << 20, FIRST_READ = 64 << 10, LIKELY_RATIO = 6 };

/* The unpacked bytes of a file, in turn. */
typedef struct {
    const hr_text_file *file;
    hr_unpacker unpacker;
    uint8_t *stored;
    hr_bytes input;
    int64_t offset; /* of the next read */
    bool has_ended;
} stream;

struct hr_unpacking {
    const hr_text_files *files;
    stream input;
    size_t usual_bytes, most_bytes, blocks_ahead;
    pthread_t thread;
    pthread_mutex_t lock; /* over all below */
    pthread_cond_t has_changed;
    hr_text_block blocks[MOST_BLOCKS_AHEAD];
    size_t made, taken;
    bool is_closing;
    hr_status status;
    hr_error err;
};

static hr_status cannot_unpack(const stream *self, hr_error *err) {
    return hr_fail(err, HR_UNSUPPORTED, "%s cannot be decompressed", self->file->path);
}

static hr_status open_stream(stream *self, const hr_text_file *file, hr_error *err) {
    *self = (stream){file, .stored = malloc((size_t)hr_min(file->identity.size, LONGEST_READ))};
    if (!self->stored) return hr_no_memory(err);
    self->input.bytes = self->stored;
    return hr_unpacker_open(&self->unpacker, file->packing) ? HR_OK : cannot_unpack(self, err);
}

static void close_stream(stream *self) {
    hr_unpacker_close(&self->unpacker);
    free(self->stored);
}

/* Reads grow, so that a head costs little. */
static hr_status fill(stream *self, uint8_t *to, size_t *filled, size_t size, hr_error *err) {
    while (*filled < size && !self->has_ended) {
        int64_t left = self->file->identity.size - self->offset;
        if (!self->input.size && left) {
            int64_t wanted = hr_min(left, hr_clamp(4 * self->offset, FIRST_READ, LONGEST_READ));
            HR_CHECK(hr_text_file_read(self->file, self->stored, self->offset, wanted, err));
            self->input = (hr_bytes){self->stored, (size_t)wanted};
            self->offset += wanted;
            left -= wanted;
        }
        if (!hr_unpack(&self->unpacker, &self->input, to, filled, size)) return cannot_unpack(self, err);
        self->has_ended = !left && !self->input.size && self->unpacker.is_between_members;
        if (!self->has_ended && *filled < size && (self->input.size || !left)) return cannot_unpack(self, err);
    }
    return HR_OK;
}

hr_status hr_unpack_head(const hr_text_file *file, uint8_t *to, int64_t *size, hr_error *err) {
    stream input;
    size_t filled = 0;
    hr_status status = open_stream(&input, file, err);
    if (status == HR_OK) status = fill(&input, to, &filled, (size_t)*size, err);
    close_stream(&input);
    *size = (int64_t)filled;
    return status;
}

/* The place after the last line end that is outside quotes, or zero. */
static size_t end_of_last_record(const hr_text_files *files, hr_bytes text) {
    uint8_t quotes = 0, quote = files->quote;
    for (size_t at = 0; quote && at < text.size; at++) quotes += text.bytes[at] == quote;
    for (size_t end = text.size; end > 0; end--) {
        if (text.bytes[end - 1] == files->line_end && quotes % 2 == 0) return end;
        quotes -= quote && text.bytes[end - 1] == quote;
    }
    return 0;
}

/* Moves the block's first `kept` bytes into memory of another size. */
static bool resize(hr_text_block *block, size_t kept, size_t size) {
    hr_pages *memory = hr_pages_new((int64_t)size);
    if (!memory) return false;
    hr_pages_prepare(memory, 0, (int64_t)size);
    if (kept) memcpy(memory->bytes, block->memory->bytes, kept);
    hr_pages_release(block->memory);
    block->memory = memory;
    return true;
}

/* `rest` is what the block before had beyond its records, and then what this one has. */
static hr_status make_block(hr_unpacking *self, size_t skipped, hr_text_block *rest, hr_text_block *out,
                            hr_error *err) {
    size_t filled = rest->records.size, end = 0;
    /* A batch may hold thousands of small files. */
    size_t likely = (size_t)hr_min((int64_t)self->usual_bytes, self->input.file->identity.size * LIKELY_RATIO);
    *out = (hr_text_block){rest->memory};
    *rest = (hr_text_block){0};
    for (size_t size = skipped + filled + (self->made ? self->usual_bytes : likely); !end && !out->is_last; size *= 2) {
        if (filled > skipped + self->most_bytes)
            return hr_fail(err, HR_UNSUPPORTED, "%s has a record that is too long, or a stray quote",
                           self->input.file->path);
        if (!resize(out, filled, size + 1)) return hr_no_memory(err);
        uint8_t *memory = out->memory->bytes;
        HR_CHECK(fill(&self->input, memory, &filled, size, err));
        if (filled < skipped) return cannot_unpack(&self->input, err);
        out->is_last = self->input.has_ended;
        if (out->is_last && filled > skipped && memory[filled - 1] != self->files->line_end)
            memory[filled++] = self->files->line_end;
        end = out->is_last ? filled - skipped
                           : end_of_last_record(self->files, (hr_bytes){memory + skipped, filled - skipped});
    }
    size_t left = filled - skipped - end;
    out->records = (hr_bytes){out->memory->bytes + skipped, end};
    if (left && !resize(rest, 0, left)) return hr_no_memory(err);
    if (left) rest->records = (hr_bytes){memcpy(rest->memory->bytes, out->records.bytes + end, left), left};
    return HR_OK;
}

static void *make_blocks(void *data) {
    hr_unpacking *self = data;
    hr_text_block rest = {0}, block = {0};
    for (bool goes_on = true; goes_on;) {
        hr_status status =
            make_block(self, self->made ? 0 : (size_t)self->input.file->start, &rest, &block, &self->err);
        if (status != HR_OK) hr_pages_release(block.memory);
        pthread_mutex_lock(&self->lock);
        if ((self->status = status) == HR_OK) self->blocks[self->made++ % MOST_BLOCKS_AHEAD] = block;
        pthread_cond_broadcast(&self->has_changed);
        while (self->made - self->taken == self->blocks_ahead && !self->is_closing)
            pthread_cond_wait(&self->has_changed, &self->lock);
        goes_on = status == HR_OK && !block.is_last && !self->is_closing;
        pthread_mutex_unlock(&self->lock);
    }
    hr_pages_release(rest.memory);
    return NULL;
}

hr_status hr_unpacking_start(const hr_text_files *files, const hr_text_file *file, int64_t usual_bytes, int64_t longest,
                             int64_t ahead, hr_unpacking **out, hr_error *err) {
    hr_unpacking *self = *out = malloc(sizeof *self);
    if (!self) return hr_no_memory(err);
    *self = (hr_unpacking){files,
                           .usual_bytes = (size_t)usual_bytes,
                           (size_t)(usual_bytes + longest) / 2,
                           (size_t)hr_clamp(ahead / usual_bytes, 2, MOST_BLOCKS_AHEAD),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_COND_INITIALIZER};
    hr_status status = open_stream(&self->input, file, err);
    if (status == HR_OK) status = hr_thread_start(&self->thread, make_blocks, self, err);
    if (status == HR_OK) return HR_OK;
    close_stream(&self->input);
    free(self);
    *out = NULL;
    return status;
}

hr_status hr_unpacking_take(hr_unpacking *self, hr_text_block *out, hr_error *err) {
    pthread_mutex_lock(&self->lock);
    while (self->taken == self->made && self->status == HR_OK) pthread_cond_wait(&self->has_changed, &self->lock);
    hr_status status = self->taken < self->made ? HR_OK : hr_fail(err, self->status, "%s", self->err.message);
    if (status == HR_OK) *out = self->blocks[self->taken++ % MOST_BLOCKS_AHEAD];
    pthread_cond_broadcast(&self->has_changed);
    pthread_mutex_unlock(&self->lock);
    return status;
}

void hr_unpacking_free(hr_unpacking *self) {
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    self->is_closing = true;
    pthread_cond_broadcast(&self->has_changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    while (self->taken < self->made) hr_pages_release(self->blocks[self->taken++ % MOST_BLOCKS_AHEAD].memory);
    close_stream(&self->input);
    free(self);
}
