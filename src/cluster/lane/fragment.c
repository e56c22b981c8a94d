/* Reading back what planner/fragment.c wrote. */
#include "cluster/lane/lane.h"
#include "cluster/planner/coordinator.h"
#include "plan/operands.h"

typedef struct {
    hr_operand_visitor visitor;
    hr_lane *lane;
    hr_reader *in;
    hr_builder *builder;
    HR_LIST(const hr_expr *) exprs;
    HR_LIST(const hr_plan *) plans;
} fragment_reader;

static const hr_expr *expr_named(fragment_reader *self) {
    size_t number = hr_get_size(self->in);
    self->in->failed |= number >= self->exprs.count && number != HR_WIRE_NONE;
    return number < self->exprs.count ? self->exprs.items[number] : NULL;
}

static const hr_plan *plan_named(fragment_reader *self) {
    size_t number = hr_get_size(self->in);
    self->in->failed |= number >= self->plans.count && number != HR_WIRE_NONE;
    return number < self->plans.count ? self->plans.items[number] : NULL;
}

static void read_expr(fragment_reader *self) {
    hr_arena *arena = &self->builder->arena;
    hr_expr *expr = HR_NEW(arena, hr_expr, 1);
    if (expr) HR_GET(self->in, *expr);
    const hr_expr **args = expr ? HR_NEW(arena, const hr_expr *, expr->arg_count) : NULL;
    if (!args || !HR_PUSH(arena, self->exprs, expr)) {
        self->in->failed = true;
        return;
    }
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = expr_named(self);
    expr->args = args;
    expr->id = self->builder->expr_count++;
    if (expr->kind == HR_EXPR_LITERAL) {
        char *bytes = hr_arena_alloc(arena, expr->literal.size + 1, 1); /* text ends in a zero, as it did */
        self->in->failed |= !bytes || hr_get_size(self->in) != expr->literal.size;
        if (bytes) hr_get(self->in, bytes, expr->literal.size);
        expr->literal.bytes = bytes;
    } else if (expr->kind == HR_EXPR_CALL) {
        expr->function.name = hr_get_text(self->in, arena);
        expr->function.operation = hr_get_text(self->in, arena);
        expr->function.items = plan_named(self);
        expr->function.failure_message = hr_get_text(self->in, arena);
    }
}

static hr_status read_type(fragment_reader *self, hr_error *err) {
    hr_type_id id = (hr_type_id)hr_get_size(self->in);
    size_t count;
    const hr_type *children = hr_get_list(self->in, &self->builder->arena, &count, sizeof *children);
    HR_CHECK(hr_reader_status(self->in, err));
    return hr_type_nested(id, children, count, &(hr_type){0}, err);
}

static void read_operand(hr_operand_visitor *visitor, const hr_expr **expr) {
    *expr = expr_named((fragment_reader *)visitor);
}

static void *read_array(hr_operand_visitor *visitor, const void *items, size_t count, size_t size) {
    (void)items;
    fragment_reader *self = (fragment_reader *)visitor;
    size_t written;
    void *own = hr_get_list(self->in, &self->builder->arena, &written, size);
    self->in->failed |= written != count;
    return self->in->failed ? NULL : own;
}

static hr_status read_scan(fragment_reader *self, size_t column_count, const hr_plan **out, hr_error *err) {
    hr_arena *arena = &self->builder->arena;
    hr_parquet_scan scan;
    HR_GET(self->in, scan);
    scan.stamps = NULL;
    scan.path_count = hr_get_count(self->in);
    const char **paths = HR_NEW(arena, const char *, scan.path_count);
    hr_scan_column *columns = HR_NEW(arena, hr_scan_column, column_count);
    int64_t *stamps = HR_NEW(arena, int64_t, scan.path_count);
    if (!paths || !columns || !stamps) return hr_no_memory(err);
    for (size_t i = 0; i < scan.path_count; i++) {
        hr_file_stamp stamp;
        paths[i] = hr_get_text(self->in, arena);
        HR_GET(self->in, stamp);
        HR_CHECK(hr_reader_status(self->in, err));
        if (stamp.surveyor == HR_WIRE_NONE) continue;
        stamps[i] = stamp.modified;
        scan.stamps = stamps;
        HR_CHECK(hr_obtain_footer(self->lane, paths[i], stamp, err));
    }
    for (size_t i = 0; i < column_count; i++) {
        HR_GET(self->in, columns[i]);
        columns[i].name = hr_get_text(self->in, arena);
        if (columns[i].kind != HR_PER_FILE) continue;
        const hr_expr **values = HR_NEW(arena, const hr_expr *, scan.path_count);
        if (!values) return hr_no_memory(err);
        for (size_t file = 0; file < scan.path_count; file++) values[file] = expr_named(self);
        columns[i].values = values;
    }
    scan.paths = paths;
    scan.columns = columns;
    HR_CHECK(hr_reader_status(self->in, err));
    *out = hr_plan_parquet(self->builder, &scan);
    return HR_OK;
}

