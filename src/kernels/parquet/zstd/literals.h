/* A warp decodes a block's literals. They are Huffman codes in up to four streams, which take a lane each. */
#pragma once

#include "kernels/parquet/zstd/entropy.h"

enum {
    HR_HUFFMAN_BITS = 11,
    HR_HUFFMAN_STREAMS = 4,
    HR_HUFFMAN_WINDOW = 64, /* words */
    HR_HUFFMAN_ROUND = 176, /* symbols that a window holds for certain */
    HR_HUFFMAN_WEIGHT_LOG = 6
};

typedef struct {
    u16 codes[1 << HR_HUFFMAN_BITS]; /* by the next bits: a symbol above the length of its code */
    u32 windows[HR_HUFFMAN_STREAMS][HR_HUFFMAN_WINDOW + 1]; /* the padding spreads them over the banks */
    union {
        u32 symbols[HR_HUFFMAN_STREAMS][HR_HUFFMAN_ROUND / 4];
        struct {
            u32 states[1 << HR_HUFFMAN_WEIGHT_LOG], starts[HR_HUFFMAN_BITS + 2];
            hr_fse_shares shares;
            u8 weights[256];
        } tree;
    } work;
    hr_zstd_bits streams[HR_HUFFMAN_STREAMS];
} hr_huffman_state;

HR_TABLE u8 hr_huffman_no_extra_bits[HR_HUFFMAN_BITS + 1] = {0};

/* Two states take turns until one runs out of bits. The stream is short enough for one window. */
HR_FN u32 hr_huffman_decode_weights(hr_huffman_state *state, hr_zstd_bits bits, i32 base) {
    const u32 *table = state->work.tree.states;
    u32 log = state->work.tree.shares.log, peeked = hr_zstd_peek(state->windows[0], (u32)(bits.position - base));
    u32 current = table[hr_zstd_shift_out(&peeked, log)], other = table[hr_zstd_shift_out(&peeked, log)];
    bits.position -= 2 * (i32)log;
    for (u32 count = 0; count < 254 && bits.position >= bits.start;) {
        state->work.tree.weights[count++] = (u8)hr_fse_symbol(current);
        peeked = hr_zstd_peek(state->windows[0], (u32)(bits.position - base));
        bits.position -= (i32)hr_fse_step_bits(current);
        if (bits.position < bits.start) {
            state->work.tree.weights[count] = (u8)hr_fse_symbol(other);
            return count + 1;
        }
        u32 next = hr_fse_next(table, current, &peeked);
        current = other;
        other = next;
    }
    return 0;
}

/* Gives the first lane the number of weights that are stated, or zero. */
HR_FN u32 hr_huffman_read_weights(hr_huffman_state *state, hr_zstd_span tree) {
    u32 code = tree.bytes[0], used = 0;
    hr_zstd_span rest = {tree.bytes + 1, tree.size - 1};
    if (code >= 128) {
        for (u32 i = hr_lane(); i < code - 127; i += HR_WARP)
            state->work.tree.weights[i] = rest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15;
        hr_warp_barrier();
        return code - 127;
    }
    if (hr_lane() == 0 &&
        hr_fse_take_shares(&rest, HR_HUFFMAN_BITS + 1, HR_HUFFMAN_WEIGHT_LOG, &state->work.tree.shares)) {
        hr_fse_build(state->work.tree.states, &state->work.tree.shares, hr_huffman_no_extra_bits);
        used = tree.size - rest.size;
    }
    used = hr_shuffle_u32(used, 0);
    hr_zstd_span stream = {tree.bytes + used, tree.size - used};
    hr_zstd_bits bits;
    if (used == 0 || !hr_zstd_open_bits(stream, &bits)) return 0;
    i32 base = hr_zstd_fill_window(state->windows[0], HR_HUFFMAN_WINDOW, bits);
    hr_warp_barrier();
    return hr_lane() == 0 ? hr_huffman_decode_weights(state, bits, base) : 0;
}

/* Adds the last weight, which completes the tree, and finds where the codes of each weight start. Gives the tree's
 * depth, or zero. */
HR_FN u32 hr_huffman_complete(hr_huffman_state *state, u32 stated) {
    u32 *starts = state->work.tree.starts, total = 0;
    for (u32 weight = 0; weight < HR_HUFFMAN_BITS + 2; weight++) starts[weight] = 0;
    for (u32 i = 0; i < stated; i++) {
        u32 weight = state->work.tree.weights[i];
        if (weight > HR_HUFFMAN_BITS) return 0;
        starts[weight + 1] += 1u << weight >> 1;
        total += 1u << weight >> 1;
    }
    u32 depth = 32 - hr_leading_zeros_u32(total), missing = (1u << depth) - total;
    if (total == 0 || depth > HR_HUFFMAN_BITS || hr_popcount_u32(missing) != 1) return 0;
    u32 last = 32 - hr_leading_zeros_u32(missing);
    state->work.tree.weights[stated] = (u8)last;
    starts[last + 1] += missing;
    if (starts[2] == 0) return 0;
    for (u32 weight = 2; weight <= HR_HUFFMAN_BITS; weight++) starts[weight] += starts[weight - 1];
    return depth;
}

