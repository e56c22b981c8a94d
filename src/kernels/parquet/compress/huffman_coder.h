/* A Huffman code for a zstd block's literals, and its description. */
#pragma once

#include "kernels/parquet/compress/fse_coder.h"

enum { HR_LONGEST_CODE = 11, HR_MOST_PLAIN_WEIGHTS = 128, HR_TREE_WORDS = 80 };

typedef struct {
    u32 counts[256]; /* the caller fills them */
    u32 sums[512];   /* of the leaves in rising order, and then of the nodes above */
    u16 parents[512];
    u16 codes[256];
    u8 lengths[256], by_count[256];
    u32 longest;
    u32 tree[HR_TREE_WORDS], tree_size; /* zero if there is no code */
    hr_fse_coder weights;
} hr_huffman_coder;

/* How many of the sorted leaves get each length. */
HR_FN void hr_count_code_lengths(hr_huffman_coder *coder, u32 first, u32 *tally) {
    u32 leaf = first, node = 256, end = 256;
    for (; end < 511 - first; end++) {
        u32 sum = 0;
        for (u32 side = 0; side < 2; side++) {
            u32 least = leaf < 256 && (node == end || coder->sums[leaf] <= coder->sums[node]) ? leaf++ : node++;
            coder->parents[least] = (u16)end;
            sum += coder->sums[least];
        }
        coder->sums[end] = sum;
    }
    u32 *depths = coder->sums, room = 0;
    depths[--end] = 0;
    while (end-- > first) depths[end] = hr_lesser_u32(depths[coder->parents[end]] + 1, HR_LONGEST_CODE);
    for (u32 i = first; i < 256; i++) {
        tally[depths[i]]++;
        room += 1u << (HR_LONGEST_CODE - depths[i]);
    }
    for (; room > 1 << HR_LONGEST_CODE; room--) { /* a leaf that was cut short goes beside one that moves down */
        u32 length = HR_LONGEST_CODE - 1;
        while (!tally[length]) length--;
        tally[HR_LONGEST_CODE]--;
        tally[length]--;
        tally[length + 1] += 2;
    }
}

HR_FN void hr_assign_codes(hr_huffman_coder *coder, u32 first) {
    u32 tally[HR_LONGEST_CODE + 1] = {0}, next[HR_LONGEST_CODE + 1] = {0};
    hr_count_code_lengths(coder, first, tally);
    for (u32 length = HR_LONGEST_CODE, rank = first, code = 0; length > 0; code = (code + tally[length--]) / 2) {
        next[length] = code;
        for (u32 i = 0; i < tally[length]; i++) coder->lengths[coder->by_count[rank++]] = (u8)length;
    }
    coder->longest = coder->lengths[coder->by_count[first]];
    for (u32 i = 0; i < 256; i++) coder->codes[i] = (u16)next[coder->lengths[i]]++;
}

HR_FN u32 hr_code_weight(const hr_huffman_coder *coder, u32 symbol) {
    return coder->lengths[symbol] ? coder->longest + 1 - coder->lengths[symbol] : 0;
}

/* Two states take turns. Gives the size, or zero if these weights cannot be described so. */
HR_FN u32 hr_describe_many_weights(hr_huffman_coder *coder, u32 count) {
    hr_fse_coder *weights = &coder->weights;
    for (u32 i = 0; i < HR_FSE_MAX_SYMBOLS; i++) weights->counts[i] = 0;
    for (u32 i = 0; i < count; i++) weights->counts[hr_code_weight(coder, i)]++;
    hr_fse_prepare(weights, count, 6);
    if (!weights->log) return 0;
    hr_bit_writer out = hr_bits_at(coder->tree, 8);
    hr_put_bytes_as_bits(&out, (const u8 *)weights->description, weights->description_size);
    u32 state = hr_fse_last_state(weights, hr_code_weight(coder, count - 1));
    u32 other = hr_fse_last_state(weights, hr_code_weight(coder, count - 2));
    for (u32 i = count - 2; i-- > 0;) {
        u32 stepped = state;
        hr_put_fse_step(&out, hr_fse_step_back(weights, &stepped, hr_code_weight(coder, i)));
        state = other;
        other = stepped;
    }
    hr_put_bits(&out, state | (other | 1u << weights->log) << weights->log, 2 * weights->log + 1);
    u32 size = hr_end_bits(&out);
    coder->tree[0] |= size - 1;
    return size <= HR_MOST_PLAIN_WEIGHTS ? size : 0;
}

/* The last symbol's weight is left out. */
HR_FN u32 hr_describe_weights(hr_huffman_coder *coder) {
    u32 count = 255;
    while (!coder->lengths[count]) count--;
    if (count > HR_MOST_PLAIN_WEIGHTS) return hr_describe_many_weights(coder, count);
    hr_bit_writer out = hr_bits_at(coder->tree, 0);
    hr_put_bits(&out, 127 + count, 8);
    for (u32 i = 0; i < count; i += 2)
        hr_put_bits(&out, hr_code_weight(coder, i) << 4 | (i + 1 < count ? hr_code_weight(coder, i + 1) : 0), 8);
    return hr_end_bits(&out);
}

/* The whole block calls. A barrier must lie between this and `hr_make_code`. */
HR_FN void hr_sort_by_count(hr_huffman_coder *coder) {
    for (u32 symbol = hr_thread(); symbol < 256; symbol += HR_BLOCK) {
        u32 own = coder->counts[symbol] << 8 | symbol, rank = 0;
        for (u32 other = 0; other < 256; other++) rank += (coder->counts[other] << 8 | other) < own;
        coder->by_count[rank] = (u8)symbol;
        coder->sums[rank] = own >> 8;
        coder->lengths[symbol] = 0;
    }
    for (u32 i = hr_thread(); i < HR_TREE_WORDS; i += HR_BLOCK) coder->tree[i] = 0;
}

/* One thread calls. */
HR_SLOW_FN void hr_make_code(hr_huffman_coder *coder) {
    u32 first = 0;
    while (first < 255 && !coder->sums[first]) first++;
    if (first < 255) hr_assign_codes(coder, first);
    coder->tree_size = first < 255 ? hr_describe_weights(coder) : 0;
}
