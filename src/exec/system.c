/* What this machine offers Headrace, and what to install for the rest. */
#include "backend/cpu/c_compiler.h"
#include "backend/cuda/driver.h"
#include "backend/cuda/nvrtc.h"
#include "backend/loader.h"
#include "base/numbers.h"

#include <stdio.h>

/* A message may span lines, and a field may not. */
static void report(hr_writer *out, const char *name, bool found, const char *details) {
    hr_write(out, "%s\t%s\t", name, found ? "found" : "missing");
    for (; *details; details++) hr_write_bytes(out, *details == '\n' || *details == '\t' ? " " : details, 1);
    hr_write(out, "\n");
}

/* Closes the compiler, which is NULL if it is missing. */
static void report_compiler(hr_writer *out, const char *name, hr_compiler *compiler, const hr_error *reason) {
    hr_error details;
    if (!compiler) hr_error_set(&details, "kernels stay interpreted; %s", reason->message);
    report(out, name, compiler != NULL, compiler ? compiler->version : details.message);
    hr_compiler_close(compiler);
}

typedef struct {
    char text[48];
} card_name;

/* Its UUID, as nvidia-smi writes it. */
static card_name name_of_card(const hr_cuda_card *card) {
    card_name name = {"GPU"};
    char *end = name.text + 3;
    for (size_t i = 0; i < sizeof card->uuid; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        end += snprintf(end, 4, starts_group ? "-%02x" : "%02x", card->uuid[i]);
    }
    return name;
}

/* As under /sys/bus/pci/devices. */
static card_name slot_of_card(const hr_cuda_card *card) {
    static const unsigned attributes[] = {HR_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, HR_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                                          HR_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID};
    int parts[3];
    card_name slot = {"unknown"};
    for (size_t i = 0; i < 3; i++)
        if (hr_cu.get_device_attribute(&parts[i], attributes[i], card->handle) != HR_CUDA_SUCCESS) return slot;
    (void)snprintf(slot.text, sizeof slot.text, "%04x:%02x:%02x.0", parts[0], parts[1], parts[2]);
    return slot;
}

/* Gives the first one's architecture, or the usual one. */
static int describe_cards(hr_writer *out) {
    int count = 0, architecture = HR_USUAL_ARCHITECTURE;
    if (hr_cu.count_devices(&count) != HR_CUDA_SUCCESS || count == 0)
        report(out, "GPU", false, "the CUDA driver finds none: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    for (int ordinal = 0; ordinal < count; ordinal++) {
        char name[32];
        hr_cuda_card card;
        hr_error details;
        bool found = hr_cuda_find_card(ordinal, &card, &details) == HR_OK;
        if (found)
            hr_error_set(&details, "%s, %.0f GiB, compute capability %d.%d, PCI %s, %s", card.model,
                         (double)card.bytes / HR_GIB, card.architecture / 10, card.architecture % 10,
                         slot_of_card(&card).text, name_of_card(&card).text);
        if (found && ordinal == 0) architecture = card.architecture;
        (void)snprintf(name, sizeof name, "GPU cuda:%d", ordinal);
        report(out, name, found, details.message);
    }
    return architecture;
}

static void describe_cuda(hr_writer *out) {
    int version, architecture = HR_USUAL_ARCHITECTURE;
    hr_error details;
    if (hr_cuda_start(&version, &details) == HR_OK)
        architecture = describe_cards(out);
    else
        report(out, "GPU", false,
               version ? details.message : "an NVIDIA GPU and its driver are needed; device=\"cpu\" runs without");
    if (version) hr_error_set(&details, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
    report(out, "CUDA driver", version != 0, details.message);

    hr_compiler *nvrtc;
    bool found = hr_nvrtc_open(version, architecture, &nvrtc, &details) == HR_OK;
    report_compiler(out, "NVRTC", found ? nvrtc : NULL, &details);
}

static void describe_c_compiler(hr_writer *out) {
    hr_compiler *compiler;
    hr_error reason;
    bool found = hr_c_compiler_open(false, &compiler, &reason) == HR_OK;
    report_compiler(out, "C compiler", found ? compiler : NULL, &reason);
}

static void describe_decompressors(hr_writer *out) {
    static const struct {
        const char *name, *file, *version_function, *cure;
    } libraries[] = {
        {"zstd", "libzstd.so.1", "ZSTD_versionString", "install libzstd1 (Debian, Ubuntu) or libzstd (Fedora)"},
        {"LZ4", "liblz4.so.1", "LZ4_versionString", "install liblz4-1 (Debian, Ubuntu) or lz4-libs (Fedora)"},
        {"zlib", "libz.so.1", "zlibVersion", "install zlib1g (Debian, Ubuntu) or zlib (Fedora)"},
    };
    for (size_t i = 0; i < HR_COUNT_OF(libraries); i++) {
        const char *(*version)(void);
        hr_error details;
        void *library = hr_load_library(libraries[i].file, NULL);
        bool found = library && hr_load_function(library, libraries[i].version_function, (void *)&version);
        if (found)
            hr_error_set(&details, "%s (%s)", version(), hr_library_path(library));
        else
            hr_error_set(&details, "to decompress such Parquet pages on the host, %s", libraries[i].cure);
        report(out, libraries[i].name, found, details.message);
    }
}

hr_status hr_describe_system(char **out, hr_error *err) {
    hr_writer text = {0};
    *out = NULL;
    describe_cuda(&text);
    describe_c_compiler(&text);
    describe_decompressors(&text);
    if (text.failed) {
        hr_writer_free(&text);
        return hr_no_memory(err);
    }
    *out = text.text;
    return HR_OK;
}
