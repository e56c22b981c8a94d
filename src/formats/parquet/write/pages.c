/* Cuts each group into pages, and writes their levels and values. */
#include "base/numbers.h"
#include "formats/parquet/write/leaf.h"

typedef HR_LIST(hr_plain_stretch) plain_stretches;

/* What a page is made of: so many of the hybrids, and then its plain values. */
typedef struct {
    size_t hybrids;
    int64_t plain_bytes;
} page_parts;

typedef struct {
    hr_leaf_job *job;
    HR_LIST(page_parts) parts;
    HR_LIST(hr_hybrid_stretch) hybrids;
    plain_stretches values, dictionaries;
    u32 entries_in_dictionaries;
} pager;

static u32 bits_for(u32 most) {
    return 32 - (u32)__builtin_clz(most | 1);
}

static u32 bits_of_code(const hr_group_study *study) {
    return bits_for(study->distinct ? study->distinct - 1 : 0);
}

static int64_t plain_bytes(const hr_leaf_job *job, size_t from, size_t to) {
    int64_t count = (int64_t)(job->values_before[to] - job->values_before[from]);
    if (job->leaf->stored_as == HR_AS_TEXT) return (int64_t)(job->bytes_before[to] - job->bytes_before[from]);
    return job->leaf->stored_as == HR_AS_BITS ? hr_divide_up(count, 8) : count * job->leaf->stored_width;
}

/* An estimate. */
static int64_t page_bytes(const hr_leaf_job *job, const hr_group_study *study, size_t from, size_t to) {
    u64 code_bits = (job->values_before[to] - job->values_before[from]) * bits_of_code(study);
    int64_t levels = (int64_t)(job->entries_before[to] - job->entries_before[from]) / 8;
    return levels + (study->has_dictionary ? (int64_t)code_bits / 8 : plain_bytes(job, from, to));
}

static void add_levels(pager *self, const u8 *levels, u32 most, size_t from, size_t to) {
    const u64 *before = self->job->entries_before;
    hr_hybrid_stretch stretch = {levels ? levels + before[from] : NULL,
                                 .count = (u32)(before[to] - before[from]),
                                 sizeof *levels,
                                 most,
                                 bits_for(most),
                                 .prefix = sizeof(u32)};
    if (most) HR_JOB_PUSH(self->job, self->hybrids, stretch);
}

static void add_data_page(pager *self, size_t group, size_t from, size_t to) {
    hr_leaf_job *job = self->job;
    const hr_group_study *study = &job->chunks[group].study;
    size_t earlier = self->hybrids.count;
    u32 first = (u32)job->values_before[from], count = (u32)job->values_before[to] - first;
    add_levels(self, job->entries.repetitions, job->leaf->most_repetition, from, to);
    add_levels(self, job->entries.definitions, job->leaf->most_definition, from, to);
    if (study->has_dictionary)
        HR_JOB_PUSH(job, self->hybrids,
                    (hr_hybrid_stretch){job->codes + first, .count = count, sizeof(u32), .bits = bits_of_code(study),
                                        .prefix = 1});
    else
        HR_JOB_PUSH(job, self->values, (hr_plain_stretch){.first = first, count});
    HR_JOB_PUSH(job, self->parts,
                (page_parts){self->hybrids.count - earlier, study->has_dictionary ? 0 : plain_bytes(job, from, to)});
    HR_JOB_PUSH(job, job->pages,
                (hr_made_page){group, (int64_t)(job->entries_before[to] - job->entries_before[from]),
                               .is_coded = study->has_dictionary});
}

static void add_group(pager *self, size_t group) {
    hr_leaf_job *job = self->job;
    const hr_group_study *study = &job->chunks[group].study;
    if (study->has_dictionary) {
        u64 size = study->distinct_bytes + (u64)study->distinct * job->leaf->stored_width;
        HR_JOB_PUSH(job, self->dictionaries,
                    (hr_plain_stretch){.first = self->entries_in_dictionaries, study->distinct});
        HR_JOB_PUSH(job, self->parts, (page_parts){0, (int64_t)size});
        HR_JOB_PUSH(job, job->pages, (hr_made_page){group, study->distinct, .is_dictionary = true});
        self->entries_in_dictionaries += study->distinct;
    }
    for (size_t from = job->marks->of_group[group], end = job->marks->of_group[group + 1], to; from < end; from = to) {
        for (to = from + 1; to < end && page_bytes(job, study, from, to + 1) <= job->layout->page_bytes;) to++;
        add_data_page(self, group, from, to);
    }
}

/* Gives the size of all the pages. With their memory, it also tells each part where it goes. */
static int64_t place_pages(pager *self, u8 *memory) {
    hr_hybrid_stretch *hybrid = self->hybrids.items;
    hr_plain_stretch *values = self->values.items, *dictionary = self->dictionaries.items;
    int64_t at = 0;
    for (size_t i = 0; i < self->parts.count; i++) {
        hr_made_page *page = &self->job->pages.items[i];
        page_parts parts = self->parts.items[i];
        int64_t leading = 0;
        for (size_t k = 0; k < parts.hybrids; k++) leading += hybrid[k].size;
        at = hr_round_up(at + leading, sizeof(u64)) - leading; /* so that plain values are aligned */
        page->size = leading + parts.plain_bytes;
        page->bytes = memory ? memory + at : NULL;
        for (size_t k = 0; k < parts.hybrids; k++, at += hybrid++->size) hybrid->output = memory ? memory + at : NULL;
        if (memory && !page->is_coded) (page->is_dictionary ? dictionary++ : values++)->output = memory + at;
        at += parts.plain_bytes;
    }
    return at;
}

static void write_plain(hr_scope *scope, hr_plain_args args, plain_stretches stretches) {
    if (!stretches.count) return;
    args.stretches = hr_scope_put(scope, stretches.items, (int64_t)(stretches.count * sizeof *stretches.items));
    args.stretch_count = (u32)stretches.count;
    HR_LAUNCH_BLOCKS(scope, hr_write_plain, (int64_t)stretches.count * HR_BLOCKS_PER_STRETCH, args);
}

static const hr_hybrid_stretch *launch_hybrids(const pager *self) {
    hr_scope *scope = &self->job->scope;
    int64_t count = (int64_t)self->hybrids.count;
    hr_hybrid_args args = {hr_scope_put(scope, self->hybrids.items, count * (int64_t)sizeof *args.stretches),
                           (u32)count};
    HR_LAUNCH_BLOCKS(scope, hr_write_hybrid, count, args);
    return args.stretches;
}

void hr_encode_pages(hr_leaf_job *job) {
    hr_scope *scope = &job->scope;
    pager self = {job};
    for (size_t group = 0; group < job->marks->group_count && scope->status == HR_OK; group++) add_group(&self, group);
    if (!hr_scope_download(scope, self.hybrids.items, launch_hybrids(&self),
                           (int64_t)(self.hybrids.count * sizeof *self.hybrids.items)))
        return;
    place_pages(&self, hr_scope_scratch(scope, place_pages(&self, NULL)));
    launch_hybrids(&self);
    write_plain(scope, job->plain, self.values);
    write_plain(scope, job->dictionaries, self.dictionaries);
}
