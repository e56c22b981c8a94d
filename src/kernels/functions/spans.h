/* Cutting text into parts. A result lists where each starts and ends, as two UInt32, so that any can be had at once. */
#pragma once

#include "kernels/functions/regex_match.h"
#include "kernels/functions/text_edits.h"

enum { HR_SPAN_BYTES = 8 };

HR_FN void hr_put_little_endian(hr_text_writer *out, u64 word, u32 size) {
    if (out->bytes)
        for (u32 at = 0; at < size; at++) out->bytes[out->size + at] = (u8)(word >> (8 * at));
    out->size += size;
}

HR_FN void hr_put_span(hr_text_writer *out, u32 start, u32 end) {
    hr_put_little_endian(out, start, HR_SPAN_BYTES / 2);
    hr_put_little_endian(out, end, HR_SPAN_BYTES / 2);
}

/* At most `limit` parts, of which the last holds the rest. An empty separator gives the characters. With `inclusive`
 * the parts keep their separators, and an empty last one is left out. */
HR_SLOW_FN str hr_split_text(const hr_launch_state *launch, str text, str separator, u64 limit, bool inclusive) {
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 start = 0;
        for (u64 count = 1; count < limit && start < text.size; count++) {
            u32 place = separator.size ? hr_find_text(text, separator, start) : hr_after_match(text, start, 0);
            if (place == HR_NOWHERE) break;
            hr_put_span(&out, start, place + (inclusive ? separator.size : 0));
            start = place + separator.size;
        }
        if (start < text.size || (separator.size && !inclusive)) hr_put_span(&out, start, text.size);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_SLOW_FN str hr_regex_extract_all(const hr_launch_state *launch, str text, str compiled) {
    hr_text_writer out = hr_new_text_writer();
    do {
        for (hr_text_span match = hr_no_span(); (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE;)
            hr_put_span(&out, match.start, match.end);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

HR_SLOW_FN str hr_regex_split(const hr_launch_state *launch, str text, str compiled, bool inclusive) {
    hr_text_writer out = hr_new_text_writer();
    do {
        u32 start = 0;
        for (hr_text_span match = hr_no_span(); (match = hr_regex_next(text, compiled, match)).start != HR_NOWHERE;) {
            hr_put_span(&out, start, inclusive ? match.end : match.start);
            start = match.end;
        }
        if (start < text.size || !inclusive || !text.size) hr_put_span(&out, start, text.size);
    } while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}