static hr_status read_share(fragment_reader *self, const hr_plan **out, hr_error *err) {
    const hr_lane *lane = self->lane;
    void *name;
    HR_GET(self->in, name);
    for (size_t i = 0; i < lane->shares.count; i++) {
        if (lane->shares.items[i].name != name) continue;
        *out = hr_plan_copy(self->builder, lane->shares.items[i].leaf, NULL);
        return HR_OK;
    }
    return hr_fail(err, HR_INVALID, "worker %zu has no share of a leaf", lane->index);
}

static hr_status read_parts(fragment_reader *self, const hr_type *types, size_t column_count, const hr_plan **out,
                            hr_error *err) {
    hr_arena *arena = &self->builder->arena;
    size_t count = hr_get_count(self->in);
    hr_part *parts = HR_NEW(arena, hr_part, count);
    if (!parts) return hr_no_memory(err);
    for (hr_part *part = parts; part < parts + count; part++) {
        HR_GET(self->in, part->name);
        part->enclosure.bytes = hr_get_list(self->in, arena, &part->enclosure.size, 1);
    }
    HR_CHECK(hr_reader_status(self->in, err));
    return hr_plan_parts(self->lane, self->builder, types, column_count, parts, count, out, err);
}

static hr_status read_plan(fragment_reader *self, hr_wire_tag tag, const hr_plan **out, hr_error *err) {
    hr_arena *arena = &self->builder->arena;
    size_t column_count;
    const hr_type *types = hr_get_list(self->in, arena, &column_count, sizeof *types);
    size_t input_count = hr_get_count(self->in);
    const hr_plan **inputs = HR_NEW(arena, const hr_plan *, input_count);
    if (!inputs) return hr_no_memory(err);
    for (size_t i = 0; i < input_count; i++) inputs[i] = plan_named(self);
    HR_CHECK(hr_reader_status(self->in, err));
    if (tag == HR_WIRE_SCAN) return read_scan(self, column_count, out, err);
    if (tag == HR_WIRE_SHARE) return read_share(self, out, err);
    if (tag == HR_WIRE_PARTS) return read_parts(self, types, column_count, out, err);
    hr_plan own;
    const hr_plan *model = &own;
    if (tag == HR_WIRE_HOME_NODE) {
        model = hr_coordinator_node(self->lane->coordinator, hr_get_size(self->in));
    } else {
        HR_GET(self->in, own);
        own.types = types;
        if (self->in->failed || !hr_visit_operands(&own, &self->visitor)) model = NULL;
    }
    if (!model) return hr_fail(err, HR_INVALID, "worker %zu was sent a node that it cannot run", self->lane->index);
    *out = hr_plan_copy(self->builder, model, inputs);
    return HR_OK;
}

hr_status hr_read_fragment(hr_lane *lane, hr_reader *reader, hr_lane_step *step, hr_error *err) {
    fragment_reader self = {{read_operand, read_array, true}, lane, reader, step->builder};
    for (hr_wire_tag tag; (tag = (hr_wire_tag)hr_get_size(reader)) != HR_WIRE_END;) {
        if (tag == HR_WIRE_TYPE) HR_CHECK(read_type(&self, err));
        if (tag == HR_WIRE_EXPR) read_expr(&self);
        if (tag == HR_WIRE_TYPE || tag == HR_WIRE_EXPR) continue;
        const hr_plan *plan = NULL;
        HR_CHECK(read_plan(&self, tag, &plan, err));
        HR_CHECK(hr_builder_status(step->builder, err));
        if (!HR_PUSH(&step->builder->arena, self.plans, plan)) return hr_no_memory(err);
    }
    step->plan = plan_named(&self);
    step->bounds = plan_named(&self);
    reader->failed |= !step->plan;
    return hr_reader_status(reader, err);
}
