#include "cluster/planner/fragment.h"

#include "plan/operands.h"

bool hr_fragment_writer_init(hr_fragment_writer *writer, hr_planner *planner) {
    *writer = (hr_fragment_writer){HR_PLANNER_NEW(planner, hr_written, planner->builder->expr_count),
                                   HR_PLANNER_NEW(planner, hr_written, planner->builder->plan_count),
                                   .builder = planner->builder};
    return writer->exprs && writer->plans;
}

static size_t write_plan(hr_fragment_writer *writer, const hr_plan *plan);

/* Another process knows a nested type only once it has made it too. */
static void define_type(hr_fragment_writer *writer, hr_type type) {
    size_t count = hr_type_child_count(type);
    uint64_t name = (uint64_t)(uint32_t)type.precision << 32 | (uint32_t)type.scale;
    if (count == 0 || hr_id_map_get(&writer->types, name)) return;
    hr_id_map_put(writer->builder, &writer->types, name, writer);
    for (size_t i = 0; i < count; i++) define_type(writer, hr_type_child(type, i));
    hr_put_size(writer->out, HR_WIRE_TYPE);
    hr_put_size(writer->out, type.id);
    hr_put_size(writer->out, count);
    for (size_t i = 0; i < count; i++) {
        hr_type child = hr_type_child(type, i);
        HR_PUT(writer->out, child);
    }
}

static size_t write_expr(hr_fragment_writer *writer, const hr_expr *expr) {
    if (!expr) return HR_WIRE_NONE;
    hr_written *written = &writer->exprs[expr->id];
    if (written->fragment == writer->fragment) return written->number;
    hr_expr own = *expr;
    if (expr->kind == HR_EXPR_CALL && expr->function.operation == hr_lane_value_operation) {
        const int64_t *values = expr->args[0]->literal.bytes;
        own = (hr_expr){HR_EXPR_LITERAL, expr->type, .literal = {false, sizeof *values, values + writer->lane}};
    }
    for (size_t i = 0; i < own.arg_count; i++) write_expr(writer, own.args[i]);
    if (own.kind == HR_EXPR_CALL) write_plan(writer, own.function.items);
    define_type(writer, own.type);
    hr_writer *out = writer->out;
    hr_put_size(out, HR_WIRE_EXPR);
    HR_PUT(out, own);
    for (size_t i = 0; i < own.arg_count; i++) hr_put_size(out, write_expr(writer, own.args[i]));
    if (own.kind == HR_EXPR_LITERAL) hr_put_list(out, own.literal.bytes, own.literal.size, 1);
    if (own.kind == HR_EXPR_CALL) {
        hr_put_text(out, own.function.name);
        hr_put_text(out, own.function.operation);
        hr_put_size(out, write_plan(writer, own.function.items));
        hr_put_text(out, own.function.failure_message);
    }
    *written = (hr_written){NULL, writer->fragment, writer->expr_count++};
    return written->number;
}

static void write_head(const hr_fragment_writer *writer, hr_wire_tag tag, const hr_plan *plan) {
    hr_put_size(writer->out, tag);
    hr_put_list(writer->out, plan->types, plan->column_count, sizeof *plan->types);
    hr_put_size(writer->out, plan->input_count);
    for (size_t i = 0; i < plan->input_count; i++) hr_put_size(writer->out, writer->plans[plan->inputs[i]->id].number);
}

static void write_scan(hr_fragment_writer *writer, const hr_plan *plan, const hr_shared_scan *shared) {
    hr_writer *out = writer->out;
    const hr_share *share = &shared->shares[writer->lane];
    hr_parquet_scan scan = *shared->scan;
    size_t first = share->first_file, end = first + share->file_count;
    for (size_t i = 0; i < scan.column_count; i++)
        for (size_t file = first; scan.columns[i].kind == HR_PER_FILE && file < end; file++)
            write_expr(writer, scan.columns[i].values[file]);
    write_head(writer, HR_WIRE_SCAN, plan);
    scan.offset = share->offset;
    scan.length = share->length;
    HR_PUT(out, scan);
    hr_put_size(out, share->file_count);
    for (size_t file = first; file < end; file++) {
        hr_put_text(out, scan.paths[file]);
        hr_file_stamp stamp = shared->files ? shared->files[file].stamp : (hr_file_stamp){.surveyor = HR_WIRE_NONE};
        HR_PUT(out, stamp);
    }
    for (size_t i = 0; i < scan.column_count; i++) {
        hr_scan_column column = scan.columns[i];
        column.first_row_number += share->rows_before;
        HR_PUT(out, column);
        hr_put_text(out, column.name);
        for (size_t file = first; column.kind == HR_PER_FILE && file < end; file++)
            hr_put_size(out, write_expr(writer, column.values[file]));
    }
}

