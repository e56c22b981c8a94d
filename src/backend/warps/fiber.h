/* Coroutines. On x86-64 a switch is a few instructions; elsewhere it is the C library's, which makes a system call. */
#pragma once

#include <stddef.h>

/* For code on a fiber's stack, which ASan does not know of. */
#define HR_ON_FIBER __attribute__((no_sanitize("address")))

#ifdef __x86_64__

typedef struct {
    void **stack; /* at its top is where to go on */
} hr_fiber;

/* `entry` must never return. The stack's end is aligned to 16 bytes. */
static inline void hr_fiber_start(hr_fiber *fiber, char *stack, size_t bytes, void (*entry)(void)) {
    fiber->stack = (void **)(stack + bytes) - 2;
    fiber->stack[0] = (void *)entry;
    fiber->stack[1] = NULL;
}

/* The compiler saves what it needs, since every register is said to change. The first step skips the red zone. */
#define hr_fiber_switch(from, to)                                                                                      \
    do {                                                                                                               \
        hr_fiber *leaving = (from), *resumed = (to);                                                                   \
        __asm__ volatile("lea -128(%%rsp), %%rsp; push %%rbp; lea 1f(%%rip), %%rax; push %%rax; mov %%rsp, (%0);"      \
                         "mov (%1), %%rsp; pop %%rax; jmp *%%rax; 1: pop %%rbp; lea 128(%%rsp), %%rsp"                 \
                         : "+D"(leaving), "+S"(resumed)                                                                \
                         :                                                                                             \
                         : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",   \
                           "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",   \
                           "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");                                        \
    } while (0)

#else

#include <ucontext.h>

typedef ucontext_t hr_fiber;

static inline void hr_fiber_start(hr_fiber *fiber, char *stack, size_t bytes, void (*entry)(void)) {
    (void)getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber->uc_link = NULL;
    makecontext(fiber, entry, 0);
}

#define hr_fiber_switch(from, to) ((void)swapcontext(from, to))

#endif
