/* Each row group's bounds, and whether its values go into a dictionary. */
#include "formats/parquet/write/leaf.h"
#include "primitives/primitives.h"

enum { MOST_DICTIONARY_BYTES = 8 << 20 };

/* A codec finds repeated numbers about as well as a dictionary does, unless they repeat often. */
static u32 most_distinct(const hr_leaf_job *job, u32 values) {
    if (job->leaf->is_always_coded) return values;
    bool needs_few = job->layout->codec == HR_CODEC_ZSTD && job->leaf->stored_as != HR_AS_TEXT;
    return job->leaf->stored_as == HR_AS_BITS ? 0 : needs_few ? values / 8 : values - values / 4;
}

static bool is_worth_a_dictionary(const hr_leaf_job *job, const hr_group_study *study, int64_t text_bytes) {
    if (job->leaf->is_always_coded) return true;
    u64 width = job->leaf->stored_width, size = study->distinct_bytes + study->distinct * width;
    if (!study->distinct || study->distinct > study->most_distinct || size > MOST_DICTIONARY_BYTES) return false;
    u64 code_bytes = (u64)study->count * (u64)(32 - __builtin_clz(study->distinct)) / 8;
    return size + code_bytes < (u64)text_bytes + study->count * width;
}

static void start_studies(hr_leaf_job *job, hr_group_study *studies) {
    for (size_t group = 0; group < job->marks->group_count; group++) {
        size_t from = job->marks->of_group[group], to = job->marks->of_group[group + 1];
        u32 first = (u32)job->values_before[from], count = (u32)job->values_before[to] - first;
        studies[group] = (hr_group_study){.first = first,
                                          count,
                                          most_distinct(job, count),
                                          .least = first,
                                          first,
                                          .is_unbounded = !count || !job->layout->has_statistics};
        job->chunks[group].entries = (int64_t)(job->entries_before[to] - job->entries_before[from]);
        if (job->plain.sums)
            job->chunks[group].text_bytes =
                (int64_t)(job->bytes_before[to] - job->bytes_before[from] - count * sizeof(u32));
    }
}

static void make_dictionaries(hr_leaf_job *job, hr_study_values_args *args, u32 distinct) {
    int64_t count = args->values.count, blocks = (int64_t)args->group_count * HR_BLOCKS_PER_STRETCH;
    args->dictionary = hr_scope_scratch(&job->scope, distinct * (int64_t)sizeof(u32));
    hr_scope work = hr_inner_scope_open(&job->scope);
    u64 *sums = hr_scope_scratch(&work, (count + 1) * (int64_t)sizeof *sums);
    args->is_first = hr_scope_scratch(&work, count * (int64_t)sizeof(u32));
    HR_LAUNCH_BLOCKS(&work, hr_number_distinct, blocks, *args);
    hr_prefix_sum(&work, args->is_first, count, sums);
    args->firsts_before = sums;
    HR_LAUNCH_BLOCKS(&work, hr_number_distinct, blocks, *args);
    hr_inner_scope_close(&job->scope, &work);
    job->codes = args->codes;
    job->dictionaries.values = args->values;
    job->dictionaries.values.rows = args->dictionary;
    job->dictionaries.values.count = distinct;
    hr_measure_plain(&job->scope, &job->dictionaries);
}

void hr_study_groups(hr_leaf_job *job) {
    hr_scope *scope = &job->scope;
    u32 count = (u32)job->marks->group_count, distinct = 0;
    hr_group_study *studies = hr_job_memory(job, count, sizeof *studies);
    if (!studies) return;
    start_studies(job, studies);
    int64_t size = count * (int64_t)sizeof *studies, blocks = (int64_t)count * HR_BLOCKS_PER_STRETCH;
    hr_study_values_args args = {job->plain.values, hr_scope_put(scope, studies, size), count};
    int64_t table_bytes = args.values.count * (int64_t)sizeof(u32);
    args.codes = hr_scope_scratch(scope, table_bytes);
    hr_scope work = hr_inner_scope_open(scope);
    args.slots = hr_scope_scratch(&work, table_bytes);
    hr_scope_fill(&work, args.slots, 0xFF, table_bytes);
    HR_LAUNCH_BLOCKS(&work, hr_count_distinct, blocks, args);
    if (job->layout->has_statistics) {
        HR_LAUNCH_BLOCKS(&work, hr_find_bounds, blocks, args);
        HR_LAUNCH(&work, hr_store_bounds, 2 * (int64_t)count, args);
    }
    hr_scope_download(&work, studies, args.groups, size);
    for (u32 i = 0; i < count; i++) {
        studies[i].has_dictionary = is_worth_a_dictionary(job, &studies[i], job->chunks[i].text_bytes);
        distinct += studies[i].has_dictionary ? studies[i].distinct : 0;
        job->chunks[i].study = studies[i];
    }
    hr_scope_upload(&work, args.groups, studies, size);
    if (hr_scope_note(scope, work.status) && (distinct || job->leaf->is_always_coded))
        make_dictionaries(job, &args, distinct);
    hr_inner_scope_close(scope, &work);
}
