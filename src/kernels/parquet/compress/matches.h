/* Finding a piece's matches, a tile at a time. Every thread weighs the candidates of one position, and one thread then
 * hops from each match that is worth taking to the next. The result does not depend on the threads' timing. */
#pragma once

#include "kernels/parquet/bytes.h"
#include "kernels/parquet/compress/compress_abi.h"
#include "kernels/tables/collective.h"

enum {
    HR_MATCH_TILE = 256,
    HR_MATCH_HASH_BITS = 13,
    HR_MATCH_WINDOW = 65535,
    HR_MATCH_DEPTH = 4, /* candidates with the same hash */
    HR_WEIGHED_BYTES = 32,
    HR_EIGHTHS = 8 /* costs are in eighths of a bit */
};

typedef struct {
    u32 heads[1 << HR_MATCH_HASH_BITS]; /* one past the latest position with each hash */
    i16 gains[HR_MATCH_TILE + 1];
    u16 offsets[HR_MATCH_TILE];
    u8 lengths[HR_MATCH_TILE];
    u32 worth_taking[HR_MATCH_TILE / 32];
    u32 parsed, matched, count, offset; /* bytes, those of them in matches, the matches, and the last one's offset */
} hr_matcher;

/* A sequence is some literals and then a match. It is held as its offset and the totals so far of both kinds of bytes,
 * so that threads can start anywhere. */
typedef struct {
    const u8 *input;
    u64 *packed;
    u32 size, count, literals;
} hr_sequences;

typedef struct {
    u32 literals_before, start, literals, length, offset;
} hr_sequence;

/* Number `count` has the last literals, and no match. */
HR_FN hr_sequence hr_sequence_at(const hr_sequences *all, u32 index) {
    u64 before = index ? all->packed[index - 1] : 0, own = all->packed[index];
    hr_sequence sequence;
    sequence.literals_before = (u32)(before >> 40);
    sequence.start = sequence.literals_before + ((u32)(before >> 16) & 0xFFFFFF);
    sequence.literals = (u32)(own >> 40) - sequence.literals_before;
    sequence.length = (u32)((own >> 16) - (before >> 16)) & 0xFFFFFF;
    sequence.offset = (u16)own;
    return sequence;
}

