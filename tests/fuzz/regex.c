/* A pattern, then a zero byte and the text to search. */
#include "host_regex.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *pattern = (const char *)bytes;
    size_t end = strnlen(pattern, size), text = end + (end < size);
    check_automata_agree(pattern, end, pattern + text, size - text, size % 8);
    return 0;
}
