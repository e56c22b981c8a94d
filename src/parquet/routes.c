#include "parquet/routes.h"

#include "base/process.h"
#include "parquet/host_codecs.h"
#include "parquet/nvcomp.h"

#include <string.h>

/* nvCOMP takes tens of milliseconds over a batch of any size, and in that time a core decompresses about this much. */
static const double NVCOMP_PAYS_PER_CORE = 6e6;

static bool is_setting(const char *setting, const char *value) {
    return setting && strcmp(setting, value) == 0;
}

static hr_route route_for(const hr_survey *survey, hr_codec codec, bool insists_on_nvcomp) {
    const hr_run *run = survey->run;
    if (run->host_decompress) return HR_ON_HOST;
    hr_target target = run->backend ? hr_backend_facts(run->backend)->target : HR_TARGET_CPU;
    bool has_kernel = codec == HR_CODEC_SNAPPY || codec == HR_CODEC_ZSTD;
    bool pays =
        !hr_host_reads(codec) || survey->unpacked_bytes[codec] > NVCOMP_PAYS_PER_CORE * hr_workers_count(run->workers);
    if (target == HR_TARGET_CUDA && (insists_on_nvcomp || (pays && !has_kernel)) && hr_nvcomp_reads(codec))
        return HR_BY_NVCOMP;
    /* The zstd kernels are made for warps, and are slow with one lane. */
    if (codec == HR_CODEC_ZSTD && target == HR_TARGET_CPU && hr_host_reads(codec)) return HR_ON_HOST;
    return has_kernel ? HR_BY_KERNEL : HR_ON_HOST;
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
    const char *setting = hr_setting("HEADRACE_DECOMPRESSORS");
    if (setting && !is_setting(setting, "own") && !is_setting(setting, "nvcomp"))
        return hr_fail(err, HR_INVALID, "HEADRACE_DECOMPRESSORS is '%s', but must be 'own' or 'nvcomp'", setting);
    *out = (hr_routes){0};
    for (hr_codec codec = HR_CODEC_SNAPPY; codec < HR_CODEC_COUNT; codec++) {
        if (survey->stored_bytes[codec] == 0) continue;
        out->by_codec[codec] = route_for(survey, codec, is_setting(setting, "nvcomp"));
        if (out->by_codec[codec] == HR_ON_HOST && !hr_host_reads(codec))
            return hr_fail(err, HR_UNSUPPORTED, "%s is compressed with %s, and no library that reads it was found",
                           file_that_uses(survey, codec), hr_codec_name(codec));
    }
    return HR_OK;
}

bool hr_routes_use(const hr_routes *routes, hr_route route) {
    for (hr_codec codec = HR_CODEC_SNAPPY; codec < HR_CODEC_COUNT; codec++)
        if (routes->by_codec[codec] == route) return true;
    return false;
}

bool hr_routes_fall_back(hr_routes *routes) {
    bool changed = false;
    for (hr_codec codec = HR_CODEC_SNAPPY; codec < HR_CODEC_COUNT; codec++) {
        hr_route route = routes->by_codec[codec];
        if (route != HR_BY_NVCOMP && (route != HR_BY_KERNEL || codec != HR_CODEC_ZSTD)) continue;
        if (!hr_host_reads(codec)) return false;
        routes->by_codec[codec] = HR_ON_HOST;
        changed = true;
    }
    return changed;
}
