/* The deterministic automaton of a program, as kernels/functions/regex_abi.h describes it. */
#pragma once

#include "kernels/functions/regex_abi.h"
#include "plan/regex/alphabet.h"
#include "plan/regex/program.h"

typedef struct {
    u16 starts[HR_BESIDE_KINDS];
    HR_LIST(u16) next_states;
    HR_LIST(u32) steps; /* this and `moves` are empty unless the automaton locates */
    HR_LIST(u64) moves;
} hr_automaton;

/* `automaton` starts zeroed. */
bool hr_make_automaton(hr_regex_job *job, const hr_regex_program *program, const hr_alphabet *alphabet, bool locates,
                       hr_automaton *automaton);
