/* What the files of text functions share.
 *
 * A text function's `detail` is its signature, and after a space its operation or whatever else its resolver needs. A
 * signature has a letter for each argument, of which the last may repeat, then a colon, a letter for the result, and a
 * question mark if that can be null although no argument is:
 *   s String   l a String literal that is not null   t String, or Binary if the first argument is
 *   b Boolean  i Int64   n UInt32   u UInt64   f Float64   y Binary   [ a list   * any type */
#pragma once

#include "plan/functions/functions.h"

/* False, with the call rejected or declined, unless the arguments fit the entry's signature. */
bool hr_fits_signature(const hr_call *call);
hr_type hr_signature_result(const hr_call *call);

/* The function that the entry names, with its variant as the first fixed number. */
hr_function hr_signed_function(const hr_call *call);

/* Applies that to the call's arguments, if they fit. */
const hr_expr *hr_resolve_signed(const hr_call *call);

/* Makes a failure of the operation give a null, or unless `failure` is HR_OK fail the query. */
hr_function hr_parsing_function(hr_builder *builder, hr_function function, hr_status failure, hr_type result);

/* In text_regex.c */
const hr_expr *hr_resolve_regex_contains(const hr_call *call);
const hr_expr *hr_resolve_regex_search(const hr_call *call);
const hr_expr *hr_resolve_regex_spans(const hr_call *call); /* for operations that always need an automaton */
const hr_expr *hr_resolve_contains_any(const hr_call *call);

/* In text_casts.c */
const hr_expr *hr_resolve_to_integer(const hr_call *call);
const hr_expr *hr_powers_of_ten(hr_builder *builder); /* the table that converting floats takes */

/* In text_calendar.c */
const hr_expr *hr_resolve_strftime(const hr_call *call);
const hr_expr *hr_resolve_strptime(const hr_call *call);
const hr_expr *hr_cast_temporal_to_string(hr_builder *builder, const hr_expr *input);
