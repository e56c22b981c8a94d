/* A compressed text file can be read only from its start, so a thread of its own unpacks it into blocks of whole
 * records, a few ahead of their reader. Whatever is wrong with it is HR_UNSUPPORTED. */
#pragma once

#include "base/pages.h"
#include "formats/text/files.h"

typedef struct hr_unpacking hr_unpacking;

/* Blocks have about `usual_bytes`, and a record may have `longest` more. About `ahead` bytes may wait. */
HR_MUST_CHECK hr_status hr_unpacking_start(const hr_text_files *files, const hr_text_file *file, int64_t usual_bytes,
                                           int64_t longest, int64_t ahead, hr_unpacking **out, hr_error *err);
void hr_unpacking_free(hr_unpacking *self);

typedef struct {
    hr_pages *memory; /* for the taker to release */
    hr_bytes records;
    bool is_last;
} hr_text_block;

HR_MUST_CHECK hr_status hr_unpacking_take(hr_unpacking *self, hr_text_block *out, hr_error *err);

/* The file's first bytes, up to *size. */
HR_MUST_CHECK hr_status hr_unpack_head(const hr_text_file *file, uint8_t *to, int64_t *size, hr_error *err);
