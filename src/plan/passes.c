#include "plan/passes.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "base/writer.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    unsigned passes;
} choices[] = {
    {"all", ~0U},
    {"none", 0},
    {"prune", HR_PASS_PRUNE},
    {"early_scans", HR_PASS_EARLY_SCANS},
    {"short_circuit", HR_PASS_SHORT_CIRCUIT},
    {"dictionaries", HR_PASS_DICTIONARIES},
    {"join_order", HR_PASS_JOIN_ORDER},
    {"build_side", HR_PASS_BUILD_SIDE},
    {"key_filters", HR_PASS_KEY_FILTERS},
    {"early_filters", HR_PASS_EARLY_FILTERS},
    {"dense_joins", HR_PASS_DENSE_JOINS},
    {"dense_groups", HR_PASS_DENSE_GROUPS},
    {"block_groups", HR_PASS_BLOCK_GROUPS},
    {"sparse_groups", HR_PASS_SPARSE_GROUPS},
    {"top_k", HR_PASS_TOP_K},
};

static hr_status add_choice(const char *name, size_t size, unsigned *passes, hr_error *err) {
    for (size_t i = 0; i < HR_COUNT_OF(choices); i++) {
        if (strlen(choices[i].name) != size || strncmp(choices[i].name, name, size) != 0) continue;
        *passes |= choices[i].passes;
        return HR_OK;
    }
    hr_writer valid = {0};
    for (size_t i = 0; i < HR_COUNT_OF(choices); i++) hr_write(&valid, "%s%s", i ? ", " : "", choices[i].name);
    hr_error_set(err, "HEADRACE_PASSES names '%.*s'; the valid names are %s", (int)size, name, hr_writer_text(&valid));
    hr_writer_free(&valid);
    return HR_INVALID;
}

hr_status hr_passes_from_environment(unsigned *passes, hr_error *err) {
    const char *list = hr_setting("HEADRACE_PASSES");
    if (!list) list = "all";
    *passes = 0;
    while (*(list += strspn(list, ", "))) {
        size_t size = strcspn(list, ", ");
        HR_CHECK(add_choice(list, size, passes, err));
        list += size;
    }
    return HR_OK;
}
