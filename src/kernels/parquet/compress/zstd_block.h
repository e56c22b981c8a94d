/* A piece as a block of a zstd frame. Each section is measured before anything is written, so that whatever would not
 * shrink is stored as it is. Only the tables and the chains of FSE states are serial, and each has a warp to itself. */
#pragma once

#include "kernels/parquet/compress/huffman_coder.h"

enum { HR_LITERAL_STREAMS = 4, HR_FEWEST_CODED_LITERALS = 64, HR_BLOCK_HEADER_BYTES = 3 };

typedef struct {
    hr_huffman_coder literals;
    hr_fse_coder tables[HR_ZSTD_TABLES];
    u32 first_states[HR_ZSTD_TABLES];
} hr_zstd_coders;

typedef struct {
    hr_sequences all;
    u8 *literals;
    u16 *steps; /* by sequence and table: its symbol, and then the step from its state to the next */
    u32 *out;
} hr_zstd_draft;

/* A symbol, and the extra bits that go with it. */
typedef struct {
    u32 symbol, extra, extra_count;
} hr_zstd_code;

HR_FN hr_zstd_code hr_code_of_length(u32 length, u32 table, const u8 *bases, u32 first_base, u32 base_count) {
    hr_zstd_code code = {length, 0, 0};
    if (length < first_base) return code;
    u32 least_power = table == HR_ZSTD_MATCH_LENGTHS ? 7 : 6, base = 1u << hr_top_bit(length);
    code.symbol = first_base + base_count + hr_top_bit(length) - least_power;
    if (length >> least_power == 0) {
        for (code.symbol = first_base + base_count - 1; bases[code.symbol - first_base] > length;) code.symbol--;
        base = bases[code.symbol - first_base];
    }
    code.extra = length - base;
    code.extra_count = hr_zstd_extra_bits[hr_zstd_first_codes[table] + code.symbol];
    return code;
}

/* Of the repeated offsets only the latest is used, and only once this block has set it. */
HR_FN hr_zstd_code hr_code_of(const hr_sequences *all, u32 index, u32 table) {
    hr_sequence own = hr_sequence_at(all, index);
    if (table == HR_ZSTD_LITERAL_LENGTHS) return hr_code_of_length(own.literals, table, hr_zstd_literal_bases, 16, 9);
    if (table == HR_ZSTD_MATCH_LENGTHS)
        return hr_code_of_length(own.length - HR_ZSTD_MIN_MATCH, table, hr_zstd_match_bases, 32, 11);
    u32 value = index && own.literals && own.offset == (u16)all->packed[index - 1] ? 1 : own.offset + 3;
    hr_zstd_code code = {hr_top_bit(value), value - (1u << hr_top_bit(value)), hr_top_bit(value)};
    return code;
}

/* The whole block calls. */
HR_FN void hr_count_bytes(u32 *counts, const u8 *bytes, u32 size, u32 step) {
    for (u32 i = hr_thread(); i < 256; i += HR_BLOCK) counts[i] = 0;
    hr_barrier();
    for (u32 i = hr_thread() * step; i < size; i += HR_BLOCK * step) hr_atomic_add_u32(counts + bytes[i], 1);
    hr_barrier();
}

/* A literal costs about the entropy of a sample of the bytes. The whole block calls. */
HR_FN hr_match_costs hr_zstd_costs(u32 *counts, const hr_piece *piece) {
    u32 step = piece->size < 8192 ? 1 : 13, samples = (piece->size + step - 1) / step;
    hr_count_bytes(counts, piece->input, piece->size, step);
    u64 bits = 0;
    for (u32 i = hr_thread(); i < 256; i += HR_BLOCK)
        if (counts[i]) bits += (u64)counts[i] * ((hr_bits_of_f32((f32)samples / (f32)counts[i]) >> 20) - 127 * 8);
    i32 literal = (i32)(hr_block_sum_u64(bits) / (samples | 1)) + HR_EIGHTHS / 2;
    hr_match_costs costs = {literal < HR_EIGHTHS ? HR_EIGHTHS : literal, 5 * HR_EIGHTHS, HR_EIGHTHS, 3 * HR_EIGHTHS, 6};
    return costs;
}

HR_SLOW_FN void hr_chain_states(hr_zstd_coders *coders, u16 *steps, u32 count, u32 table) {
    const hr_fse_coder *coder = &coders->tables[table];
    hr_fse_prepare(&coders->tables[table], count, HR_FSE_MOST_LOG - (table == HR_ZSTD_OFFSETS));
    u32 state = hr_fse_last_state(coder, steps[count - 1]);
    steps[count - 1] = 0;
    for (u32 i = count - 1, next = steps[i ? i - 1 : 0]; i-- > 0;) {
        u32 symbol = next;
        if (i) next = steps[i - 1];
        steps[i] = (u16)hr_fse_step_back(coder, &state, symbol);
    }
    coders->first_states[table] = state;
}

