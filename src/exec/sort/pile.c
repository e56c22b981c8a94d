#include "exec/sort/pile.h"

#include "exec/sort/compare.h"
#include "primitives/primitives.h"

/* A round is at its largest while it narrows ties: it then has the order, the codes, and two lists of tied rows. */
enum { SMALL_SORT_ROW_BYTES = 8, ROUND_ROW_BYTES = 56 };

void hr_pile_add(hr_scope *scope, hr_pile *pile, hr_chunk *chunk) {
    if (chunk && scope->status == HR_OK) {
        pile->bytes += hr_chunk_bytes(chunk);
        hr_scope_note(scope, hr_chunk_list_add(&pile->list, chunk, scope->err));
    } else {
        hr_chunk_free(chunk);
    }
}

void hr_pile_free(hr_pile *pile) {
    hr_chunk_list_free(&pile->list);
    pile->bytes = 0;
}

hr_chunk *hr_pile_take(hr_scope *scope, hr_pile *pile) {
    hr_chunk *whole = hr_chunk_concat(scope, pile->list.chunks, pile->list.count);
    pile->list.count = 0;
    hr_pile_free(pile);
    return whole;
}

int64_t hr_sort_footprint(int64_t rows, int64_t bytes) {
    return bytes + rows * (rows <= HR_SMALL_SORT_ROWS ? SMALL_SORT_ROW_BYTES : ROUND_ROW_BYTES);
}

bool hr_pile_fits(const hr_pile *pile, int64_t budget) {
    int64_t rows = pile->list.rows;
    return rows <= 1 || (rows <= HR_MAX_CHUNK_ROWS && hr_sort_footprint(rows, pile->bytes) <= budget);
}
