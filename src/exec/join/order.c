/* A tree of inner joins on equal columns is a set of tables, and classes of columns that must be equal. It is rebuilt
 * by always taking the cheapest join next. Estimates are rough and authors often know better, so the written order
 * stands unless the new one wins clearly. */
#include "exec/join/order.h"

#include <math.h>
#include <string.h>

enum { MAX_TABLES = 16, MAX_KEYS = 64 };

static const double BUILD_COST = 3, CLEAR_WIN = 2;

/* A table, or several that have been joined. Columns are numbered across the tree's tables. */
typedef struct {
    const hr_plan *plan;
    hr_estimate estimate;
    size_t *numbers;
} part;

typedef struct {
    hr_query *query;
    hr_builder *builder;
    bool *absorbed; /* by plan id */
    part parts[MAX_TABLES];
    size_t part_count, join_count, column_count;
    struct {
        size_t number, class;
    } keys[2 * MAX_KEYS];
    size_t key_count, reserved_keys;
    double written_cost;
} join_tree;

static bool are_columns(const hr_expr *const *exprs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (exprs[i]->kind != HR_EXPR_COLUMN) return false;
    return true;
}

static bool may_move(const hr_plan *plan) {
    const hr_join *join = &plan->join;
    return plan->kind == HR_PLAN_JOIN && join->kind == HR_JOIN_INNER && join->order == HR_ORDER_ANY &&
           !join->nulls_equal && are_columns(join->left_keys, join->key_count) &&
           are_columns(join->right_keys, join->key_count);
}

static double cost_of(double left, double right, double joined) {
    return BUILD_COST * fmin(left, right) + joined;
}

static double rows_of(const join_tree *tree, const hr_plan *plan) {
    return hr_query_node(tree->query, plan)->estimate.rows;
}

static size_t class_of(join_tree *tree, size_t number) {
    for (size_t i = 0; i < tree->key_count; i++)
        if (tree->keys[i].number == number) return tree->keys[i].class;
    tree->keys[tree->key_count].number = number;
    return tree->keys[tree->key_count++].class = number;
}

static void equate(join_tree *tree, size_t left, size_t right) {
    size_t kept = class_of(tree, left), merged = class_of(tree, right);
    for (size_t i = 0; i < tree->key_count; i++)
        if (tree->keys[i].class == merged) tree->keys[i].class = kept;
}

static size_t *take_apart(join_tree *tree, const hr_plan *plan);

static bool take_join_apart(join_tree *tree, const hr_plan *plan, size_t *numbers) {
    const hr_join *join = &plan->join;
    size_t left_count = plan->inputs[0]->column_count;
    tree->absorbed[plan->id] = true;
    tree->join_count++;
    tree->reserved_keys += join->key_count;
    tree->written_cost += cost_of(rows_of(tree, plan->inputs[0]), rows_of(tree, plan->inputs[1]), rows_of(tree, plan));
    const size_t *left = take_apart(tree, plan->inputs[0]), *right = take_apart(tree, plan->inputs[1]);
    if (!left || !right) return false;
    for (size_t i = 0; i < join->key_count; i++)
        equate(tree, left[join->left_keys[i]->column], right[join->right_keys[i]->column]);
    memcpy(numbers, left, left_count * sizeof *numbers);
    memcpy(numbers + left_count, right, (plan->column_count - left_count) * sizeof *numbers);
    return true;
}

/* Gives the number of each of the node's columns; NULL when memory runs out. */
static size_t *take_apart(join_tree *tree, const hr_plan *plan) {
    const hr_node *node = hr_query_node(tree->query, plan);
    size_t *numbers = HR_GRAPH_NEW(&tree->query->graph, size_t, plan->column_count);
    bool is_own = tree->join_count == 0 || node->readers == 1;
    if (!numbers) return NULL;
    if (is_own && may_move(plan) && tree->join_count + 1 < MAX_TABLES &&
        tree->reserved_keys + plan->join.key_count <= MAX_KEYS)
        return take_join_apart(tree, plan, numbers) ? numbers : NULL;
    if (is_own && plan->kind == HR_PLAN_PROJECT && are_columns(plan->projections, plan->column_count)) {
        const size_t *input = take_apart(tree, plan->inputs[0]);
        for (size_t i = 0; input && i < plan->column_count; i++) numbers[i] = input[plan->projections[i]->column];
        return input ? numbers : NULL;
    }
    for (size_t i = 0; i < plan->column_count; i++) numbers[i] = tree->column_count++;
    tree->parts[tree->part_count++] = (part){plan, node->estimate, numbers};
    return numbers;
}

/* How many of the part's columns are in the class; `first` is set to one of them. */
static size_t find_members(const join_tree *tree, const part *side, size_t class, size_t *first) {
    size_t count = 0;
    for (size_t key = 0; key < tree->key_count; key++)
        for (size_t i = 0; tree->keys[key].class == class && i < side->plan->column_count; i++)
            if (side->numbers[i] == tree->keys[key].number && count++ == 0) *first = i;
    return count;
}

/* One key for each class makes all of its members equal, unless a table has two of them. */
static bool repeats_a_class(const join_tree *tree) {
    size_t ignored;
    for (size_t key = 0; key < tree->key_count; key++)
        for (size_t i = 0; i < tree->part_count; i++)
            if (find_members(tree, &tree->parts[i], tree->keys[key].class, &ignored) > 1) return true;
    return false;
}

typedef struct {
    size_t left, right, key_count;
    const hr_expr *keys[2][MAX_KEYS];
    double cost;
} pairing;

