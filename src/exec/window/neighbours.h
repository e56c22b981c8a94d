/* Comparing each row with the one before it, to learn how much sorting is needed and where partitions start. */
#pragma once

#include "exec/window/arrange.h"

/* Watches chunks go by. Zeroed but for `layout`, it is ready. */
typedef struct {
    hr_row_layout layout;
    hr_chunk *last_row;
    bool breaks[HR_BREAK_KINDS];
} hr_order_survey;

/* Where to flag the rows that start a partition, and those that start peers. Either may be NULL. */
typedef struct {
    u8 *partitions, *peers;
} hr_run_flags;

/* Looks at the next rows: those of a plain chunk, in `order` if that has rows. It waits. */
void hr_survey_rows(hr_scope *scope, hr_order_survey *survey, const hr_chunk *chunk, hr_row_order order,
                    hr_run_flags flags);
void hr_survey_free(hr_order_survey *survey);

/* How many of the layout's leading columns a stable sort of the surveyed rows must use; zero if they are in order. */
size_t hr_columns_to_sort(const hr_order_survey *survey);
