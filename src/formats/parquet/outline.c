/* Which files have the same schema, for a caller that must scan each kind in its own way. */
#include "base/waits.h"
#include "formats/parquet/footer.h"
#include "plan/builder.h"
#include "scan/remote.h"

typedef struct {
    hr_footer *footer;
    size_t first_file;
} model;

typedef struct {
    hr_builder *builder;
    const char *const *paths;
    hr_parquet_outline *outlines; /* until all are read, `model` is an index of the list below */
    pthread_mutex_t lock;
    HR_LIST(model) models;
} outlining;

static bool have_same_schema(const hr_footer *a, const hr_footer *b) {
    return hr_bytes_equal(a->stored_schema, b->stored_schema) && hr_bytes_equal(a->arrow_schema, b->arrow_schema);
}

/* It takes the footer. */
static bool note_file(outlining *self, size_t index, hr_footer *footer) {
    size_t kind = 0;
    while (kind < self->models.count && !have_same_schema(self->models.items[kind].footer, footer)) kind++;
    self->outlines[index] = (hr_parquet_outline){footer->rows, kind};
    if (kind == self->models.count)
        return hr_builder_keep(self->builder, hr_file_summary_release, footer) &&
               HR_BUILDER_PUSH(self->builder, self->models, (model){footer, index});
    if (index < self->models.items[kind].first_file) self->models.items[kind].first_file = index;
    hr_file_summary_release(footer);
    return true;
}

static hr_status outline_file(void *data, size_t index, hr_error *err) {
    outlining *self = data;
    hr_shared_file file;
    hr_hold tail = {0};
    hr_footer *footer;
    _Atomic int64_t bytes_read = 0;
    hr_shared_file_init(&file, self->paths[index], false);
    hr_status status = hr_identify_file(file.path, &file.identity, &tail, err);
    if (status == HR_OK) status = hr_footer_read(&file, &bytes_read, &footer, err);
    hr_hold_release(&tail);
    hr_shared_file_close(&file);
    HR_CHECK(status);
    pthread_mutex_lock(&self->lock);
    bool is_noted = note_file(self, index, footer);
    pthread_mutex_unlock(&self->lock);
    return is_noted ? HR_OK : hr_no_memory(err);
}

const hr_parquet_outline *hr_outline_parquet_files(hr_builder *builder, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!hr_builder_accepts(builder, paths) || !hr_builder_accepts(builder, paths[i])) return NULL;
    outlining self = {builder, paths, hr_builder_alloc(builder, count, sizeof *self.outlines),
                      PTHREAD_MUTEX_INITIALIZER};
    if (!self.outlines || !count) return self.outlines;
    hr_error err;
    hr_status status = hr_parallel_waits(count, hr_readers_for(*paths), outline_file, &self, &err);
    if (status != HR_OK) return hr_builder_fail(builder, status, "%s", err.message);
    for (hr_parquet_outline *own = self.outlines; own < self.outlines + count; own++) {
        const model *kind = &self.models.items[own->model];
        *own = (hr_parquet_outline){own->rows, kind->first_file, kind->footer->stored.bytes, kind->footer->stored.size};
    }
    return self.outlines;
}