/* Of the sequence that has that literal. */
HR_FN u32 hr_index_of_literal(const hr_sequences *all, u32 literal) {
    u32 low = 0;
    for (u32 high = all->count; low < high;) {
        u32 middle = (low + high) / 2;
        if (all->packed[middle] >> 40 > literal)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

typedef struct {
    u32 first, end;
} hr_share;

/* The calling thread's part of so many items. */
HR_FN hr_share hr_share_of(u32 count) {
    u32 each = (count + HR_BLOCK - 1) / HR_BLOCK;
    hr_share share = {hr_lesser_u32(hr_thread() * each, count), hr_lesser_u32((hr_thread() + 1) * each, count)};
    return share;
}

HR_FN u32 hr_top_bit(u32 value) {
    return 31 - hr_leading_zeros_u32(value);
}

HR_FN u32 hr_common_bytes(const u8 *at, u32 offset, u32 known, u32 most) {
    while (known < most) {
        u32 size = hr_lesser_u32(most - known, 8);
        u64 differs = hr_load_bytes(at + known, size) ^ hr_load_bytes(at + known - offset, size);
        if (differs) return known + hr_trailing_zeros_u64(differs) / 8;
        known += size;
    }
    return most;
}

/* What a codec pays for a literal, for a match besides its offset, and for each bit of an offset that is not a repeat.
 */
typedef struct {
    i32 literal, match, offset_bit, new_offset;
    u32 hashed_bytes;
} hr_match_costs;

HR_FN u32 hr_match_hash(const u8 *at, u32 bytes) {
    return (u32)(hr_load_bytes(at, bytes) * 0x9E3779B97F4A7C15ull >> (64 - HR_MATCH_HASH_BITS));
}

HR_FN void hr_weigh_match(hr_matcher *state, const hr_piece *piece, hr_match_costs costs, u32 at, u32 offset) {
    if (offset > at) return;
    u32 place = at % HR_MATCH_TILE;
    u32 length = hr_common_bytes(piece->input + at, offset, 0, hr_lesser_u32(piece->size - at, HR_WEIGHED_BYTES));
    i32 gain = (i32)length * costs.literal - costs.match;
    if (offset != piece->stride && offset != state->offset)
        gain -= costs.new_offset + costs.offset_bit * (i32)hr_top_bit(offset);
    if (length < HR_LEAST_MATCH || gain <= state->gains[place]) return;
    state->gains[place] = (i16)gain;
    state->lengths[place] = (u8)length;
    state->offsets[place] = (u16)offset;
}

/* `links` has the distance from each position back to an earlier one with its hash, or zero. */
HR_FN void hr_weigh_position(hr_matcher *state, const hr_piece *piece, hr_match_costs costs, u16 *links, u32 at) {
    state->gains[at % HR_MATCH_TILE] = 0;
    if (at + costs.hashed_bytes > piece->size) return;
    u32 head = state->heads[hr_match_hash(piece->input + at, costs.hashed_bytes)];
    u32 step = head && at + 1 - head <= HR_MATCH_WINDOW ? at + 1 - head : 0;
    links[at] = (u16)step;
    if (at < state->parsed) return;
    hr_weigh_match(state, piece, costs, at, piece->stride);
    if (state->offset != piece->stride) hr_weigh_match(state, piece, costs, at, state->offset);
    for (u32 tried = 0, offset = step; step && offset <= HR_MATCH_WINDOW && tried < HR_MATCH_DEPTH; tried++) {
        hr_weigh_match(state, piece, costs, at, offset);
        offset += step = links[at - offset];
    }
}

HR_FN void hr_parse_tile(hr_matcher *state, const hr_piece *piece, u64 *packed, u32 tile) {
    u32 at = state->parsed, matched = state->matched, count = state->count, offset = state->offset;
    while (at < tile + HR_MATCH_TILE) {
        u32 ahead = state->worth_taking[(at - tile) / 32] >> at % 32;
        at += ahead ? hr_trailing_zeros_u32(ahead) : 32 - at % 32;
        if (!ahead) continue;
        u32 length = state->lengths[at - tile];
        offset = state->offsets[at - tile];
        if (length == HR_WEIGHED_BYTES) length = hr_common_bytes(piece->input + at, offset, length, piece->size - at);
        packed[count++] = (u64)(at - matched) << 40 | (u64)(matched + length) << 16 | offset;
        matched += length;
        at += length;
    }
    for (u32 i = 0; i < HR_MATCH_TILE / 32; i++) state->worth_taking[i] = 0;
    state->parsed = at;
    state->matched = matched;
    state->count = count;
    state->offset = offset;
}

/* A block's scratch space starts with the sequences, and then the links, which are free afterwards. */
HR_FN u8 *hr_block_work(const hr_compress_args *args) {
    return args->work + (u64)hr_block() * HR_WORK_PER_BYTE * args->longest;
}

HR_FN u8 *hr_spare_work(const hr_compress_args *args) {
    return hr_block_work(args) + 2 * args->longest + 16;
}

/* The whole block calls. */
HR_FN hr_sequences hr_find_matches(hr_matcher *state, const hr_compress_args *args, const hr_piece *piece,
                                   hr_match_costs costs) {
    hr_sequences found = {piece->input, (u64 *)hr_block_work(args), piece->size};
    for (u32 i = hr_thread(); i < 1 << HR_MATCH_HASH_BITS; i += HR_BLOCK) state->heads[i] = 0;
    for (u32 i = hr_thread(); i < HR_MATCH_TILE / 32; i += HR_BLOCK) state->worth_taking[i] = 0;
    if (hr_thread() == 0) {
        state->parsed = state->matched = state->count = 0;
        state->offset = piece->stride;
        state->gains[HR_MATCH_TILE] = 0;
    }
    hr_barrier();
    for (u32 tile = 0; tile < piece->size; tile = state->parsed / HR_MATCH_TILE * HR_MATCH_TILE) {
        for (u32 i = hr_thread(); i < HR_MATCH_TILE; i += HR_BLOCK)
            hr_weigh_position(state, piece, costs, (u16 *)hr_spare_work(args), tile + i);
        hr_barrier();
        for (u32 i = hr_thread(); i < HR_MATCH_TILE; i += HR_BLOCK) {
            if (tile + i + costs.hashed_bytes > piece->size) continue;
            hr_atomic_max_u32(&state->heads[hr_match_hash(piece->input + tile + i, costs.hashed_bytes)], tile + i + 1);
            if (state->gains[i] > 0 && state->gains[i + 1] <= state->gains[i] + costs.literal / 2)
                hr_atomic_or_u32(&state->worth_taking[i / 32], 1u << i % 32);
        }
        hr_barrier();
        if (hr_thread() == 0) hr_parse_tile(state, piece, found.packed, tile);
        hr_barrier();
    }
    found.count = state->count;
    found.literals = piece->size - state->matched;
    if (hr_thread() == 0) found.packed[found.count] = (u64)found.literals << 40 | (u64)state->matched << 16;
    hr_barrier();
    return found;
}

/* The whole block calls. The literals go end to end; or with `places`, each sequence's go to its place. */
HR_FN void hr_copy_literals(const hr_sequences *all, u8 *to, const u32 *places) {
    hr_share share = hr_share_of(all->literals);
    for (u32 at = share.first, index = hr_index_of_literal(all, at); at < share.end; index++) {
        hr_sequence own = hr_sequence_at(all, index);
        u32 place = places ? places[index] : own.literals_before;
        for (u32 i = at - own.literals_before; i < own.literals && at < share.end; i++, at++)
            to[place + i] = all->input[own.start + i];
    }
    hr_barrier();
}
