/* The subset construction. A state is what lies behind the reader, and the steps at which its threads wait. */
#include "plan/regex/automaton.h"

#include <string.h>

enum { MAX_STATES = 1 << 14, SLOT_COUNT = 2 * MAX_STATES, MAX_CELLS = 1 << 20, MAX_MOVES = 1 << 20 };
enum { WORK_PER_THREAD = 16 };

typedef struct {
    uint32_t behind, count;
    const uint32_t *threads;
} state;

/* A thread on its way through the steps that take no character. */
typedef struct {
    uint32_t step;
    uint64_t move;
} path;

typedef struct {
    path *waiting; /* at steps that take a character, best first */
    size_t count;
    bool matches;
    uint64_t match_move;
} closure;

typedef struct {
    hr_regex_job *job;
    const hr_regex_program *program;
    const hr_alphabet *alphabet;
    bool locates;
    hr_automaton *automaton;
    HR_LIST(state) states;
    uint16_t *slots; /* a hash table of live states */
    closure closures[HR_BESIDE_KINDS];
    path *stack;
    uint32_t *threads;
    uint32_t *visits, round; /* a step was seen if its entry is the current round */
} maker;

static bool holds(hr_assertion assertion, uint32_t behind, uint32_t ahead) {
    bool word_behind = behind == HR_BESIDE_WORD, word_ahead = ahead == HR_BESIDE_WORD;
    switch (assertion) {
    case HR_AT_TEXT_START: return behind == HR_BESIDE_EDGE;
    case HR_AT_TEXT_END: return ahead == HR_BESIDE_EDGE;
    case HR_AT_LINE_START: return behind == HR_BESIDE_EDGE || behind == HR_BESIDE_NEWLINE;
    case HR_AT_LINE_END: return ahead == HR_BESIDE_EDGE || ahead == HR_BESIDE_NEWLINE;
    case HR_AT_WORD_EDGE: return word_behind != word_ahead;
    case HR_AT_NO_WORD_EDGE: return word_behind == word_ahead;
    case HR_AT_WORD_START: return !word_behind && word_ahead;
    case HR_AT_WORD_END: return word_behind && !word_ahead;
    }
    return false;
}

static bool first_visit(maker *self, uint32_t step) {
    bool first = self->visits[step] != self->round;
    self->visits[step] = self->round;
    return first;
}

/* Follows each thread, best first, up to the next character. A match ends the threads that rank below it. */
static void close_over(maker *self, state from, uint32_t ahead, closure *out) {
    size_t depth = 0;
    *out = (closure){.waiting = out->waiting};
    self->round++;
    for (uint32_t i = from.count; i-- > 0;) self->stack[depth++] = (path){from.threads[i], i};
    while (depth > 0 && !out->matches) {
        path at = self->stack[--depth];
        if (!first_visit(self, at.step)) continue;
        self->job->work += 2;
        hr_regex_step step = self->program->steps.items[at.step];
        switch (step.kind) {
        case HR_STEP_MATCH:
            out->matches = true;
            out->match_move = at.move;
            break;
        case HR_STEP_CHARS:
        case HR_STEP_ANY: out->waiting[out->count++] = at; break;
        case HR_STEP_ASSERT:
            if (holds(step.value, from.behind, ahead)) self->stack[depth++] = (path){step.next, at.move};
            break;
        case HR_STEP_MARK: self->stack[depth++] = (path){step.next, at.move | 1ULL << (8 + step.value)}; break;
        case HR_STEP_FORK:
            self->stack[depth++] = (path){step.value, at.move};
            self->stack[depth++] = (path){step.next, at.move};
            break;
        }
    }
}

/* The index of the state, which is added if it is new. */
static uint16_t intern(maker *self, state wanted) {
    if (wanted.count == 0) return HR_REGEX_DEAD;
    uint32_t hash = wanted.behind;
    size_t size = wanted.count * sizeof *wanted.threads;
    for (uint32_t i = 0; i < wanted.count; i++) hash = (hash * 31 + wanted.threads[i]) * 0x9E3779B1U;
    uint32_t slot = (hash >> 16) % SLOT_COUNT;
    for (; self->slots[slot]; slot = (slot + 1) % SLOT_COUNT) {
        state known = self->states.items[self->slots[slot]];
        if (known.behind == wanted.behind && known.count == wanted.count &&
            memcmp(known.threads, wanted.threads, size) == 0)
            return self->slots[slot];
    }
    if (self->states.count == MAX_STATES || (self->locates && wanted.count > HR_REGEX_MAX_THREADS))
        return hr_job_decline(self->job, "too many states");
    if (!hr_job_spend(self->job, (uint64_t)WORK_PER_THREAD * wanted.count)) return HR_REGEX_DEAD;
    wanted.threads = hr_arena_copy(&self->job->arena, wanted.threads, size, 1);
    if (!hr_job_allocated(self->job, wanted.threads != NULL) || !HR_JOB_PUSH(self->job, self->states, wanted))
        return HR_REGEX_DEAD;
    return self->slots[slot] = (uint16_t)(self->states.count - 1);
}