static hr_join join_of(const pairing *pair) {
    return (hr_join){HR_JOIN_INNER, HR_ORDER_ANY, pair->keys[0], pair->keys[1], pair->key_count};
}

/* The cost is infinite if the two share no key. */
static void pair_up(const join_tree *tree, pairing *pair) {
    const part *left = &tree->parts[pair->left], *right = &tree->parts[pair->right];
    pair->key_count = 0;
    pair->cost = INFINITY;
    for (size_t key = 0; key < tree->key_count; key++) {
        size_t class = tree->keys[key].class, from_left = 0, from_right = 0;
        if (class != tree->keys[key].number || !find_members(tree, left, class, &from_left) ||
            !find_members(tree, right, class, &from_right))
            continue;
        pair->keys[0][pair->key_count] = hr_expr_column(tree->builder, left->plan, from_left);
        pair->keys[1][pair->key_count++] = hr_expr_column(tree->builder, right->plan, from_right);
    }
    if (pair->key_count == 0 || tree->builder->status != HR_OK) return;
    hr_join join = join_of(pair);
    pair->cost = cost_of(left->estimate.rows, right->estimate.rows,
                         hr_estimate_join_rows(&join, &left->estimate, &right->estimate));
}

static hr_node *add_node(const join_tree *tree, const hr_plan *plan) {
    hr_column_estimate *columns =
        plan ? HR_GRAPH_NEW(&tree->query->graph, hr_column_estimate, plan->column_count) : NULL;
    if (!columns) return NULL;
    const hr_estimate *inputs[2] = {0};
    for (size_t i = 0; i < plan->input_count; i++) inputs[i] = &hr_query_node(tree->query, plan->inputs[i])->estimate;
    hr_node *node = hr_query_node(tree->query, plan);
    *node = (hr_node){plan, .readers = 1, .has_costly = true, .estimate.columns = columns};
    hr_estimate_node(plan, inputs, &node->estimate);
    return node;
}

/* Gives the join's cost, which is infinite on failure. */
static double join_cheapest(join_tree *tree) {
    pairing best = {.cost = INFINITY}, pair;
    for (pair.left = 0; pair.left < tree->part_count; pair.left++) {
        for (pair.right = pair.left + 1; pair.right < tree->part_count; pair.right++) {
            pair_up(tree, &pair);
            if (pair.cost < best.cost) best = pair;
        }
    }
    if (isinf(best.cost)) return INFINITY;
    part *left = &tree->parts[best.left], *right = &tree->parts[best.right];
    hr_join join = join_of(&best);
    const hr_node *node = add_node(tree, hr_plan_join(tree->builder, left->plan, right->plan, &join));
    size_t *numbers = node ? HR_GRAPH_NEW(&tree->query->graph, size_t, node->plan->column_count) : NULL;
    if (!numbers) return INFINITY;
    memcpy(numbers, left->numbers, left->plan->column_count * sizeof *numbers);
    memcpy(numbers + left->plan->column_count, right->numbers, right->plan->column_count * sizeof *numbers);
    *left = (part){node->plan, node->estimate, numbers};
    *right = tree->parts[--tree->part_count];
    return best.cost;
}

static const hr_plan *in_written_columns(const join_tree *tree, const size_t *numbers, size_t count) {
    const part *whole = tree->parts;
    size_t *places = HR_GRAPH_NEW(&tree->query->graph, size_t, tree->column_count);
    const hr_expr **columns = HR_GRAPH_NEW(&tree->query->graph, const hr_expr *, count);
    if (!places || !columns) return NULL;
    for (size_t i = 0; i < tree->column_count; i++) places[whole->numbers[i]] = i;
    for (size_t i = 0; i < count; i++) columns[i] = hr_expr_column(tree->builder, whole->plan, places[numbers[i]]);
    const hr_node *node = add_node(tree, hr_plan_project(tree->builder, whole->plan, columns, count));
    return node ? node->plan : NULL;
}

static const hr_plan *reorder(join_tree *tree, const hr_plan *top) {
    const size_t *numbers = take_apart(tree, top);
    if (!numbers || tree->join_count < 2 || repeats_a_class(tree)) return NULL;
    for (double cost = 0; tree->part_count > 1;) {
        cost += join_cheapest(tree);
        if (CLEAR_WIN * cost >= tree->written_cost) return NULL;
    }
    return in_written_columns(tree, numbers, top->column_count);
}

static void free_builder(void *builder) {
    hr_arena_free(&((hr_builder *)builder)->arena);
}

void hr_order_joins(hr_query *query) {
    size_t node_count = query->root->id + 1, joins = 0;
    for (size_t id = 0; id < node_count; id++) joins += query->nodes[id].plan && may_move(query->nodes[id].plan);
    if (joins < 2 || !hr_query_uses(query, HR_PASS_JOIN_ORDER)) return;

    /* New nodes take the ids after the root's: one for each join, and a projection for each tree. */
    hr_node *nodes = HR_GRAPH_NEW(&query->graph, hr_node, node_count + 2 * joins);
    bool *absorbed = HR_GRAPH_NEW(&query->graph, bool, node_count);
    hr_builder *builder = hr_query_own(query, sizeof *builder, free_builder);
    if (!builder) return;
    query->nodes = memcpy(nodes, query->nodes, node_count * sizeof *nodes);
    builder->plan_count = (uint32_t)node_count;
    for (size_t id = node_count; id-- > 0;)
        if (nodes[id].plan && !absorbed[id] && may_move(nodes[id].plan))
            nodes[id].reordered = reorder(&(join_tree){query, builder, absorbed}, nodes[id].plan);
}
