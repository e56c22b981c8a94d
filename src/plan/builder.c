#include "plan/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

hr_builder *hr_builder_new(void) {
    return calloc(1, sizeof(hr_builder));
}

void hr_builder_free(hr_builder *builder) {
    if (!builder) return;
    for (size_t i = builder->cleanups.count; i-- > 0;)
        builder->cleanups.items[i].release(builder->cleanups.items[i].data);
    hr_arena_free(&builder->arena);
    free(builder);
}

hr_status hr_builder_status(const hr_builder *builder, hr_error *err) {
    if (!builder) return hr_no_memory(err);
    if (builder->status != HR_OK) hr_error_set(err, "%s", builder->error.message);
    return builder->status;
}

void *hr_builder_fail(hr_builder *builder, hr_status status, const char *format, ...) {
    if (!builder || builder->status != HR_OK) return NULL;
    builder->status = status;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(builder->error.message, sizeof builder->error.message, format, args);
    va_end(args);
    return NULL;
}

static void *checked(hr_builder *builder, void *memory) {
    return memory ? memory : hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
}

bool hr_builder_note(hr_builder *builder, bool succeeded) {
    if (!succeeded) checked(builder, NULL);
    return succeeded;
}

void *hr_builder_alloc(hr_builder *builder, size_t count, size_t size) {
    return builder ? checked(builder, hr_arena_alloc(&builder->arena, count, size)) : NULL;
}

void *hr_builder_copy(hr_builder *builder, const void *items, size_t count, size_t size) {
    if (count && size && !hr_builder_accepts(builder, items)) return NULL;
    return builder ? checked(builder, hr_arena_copy(&builder->arena, items, count, size)) : NULL;
}

char *hr_builder_format(hr_builder *builder, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = size < 0 ? checked(builder, NULL) : hr_builder_alloc(builder, (size_t)size + 1, 1);
    if (!text) return NULL;
    va_start(args, format);
    (void)vsnprintf(text, (size_t)size + 1, format, args);
    va_end(args);
    return text;
}

bool hr_builder_keep(hr_builder *builder, void (*release)(void *), void *data) {
    if (builder && HR_PUSH(&builder->arena, builder->cleanups, (hr_cleanup){release, data})) return true;
    release(data);
    checked(builder, NULL);
    return false;
}

bool hr_builder_accepts(hr_builder *builder, const void *part) {
    if (!part) hr_builder_fail(builder, HR_INVALID, "a required argument is NULL");
    return part && builder && builder->status == HR_OK;
}

void hr_builder_name_subject(hr_builder *builder, const char *column) {
    if (builder) builder->subject = column ? hr_builder_format(builder, "%.200s", column) : NULL;
}

bool hr_builder_may_decline(const hr_builder *builder) {
    return builder && builder->may_decline;
}