static void write_share(const hr_fragment_writer *writer, const hr_plan *plan, const hr_plan_source *whole) {
    write_head(writer, HR_WIRE_SHARE, plan);
    HR_PUT(writer->out, whole->shared_name);
}

static void write_parts(const hr_fragment_writer *writer, const hr_plan *plan, const hr_deliveries *list) {
    write_head(writer, HR_WIRE_PARTS, plan);
    for (size_t pass = 0, count = 0; pass < 2; pass++) {
        if (pass) hr_put_size(writer->out, count);
        for (const hr_delivery *each = list->items; each < list->items + list->count; each++) {
            if (each->reader != writer->lane && each->reader != HR_WIRE_NONE) continue;
            count++;
            if (!pass) continue;
            hr_message enclosure = each->part.name.lane == writer->lane ? (hr_message){0} : each->part.enclosure;
            HR_PUT(writer->out, each->part.name);
            hr_put_list(writer->out, enclosure.bytes, enclosure.size, 1);
        }
    }
}

typedef struct {
    hr_operand_visitor visitor;
    hr_fragment_writer *writer;
    bool refers; /* the expressions have been written, so it is time for the node's own fields */
} operand_writer;

static void write_operand(hr_operand_visitor *visitor, const hr_expr **expr) {
    operand_writer *self = (operand_writer *)visitor;
    size_t number = write_expr(self->writer, *expr);
    if (self->refers) hr_put_size(self->writer->out, number);
}

static void *write_array(hr_operand_visitor *visitor, const void *items, size_t count, size_t size) {
    operand_writer *self = (operand_writer *)visitor;
    if (self->refers) hr_put_list(self->writer->out, items, count, size);
    return (void *)items;
}

static void write_node(hr_fragment_writer *writer, const hr_plan *plan) {
    hr_plan own = *plan;
    operand_writer operands = {{write_operand, write_array}, writer};
    if (hr_applies_local_call(plan) || !hr_visit_operands(&own, &operands.visitor)) {
        write_head(writer, HR_WIRE_HOME_NODE, plan);
        hr_put_size(writer->out, plan->id);
        return;
    }
    write_head(writer, HR_WIRE_NODE, plan);
    HR_PUT(writer->out, own);
    operands.refers = true;
    hr_visit_operands(&own, &operands.visitor);
}

static size_t write_plan(hr_fragment_writer *writer, const hr_plan *plan) {
    if (!plan) return HR_WIRE_NONE;
    hr_written *written = &writer->plans[plan->id];
    if (written->fragment == writer->fragment) return written->number;
    for (size_t i = 0; i < plan->input_count; i++) write_plan(writer, plan->inputs[i]);
    for (size_t i = 0; i < plan->column_count; i++) define_type(writer, plan->types[i]);
    const struct hr_source_kind *kind = plan->kind == HR_PLAN_SOURCE ? plan->source.kind : NULL;
    if (kind == &hr_scan_leaf)
        write_scan(writer, plan, plan->source.data);
    else if (kind == &hr_shared_leaf)
        write_share(writer, plan, plan->source.data);
    else if (kind == &hr_parts_leaf)
        write_parts(writer, plan, plan->source.data);
    else
        write_node(writer, plan);
    *written = (hr_written){plan, writer->fragment, writer->plan_count++};
    return written->number;
}

void hr_write_fragment(hr_fragment_writer *writer, const hr_cut *cut, size_t lane, hr_writer *out) {
    writer->fragment++;
    writer->expr_count = writer->plan_count = 0;
    writer->types = (hr_id_map){0};
    writer->lane = lane;
    writer->out = out;
    size_t root = write_plan(writer, cut->plan), bounds = write_plan(writer, cut->bounds);
    hr_put_size(out, HR_WIRE_END);
    hr_put_size(out, root);
    hr_put_size(out, bounds);
}
