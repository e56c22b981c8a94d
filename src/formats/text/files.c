#include "formats/text/files.h"

#include "base/numbers.h"
#include "plan/builder.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_BYTES = 64 << 10, FIRST_HEAD_BYTES = 4 << 10, MOST_HEAD_BYTES = 16 << 20 };

/* A log may grow while it is read, which another reader can bear. */
hr_status hr_text_file_read(const hr_text_file *file, void *to, int64_t offset, int64_t size, hr_error *err) {
    hr_shared_file shared;
    hr_shared_file_init(&shared, file->path, false);
    shared.identity = file->identity;
    hr_status status = hr_shared_file_enter(&shared, err);
    if (status == HR_OK) {
        hr_status outcome = hr_shared_file_read(&shared, to, offset, size, err);
        status = hr_shared_file_leave(&shared, HR_OK, err) == HR_OK ? outcome : HR_UNSUPPORTED;
    }
    hr_shared_file_close(&shared);
    return status;
}

static bool is_plain(const hr_text_files *files, uint8_t byte) {
    return byte != files->quote && byte != files->separator && byte != files->line_end && byte != '\r';
}

/* Between a quote and a plain byte is a place inside quotes. */
static bool starts_inside_quotes(const hr_text_files *files, const uint8_t *bytes, int64_t size) {
    bool has_flipped = false;
    for (const uint8_t *at = bytes; files->quote && (at = memchr(at, files->quote, (size_t)(bytes + size - at)));
         at++) {
        if (at > bytes && is_plain(files, at[-1])) return !has_flipped;
        if (at + 1 < bytes + size && is_plain(files, at[1])) return has_flipped;
        has_flipped = !has_flipped;
    }
    return false;
}

/* Gives the place after the first line end that is outside quotes, or zero. */
static int64_t end_of_record(const uint8_t *bytes, int64_t size, uint8_t quote, uint8_t line_end, bool *is_quoted) {
    for (int64_t at = 0; at < size; at++) {
        *is_quoted ^= quote && bytes[at] == quote;
        if (bytes[at] == line_end && !*is_quoted) return at + 1;
    }
    return 0;
}

hr_status hr_guess_record_start(const hr_text_files *files, const hr_text_file *file, int64_t from, int64_t limit,
                                int64_t *out, hr_error *err) {
    uint8_t window[WINDOW_BYTES];
    enum { SEEKING_LINE, JUDGING, SEEKING_RECORD } step = SEEKING_LINE;
    bool is_quoted = false;
    for (*out = from; *out < file->identity.size;) {
        if (*out > limit)
            return hr_fail(err, HR_UNSUPPORTED, "%s has a record that is too long, or a stray quote", file->path);
        int64_t size = hr_min(WINDOW_BYTES, file->identity.size - *out);
        HR_CHECK(hr_text_file_read(file, window, *out, size, err));
        if (step == JUDGING && !(is_quoted = starts_inside_quotes(files, window, size))) break;
        step = step == JUDGING ? SEEKING_RECORD : step;
        int64_t end = end_of_record(window, size, step == SEEKING_LINE ? 0 : files->quote, files->line_end, &is_quoted);
        *out += end ? end : size;
        if (end && (step == SEEKING_RECORD || !files->quote)) break;
        if (end) step = JUDGING;
    }
    return HR_OK;
}

/* ---- What comes before the records ---- */

typedef struct {
    const uint8_t *bytes;
    int64_t size, at;
    bool is_whole_file;
    bool is_too_short, is_unusual;
    int64_t header_start, header_size;
} head;

static bool comes_next(const head *self, const char *text, size_t size) {
    return size && self->size - self->at >= (int64_t)size && memcmp(self->bytes + self->at, text, size) == 0;
}

/* Gives its size without its line end. */
static int64_t take_record(head *self, uint8_t quote, uint8_t line_end) {
    bool is_quoted = false;
    int64_t left = self->size - self->at,
            end = end_of_record(self->bytes + self->at, left, quote, line_end, &is_quoted);
    self->is_too_short |= !end && !self->is_whole_file;
    self->is_unusual |= !end && self->is_whole_file && (!left || is_quoted);
    int64_t size = end ? end - 1 : left;
    size -= size > 0 && self->bytes[self->at + size - 1] == '\r';
    self->at += end ? end : left;
    return size;
}

static bool has_ended(const head *self) {
    return self->is_too_short || self->is_unusual;
}

