/* The builder that owns a plan's nodes and expressions. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct {
    void (*release)(void *);
    void *data;
} hr_cleanup;

/* Marks for walking expressions. Zeroed, it is ready. */
typedef struct {
    uint32_t *marks, round;
    size_t capacity;
} hr_expr_walk;

struct hr_builder {
    hr_arena arena;
    HR_LIST(hr_cleanup) cleanups;
    uint32_t expr_count, plan_count; /* the next ids */
    hr_expr_walk walk;
    const char *subject; /* see hr_builder_name_subject */
    bool may_decline;
    hr_status status;
    hr_error error;
};

/* Remembers the failure if it is the first, and gives NULL. */
void *hr_builder_fail(hr_builder *builder, hr_status status, const char *format, ...) HR_PRINTF(3);

/* From the arena. NULL, with the failure remembered, when memory runs out. */
void *hr_builder_alloc(hr_builder *builder, size_t count, size_t size);
void *hr_builder_copy(hr_builder *builder, const void *items, size_t count, size_t size);
char *hr_builder_format(hr_builder *builder, const char *format, ...) HR_PRINTF(2);

/* Remembers that memory ran out, unless it `succeeded`, and gives that. */
bool hr_builder_note(hr_builder *builder, bool succeeded);
#define HR_BUILDER_PUSH(builder, list, ...) hr_builder_note(builder, HR_PUSH(&(builder)->arena, list, __VA_ARGS__))

/* Calls release(data) when the builder is freed, or at once, giving false, when memory runs out. */
bool hr_builder_keep(hr_builder *builder, void (*release)(void *), void *data);

/* False if the builder has failed or `part` is NULL; a NULL that no failure explains is recorded as one. */
bool hr_builder_accepts(hr_builder *builder, const void *part);
