#include "base/trace.h"

#include "base/environment.h"
#include "base/files.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_BYTES = 256, LINE_BYTES = TEXT_BYTES + 128, BATCH_BYTES = 256 * 1024 };

bool hr_tracing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static int64_t origin;
static char batch[BATCH_BYTES];
static size_t batch_size;

static void write_batch(void) {
    if (batch_size) (void)hr_write_all(file, batch, batch_size);
    batch_size = 0;
}

void hr_trace_flush(void) {
    if (!hr_tracing) return;
    pthread_mutex_lock(&lock);
    write_batch();
    pthread_mutex_unlock(&lock);
}

void hr_trace_span(int thread, int64_t start, int64_t end, const char *format, ...) {
    if (!hr_tracing) return;
    char text[TEXT_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pthread_mutex_lock(&lock);
    /* Processes may share the file, so each batch says whose it is. */
    if (!batch_size) batch_size = (size_t)snprintf(batch, LINE_BYTES, "# process %d\n", (int)getpid());
    batch_size += (size_t)snprintf(batch + batch_size, LINE_BYTES, "%.3f %.3f t%d %s\n", (double)(start - origin) / 1e6,
                                   (double)(end - start) / 1e6, thread, text);
    if (batch_size > BATCH_BYTES - LINE_BYTES) write_batch();
    pthread_mutex_unlock(&lock);
}

void hr_trace_to(const char *path) {
    hr_trace_flush();
    if (file >= 0) (void)close(file);
    file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    origin = hr_nanoseconds();
    hr_tracing = file >= 0;
}

static void forget_parents_lines(void) {
    pthread_mutex_init(&lock, NULL);
    batch_size = 0;
}

__attribute__((constructor)) static void start_tracing(void) {
    (void)pthread_atfork(NULL, NULL, forget_parents_lines);
    hr_trace_to(hr_setting("HEADRACE_TRACE"));
}

__attribute__((destructor)) static void end_tracing(void) {
    hr_trace_flush();
}