static int64_t take_uncommented(head *self, const hr_text_layout *layout, bool is_header) {
    size_t comment = layout->comment ? strlen(layout->comment) : 0;
    while (!has_ended(self) && comes_next(self, layout->comment, comment)) take_record(self, 0, layout->line_end);
    int64_t start = self->at, size = take_record(self, layout->quote, layout->line_end);
    self->is_unusual |= size == 0 && !self->is_too_short;
    self->is_unusual |= !is_header && layout->quote && memchr(self->bytes + start, layout->quote, (size_t)size);
    if (is_header) self->header_start = start, self->header_size = size;
    return size;
}

static bool is_compressed(const head *self) {
    static const char *const starts[] = {"\x1F\x8B", "\x78\x01", "\x78\x5E",
                                         "\x78\x9C", "\x78\xDA", "\x28\xB5\x2F\xFD"};
    for (size_t i = 0; i < HR_COUNT_OF(starts); i++)
        if (comes_next(self, starts[i], strlen(starts[i]))) return true;
    return false;
}

static void take_preamble(head *self, const hr_text_layout *layout) {
    self->is_unusual = self->size == 0 || is_compressed(self);
    if (layout->separator && comes_next(self, "\xEF\xBB\xBF", 3)) self->at = 3;
    for (int64_t i = 0; i < layout->skipped_lines && !has_ended(self); i++) take_record(self, 0, layout->line_end);
    for (int64_t i = 0; i < layout->records_before_header && !has_ended(self); i++)
        take_uncommented(self, layout, false);
    if (layout->has_header && !has_ended(self)) take_uncommented(self, layout, true);
    for (int64_t i = 0; i < layout->records_after_header && !has_ended(self); i++)
        take_uncommented(self, layout, false);
}

/* *bytes holds the head afterwards. */
static hr_status read_head(const hr_text_layout *layout, hr_text_file *file, uint8_t **bytes, head *out,
                           hr_error *err) {
    HR_CHECK(hr_identify_file(file->path, &file->identity, err));
    int64_t size = file->identity.size;
    *out = (head){.is_too_short = true};
    for (int64_t wanted = FIRST_HEAD_BYTES; out->is_too_short && !out->is_unusual && wanted <= MOST_HEAD_BYTES;
         wanted *= 8) {
        free(*bytes);
        if (!(*bytes = malloc((size_t)wanted))) return hr_no_memory(err);
        *out = (head){*bytes, hr_min(wanted, size), .is_whole_file = wanted >= size};
        HR_CHECK(hr_text_file_read(file, *bytes, 0, out->size, err));
        take_preamble(out, layout);
    }
    if (has_ended(out))
        return hr_fail(err, HR_UNSUPPORTED, "%s is compressed, or starts in an unusual way", file->path);
    uint8_t last = out->bytes[out->size - 1];
    if (!out->is_whole_file) HR_CHECK(hr_text_file_read(file, &last, size - 1, 1, err));
    file->start = out->at;
    file->lacks_last_line_end = last != layout->line_end;
    return HR_OK;
}

const hr_text_files *hr_survey_text_files(hr_builder *builder, const char *const *paths, size_t count,
                                          const hr_text_layout *layout) {
    if (!hr_builder_accepts(builder, layout) || (count && !hr_builder_accepts(builder, paths))) return NULL;
    if (!layout->line_end || layout->line_end == layout->quote)
        return hr_builder_fail(builder, HR_INVALID, "a line end is zero, or is the quote");
    hr_text_files *files = hr_builder_alloc(builder, 1, sizeof *files + count * sizeof *files->items);
    if (!files) return NULL;
    *files = (hr_text_files){layout->separator, layout->quote, layout->line_end, count};
    uint8_t *bytes[2] = {0};
    head heads[2];
    hr_error err;
    for (size_t i = 0; i < count && hr_builder_accepts(builder, paths[i]); i++) {
        hr_text_file *file = &files->items[i];
        head *own = &heads[i > 0];
        if (!(file->path = hr_builder_format(builder, "%s", paths[i]))) break;
        hr_status status = read_head(layout, file, &bytes[i > 0], own, &err);
        if (status != HR_OK)
            hr_builder_fail(builder, status, "%s", err.message);
        else if (own->header_size != heads->header_size ||
                 memcmp(own->bytes + own->header_start, heads->bytes + heads->header_start, (size_t)own->header_size) !=
                     0)
            hr_builder_fail(builder, HR_UNSUPPORTED, "the header of %s is not that of the first file", file->path);
    }
    free(bytes[0]);
    free(bytes[1]);
    return builder->status == HR_OK ? files : NULL;
}
