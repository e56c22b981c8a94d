#include "formats/text/files.h"

#include "base/numbers.h"
#include "formats/text/unpacking.h"
#include "plan/builder.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_BYTES = 64 << 10, FIRST_HEAD_BYTES = 4 << 10, MOST_HEAD_BYTES = 16 << 20, LONGEST_RECORD = 1 << 30 };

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

static hr_packing packing_of(const head *self) {
    if (comes_next(self, "\x1F\x8B", 2)) return HR_GZIP_STREAM;
    return comes_next(self, "\x28\xB5\x2F\xFD", 4) ? HR_ZSTD_STREAM : HR_NOT_PACKED;
}

/* Polars takes these for a bare zlib stream. */
static bool may_be_zlib(const head *self) {
    return comes_next(self, "\x78\x01", 2) || comes_next(self, "\x78\x5E", 2) || comes_next(self, "\x78\x9C", 2) ||
           comes_next(self, "\x78\xDA", 2);
}

static void take_preamble(head *self, const hr_text_layout *layout) {
    self->is_unusual = self->size == 0 || packing_of(self) || may_be_zlib(self);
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
    int64_t size = file->end = file->identity.size;
    *out = (head){.is_too_short = true};
    for (int64_t wanted = FIRST_HEAD_BYTES; out->is_too_short && !out->is_unusual && wanted <= MOST_HEAD_BYTES;
         wanted *= 8) {
        free(*bytes);
        if (!(*bytes = malloc((size_t)wanted))) return hr_no_memory(err);
        *out = (head){*bytes, hr_min(wanted, size), .is_whole_file = wanted >= size};
        HR_CHECK(hr_text_file_read(file, *bytes, 0, out->size, err));
        if ((file->packing = packing_of(out))) {
            out->size = wanted;
            HR_CHECK(hr_unpack_head(file, *bytes, &out->size, err));
            out->is_whole_file = out->size < wanted;
        }
        take_preamble(out, layout);
    }
    if (has_ended(out)) return hr_fail(err, HR_UNSUPPORTED, "%s starts in an unusual way", file->path);
    uint8_t last = out->bytes[out->size - 1];
    if (!out->is_whole_file && !file->packing) HR_CHECK(hr_text_file_read(file, &last, size - 1, 1, err));
    file->start = out->at;
    file->lacks_last_line_end = last != layout->line_end;
    return HR_OK;
}

/* Where two shares of the file meet. Both find the same place, and the device checks that it ends a record. */
static hr_status find_border(const hr_text_files *files, const hr_text_file *file, int64_t byte, int64_t *out,
                             hr_error *err) {
    *out = file->start;
    return byte <= file->start ? HR_OK : hr_guess_record_start(files, file, byte, byte + LONGEST_RECORD, out, err);
}

static hr_status take_share(const hr_text_files *files, hr_text_file *file, int64_t first, int64_t end, hr_error *err) {
    if (file->packing) {
        file->end = first ? file->start : INT64_MAX;
        return HR_OK;
    }
    int64_t start = file->start;
    HR_CHECK(find_border(files, file, first, &start, err));
    if (end) HR_CHECK(find_border(files, file, end, &file->end, err));
    file->start = start;
    return start <= file->end ? HR_OK : hr_fail(err, HR_UNSUPPORTED, "%s has a stray quote", file->path);
}

typedef struct {
    const hr_file_list *list;
    const hr_text_layout *layout;
    hr_text_files *files;
    uint8_t *first_head;
    hr_bytes header;
} survey;

static hr_status survey_file(void *data, size_t index, hr_error *err) {
    hr_status status;
    survey *self = data;
    const hr_file_list *list = self->list;
    hr_text_file *file = &self->files->items[index];
    hr_hold tail = {0};
    uint8_t *bytes = NULL;
    head own;
    HR_TRY(hr_identify_for_scans(file->path, &file->identity, &tail, err));
    if (list->sizes) list->sizes[index] = file->identity.size;
    HR_TRY(read_head(self->layout, file, index ? &bytes : &self->first_head, &own, err));
    hr_bytes header = {own.bytes + own.header_start, (size_t)own.header_size};
    if (index == 0) self->header = header;
    if (!hr_bytes_equal(header, self->header))
        HR_TRY(hr_fail(err, HR_UNSUPPORTED, "the header of %s is not that of the first file", file->path));
    HR_TRY(
        take_share(self->files, file, index ? 0 : list->first_byte, index + 1 < list->count ? 0 : list->end_byte, err));
done:
    hr_hold_release(&tail);
    free(bytes);
    return status;
}

const hr_text_files *hr_survey_text_files(hr_builder *builder, const hr_file_list *list, const hr_text_layout *layout) {
    if (!hr_builder_accepts(builder, layout) || !hr_builder_accepts(builder, list)) return NULL;
    if (!layout->line_end || layout->line_end == layout->quote)
        return hr_builder_fail(builder, HR_INVALID, "a line end is zero, or is the quote");
    hr_text_files *files = hr_builder_alloc(builder, 1, sizeof *files + list->count * sizeof *files->items);
    if (!files) return NULL;
    *files = (hr_text_files){layout->separator, layout->quote, layout->line_end, list->count};
    for (size_t i = 0;
         i < list->count && hr_builder_accepts(builder, list->paths) && hr_builder_accepts(builder, list->paths[i]);
         i++)
        files->items[i].path = hr_builder_format(builder, "%s", list->paths[i]);
    survey self = {list, layout, files};
    bool is_done = builder->status == HR_OK && hr_survey_files(builder, list, survey_file, &self);
    free(self.first_head);
    return is_done ? files : NULL;
}