HR_FN void hr_make_coders(hr_zstd_coders *coders, const hr_zstd_draft *draft) {
    u32 count = draft->all.count;
    for (u32 i = hr_thread(); i < HR_ZSTD_TABLES * HR_FSE_MAX_SYMBOLS; i += HR_BLOCK)
        coders->tables[i / HR_FSE_MAX_SYMBOLS].counts[i % HR_FSE_MAX_SYMBOLS] = 0;
    hr_count_bytes(coders->literals.counts, draft->literals, draft->all.literals, 1);
    hr_sort_by_count(&coders->literals);
    for (u32 table = 0; table < HR_ZSTD_TABLES; table++)
        for (u32 i = hr_thread(); i < count; i += HR_BLOCK) {
            u32 symbol = hr_code_of(&draft->all, i, table).symbol;
            draft->steps[table * count + i] = (u16)symbol;
            hr_atomic_add_u32(coders->tables[table].counts + symbol, 1);
        }
    hr_barrier();
    for (u32 job = hr_warp(); job <= HR_ZSTD_TABLES && hr_lane() == 0; job += HR_BLOCK_WARPS) {
        if (job == HR_ZSTD_TABLES)
            hr_make_code(&coders->literals);
        else if (count)
            hr_chain_states(coders, draft->steps + job * count, count, job);
    }
    hr_barrier();
}

/* Streams are read backward, so each is written from its last item to its first. */
HR_FN u32 hr_put_literals(const hr_huffman_coder *coder, const hr_zstd_draft *draft, u32 stream, hr_bit_writer out) {
    u32 each = (draft->all.literals + HR_LITERAL_STREAMS - 1) / HR_LITERAL_STREAMS, start = out.position;
    u32 end = hr_lesser_u32((stream + 1) * each, draft->all.literals);
    hr_share share = hr_share_of(end - stream * each);
    for (u32 i = share.first; i < share.end; i++) {
        u32 literal = draft->literals[end - 1 - i];
        hr_put_bits(&out, coder->codes[literal], coder->lengths[literal]);
    }
    if (hr_thread() == HR_BLOCK - 1) hr_put_bits(&out, 1, 1);
    hr_end_bits(&out);
    return out.position - start;
}

HR_FN u32 hr_put_sequences(const hr_zstd_coders *coders, const hr_zstd_draft *draft, hr_bit_writer out) {
    u32 count = draft->all.count, start = out.position;
    hr_share share = hr_share_of(count);
    for (u32 i = count - share.first; i-- > count - share.end;) {
        for (u32 table = 1; table <= HR_ZSTD_TABLES; table++) /* offsets, match lengths, literal lengths */
            hr_put_fse_step(&out, draft->steps[table % HR_ZSTD_TABLES * count + i]);
        HR_UNROLL
        for (u32 table = HR_ZSTD_TABLES; table > 0; table--) { /* the reverse */
            hr_zstd_code code = hr_code_of(&draft->all, i, table % HR_ZSTD_TABLES);
            hr_put_bits(&out, code.extra, code.extra_count);
        }
    }
    if (count && hr_thread() == HR_BLOCK - 1) {
        for (u32 table = HR_ZSTD_TABLES; table-- > 0;)
            hr_put_bits(&out, coders->first_states[table], coders->tables[table].log);
        hr_put_bits(&out, 1, 1);
    }
    hr_end_bits(&out);
    return out.position - start;
}

/* Gives the byte after it. */
HR_FN u32 hr_put_sequences_header(const hr_zstd_coders *coders, u32 count, hr_bit_writer out) {
    enum { LONGEST = 0x7F00 };
    if (count >= LONGEST)
        hr_put_bits(&out, 255 | (count - LONGEST) << 8, 24);
    else
        hr_put_bits(&out, count < 128 ? count : (128 + (count >> 8)) | (count & 255) << 8, count < 128 ? 8 : 16);
    if (!count) return hr_end_bits(&out);
    u32 modes = 0;
    for (u32 table = 0; table < HR_ZSTD_TABLES; table++)
        modes = (modes | (coders->tables[table].log ? HR_ZSTD_DESCRIBED_TABLE : HR_ZSTD_ONE_SYMBOL)) << 2;
    hr_put_bits(&out, modes, 8);
    for (u32 table = 0; table < HR_ZSTD_TABLES; table++)
        hr_put_bytes_as_bits(&out, (const u8 *)coders->tables[table].description,
                             coders->tables[table].description_size);
    return hr_end_bits(&out);
}

/* Where the literals' streams lie, in bytes, and where the calling thread's bits start in each. */
typedef struct {
    u32 starts[HR_LITERAL_STREAMS + 1], own[HR_LITERAL_STREAMS];
    bool is_coded;
} hr_literal_layout;

enum { HR_PLAIN_LITERALS_START = HR_BLOCK_HEADER_BYTES + 3, HR_TREE_START = HR_BLOCK_HEADER_BYTES + 5 };

