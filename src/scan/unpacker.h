/* Streams of gzip or zstd, which the host's libraries decompress a piece at a time. */
#pragma once

#include "base/bytes.h"

typedef enum { HR_NOT_PACKED, HR_GZIP_STREAM, HR_ZSTD_STREAM } hr_packing;

/* zlib's z_stream. */
typedef struct {
    const uint8_t *input;
    unsigned input_left;
    unsigned long input_used;
    uint8_t *output;
    unsigned output_left;
    unsigned long output_used;
    void *pointers[5];
    int data_type;
    unsigned long checksum, reserved;
} hr_zlib_stream;

/* It must not move while it is open. */
typedef struct {
    hr_packing packing;
    bool is_between_members; /* what it has taken so far is a whole stream */
    hr_zlib_stream zlib;
    void *zstd;
} hr_unpacker;

/* Whether the library for it loads. */
bool hr_can_unpack(hr_packing packing);

/* False if it does not, or if memory runs out. Close it either way. */
bool hr_unpacker_open(hr_unpacker *unpacker, hr_packing packing);
void hr_unpacker_close(hr_unpacker *unpacker);

/* Takes from `input`, and moves *filled toward `size`, until either runs out. False if the stream is malformed. */
bool hr_unpack(hr_unpacker *unpacker, hr_bytes *input, uint8_t *output, size_t *filled, size_t size);

/* False if zlib is absent. */
bool hr_crc32(hr_bytes bytes, uint32_t *out);
