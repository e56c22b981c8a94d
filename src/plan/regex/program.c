#include "plan/regex/program.h"

#include <string.h>

/* Rust refuses a pattern whose own automaton passes 10 MiB. These weights overstate its size, so that whatever Rust
 * refuses is declined here. */
enum { MAX_WEIGHT = 8 << 20, NODE_WEIGHT = 100, RANGE_WEIGHT = 100, NON_ASCII_WEIGHT = 1000 };

typedef struct {
    hr_regex_job *job;
    const hr_syntax *syntax;
    hr_regex_program *program;
    bool marks_groups;
    size_t weight;
} emitter;

static uint32_t add_step(emitter *self, hr_step_kind kind, uint32_t value, uint32_t next) {
    if (!HR_JOB_PUSH(self->job, self->program->steps, (hr_regex_step){kind, value, next})) return 0;
    return (uint32_t)self->program->steps.count - 1;
}

/* Fills in the fork at `index`, and gives that index. */
static uint32_t set_fork(emitter *self, uint32_t index, uint32_t more, uint32_t leave, bool lazy) {
    if (self->job->status == HR_OK)
        self->program->steps.items[index] = (hr_regex_step){HR_STEP_FORK, lazy ? more : leave, lazy ? leave : more};
    return index;
}

static uint32_t new_fork(emitter *self) {
    return add_step(self, HR_STEP_FORK, 0, 0);
}

static bool weigh(emitter *self, const hr_node *node) {
    self->weight += NODE_WEIGHT;
    if (node->kind == HR_NODE_CHARS) {
        hr_char_set set = self->syntax->sets.items[node->value];
        self->weight += RANGE_WEIGHT * set.count;
        if (set.count && set.items[set.count - 1].last >= 0x80) self->weight += NON_ASCII_WEIGHT;
    }
    return self->weight <= MAX_WEIGHT ? self->job->status == HR_OK : hr_job_decline(self->job, "too many steps");
}

static uint32_t emit(emitter *self, const hr_node *node, uint32_t next);

static bool can_be_empty(const hr_node *node) {
    if (node->kind == HR_NODE_CHARS) return false;
    if (node->kind == HR_NODE_REPEAT && node->min == 0) return true;
    bool needs_all = node->kind != HR_NODE_CHOICE;
    for (size_t i = 0; i < node->children.count; i++)
        if (can_be_empty(node->children.items[i]) != needs_all) return !needs_all;
    return needs_all;
}

/* Where x can be empty, x* is built as (x+)?, which keeps the order of preference right. Elsewhere it is one fork, as
 * in Rust: inside a loop that can be empty, which forks a thread has already passed decides the match. */
static uint32_t emit_repeat(emitter *self, const hr_node *node, uint32_t next) {
    const hr_node *body = node->children.items[0];
    uint32_t entry = next, required = node->min;
    if (node->max == HR_UNBOUNDED) {
        uint32_t loop = new_fork(self);
        entry = emit(self, body, loop);
        set_fork(self, loop, entry, next, node->lazy);
        if (required == 0) return can_be_empty(body) ? set_fork(self, new_fork(self), entry, next, node->lazy) : loop;
        required--;
    } else {
        for (uint32_t i = node->min; i < node->max && self->job->status == HR_OK; i++) {
            uint32_t more = emit(self, body, entry);
            entry = set_fork(self, new_fork(self), more, next, node->lazy);
        }
    }
    for (; required > 0 && self->job->status == HR_OK; required--) entry = emit(self, body, entry);
    return entry;
}

/* The first part of `node`, outside any group, that can match in more than one way. */
static const hr_node *first_open_part(const hr_node *node) {
    if (node->kind == HR_NODE_CHOICE || (node->kind == HR_NODE_REPEAT && node->min != node->max)) return node;
    const hr_node *part = NULL;
    for (size_t i = 0; node->kind != HR_NODE_GROUP && !part && i < node->children.count; i++)
        part = first_open_part(node->children.items[i]);
    return part;
}

static bool have_other_chars(const hr_syntax *syntax, const hr_node *a, const hr_node *b) {
    hr_char_set a_set = syntax->sets.items[a->value], b_set = syntax->sets.items[b->value];
    return a_set.count != b_set.count ||
           (a_set.count && memcmp(a_set.items, b_set.items, a_set.count * sizeof *a_set.items) != 0);
}

