/* A leaf's levels and values, and how many of them lie before each mark. */
#include "formats/parquet/write/leaf.h"
#include "primitives/primitives.h"

/* Sizes in a page's header have 31 bits. */
#define MOST_IN_BATCH ((int64_t)1 << 30)

void *hr_job_memory(hr_leaf_job *job, size_t count, size_t size) {
    void *memory = job->scope.status == HR_OK ? hr_arena_alloc(&job->arena, count, size) : NULL;
    if (!memory && job->scope.status == HR_OK) hr_scope_note(&job->scope, hr_no_memory(job->scope.err));
    return memory;
}

void hr_measure_plain(hr_scope *scope, hr_plain_args *plain) {
    if (plain->values.stored_as != HR_AS_TEXT) return;
    int64_t count = plain->values.count;
    u64 *sums = hr_scope_scratch(scope, (count + 1) * (int64_t)sizeof *sums);
    hr_scope work = hr_inner_scope_open(scope);
    plain->sizes = hr_scope_scratch(&work, count * (int64_t)sizeof(u32));
    HR_LAUNCH(&work, hr_measure_plain_text, count, *plain);
    hr_prefix_sum(&work, plain->sizes, count, sums);
    hr_inner_scope_close(scope, &work);
    plain->sums = sums;
}

/* The caller then tries fewer rows. */
static void limit_size(hr_scope *scope, u64 size) {
    if (size > (u64)MOST_IN_BATCH)
        hr_scope_note(scope, hr_fail(scope->err, HR_NO_MEMORY, "a row is too large for a Parquet page"));
}

static void follow_marks(hr_scope *scope, const u64 *from, const u64 *sums, u64 *to, size_t count) {
    hr_marks_args args = {from, sums, NULL, (u32)count};
    args.to = to;
    if (sums)
        HR_LAUNCH(scope, hr_follow_marks, (int64_t)count, args);
    else
        hr_scope_copy(scope, to, from, (int64_t)(count * sizeof *to));
}

/* Gives their total. */
static u32 count_entries(hr_scope *work, hr_descent_args *args) {
    int64_t count = args->from.count;
    u64 *sums = hr_scope_scratch(work, (count + 1) * (int64_t)sizeof *sums), total = 0;
    args->counts = hr_scope_scratch(work, count * (int64_t)sizeof(u32));
    HR_LAUNCH(work, hr_count_entries, count, *args);
    hr_prefix_sum(work, args->counts, count, sums);
    if (sums) hr_scope_download(work, &total, sums + count, sizeof total);
    limit_size(work, total);
    args->sums = sums;
    return (u32)total;
}

/* `marks` are the entries', and then the values'. Gives how many rows there are below. */
static u32 descend(hr_leaf_job *job, hr_descent_args *args, u64 *marks) {
    hr_scope *scope = &job->scope, work = hr_inner_scope_open(scope);
    size_t mark_count = job->marks->count;
    u32 rows = args->is_list || args->is_leaf ? count_entries(&work, args) : args->from.count;
    hr_scope_note(scope, work.status);
    args->to = (hr_entries){.count = args->is_leaf ? args->from.count : rows};
    args->to.rows = hr_scope_scratch(scope, rows * (int64_t)sizeof(u32));
    args->to.definitions = hr_scope_scratch(scope, args->to.count);
    args->to.repetitions = args->is_list ? hr_scope_scratch(scope, rows) : args->from.repetitions;
    HR_LAUNCH(scope, hr_descend_entries, args->to.count, *args);
    if (args->sums) follow_marks(scope, marks, args->sums, marks + (args->is_leaf ? mark_count : 0), mark_count);
    hr_inner_scope_close(scope, &work);
    job->entries = args->to;
    return rows;
}

static void find_values(hr_leaf_job *job, const hr_chunk *rows, u64 *marks, u64 *has_forbidden_null) {
    const hr_written_leaf *leaf = job->leaf;
    hr_leaf_values *values = &job->plain.values;
    *values = (hr_leaf_values){.count = (u32)rows->rows, leaf->stored_as, .stored_width = leaf->stored_width};
    job->entries.count = values->count;
    for (size_t i = 0, lists = 0; i < leaf->step_count; i++) {
        hr_leaf_step step = leaf->steps[i];
        const hr_column *column = rows ? &rows->columns[step.index] : NULL;
        hr_device_column pinned = column ? hr_scope_pin_column(&job->scope, column) : (hr_device_column){0};
        hr_descent_args args = {job->entries,
                                .valid = pinned.valid,
                                pinned.values,
                                .is_optional = step.is_optional,
                                step.is_list,
                                i + 1 == leaf->step_count,
                                (u32)(lists += step.is_list)};
        args.has_forbidden_null = has_forbidden_null;
        if (leaf->step_count > 1 || pinned.valid)
            values->count = descend(job, &args, marks);
        else
            follow_marks(&job->scope, marks, NULL, marks + job->marks->count, job->marks->count);
        values->cells = pinned.values;
        values->heap = pinned.heap;
        values->width = column ? (u32)hr_type_width(column->type) : 0;
        rows = column ? column->children : NULL;
    }
    values->rows = job->entries.rows;
}

void hr_find_entries(hr_leaf_job *job, const hr_chunk *rows) {
    hr_scope *scope = &job->scope;
    size_t count = job->marks->count, words = 3 * count + 1;
    u64 *found = hr_job_memory(job, words, sizeof *found),
        *marks = hr_scope_zeros(scope, (int64_t)(words * sizeof *marks));
    if (!found || !marks) return;
    hr_scope_upload(scope, marks, job->marks->rows, (int64_t)(count * sizeof *marks));
    find_values(job, rows, marks, marks + 3 * count);
    hr_measure_plain(scope, &job->plain);
    if (job->plain.sums) follow_marks(scope, marks + count, job->plain.sums, marks + 2 * count, count);
    if (!hr_scope_download(scope, found, marks, (int64_t)(words * sizeof *marks))) return;
    job->entries_before = found;
    job->values_before = found + count;
    job->bytes_before = found + 2 * count;
    limit_size(scope, job->bytes_before[count - 1] + (u64)job->plain.values.count * job->leaf->stored_width);
    if (found[3 * count])
        hr_scope_note(scope, hr_fail(scope->err, HR_INVALID, "the Parquet column %.*s has a null where none may be",
                                     (int)job->leaf->names->size, job->leaf->names->bytes));
}
