#include "scan/unpacker.h"

#include "backend/loader.h"
#include "base/numbers.h"

#include <pthread.h>

enum { ZLIB_OK, ZLIB_STREAM_END, ZLIB_NO_PROGRESS = -5, ANY_HEADER_AND_WINDOW = 32 + 15 };

typedef struct {
    const void *bytes;
    size_t size, used;
} zstd_buffer;

static struct {
    int (*begin)(hr_zlib_stream *, int window_bits, const char *version, int stream_size);
    int (*inflate)(hr_zlib_stream *, int flush);
    int (*reset)(hr_zlib_stream *);
    int (*end)(hr_zlib_stream *);
    unsigned long (*crc32)(unsigned long start, const uint8_t *bytes, unsigned size);
    bool is_loaded;
} zlib;

static struct {
    void *(*begin)(void);
    size_t (*decompress)(void *stream, zstd_buffer *output, zstd_buffer *input);
    unsigned (*is_error)(size_t result);
    size_t (*end)(void *stream);
    bool is_loaded;
} zstd;

static void load_zlib(void) {
    void *library = hr_load_library("libz.so.1", NULL);
    zlib.is_loaded = library && hr_load_function(library, "inflateInit2_", (void *)&zlib.begin) &&
                     hr_load_function(library, "inflate", (void *)&zlib.inflate) &&
                     hr_load_function(library, "inflateReset", (void *)&zlib.reset) &&
                     hr_load_function(library, "inflateEnd", (void *)&zlib.end) &&
                     hr_load_function(library, "crc32", (void *)&zlib.crc32);
}

static void load_zstd(void) {
    void *library = hr_load_library("libzstd.so.1", NULL);
    zstd.is_loaded = library && hr_load_function(library, "ZSTD_createDStream", (void *)&zstd.begin) &&
                     hr_load_function(library, "ZSTD_decompressStream", (void *)&zstd.decompress) &&
                     hr_load_function(library, "ZSTD_isError", (void *)&zstd.is_error) &&
                     hr_load_function(library, "ZSTD_freeDStream", (void *)&zstd.end);
}

bool hr_can_unpack(hr_packing packing) {
    static pthread_once_t zlib_once = PTHREAD_ONCE_INIT, zstd_once = PTHREAD_ONCE_INIT;
    if (packing == HR_GZIP_STREAM) return pthread_once(&zlib_once, load_zlib) == 0 && zlib.is_loaded;
    return pthread_once(&zstd_once, load_zstd) == 0 && zstd.is_loaded;
}

bool hr_unpacker_open(hr_unpacker *unpacker, hr_packing packing) {
    *unpacker = (hr_unpacker){0};
    if (!hr_can_unpack(packing)) return false;
    bool is_open = packing == HR_GZIP_STREAM
                       ? zlib.begin(&unpacker->zlib, ANY_HEADER_AND_WINDOW, "1", (int)sizeof unpacker->zlib) == ZLIB_OK
                       : (unpacker->zstd = zstd.begin()) != NULL;
    if (is_open) unpacker->packing = packing;
    return is_open;
}

void hr_unpacker_close(hr_unpacker *unpacker) {
    if (unpacker->packing == HR_GZIP_STREAM) zlib.end(&unpacker->zlib);
    if (unpacker->packing == HR_ZSTD_STREAM) zstd.end(unpacker->zstd);
    unpacker->packing = HR_NOT_PACKED;
}

static bool inflate_some(hr_unpacker *unpacker, zstd_buffer *output, zstd_buffer *input) {
    hr_zlib_stream *stream = &unpacker->zlib;
    if (unpacker->is_between_members && zlib.reset(stream) != ZLIB_OK) return false;
    stream->input = input->bytes;
    stream->input_left = (unsigned)hr_min((int64_t)input->size, INT32_MAX);
    stream->output = (uint8_t *)output->bytes + output->used;
    stream->output_left = (unsigned)hr_min((int64_t)(output->size - output->used), INT32_MAX);
    int result = zlib.inflate(stream, 0);
    input->used = (size_t)(stream->input - (const uint8_t *)input->bytes);
    output->used = (size_t)(stream->output - (const uint8_t *)output->bytes);
    unpacker->is_between_members = result == ZLIB_STREAM_END;
    return result == ZLIB_OK || result == ZLIB_STREAM_END || result == ZLIB_NO_PROGRESS;
}

static bool unpack_some(hr_unpacker *unpacker, zstd_buffer *output, zstd_buffer *input) {
    if (unpacker->packing == HR_GZIP_STREAM) return inflate_some(unpacker, output, input);
    size_t result = zstd.decompress(unpacker->zstd, output, input);
    unpacker->is_between_members = result == 0;
    return !zstd.is_error(result);
}

bool hr_unpack(hr_unpacker *unpacker, hr_bytes *input, uint8_t *output, size_t *filled, size_t size) {
    for (bool has_moved = true; has_moved && !(unpacker->is_between_members && (!input->size || *filled == size));) {
        zstd_buffer from = {input->bytes, input->size}, to = {output, size, *filled};
        if (!unpack_some(unpacker, &to, &from)) return false;
        has_moved = from.used || to.used > *filled;
        *input = (hr_bytes){input->bytes + from.used, input->size - from.used};
        *filled = to.used;
    }
    return true;
}

bool hr_crc32(hr_bytes bytes, uint32_t *out) {
    if (!hr_can_unpack(HR_GZIP_STREAM)) return false;
    *out = (uint32_t)zlib.crc32(0, bytes.bytes, (unsigned)bytes.size);
    return true;
}
