/* What the core asks of the operating system about its own process. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* The cores that this process may use, by its affinity and its control group's quota. */
int hr_core_count(void);

/* Monotonic, and never zero. */
int64_t hr_nanoseconds(void);
void hr_sleep(int64_t nanoseconds);

/* Differs between a process and its forked child, which inherits objects but not the threads that serve them. */
unsigned hr_fork_count(void);

/* The thread takes none of the program's signals, and has its own copy of the environment. */
HR_MUST_CHECK hr_status hr_thread_start(pthread_t *thread, void *(*work)(void *), void *data, hr_error *err);

enum { HR_MAX_THREADS = 4096 };

/* A small number that no other living thread has; -1 if HR_MAX_THREADS are taken. */
int hr_thread_number(void);