/* Whether two sequences part ways within the single characters that start them. */
static bool start_apart(const hr_syntax *syntax, const hr_node *a, const hr_node *b) {
    for (size_t i = 0; i < a->children.count && i < b->children.count; i++) {
        const hr_node *a_item = a->children.items[i], *b_item = b->children.items[i];
        if (a_item->kind == HR_NODE_ASSERTION && b_item->kind == HR_NODE_ASSERTION) continue;
        if (a_item->kind != HR_NODE_CHARS || b_item->kind != HR_NODE_CHARS) return false;
        if (have_other_chars(syntax, a_item, b_item)) return true;
    }
    return false;
}

static bool surely_differ(const hr_syntax *syntax, const hr_node *a, const hr_node *b) {
    if (a->kind != HR_NODE_REPEAT || b->kind != HR_NODE_REPEAT) return false;
    const hr_node *a_body = a->children.items[0], *b_body = b->children.items[0];
    if (a_body->kind != HR_NODE_CHARS || b_body->kind != HR_NODE_CHARS) return false;
    return a->min != b->min || a->max != b->max || have_other_chars(syntax, a_body, b_body);
}

/* Rust rewrites x*a|x*b as x*(?:a|b), which prefers other matches. It does so when every alternative is a sequence and
 * all start alike; this errs towards saying that it might. */
static bool may_share_open_start(const hr_syntax *syntax, const hr_node *choice) {
    const hr_node *first = NULL;
    for (size_t i = 0; i < choice->children.count; i++) {
        const hr_node *branch = choice->children.items[i], *part = first_open_part(branch);
        if (!part || (part->kind == HR_NODE_REPEAT && branch->children.count == 1 && branch->children.items[0] == part))
            return false;
        if (start_apart(syntax, choice->children.items[0], branch)) return false;
        if (first && surely_differ(syntax, first, part)) return false;
        first = part;
    }
    return true;
}

static uint32_t emit_choice(emitter *self, const hr_node *node, uint32_t next) {
    if (self->marks_groups && may_share_open_start(self->syntax, node))
        hr_job_decline(self->job, "alternatives that start with the same repeat");
    size_t left = node->children.count;
    if (left == 0) return new_fork(self);
    uint32_t entry = emit(self, node->children.items[--left], next);
    while (left > 0) {
        uint32_t preferred = emit(self, node->children.items[--left], next);
        entry = set_fork(self, new_fork(self), preferred, entry, false);
    }
    return entry;
}

/* Steps are made from the end backwards: this gives the first of those that match `node` and then go to `next`. */
static uint32_t emit(emitter *self, const hr_node *node, uint32_t next) {
    if (!weigh(self, node)) return 0;
    switch (node->kind) {
    case HR_NODE_CHARS: return add_step(self, HR_STEP_CHARS, node->value, next);
    case HR_NODE_ASSERTION: return add_step(self, HR_STEP_ASSERT, node->value, next);
    case HR_NODE_REPEAT: return emit_repeat(self, node, next);
    case HR_NODE_CHOICE: return emit_choice(self, node, next);
    case HR_NODE_SEQUENCE:
        for (size_t i = node->children.count; i-- > 0;) next = emit(self, node->children.items[i], next);
        return next;
    case HR_NODE_GROUP:
        if (!self->marks_groups) return emit(self, node->children.items[0], next);
        next = emit(self, node->children.items[0], add_step(self, HR_STEP_MARK, 2 * node->value + 1, next));
        return add_step(self, HR_STEP_MARK, 2 * node->value, next);
    }
    return 0;
}

static bool is_anchored(const hr_node *node) {
    if (node->kind == HR_NODE_ASSERTION) return node->value == HR_AT_TEXT_START;
    if (node->children.count == 0 || node->kind == HR_NODE_REPEAT) return false;
    for (size_t i = 0; i < (node->kind == HR_NODE_CHOICE ? node->children.count : 1); i++)
        if (!is_anchored(node->children.items[i])) return false;
    return true;
}

bool hr_make_program(hr_regex_job *job, const hr_syntax *syntax, bool marks_groups, hr_regex_program *program) {
    emitter self = {job, syntax, program, marks_groups};
    new_fork(&self); /* step 0 leads only to itself, so a fork that is left unset matches nothing */
    program->start = emit(&self, syntax->root, add_step(&self, HR_STEP_MATCH, 0, 0));
    /* An anchored pattern does not try later starts, so that its search can stop early. */
    if (!is_anchored(syntax->root)) {
        uint32_t loop = new_fork(&self);
        program->start = set_fork(&self, loop, add_step(&self, HR_STEP_ANY, 0, loop), program->start, true);
    }
    return job->status == HR_OK;
}
