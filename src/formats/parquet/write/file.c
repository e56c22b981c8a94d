/* The numbers of fields are those of parquet.thrift. */
#include "formats/parquet/write/file.h"

#include "base/files.h"
#include "scan/receive.h"

enum { MAGIC_BYTES = 4 };

static void write_statistics(hr_thrift_writer statistics, const hr_made_chunk *chunk) {
    const hr_stored_bound *bounds = chunk->study.bounds;
    hr_thrift_put_i64(&statistics, 3, chunk->entries - chunk->study.count);
    if (!chunk->study.is_unbounded) {
        hr_thrift_put_bytes(&statistics, 5, (hr_bytes){bounds[1].bytes, bounds[1].size});
        hr_thrift_put_bytes(&statistics, 6, (hr_bytes){bounds[0].bytes, bounds[0].size});
    }
    hr_thrift_end(&statistics);
}

static void write_chunk(hr_writer *out, const hr_file_layout *layout, const hr_written_leaf *leaf,
                        const hr_made_chunk *chunk, int64_t start) {
    static const int encodings[] = {HR_PAGE_PLAIN, HR_PAGE_RLE, HR_PAGE_DICTIONARY};
    hr_thrift_writer outer = {out};
    hr_thrift_put_i64(&outer, 2, 0);
    hr_thrift_writer column = hr_thrift_put_struct(&outer, 3);
    hr_thrift_put_i32(&column, 1, leaf->physical);
    hr_thrift_put_i32s(&column, 2, encodings, chunk->dictionary_size ? 3 : 2);
    hr_thrift_put_texts(&column, 3, leaf->names, leaf->name_count);
    hr_thrift_put_i32(&column, 4, layout->codec);
    hr_thrift_put_i64(&column, 5, chunk->entries);
    hr_thrift_put_i64(&column, 6, chunk->unpacked_size);
    hr_thrift_put_i64(&column, 7, chunk->size);
    hr_thrift_put_i64(&column, 9, start + chunk->dictionary_size);
    if (chunk->dictionary_size) hr_thrift_put_i64(&column, 11, start);
    if (layout->has_statistics) write_statistics(hr_thrift_put_struct(&column, 12), chunk);
    if (leaf->stored_as == HR_AS_TEXT) {
        hr_thrift_writer sizes = hr_thrift_put_struct(&column, 16);
        hr_thrift_put_i64(&sizes, 1, chunk->text_bytes);
        hr_thrift_end(&sizes);
    }
    hr_thrift_end(&column);
    hr_thrift_end(&outer);
}

static void note_group(hr_parquet_file *file, const hr_file_layout *layout, const hr_row_groups *groups, size_t index) {
    hr_thrift_writer group = {&file->groups};
    int64_t start = file->size, unpacked_size = 0;
    hr_thrift_put_structs(&group, 1, layout->leaves.count);
    for (size_t leaf = 0; leaf < layout->leaves.count; leaf++) {
        const hr_made_chunk *chunk = &groups->chunks[leaf * groups->count + index];
        write_chunk(group.out, layout, &layout->leaves.items[leaf], chunk, file->size);
        file->size += chunk->size;
        unpacked_size += chunk->unpacked_size;
    }
    hr_thrift_put_i64(&group, 2, unpacked_size);
    hr_thrift_put_i64(&group, 3, groups->rows[index]);
    hr_thrift_put_i64(&group, 5, start);
    hr_thrift_put_i64(&group, 6, file->size - start);
    hr_thrift_end(&group);
    file->rows += groups->rows[index];
    file->group_count++;
}

hr_status hr_parquet_file_append(hr_parquet_file *file, const hr_run *run, const hr_file_layout *layout,
                                 const hr_row_groups *groups, size_t first, size_t count, hr_error *err) {
    if (!file->size) file->size = MAGIC_BYTES;
    hr_scope scope = hr_scope_open(run, err);
    const u8 *bytes = hr_scope_pin(&scope, groups->bytes);
    if (bytes)
        hr_receive_into_file(&scope, bytes + groups->starts[first],
                             groups->starts[first + count] - groups->starts[first], file->descriptor, file->size);
    HR_CHECK(hr_scope_close(&scope));
    for (size_t i = first; i < first + count; i++) note_group(file, layout, groups, i);
    return HR_OK;
}

static void write_footer(hr_writer *out, const hr_parquet_file *file, const hr_file_layout *layout) {
    enum { ROWS = 3, GROUPS = 4, WRITER = 6 };
    hr_thrift_writer footer = {out};
    hr_thrift reader = hr_thrift_open(layout->footer.bytes, layout->footer.size);
    HR_EACH_FIELD(&reader, id) {
        if (id != ROWS && id != GROUPS && id != WRITER) {
            hr_thrift_copy(&footer, id, &reader);
            continue;
        }
        hr_thrift_skip(&reader);
        if (id == ROWS) hr_thrift_put_i64(&footer, id, file->rows);
        if (id == WRITER) hr_thrift_put_bytes(&footer, id, hr_bytes_of("Headrace version " HR_VERSION));
        if (id != GROUPS) continue;
        hr_thrift_put_structs(&footer, id, file->group_count);
        hr_write_bytes(out, hr_writer_text(&file->groups), file->groups.size);
    }
    hr_thrift_end(&footer);
}

hr_status hr_parquet_file_finish(const hr_parquet_file *file, const hr_file_layout *layout, hr_error *err) {
    hr_writer out = {0};
    write_footer(&out, file, layout);
    size_t size = out.size;
    hr_write_bytes(&out, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    hr_write_bytes(&out, "PAR1", MAGIC_BYTES);
    hr_status status = HR_OK;
    if (out.failed || file->groups.failed)
        status = hr_no_memory(err);
    else if (size > INT32_MAX)
        status = hr_fail(err, HR_IO, "a Parquet footer would pass 2 GiB: write larger row groups, or several files");
    else if (!hr_write_all_at(file->descriptor, "PAR1", MAGIC_BYTES, 0) ||
             !hr_write_all_at(file->descriptor, out.text, (int64_t)out.size, file->size ? file->size : MAGIC_BYTES))
        status = hr_cannot_write(err);
    hr_writer_free(&out);
    return status;
}