/* A mere test does not care how its threads rank, and has fewer states when they are kept in one order. */
static void sort_threads(maker *self, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        uint32_t thread = self->threads[i], at = i;
        for (; at > 0 && self->threads[at - 1] < thread; at--) self->threads[at] = self->threads[at - 1];
        self->threads[at] = thread;
        self->job->work += i - at;
    }
}

static bool takes(const maker *self, hr_regex_step step, uint32_t class_index) {
    if (step.kind == HR_STEP_ANY) return class_index + 1 < self->alphabet->class_count;
    return hr_has_class(&self->alphabet->sets[step.value], class_index);
}

static bool add_transition(maker *self, const closure *from, uint32_t class_index) {
    hr_regex_job *job = self->job;
    hr_automaton *automaton = self->automaton;
    if (automaton->next_states.count >= MAX_CELLS || automaton->moves.count >= MAX_MOVES)
        return hr_job_decline(job, "too many states");
    if (from->matches && !self->locates) return HR_JOB_PUSH(job, automaton->next_states, HR_REGEX_MATCHED);
    size_t first_move = automaton->moves.count;
    if (self->locates) {
        HR_JOB_PUSH(job, automaton->steps, (u32)first_move);
        HR_JOB_PUSH(job, automaton->moves, 0);
        HR_JOB_PUSH(job, automaton->moves, from->matches ? from->match_move : HR_REGEX_NO_MATCH);
    }
    uint32_t count = 0;
    self->round++;
    for (size_t i = 0; i < from->count; i++) {
        hr_regex_step step = self->program->steps.items[from->waiting[i].step];
        if (!takes(self, step, class_index) || !first_visit(self, step.next)) continue;
        self->threads[count++] = step.next;
        if (self->locates) HR_JOB_PUSH(job, automaton->moves, from->waiting[i].move);
    }
    if (!hr_job_spend(job, from->count)) return false;
    if (self->locates)
        automaton->moves.items[first_move] = count;
    else
        sort_threads(self, count);
    uint16_t next = intern(self, (state){self->alphabet->kinds[class_index], count, self->threads});
    return HR_JOB_PUSH(job, automaton->next_states, next);
}

static bool add_transitions(maker *self, size_t index) {
    bool closed[HR_BESIDE_KINDS] = {false};
    for (uint32_t class_index = 0; class_index < self->alphabet->class_count; class_index++) {
        uint32_t ahead = self->alphabet->kinds[class_index];
        closure *from = &self->closures[ahead];
        if (!closed[ahead]) close_over(self, self->states.items[index], ahead, from);
        closed[ahead] = true;
        from->matches |= index == HR_REGEX_MATCHED;
        if (!add_transition(self, from, class_index)) return false;
    }
    return true;
}

bool hr_make_automaton(hr_regex_job *job, const hr_regex_program *program, const hr_alphabet *alphabet, bool locates,
                       hr_automaton *automaton) {
    maker self = {job, program, alphabet, locates, automaton};
    size_t step_count = program->steps.count;
    self.slots = hr_job_alloc(job, SLOT_COUNT, sizeof *self.slots);
    self.stack = hr_job_alloc(job, 2 * step_count + 1, sizeof *self.stack);
    self.threads = hr_job_alloc(job, step_count, sizeof *self.threads);
    self.visits = hr_job_alloc(job, step_count, sizeof *self.visits);
    for (int i = 0; i < HR_BESIDE_KINDS; i++) self.closures[i].waiting = hr_job_alloc(job, step_count, sizeof(path));
    for (int i = 0; i < HR_REGEX_FIRST_LIVE; i++)
        if (!HR_JOB_PUSH(job, self.states, (state){0})) return false;

    automaton->starts[HR_BESIDE_EDGE] = intern(&self, (state){HR_BESIDE_EDGE, 1, &program->start});
    for (uint32_t i = 0; locates && i < alphabet->class_count; i++)
        automaton->starts[alphabet->kinds[i]] = intern(&self, (state){alphabet->kinds[i], 1, &program->start});
    for (size_t i = 0; i < self.states.count; i++)
        if (!add_transitions(&self, i)) return false;
    return job->status == HR_OK;
}
