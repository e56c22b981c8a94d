/* A trie of words to look for. It reads them backwards, unless the leftmost match is wanted. */
#pragma once

#include "kernels/types.h"

/* Of the matches that end first the longest, of those that start first the first listed, or all. */
typedef enum { HR_FIRST_TO_END, HR_FIRST_TO_START, HR_OVERLAPPING } hr_word_choice;

/* Then come the nodes, the root first. Each is `width` UInt32: one more than the number of the word that ends there,
 * and for each class of bytes the place of the next node; zero is none. Last come the bounds and the bytes of the
 * words' replacements. */
typedef struct {
    u16 column_of_byte[256]; /* zero if no word has it */
    u32 width, choice;
    u32 bounds; /* their place among the UInt32s; each counts bytes from the start of this struct */
} hr_word_trie;
