/* Decompression on the host: Snappy by our own code, and the rest by the system's libraries, loaded at run time. */
#pragma once

#include "formats/parquet/footer.h"

const char *hr_codec_name(hr_codec codec);
bool hr_host_reads(hr_codec codec);

/* False unless the input is well formed and gives exactly `size` bytes. Both sizes are under 2 GiB. */
bool hr_host_decompress(hr_codec codec, hr_bytes input, uint8_t *output, size_t size);

/* True also if zlib, which computes it, is missing. */
bool hr_host_checksum_matches(hr_bytes bytes, uint32_t checksum);
