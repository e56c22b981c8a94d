#include "formats/parquet/host_codecs.h"

#include "backend/loader.h"
#include "scan/unpacker.h"

#include <string.h>

static struct {
    size_t (*zstd)(void *output, size_t size, const void *input, size_t input_size);
    int (*lz4)(const void *input, void *output, int input_size, int size);
    int (*brotli)(size_t input_size, const uint8_t *input, size_t *size, uint8_t *output);
    bool reads[HR_CODEC_COUNT];
} libraries;

static bool load(const char *file_name, const char *name, void *function) {
    void *library = hr_load_library(file_name, NULL);
    return library && hr_load_function(library, name, function);
}

static void load_zstd(void) {
    libraries.reads[HR_CODEC_ZSTD] = load("libzstd.so.1", "ZSTD_decompress", (void *)&libraries.zstd);
}

static void load_lz4(void) {
    libraries.reads[HR_CODEC_LZ4] = libraries.reads[HR_CODEC_HADOOP_LZ4] =
        load("liblz4.so.1", "LZ4_decompress_safe", (void *)&libraries.lz4);
}

static void load_brotli(void) {
    libraries.reads[HR_CODEC_BROTLI] = load("libbrotlidec.so.1", "BrotliDecoderDecompress", (void *)&libraries.brotli);
}

const char *hr_codec_name(hr_codec codec) {
    static const char *const names[] = {"nothing", "Snappy",          "gzip", "LZO", "Brotli", "LZ4", "zstd",
                                        "LZ4",     "an unknown codec"};
    return names[codec];
}

bool hr_host_reads(hr_codec codec) {
    static pthread_once_t zstd = PTHREAD_ONCE_INIT, lz4 = PTHREAD_ONCE_INIT;
    static pthread_once_t brotli = PTHREAD_ONCE_INIT;
    if (codec == HR_CODEC_ZSTD) pthread_once(&zstd, load_zstd);
    if (codec == HR_CODEC_LZ4 || codec == HR_CODEC_HADOOP_LZ4) pthread_once(&lz4, load_lz4);
    if (codec == HR_CODEC_BROTLI) pthread_once(&brotli, load_brotli);
    if (codec == HR_CODEC_GZIP) return hr_can_unpack(HR_GZIP_STREAM);
    return codec == HR_CODEC_SNAPPY || libraries.reads[codec];
}

static bool take_little_endian(hr_bytes *input, size_t size, size_t *out) {
    if (size > input->size) return false;
    *out = 0;
    for (size_t i = 0; i < size; i++) *out |= (size_t)input->bytes[i] << 8 * i;
    *input = (hr_bytes){input->bytes + size, input->size - size};
    return true;
}

static bool starts_with_size(hr_bytes *input, size_t size) {
    size_t stated = 0, byte = 128;
    for (int shift = 0; byte >= 128; shift += 7) {
        if (shift > 28 || !take_little_endian(input, 1, &byte)) return false;
        stated |= (byte & 127) << shift;
    }
    return stated == size;
}

static bool decompress_snappy(hr_bytes input, uint8_t *output, size_t size) {
    size_t written = 0, code, number;
    if (!starts_with_size(&input, size)) return false;
    while (take_little_endian(&input, 1, &code)) {
        size_t kind = code & 3, upper = code >> 2;
        size_t extra = kind == 0 ? (upper < 60 ? 0 : upper - 59) : kind == 3 ? 4 : kind;
        if (!take_little_endian(&input, extra, &number)) return false;
        size_t length = kind == 1 ? 4 + (upper & 7) : kind == 0 && extra ? number + 1 : upper + 1;
        size_t offset = kind == 1 ? number | (upper >> 3) << 8 : number;
        if (length > size - written || (kind == 0 ? length > input.size : offset - 1 >= written)) return false;
        if (kind == 0) {
            memcpy(output + written, input.bytes, length);
            input = (hr_bytes){input.bytes + length, input.size - length};
        } else {
            for (size_t i = written; i < written + length; i++) output[i] = output[i - offset];
        }
        written += length;
    }
    return written == size;
}

static bool decompress_lz4(hr_bytes input, uint8_t *output, size_t size) {
    return libraries.lz4(input.bytes, output, (int)input.size, (int)size) == (int)size;
}

/* Blocks, each after its two sizes in big-endian order. */
static bool decompress_hadoop_lz4(hr_bytes input, uint8_t *output, size_t size) {
    size_t block, stored;
    while (take_little_endian(&input, 4, &block) && take_little_endian(&input, 4, &stored)) {
        block = __builtin_bswap32((uint32_t)block);
        stored = __builtin_bswap32((uint32_t)stored);
        if (block > size || stored > input.size || !decompress_lz4((hr_bytes){input.bytes, stored}, output, block))
            return false;
        input = (hr_bytes){input.bytes + stored, input.size - stored};
        output += block;
        size -= block;
    }
    return size == 0;
}

/* A page may hold several gzip members. */
static bool decompress_gzip(hr_bytes input, uint8_t *output, size_t size) {
    hr_unpacker unpacker;
    size_t filled = 0;
    bool is_sound = hr_unpacker_open(&unpacker, HR_GZIP_STREAM) && hr_unpack(&unpacker, &input, output, &filled, size);
    hr_unpacker_close(&unpacker);
    return is_sound && filled == size && unpacker.is_between_members;
}

bool hr_host_decompress(hr_codec codec, hr_bytes input, uint8_t *output, size_t size) {
    size_t written = size;
    if (!hr_host_reads(codec)) return false;
    switch (codec) {
    case HR_CODEC_SNAPPY: return decompress_snappy(input, output, size);
    case HR_CODEC_GZIP: return decompress_gzip(input, output, size);
    case HR_CODEC_ZSTD: return libraries.zstd(output, size, input.bytes, input.size) == size;
    case HR_CODEC_LZ4: return decompress_lz4(input, output, size);
    /* Some writers used this codec's number for bare blocks. */
    case HR_CODEC_HADOOP_LZ4: return decompress_hadoop_lz4(input, output, size) || decompress_lz4(input, output, size);
    case HR_CODEC_BROTLI: return libraries.brotli(input.size, input.bytes, &written, output) == 1 && written == size;
    default: return false;
    }
}

bool hr_host_checksum_matches(hr_bytes bytes, uint32_t checksum) {
    uint32_t own;
    return !hr_crc32(bytes, &own) || own == checksum;
}
