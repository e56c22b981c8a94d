/* Writing zstd's streams of bits, and its FSE codes. */
#pragma once

#include "kernels/parquet/compress/matches.h"
#include "kernels/parquet/zstd/sequences.h"

/* It adds bits to zeroed words, so threads may write neighbouring stretches. With no words, it only counts. */
typedef struct {
    u32 *words;
    u32 position;
    u64 pending; /* the bits from the start of the position's word */
} hr_bit_writer;

HR_FN hr_bit_writer hr_bits_at(u32 *words, u32 position) {
    hr_bit_writer out = {words, position, 0};
    return out;
}

/* `value` has no more than `count` bits, which are at most 32. */
HR_FN void hr_put_bits(hr_bit_writer *out, u32 value, u32 count) {
    u32 held = out->position % 32;
    out->pending |= (u64)value << held;
    if (held + count >= 32) {
        if (out->words) hr_atomic_or_u32(out->words + out->position / 32, (u32)out->pending);
        out->pending >>= 32;
    }
    out->position += count;
}

/* Gives the bytes up to the position. */
HR_FN u32 hr_end_bits(hr_bit_writer *out) {
    if (out->words && out->pending) hr_atomic_or_u32(out->words + out->position / 32, (u32)out->pending);
    return (out->position + 7) / 8;
}

HR_FN void hr_put_bytes_as_bits(hr_bit_writer *out, const u8 *bytes, u32 size) {
    for (u32 i = 0; i < size; i++) hr_put_bits(out, bytes[i], 8);
}

enum { HR_FSE_MOST_LOG = 9, HR_FSE_DESCRIPTION_WORDS = 24 };

typedef struct {
    u32 counts[HR_FSE_MAX_SYMBOLS]; /* the caller fills them */
    u16 shares[HR_FSE_MAX_SYMBOLS], firsts[HR_FSE_MAX_SYMBOLS];
    u16 states[1 << HR_FSE_MOST_LOG]; /* each symbol's, in order, from its first */
    u32 decoding[1 << HR_FSE_MOST_LOG];
    hr_fse_shares spent;
    u32 log; /* zero if there is only one symbol, which is then the description */
    u32 description[HR_FSE_DESCRIPTION_WORDS], description_size;
} hr_fse_coder;

HR_FN void hr_fse_share_out(hr_fse_coder *coder, u32 symbols, u32 total) {
    u32 size = 1u << coder->log, given = 0;
    for (u32 i = 0; i < symbols; i++) {
        u32 share = (coder->counts[i] * size + total / 2) / total;
        given += coder->shares[i] = (u16)(share ? share : coder->counts[i] != 0);
    }
    while (given != size) {
        u32 most = 0;
        for (u32 i = 1; i < symbols; i++) most = coder->shares[i] > coder->shares[most] ? i : most;
        u32 change = given < size ? size - given : 0 - hr_lesser_u32(given - size, (coder->shares[most] + 3u) / 4);
        coder->shares[most] = (u16)(coder->shares[most] + change);
        given += change;
    }
}

HR_FN void hr_fse_describe(const hr_fse_coder *coder, hr_bit_writer *out) {
    hr_put_bits(out, coder->log - 5, 4);
    for (u32 left = 1u << coder->log, symbol = 0; left > 0;) {
        u32 value = coder->shares[symbol++] + 1u, width = hr_top_bit(left + 1) + 1, spare = (1u << width) - 2 - left;
        hr_put_bits(out, value >> (width - 1) ? value + spare : value, width - (value < spare));
        left -= value - 1;
        for (u32 zeros = 3; value == 1 && zeros == 3;) {
            for (zeros = 0; zeros < 3 && !coder->shares[symbol]; zeros++) symbol++;
            hr_put_bits(out, zeros, 2);
        }
    }
}

/* One thread calls. `total` is the sum of the counts, and not zero. The states come from the decoder's own table. */
HR_SLOW_FN void hr_fse_prepare(hr_fse_coder *coder, u32 total, u32 most_log) {
    u32 symbols = HR_FSE_MAX_SYMBOLS, log = hr_lesser_u32(hr_top_bit(total | 16) + 1, most_log);
    while (!coder->counts[symbols - 1]) symbols--;
    for (u32 i = 0; i < HR_FSE_DESCRIPTION_WORDS; i++) coder->description[i] = 0;
    hr_bit_writer out = hr_bits_at(coder->description, 0);
    coder->log = coder->counts[symbols - 1] == total ? 0 : log;
    hr_fse_share_out(coder, symbols, total);
    if (coder->log)
        hr_fse_describe(coder, &out);
    else
        hr_put_bits(&out, symbols - 1, 8);
    coder->description_size = hr_end_bits(&out);
    coder->spent.symbol_count = (u16)symbols;
    coder->spent.log = (u16)coder->log;
    for (u32 i = 0, first = 0; i < symbols; first += coder->shares[i++]) {
        coder->spent.shares[i] = (i16)coder->shares[i];
        coder->firsts[i] = (u16)first;
    }
    hr_fse_build(coder->decoding, &coder->spent, hr_zstd_extra_bits);
    for (u32 size = 1u << coder->log, state = 0; state < size; state++) {
        u32 entry = coder->decoding[state], symbol = hr_fse_symbol(entry);
        u32 turn = ((entry >> HR_FSE_BASE_SHIFT) + size) >> hr_fse_step_bits(entry);
        coder->states[coder->firsts[symbol] + turn - coder->shares[symbol]] = (u16)state;
    }
}

/* Symbols are coded from the last to the first. This is the state of the last, from which any step takes bits. */
HR_FN u32 hr_fse_last_state(const hr_fse_coder *coder, u32 symbol) {
    return coder->states[coder->firsts[symbol]];
}

enum { HR_FSE_STEP_COUNT_SHIFT = 12 };

/* Moves to a state of the symbol before. Gives the bits that lead back, and above those their count. */
HR_FN u32 hr_fse_step_back(const hr_fse_coder *coder, u32 *state, u32 symbol) {
    u32 share = coder->shares[symbol], whole = *state | 1u << coder->log, count = coder->log - hr_top_bit(share);
    count -= whole >> count < share;
    *state = coder->states[coder->firsts[symbol] + (whole >> count) - share];
    return (whole & ((1u << count) - 1)) | count << HR_FSE_STEP_COUNT_SHIFT;
}

HR_FN void hr_put_fse_step(hr_bit_writer *out, u32 step) {
    hr_put_bits(out, step & ((1u << HR_FSE_STEP_COUNT_SHIFT) - 1), step >> HR_FSE_STEP_COUNT_SHIFT);
}
