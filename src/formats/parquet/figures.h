/* Holding a footer's counts and sizes to one another, since writers store false ones. */
#pragma once

#include "formats/parquet/footer.h"

/* Settles the rows of each group and of the file, and drops or guesses the figures that cannot be true. It reads page
 * headers only where a group and its columns disagree on its rows. */
HR_MUST_CHECK hr_status hr_reconcile_figures(hr_footer *footer, hr_shared_file *file, hr_error *err);

/* What so many stored bytes of so many values can unpack to. */
int64_t hr_most_unpacked_bytes(const hr_field *field, hr_codec codec, int64_t stored_bytes, int64_t values);
