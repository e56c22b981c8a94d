#include "exec/options.h"

#include "base/environment.h"
#include "base/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_ORDINAL = 1023 };

/* Digits with an optional fraction. strtod would follow the locale, and take "inf" and signs. */
static const char *parse_number(const char *text, double *number) {
    if (!isdigit((unsigned char)*text)) return NULL;
    for (*number = 0; isdigit((unsigned char)*text); text++) *number = *number * 10 + (*text - '0');
    if (*text != '.') return text;
    double place = 1;
    while (isdigit((unsigned char)*++text)) *number += (*text - '0') * (place /= 10);
    return text;
}

static bool parse_amount(const char *text, bool allows_share, hr_amount *out) {
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1},
                 {"B", 1},
                 {"KiB", HR_KIB},
                 {"MiB", HR_MIB},
                 {"GiB", HR_GIB},
                 {"TiB", HR_GIB * HR_KIB},
                 {"kB", 1000},
                 {"MB", 1000000},
                 {"GB", 1000000000},
                 {"TB", 1000000000000}};
    double number;
    const char *unit = parse_number(text, &number);
    if (!unit) return false;
    unit += strspn(unit, " ");
    *out = (hr_amount){0};
    if (strcmp(unit, "%") == 0) {
        out->share = number / 100;
        return allows_share && number > 0 && number <= 100;
    }
    for (size_t i = 0; i < HR_COUNT_OF(units); i++) {
        double bytes = number * (double)units[i].bytes;
        if (strcasecmp(unit, units[i].name) == 0 && bytes < (double)(INT64_MAX >> 8)) out->bytes = (int64_t)bytes;
    }
    return out->bytes > 0;
}

static bool parse_device(const char *text, hr_options *out) {
    out->ordinal = 0;
    if (strcmp(text, "cpu") == 0) {
        out->target = hr_setting_is_on("HEADRACE_WARP_MODE") ? HR_TARGET_WARPS : HR_TARGET_CPU;
        return true;
    }
    out->target = HR_TARGET_CUDA;
    if (strcmp(text, "cuda") == 0) return true;
    if (strncmp(text, "cuda:", strlen("cuda:")) != 0) return false;
    double ordinal;
    const char *end = parse_number(text + strlen("cuda:"), &ordinal);
    if (!end || *end || strchr(text, '.') || ordinal > MAX_ORDINAL) return false;
    out->ordinal = (int)ordinal;
    return true;
}

static bool parse_cores(const char *text, cpu_set_t *out) {
    CPU_ZERO(out);
    for (double core; (text = parse_number(text, &core)); text++) {
        if (core < CPU_SETSIZE) CPU_SET((size_t)core, out);
        if (*text != ',') return !*text;
    }
    return false;
}

static bool parse_choice(const char *text, const char *off, const char *on, bool *out) {
    *out = strcmp(text, on) == 0;
    return *out || strcmp(text, off) == 0;
}

/* Its index, or -1. */
static int parse_one_of_three(const char *text, const char *first, const char *second, const char *third) {
    return strcmp(text, first) == 0 ? 0 : strcmp(text, second) == 0 ? 1 : strcmp(text, third) == 0 ? 2 : -1;
}

static hr_status parse_option(const char *name, const char *value, hr_options *out, hr_error *err) {
    static const char limit[] = "bytes, a size such as '8GiB', or a share such as '80%'";
    const char *valid = NULL; /* set if the value is not */
    if (strcmp(name, "device") == 0) {
        if (!parse_device(value, out)) valid = "'cpu', 'cuda' or 'cuda:N'";
    } else if (strcmp(name, "device_limit") == 0) {
        if (!parse_amount(value, true, &out->device_limit)) valid = limit;
    } else if (strcmp(name, "host_limit") == 0) {
        if (!parse_amount(value, true, &out->host_limit)) valid = limit;
    } else if (strcmp(name, "target_partition_size") == 0) {
        if (!parse_amount(value, false, &out->chunk_bytes)) valid = "bytes, or a size such as '64MiB'";
    } else if (strcmp(name, "broadcast_limit") == 0) {
        hr_amount amount = {0};
        if (!parse_amount(value, false, &amount)) valid = "bytes, or a size such as '64MiB'";
        out->joins.broadcast_bytes = amount.bytes;
    } else if (strcmp(name, "join_strategy") == 0) {
        int strategy = parse_one_of_three(value, "auto", "broadcast", "shuffle");
        if (strategy < 0) valid = "'auto', 'broadcast' or 'shuffle'";
        if (strategy >= 0) out->joins.strategy = (hr_join_strategy)strategy;
    } else if (strcmp(name, "kernels") == 0) {
        int tier = parse_one_of_three(value, "auto", "interpreted", "fused");
        if (tier < 0) valid = "'auto', 'interpreted' or 'fused'";
        if (tier >= 0) out->tier = (hr_tier)tier;
    } else if (strcmp(name, "spill_dir") == 0) {
        out->spill_dir = value;
        if (!*value) valid = "the path of a folder";
    } else if (strcmp(name, "cores") == 0) {
        if (!parse_cores(value, &out->cores)) valid = "numbers between commas";
    } else if (strcmp(name, "memory") == 0) {
        if (!parse_choice(value, "pool", "managed", &out->managed)) valid = "'pool' or 'managed'";
    } else if (strcmp(name, "cache") == 0) {
        if (!parse_choice(value, "false", "true", &out->cache)) valid = "'true' or 'false'";
    } else if (strcmp(name, "decompress") == 0) {
        if (!parse_choice(value, "auto", "host", &out->host_decompress)) valid = "'auto' or 'host'";
    } else {
        return hr_fail(err, HR_INVALID,
                       "unknown option '%s'; the options are device, device_limit, host_limit, target_partition_size, "
                       "broadcast_limit, join_strategy, spill_dir, cores, memory, kernels, cache and decompress",
                       name);
    }
    return valid ? hr_fail(err, HR_INVALID, "%s is '%s', but must be %s", name, value, valid) : HR_OK;
}

hr_status hr_options_parse(const hr_option *options, size_t count, hr_options *out, hr_error *err) {
    *out = (hr_options){.target = HR_TARGET_CUDA, .cache = true};
    for (size_t i = 0; i < count; i++) {
        if (!options || !options[i].name || !options[i].value)
            return hr_fail(err, HR_INVALID, "an option has no name or no value");
        HR_CHECK(parse_option(options[i].name, options[i].value, out, err));
    }
    return HR_OK;
}

hr_status hr_options_check(const hr_option *options, size_t count, hr_error *err) {
    hr_options parsed;
    return hr_options_parse(options, count, &parsed, err);
}
