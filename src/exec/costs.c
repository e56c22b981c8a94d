#include "exec/costs.h"

#include "backend/compile/linker.h"
#include "exec/demand.h"

#include <math.h>
#include <string.h>

/* Each core adds a little less than the one before. The rates below hold for each of so many. */
static const double MEASURED_THREADS = 16, THREAD_SCALING = 0.8;

/* Bytes in a nanosecond: for each thread, and at most. */
static const double READ_RATE = 2.1, UPLOAD_RATE = 2.4, DOWNLOAD_RATE = 1.4, LINK_RATE = 45, WRITING_RATE = 12;

/* How many of the host's threads a GPU's kernels are worth. */
static const double DEVICE_THREADS = 400;

/* Nanoseconds that do not depend on the rows. */
typedef struct {
    double query, costly_node, scan, file;
} fixed_costs;

static const fixed_costs OF_DEVICE = {2e6, 3e5, 2.5e6, 1e4}, OF_HOST = {4e5, 3e5, 1.5e6, 6e4};

/* Nanoseconds of one of the host's threads, for each row. */
static const double CALL = 1.5, TEXT_CALL = 8, HEAVY_CALL = 40, HASHED_KEY = 7, STATE = 3, NEW_ENTRY = 120, PROBE = 15,
                    PARTITIONED = 25, SORTED_KEY = 8, REDUCED = 0.7, RANKED = 10, WINDOW_FUNCTION = 50, ITEMS = 60;

/* The same, for each byte. */
static const double COPIED = 0.5, GATHERED = 3, DECODED = 0.8, UNPACKED = 2.5, PARSED = 2.8, WRITTEN = 5;

/* A table of fewer entries stays in the host's caches. */
static const double CACHED_ENTRIES = 1e5;

/* The power of its rows that a group-by on keys with no bounds is taken to give. Too few would cost more than too many.
 */
static const double UNKNOWN_GROUPS = 0.75;

typedef struct {
    hr_query *query;
    double *shares;     /* by plan id: how many of its estimated rows to believe */
    double shared_work; /* of one host thread; either engine does it */
    double host_work;   /* the host's engine alone */
    double both_work;   /* the host does it, whichever engine runs the rest */
    double device_fixed, host_fixed;
    double read_bytes, uploaded_bytes, downloaded_bytes;
    double rows; /* that the expressions at hand see */
} tally;

static double rows_of(const tally *sum, const hr_plan *plan) {
    return sum->shares[plan->id] * hr_query_node(sum->query, plan)->estimate.rows;
}

static bool is_heavy(const hr_function *function) {
    const hr_library *library;
    if (function->name && strncmp(function->name, "regex", strlen("regex")) == 0) return true;
    if (!function->operation || hr_embedded_library(&library, NULL) != HR_OK) return false;
    const hr_operation *operation = hr_names_get(&library->operations.by_name, hr_name_of(function->operation));
    return operation && operation->is_heavy;
}

static bool add_call(const hr_expr *expr, void *data) {
    tally *sum = data;
    if (expr->kind == HR_EXPR_COLUMN || expr->kind == HR_EXPR_LITERAL) return true;
    const hr_function *function = expr->kind == HR_EXPR_CALL ? &expr->function : NULL;
    if (function && function->island) {
        for (size_t i = 0; i < expr->arg_count; i++)
            sum->downloaded_bytes += sum->rows * hr_type_width(expr->args[i]->type);
        sum->uploaded_bytes += sum->rows * hr_type_width(expr->type);
        sum->both_work += sum->rows * HEAVY_CALL;
        return true;
    }
    if (function && (function->keeps_value || function->loads_child)) return true;
    bool has_text = hr_type_is_text(expr->type) || (expr->arg_count && hr_type_is_text(expr->args[0]->type));
    double each = function && is_heavy(function) ? HEAVY_CALL : has_text ? TEXT_CALL : CALL;
    sum->shared_work += sum->rows * (function && function->items ? ITEMS : each);
    return true;
}

static void add_source(tally *sum, const hr_node *node) {
    const hr_source *source = node->source;
    hr_source_origin origin = source->origin;
    sum->shares[node->plan->id] = 1;
    double bytes = node->estimate.rows * hr_row_bytes(node);
    double missing = source->resident_share ? 1 - source->resident_share(source) : 1;
    switch (origin.kind) {
    case HR_IS_ON_DEVICE: sum->host_work += bytes / DOWNLOAD_RATE; return;
    case HR_IS_IN_MEMORY: sum->uploaded_bytes += bytes; return;
    case HR_IS_READ_BY_HOST:
        sum->uploaded_bytes += bytes;
        sum->both_work += bytes * PARSED;
        return;
    case HR_IS_PARQUET:
        sum->host_work += origin.bytes * DECODED + origin.tightly_packed_bytes * UNPACKED + bytes * COPIED;
        break;
    case HR_IS_TEXT: sum->host_work += origin.bytes * PARSED; break;
    case HR_IS_IPC: sum->host_work += origin.bytes * 2 * COPIED; break;
    }
    sum->read_bytes += origin.bytes * missing;
    sum->host_fixed += OF_HOST.scan + OF_HOST.file * (double)origin.files;
    sum->device_fixed += (missing > 0 ? OF_DEVICE.scan : 0) + OF_DEVICE.file * (double)origin.files;
}

