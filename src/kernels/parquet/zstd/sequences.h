/* A warp decodes a block's sequences, one for each lane at a time. Only the chain of states is serial, and all lanes
 * walk it together, each noting one step. The lengths and offsets then come out in parallel. */
#pragma once

#include "kernels/parquet/zstd/entropy.h"
#include "kernels/tables/collective.h"

/* In words. A sequence takes at most 86 bits. */
#define HR_ZSTD_WINDOW (HR_WARP == 1 ? 6 : 3 * HR_WARP)

typedef struct {
    u32 literal_lengths[512], offsets[256], match_lengths[512];
    hr_fse_shares shares[HR_ZSTD_TABLES + 1];
    u32 window[HR_ZSTD_WINDOW];
} hr_zstd_sequence_state;

/* The format's constants for the three tables, one after another. */
HR_TABLE u8 hr_zstd_first_codes[HR_ZSTD_TABLES + 1] = {0, 36, 65, 118};
HR_TABLE u8 hr_zstd_extra_bits[118] = {
    /* literal lengths */
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
    /* offsets */
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
    /* match lengths */
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3,
    3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
HR_TABLE i8 hr_zstd_default_shares[118] = {
    /* literal lengths */
    4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
    /* offsets */
    1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
    /* match lengths */
    1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1};

/* What the extra bits are added to, for the codes that have few. The others start at a power of two. */
HR_TABLE u8 hr_zstd_literal_bases[9] = {16, 18, 20, 22, 24, 28, 32, 40, 48};
HR_TABLE u8 hr_zstd_match_bases[11] = {32, 34, 36, 38, 40, 44, 48, 56, 64, 80, 96};

HR_FN u32 hr_zstd_length(u32 state, u32 *peeked, const u8 *bases, u32 first_base, u32 base_count) {
    u32 code = hr_fse_symbol(state), extra = state & 31;
    u32 base = code < first_base ? code : code < first_base + base_count ? bases[code - first_base] : 1u << extra;
    return base + hr_zstd_shift_out(peeked, extra);
}

HR_FN bool hr_zstd_take_table(hr_zstd_span *input, u32 mode, u32 table, hr_fse_shares *out) {
    u32 first = hr_zstd_first_codes[table], codes = hr_zstd_first_codes[table + 1] - first;
    u32 is_smaller = table == HR_ZSTD_OFFSETS;
    u64 only = 0;
    if (mode == HR_ZSTD_DESCRIBED_TABLE) return hr_fse_take_shares(input, codes, 9 - is_smaller, out);
    if (mode == HR_ZSTD_ONE_SYMBOL && (!hr_zstd_take_number(input, 1, &only) || only >= codes)) return false;
    for (u32 i = 0; i < codes; i++)
        out->shares[i] = (i16)(mode == HR_ZSTD_ONE_SYMBOL ? i == only : hr_zstd_default_shares[first + i]);
    out->symbol_count = (u16)codes;
    out->log = (u16)(mode == HR_ZSTD_ONE_SYMBOL ? 0 : 6 - is_smaller);
    return true;
}

/* Three lanes build a table each, and a fourth finds the stream behind the block's own descriptions. Gives the stream's
 * size, or zero. */
HR_FN u32 hr_zstd_build_tables(hr_zstd_sequence_state *state, const hr_zstd_block *block) {
    u32 stream_size = 0;
    bool is_sound = true;
    for (u32 job = hr_lane(); job <= HR_ZSTD_TABLES; job += HR_WARP) {
        hr_zstd_span section = job < HR_ZSTD_TABLES ? block->sections[job] : block->section;
        hr_zstd_span rest = {section.bytes + 1, section.size - 1};
        for (u32 table = 0; is_sound && table <= job && table < HR_ZSTD_TABLES; table++)
            is_sound = hr_zstd_take_table(&rest, hr_zstd_table_mode(section, table), table, &state->shares[job]);
        stream_size = rest.size;
        if (!is_sound || job == HR_ZSTD_TABLES) break;
        u32 *table = job == HR_ZSTD_LITERAL_LENGTHS ? state->literal_lengths
                     : job == HR_ZSTD_OFFSETS       ? state->offsets
                                                    : state->match_lengths;
        hr_fse_build(table, &state->shares[job], hr_zstd_extra_bits + hr_zstd_first_codes[job]);
    }
    hr_warp_barrier();
    return hr_ballot(!is_sound) ? 0 : hr_shuffle_u32(stream_size, HR_ZSTD_TABLES % HR_WARP);
}

/* An offset is either a number, or with this flag one of three earlier offsets that are not known yet, less a number.
 * That form has the earlier offset's place above a field that counts down from all ones. Zero is invalid. */
enum { HR_ZSTD_INHERITED = 1 << 29, HR_ZSTD_PLACE_SHIFT = 27, HR_ZSTD_UNCHANGED = (1 << HR_ZSTD_PLACE_SHIFT) - 1 };

HR_FN u32 hr_zstd_inherited(u32 place) {
    return HR_ZSTD_INHERITED | place << HR_ZSTD_PLACE_SHIFT | HR_ZSTD_UNCHANGED;
}

HR_FN u32 hr_zstd_resolve(u32 offset, hr_zstd_history before) {
    u32 place = offset >> HR_ZSTD_PLACE_SHIFT & 3, less = ~offset & HR_ZSTD_UNCHANGED;
    u32 earlier = place == 0 ? before.latest : place == 1 ? before.second : before.third;
    return offset < HR_ZSTD_INHERITED ? offset : earlier > less ? earlier - less : 0;
}

HR_FN hr_zstd_history hr_zstd_after(hr_zstd_history change, hr_zstd_history before) {
    hr_zstd_history after = {hr_zstd_resolve(change.latest, before), hr_zstd_resolve(change.second, before),
                             hr_zstd_resolve(change.third, before)};
    return after;
}

/* What a sequence does to the history, whose latest offset is then the sequence's own. */
HR_FN hr_zstd_history hr_zstd_change(u32 value, bool has_literals) {
    u32 place = value - has_literals;
    hr_zstd_history change = {value > 3    ? value - 3
                              : place == 3 ? hr_zstd_inherited(0) - 1
                                           : hr_zstd_inherited(place),
                              hr_zstd_inherited(place == 0), hr_zstd_inherited(place < 2 ? 2 : 1)};
    return change;
}

/* Each lane gets the history after its own change. */
HR_FN hr_zstd_history hr_zstd_apply_changes(hr_zstd_history change, hr_zstd_history before) {
    HR_UNROLL
    for (u32 distance = 1; distance < HR_WARP; distance *= 2) {
        hr_zstd_history earlier = {hr_shuffle_up_u32(change.latest, distance),
                                   hr_shuffle_up_u32(change.second, distance),
                                   hr_shuffle_up_u32(change.third, distance)};
        if (hr_lane() >= distance) change = hr_zstd_after(change, earlier);
    }
    return hr_zstd_after(change, before);
}

/* A stored sequence has, from its lowest bit, its count of literals, its match's length less the least, and its offset.
 */
enum { HR_ZSTD_LENGTH_BITS = 17, HR_ZSTD_LENGTH_MASK = (1 << HR_ZSTD_LENGTH_BITS) - 1 };

typedef struct {
    u32 literal_length, offset, match_length; /* states */
    u32 position;                             /* in the window */
} hr_zstd_step;

/* Walks `count` steps, and gives each lane the one with its number. */
HR_FN hr_zstd_step hr_zstd_walk_states(const hr_zstd_sequence_state *state, hr_zstd_step *step, u32 count) {
    hr_zstd_step own = *step;
    for (u32 i = 0; i < count; i++) {
        if (i == hr_lane()) own = *step;
        u32 sums = step->literal_length + step->offset + step->match_length;
        step->position -= sums & 255;
        u32 peeked = hr_zstd_peek(state->window, step->position);
        step->position -= hr_fse_step_bits(sums);
        step->literal_length = hr_fse_next(state->literal_lengths, step->literal_length, &peeked);
        step->match_length = hr_fse_next(state->match_lengths, step->match_length, &peeked);
        step->offset = hr_fse_next(state->offsets, step->offset, &peeked);
    }
    return own;
}

HR_FN hr_zstd_step hr_zstd_first_step(hr_zstd_sequence_state *state, hr_zstd_bits *bits) {
    i32 base = hr_zstd_fill_window(state->window, HR_ZSTD_WINDOW, *bits);
    hr_warp_barrier();
    u32 peeked = hr_zstd_peek(state->window, (u32)(bits->position - base));
    const hr_fse_shares *shares = state->shares;
    hr_zstd_step step = {0, 0, 0, 0};
    step.literal_length = state->literal_lengths[hr_zstd_shift_out(&peeked, shares[HR_ZSTD_LITERAL_LENGTHS].log)];
    step.offset = state->offsets[hr_zstd_shift_out(&peeked, shares[HR_ZSTD_OFFSETS].log)];
    step.match_length = state->match_lengths[hr_zstd_shift_out(&peeked, shares[HR_ZSTD_MATCH_LENGTHS].log)];
    bits->position -= shares[0].log + shares[1].log + shares[2].log;
    return step;
}

HR_FN bool hr_zstd_decode_sequences(hr_zstd_sequence_state *state, hr_zstd_block *block) {
    u32 total = block->sequence_count, stream_size = hr_zstd_build_tables(state, block);
    hr_zstd_span stream = {block->section.bytes + block->section.size - stream_size, stream_size};
    hr_zstd_bits bits;
    if (!hr_zstd_open_bits(stream, &bits)) return false;
    hr_zstd_step step = hr_zstd_first_step(state, &bits);
    hr_zstd_history history = {hr_zstd_inherited(0), hr_zstd_inherited(1), hr_zstd_inherited(2)};
    u64 *sequences = block->sequences, literals = 0, matched = 0;
    i32 end = 0; /* of the latest sequence's extra bits; the last has no step after it */
    for (u32 done = 0; done < total; done += HR_WARP) {
        if (bits.position < bits.start) return false;
        hr_warp_barrier();
        i32 base = hr_zstd_fill_window(state->window, HR_ZSTD_WINDOW, bits);
        hr_warp_barrier();
        u32 count = hr_lesser_u32(total - done, HR_WARP);
        step.position = (u32)(bits.position - base);
        hr_zstd_step own = hr_zstd_walk_states(state, &step, count);
        bits.position = base + (i32)step.position;

        u32 offset_bits = own.offset & 31, peeked = hr_zstd_peek(state->window, own.position);
        u32 offset_value = 1u << offset_bits | hr_zstd_shift_out(&peeked, offset_bits);
        peeked = hr_zstd_peek(state->window, own.position - offset_bits);
        u32 match_length = hr_zstd_length(own.match_length, &peeked, hr_zstd_match_bases, 32, 11);
        u32 literal_length = hr_zstd_length(own.literal_length, &peeked, hr_zstd_literal_bases, 16, 9);
        hr_zstd_history after = hr_zstd_apply_changes(hr_zstd_change(offset_value, literal_length > 0), history);
        if (hr_lane() < count) {
            sequences[done + hr_lane()] =
                ((u64)after.latest << HR_ZSTD_LENGTH_BITS | match_length) << HR_ZSTD_LENGTH_BITS | literal_length;
            literals += literal_length;
            matched += match_length + HR_ZSTD_MIN_MATCH;
        }
        history.latest = hr_shuffle_u32(after.latest, count - 1);
        history.second = hr_shuffle_u32(after.second, count - 1);
        history.third = hr_shuffle_u32(after.third, count - 1);
        u32 extra_bits = (own.literal_length + own.offset + own.match_length) & 255;
        end = base + (i32)hr_shuffle_u32(own.position - extra_bits, count - 1);
    }
    if (hr_lane() == 0) block->history = history;
    literals = hr_warp_sum_u64(literals);
    matched = hr_warp_sum_u64(matched);
    return end == bits.start && literals <= block->literal_count && block->literal_count + matched <= block->size_limit;
}
