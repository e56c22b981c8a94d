/* What the files of functions on packed lists share. The code that they give reads a walk, and writes to `out`. */
#pragma once

#include "base/writer.h"
#include "plan/functions/text.h"

#define HR_START_PACKING "hr_text_writer out = hr_new_text_writer(); do {"
#define HR_END_PACKING " } while (hr_start_writing(&out, $launch)); $r = hr_written_text(out);"

/* An expression that starts a walk over `list`, and the name of the function that gives a walk's current value. */
const char *hr_walk_code(hr_builder *builder, const char *list, hr_type type);
const char *hr_item_reader(hr_type type);
void hr_write_packing(hr_writer *code, hr_type type, const char *valid, const char *value);

/* Takes the writer. */
hr_function hr_list_function(const hr_call *call, hr_writer *code);

/* In list_map.c */
const hr_expr *hr_resolve_list_item(const hr_call *call);
const hr_expr *hr_resolve_list_map(const hr_call *call);