/* The share of a table's lookups that miss the host's caches. */
static double share_uncached(double entries) {
    return entries / (entries + CACHED_ENTRIES);
}

static double work_of_sorting(double rows, size_t keys) {
    return rows * SORTED_KEY * log2(rows + 2) * (double)(keys + 1) / 2;
}

/* Where keys have no bounds, the planner makes room for the worst: a group for each row, or many matches. */
static double share_to_believe(const tally *sum, const hr_node *node, const hr_plan *largest_input) {
    const hr_plan *plan = node->plan;
    double rows = node->estimate.rows, input_rows = rows_of(sum, largest_input), share = sum->shares[largest_input->id];
    if (plan->kind == HR_PLAN_GROUP_BY && rows * share >= input_rows) return pow(input_rows, UNKNOWN_GROUPS) / rows;
    if (plan->kind == HR_PLAN_JOIN && plan->join.key_count && rows * share > input_rows) return input_rows / rows;
    return share;
}

static double work_of_node(const tally *sum, const hr_node *node) {
    const hr_plan *plan = node->plan;
    double rows = rows_of(sum, plan), bytes = rows * hr_row_bytes(node);
    double left = rows_of(sum, plan->inputs[0]), right = plan->input_count > 1 ? rows_of(sum, plan->inputs[1]) : 0;
    switch (plan->kind) {
    case HR_PLAN_FILTER:
    case HR_PLAN_REPEAT:
    case HR_PLAN_JOIN_RUNS: return bytes * COPIED;
    case HR_PLAN_GROUP_BY:
        if (plan->group_by.key_count == 0) return left * REDUCED * (double)plan->group_by.aggregate_count;
        return left * (HASHED_KEY * (double)plan->group_by.key_count + STATE * (double)plan->group_by.aggregate_count +
                       NEW_ENTRY * share_uncached(rows));
    case HR_PLAN_JOIN:
    case HR_PLAN_ASOF_JOIN:
        return fmin(left, right) * NEW_ENTRY + fmax(left, right) * PROBE * (1 + 3 * share_uncached(fmin(left, right))) +
               bytes * COPIED;
    case HR_PLAN_SORT:
        if (node->readers == 1 && node->reader->kind == HR_PLAN_SLICE) return rows * RANKED;
        return work_of_sorting(rows, plan->sort.key_count) + bytes * GATHERED;
    case HR_PLAN_WINDOW: {
        double work = rows * (PARTITIONED * (double)plan->windows.key_count +
                              WINDOW_FUNCTION * (double)plan->windows.column_count / (plan->windows.key_count ? 1 : 4));
        for (size_t i = 0; i < plan->windows.order_count; i++)
            if (plan->windows.orders[i].count && !plan->windows.orders[i].is_required)
                work += work_of_sorting(rows, plan->windows.orders[i].count);
        return work;
    }
    default: return 0;
    }
}

static void add_node(tally *sum, const hr_node *node) {
    const hr_plan *plan = node->plan;
    const hr_plan *largest = plan->inputs[0];
    for (size_t i = 0; i < plan->input_count; i++) {
        sum->rows = rows_of(sum, plan->inputs[i]);
        hr_visit_expressions(sum->query, plan, &(hr_demand){node->needed}, i, add_call, sum);
        if (sum->rows > rows_of(sum, largest)) largest = plan->inputs[i];
    }
    sum->shares[plan->id] = share_to_believe(sum, node, largest);
    sum->shared_work += work_of_node(sum, node);
    if (!hr_is_costly(plan) && plan->kind != HR_PLAN_SORT) return;
    sum->device_fixed += OF_DEVICE.costly_node;
    sum->host_fixed += OF_HOST.costly_node;
}

hr_costs hr_query_costs(hr_query *query) {
    const hr_terms *terms = &query->control->terms;
    tally sum = {query, HR_GRAPH_NEW(&query->graph, double, query->root->id + 1), .device_fixed = OF_DEVICE.query,
                 .host_fixed = OF_HOST.query};
    if (!sum.shares) return (hr_costs){0};
    for (const hr_node *node = query->nodes; node <= query->nodes + query->root->id; node++)
        if (node->plan) (node->plan->input_count ? add_node : add_source)(&sum, node);

    double result_bytes = rows_of(&sum, query->root) * hr_row_bytes(hr_query_node(query, query->root));
    if (terms->use == HR_TO_EXPORT) sum.downloaded_bytes += result_bytes;
    if (terms->use == HR_TO_WRITE) sum.host_work += result_bytes * WRITTEN;

    double threads = MEASURED_THREADS * pow(terms->rival_threads / MEASURED_THREADS, THREAD_SCALING);
    double device = sum.device_fixed + sum.shared_work / DEVICE_THREADS + sum.both_work / threads +
                    sum.read_bytes / fmin(READ_RATE * threads, LINK_RATE) +
                    sum.uploaded_bytes / fmin(UPLOAD_RATE * threads, LINK_RATE) +
                    sum.downloaded_bytes / fmin(DOWNLOAD_RATE * threads, LINK_RATE) +
                    (terms->use == HR_TO_WRITE ? result_bytes / WRITING_RATE : 0);
    double host = sum.host_fixed + (sum.shared_work + sum.host_work + sum.both_work) / threads;
    return (hr_costs){device / 1e9, host / 1e9};
}
