#include "formats/parquet/routes.h"

#include "formats/parquet/host_codecs.h"

/* Only decoders that check their bounds may see a file's bytes, since a kernel that runs astray can hang the device. */
static hr_route route_for(const hr_run *run, hr_codec codec) {
    if (run->host_decompress) return HR_ON_HOST;
    hr_target target = run->backend ? hr_backend_facts(run->backend)->target : HR_TARGET_CPU;
    /* The zstd kernels are made for warps, and are slow with one lane. */
    if (codec == HR_CODEC_ZSTD && target == HR_TARGET_CPU && hr_host_reads(codec)) return HR_ON_HOST;
    return codec == HR_CODEC_SNAPPY || codec == HR_CODEC_ZSTD ? HR_BY_KERNEL : HR_ON_HOST;
}

static const char *file_that_uses(const hr_survey *survey, hr_codec codec) {
    for (size_t i = 0; i < survey->pieces.count; i++) {
        const hr_piece *piece = &survey->pieces.items[i];
        for (size_t column = 0; column < survey->scan->column_count; column++)
            if (piece->file->fields[column] && hr_piece_chunk(piece, column)->codec == codec)
                return piece->file->shared.path;
    }
    return "a file";
}

hr_status hr_choose_routes(const hr_survey *survey, hr_routes *out, hr_error *err) {
    *out = (hr_routes){0};
    for (hr_codec codec = HR_CODEC_SNAPPY; codec < HR_CODEC_COUNT; codec++) {
        if (survey->stored_bytes[codec] == 0) continue;
        out->by_codec[codec] = route_for(survey->run, codec);
        if (out->by_codec[codec] == HR_ON_HOST && !hr_host_reads(codec))
            return hr_fail(err, HR_UNSUPPORTED, "%s is compressed with %s, and no library that reads it was found",
                           file_that_uses(survey, codec), hr_codec_name(codec));
    }
    return HR_OK;
}

bool hr_routes_fall_back(hr_routes *routes) {
    if (routes->by_codec[HR_CODEC_ZSTD] != HR_BY_KERNEL || !hr_host_reads(HR_CODEC_ZSTD)) return false;
    routes->by_codec[HR_CODEC_ZSTD] = HR_ON_HOST;
    return true;
}