HR_FN hr_literal_layout hr_lay_out_literals(const hr_huffman_coder *coder, const hr_zstd_draft *draft) {
    hr_literal_layout layout = {{HR_TREE_START + coder->tree_size + 2 * (HR_LITERAL_STREAMS - 1)}};
    u32 plain_end = HR_PLAIN_LITERALS_START + draft->all.literals;
    layout.is_coded = coder->tree_size && draft->all.literals >= HR_FEWEST_CODED_LITERALS;
    HR_UNROLL
    for (u32 i = 0; i < HR_LITERAL_STREAMS; i++) {
        u32 total, bits = layout.is_coded ? hr_put_literals(coder, draft, i, hr_bits_at(0, 0)) : 0;
        layout.own[i] = 8 * layout.starts[i] + hr_block_scan_u32(bits, &total);
        layout.starts[i + 1] = layout.starts[i] + (total + 7) / 8;
    }
    layout.is_coded = layout.is_coded && layout.starts[HR_LITERAL_STREAMS] < plain_end;
    if (!layout.is_coded) layout.starts[HR_LITERAL_STREAMS] = plain_end;
    return layout;
}

HR_FN void hr_write_literals(const hr_huffman_coder *coder, const hr_zstd_draft *draft, hr_literal_layout layout) {
    enum { LONGEST_SIZES = 3 << 2 };
    hr_bit_writer out = hr_bits_at(hr_thread() ? 0 : draft->out, 8 * HR_BLOCK_HEADER_BYTES);
    if (layout.is_coded) {
        hr_put_bits(&out, HR_ZSTD_CODED | LONGEST_SIZES | draft->all.literals << 4, 22);
        hr_put_bits(&out, layout.starts[HR_LITERAL_STREAMS] - HR_TREE_START, 18);
        if (out.words) hr_put_bytes_as_bits(&out, (const u8 *)coder->tree, coder->tree_size);
        HR_UNROLL
        for (u32 i = 0; i < HR_LITERAL_STREAMS; i++) {
            if (i) hr_put_bits(&out, layout.starts[i] - layout.starts[i - 1], 16);
            hr_put_literals(coder, draft, i, hr_bits_at(draft->out, layout.own[i]));
        }
    } else {
        hr_put_bits(&out, HR_ZSTD_RAW | LONGEST_SIZES | draft->all.literals << 4, 24);
        hr_block_copy_bytes((u8 *)draft->out + HR_PLAIN_LITERALS_START, draft->literals, draft->all.literals);
        hr_barrier(); /* their first and last words get bits too */
    }
    hr_end_bits(&out);
}

/* The whole block calls, and gets the size. */
HR_FN u32 hr_write_zstd_block(hr_zstd_coders *coders, const hr_zstd_draft *draft, bool is_last) {
    hr_make_coders(coders, draft);
    hr_literal_layout layout = hr_lay_out_literals(&coders->literals, draft);
    u32 section = 8 * layout.starts[HR_LITERAL_STREAMS], bits;
    u32 stream = hr_put_sequences_header(coders, draft->all.count, hr_bits_at(0, section));
    u32 own = 8 * stream + hr_block_scan_u32(hr_put_sequences(coders, draft, hr_bits_at(0, 0)), &bits);
    u32 size = hr_lesser_u32(stream + (bits + 7) / 8 - HR_BLOCK_HEADER_BYTES, draft->all.size);
    bool is_coded = size < draft->all.size;
    for (u32 i = hr_thread(); i <= (is_coded ? size / 4 + 1 : 0); i += HR_BLOCK)
        draft->out[i] = i ? 0 : is_last | (is_coded ? HR_ZSTD_CODED : HR_ZSTD_RAW) << 1 | size << 3;
    hr_barrier();
    if (is_coded) {
        hr_write_literals(&coders->literals, draft, layout);
        if (hr_thread() == 0) hr_put_sequences_header(coders, draft->all.count, hr_bits_at(draft->out, section));
        hr_put_sequences(coders, draft, hr_bits_at(draft->out, own));
    } else {
        hr_block_copy_bytes((u8 *)draft->out + HR_BLOCK_HEADER_BYTES, draft->all.input, size);
    }
    return HR_BLOCK_HEADER_BYTES + size;
}

/* The two phases never overlap. */
typedef union {
    hr_matcher matcher;
    hr_zstd_coders coders;
} hr_zstd_state;

HR_KERNEL(hr_compress_zstd, hr_compress_args) {
    HR_SHARED hr_zstd_state state;
    for (u32 i = hr_block(); i < args->count; i += hr_blocks()) {
        hr_piece piece = args->pieces[i];
        hr_match_costs costs = hr_zstd_costs(state.coders.literals.counts, &piece);
        hr_zstd_draft draft = {hr_find_matches(&state.matcher, args, &piece, costs), hr_spare_work(args),
                               (u16 *)(hr_spare_work(args) + args->longest), (u32 *)piece.output};
        hr_copy_literals(&draft.all, draft.literals, 0);
        u32 size = hr_write_zstd_block(&state.coders, &draft, piece.is_last);
        if (hr_thread() == 0) args->sizes[i] = size;
        hr_barrier();
    }
}