HR_FN bool hr_huffman_build(hr_huffman_state *state, hr_zstd_span tree) {
    u32 stated = hr_shuffle_u32(hr_huffman_read_weights(state, tree), 0);
    u32 depth = hr_shuffle_u32(hr_lane() == 0 ? hr_huffman_complete(state, stated) : 0, 0);
    hr_warp_barrier();
    for (u32 weight = 1; weight <= depth; weight++) {
        u32 length = depth + 1 - weight, span = 1u << (HR_HUFFMAN_BITS - length);
        u32 at = state->work.tree.starts[weight] << (HR_HUFFMAN_BITS - depth);
        for (u32 first = 0; first <= stated; first += HR_WARP) {
            u32 own = first + hr_lane(), found = hr_ballot(own <= stated && state->work.tree.weights[own] == weight);
            for (; found; found &= found - 1, at += span)
                for (u32 i = hr_lane(); i < span; i += HR_WARP)
                    state->codes[at + i] = (u16)((first + hr_trailing_zeros_u32(found)) << 8 | length);
        }
    }
    hr_warp_barrier();
    return depth > 0;
}

HR_FN bool hr_huffman_open_streams(hr_huffman_state *state, hr_zstd_span stored, u32 count) {
    u64 sizes = 0;
    if (count > 1 && !hr_zstd_take_number(&stored, 6, &sizes)) return false;
    for (u32 i = 0; i < count; i++, sizes >>= 16) {
        hr_zstd_span stream;
        if (!hr_zstd_take(&stored, i + 1 < count ? (u32)sizes & 0xFFFF : stored.size, &stream)) return false;
        if (!hr_zstd_open_bits(stream, &state->streams[i])) return false;
    }
    return true;
}

/* Decodes `count` symbols from a stream's window. False if the stream ends first. */
HR_FN bool hr_huffman_decode_round(hr_huffman_state *state, u32 stream, u32 count) {
    hr_zstd_bits *bits = &state->streams[stream];
    const u32 *window = state->windows[stream];
    u32 first = 32 * (HR_HUFFMAN_WINDOW - 1) + (u32)bits->position % 32, position = first;
    for (u32 done = 0; done < count; done += 4) {
        u64 peeked = (u64)hr_zstd_peek(window, position) << 32 | hr_zstd_peek(window, position - 32);
        u32 symbols = 0;
        HR_UNROLL
        for (u32 k = 0; k < 4; k++) {
            u32 code = state->codes[peeked >> (64 - HR_HUFFMAN_BITS)];
            peeked <<= code & 63;
            if (done + k < count) position -= code & 63;
            symbols |= code >> 8 << 8 * k;
        }
        state->work.symbols[stream][done / 4] = symbols;
    }
    bits->position -= (i32)(first - position);
    return bits->position >= bits->start;
}

/* How many symbols a stream has in the round after the first `done`. */
HR_FN u32 hr_huffman_round_size(u32 total, u32 share, u32 stream, u32 done) {
    u32 size = hr_lesser_u32(total - stream * share, share);
    return size > done ? hr_lesser_u32(size - done, HR_HUFFMAN_ROUND) : 0;
}

HR_FN bool hr_huffman_decode(hr_huffman_state *state, u8 *output, u32 total, u32 streams) {
    u32 share = (total + streams - 1) / streams;
    bool is_sound = true;
    for (u32 done = 0; done < share; done += HR_HUFFMAN_ROUND) {
        for (u32 i = 0; i < streams; i++) hr_zstd_fill_window(state->windows[i], HR_HUFFMAN_WINDOW, state->streams[i]);
        hr_warp_barrier();
        for (u32 i = hr_lane(); i < streams; i += HR_WARP)
            is_sound &= hr_huffman_decode_round(state, i, hr_huffman_round_size(total, share, i, done));
        hr_warp_barrier();
        if (hr_ballot(!is_sound)) return false;
        for (u32 i = 0; i < streams; i++) {
            u32 count = hr_huffman_round_size(total, share, i, done);
            for (u32 k = hr_lane(); k < count; k += HR_WARP)
                output[i * share + done + k] = ((const u8 *)state->work.symbols[i])[k];
        }
    }
    for (u32 i = 0; i < streams; i++) is_sound &= state->streams[i].position == state->streams[i].start;
    return is_sound;
}

HR_FN bool hr_zstd_decode_literals(hr_huffman_state *state, const hr_zstd_block *block) {
    enum { FEWEST_IN_FOUR_STREAMS = 6 };
    u32 count = block->literal_count, streams = block->stream_count;
    u8 *output = block->literals;
    if (block->literal_kind == HR_ZSTD_RAW) return true;
    if (block->literal_kind == HR_ZSTD_REPEATED) {
        u8 byte = block->stored_literals.bytes[0];
        for (u32 i = hr_lane(); i < count; i += HR_WARP) output[i] = byte;
        return true;
    }
    if (count < (streams > 1 ? FEWEST_IN_FOUR_STREAMS : 1) || !hr_huffman_build(state, block->tree)) return false;
    bool failed = hr_lane() == 0 && !hr_huffman_open_streams(state, block->stored_literals, streams);
    hr_warp_barrier();
    return !hr_ballot(failed) && hr_huffman_decode(state, output, count, streams);
}
